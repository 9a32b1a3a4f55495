from chatbot.record import DAMAGES
from chatbot.rivals import without_weakest
from tests.makers import candidate


def test_reciting_and_rambling_lose_only_to_enough_rivals():
    pool = [candidate(tokens=(text,)) for text in ("Hi! Owls hoot.", "a", "b", "c")]
    pool[3].logp.hk[:] = -2
    assert [c.rejected for c in without_weakest(pool, "Owls hoot.")] == [
        "recites the fact word for word",
        None,
        None,
        "far less likely than the best",
    ]
    assert not any(c.rejected for c in without_weakest(pool[:2], "Owls hoot."))


def test_a_bridge_must_lead_to_the_fact():
    pool = [candidate(tokens=(f"Speaking of {word}, owls do hoot.",)) for word in ("cats", "owls")]
    reasons = [c.rejected for c in without_weakest(pool, "An owl hoots.")]
    assert reasons == ["announces another subject", None]


def test_the_implausible_lose_to_the_most_plausible():
    pool = [candidate(plausibilities=dict.fromkeys(DAMAGES, chance)) for chance in (0.3, 0.6, 0.5)]
    reasons = [c.rejected for c in without_weakest(pool, None)]
    assert reasons == ["far less plausible than the best", None, None]


def test_ignorance_loses_only_where_the_fact_answers():
    fact = "Owls live for twenty years."
    openings = ("I don't know if they live long", "I don't know what they eat")
    pool = [candidate(tokens=(f"{text}. An owl lives twenty years.",)) for text in openings]
    reasons = [c.rejected for c in without_weakest(pool, fact)]
    assert reasons == ["claims not to know what the fact says", None]


def test_a_bare_retelling_loses_to_two_that_say_more():
    texts = (
        "An owl hoots.",
        "Night walks are lovely. An owl hoots.",
        "Good luck camping! An owl hoots.",
    )
    pool = [candidate(tokens=(text,)) for text in texts]
    reasons = [c.rejected for c in without_weakest(pool, "Owls hoot.")]
    assert reasons == ["says nothing of its own", None, None]


def test_another_needs_a_first():
    pool = [
        candidate(tokens=(f"Here's {one} about owls: they hoot.",))
        for one in ("another one", "one")
    ]
    reasons = [
        without_weakest(pool, "An owl hoots.", last)[0].rejected
        for last in ("", "Cats purr.", "Owls fly quietly.")
    ]
    assert reasons == ["offers another where there was no first"] * 2 + [None]
