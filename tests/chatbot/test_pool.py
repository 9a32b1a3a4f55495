from chatbot.pool import _without_weakest
from chatbot.record import DAMAGES
from tests.makers import candidate


def test_reciting_and_rambling_lose_only_to_enough_rivals():
    pool = [candidate(tokens=(text,)) for text in ("Hi! Owls hoot.", "a", "b", "c")]
    pool[3].logp.hk[:] = -2
    assert [c.rejected for c in _without_weakest(pool, "Owls hoot.")] == [
        "recites the fact word for word",
        None,
        None,
        "far less likely than the best",
    ]
    assert not any(c.rejected for c in _without_weakest(pool[:2], "Owls hoot."))


def test_a_bridge_must_lead_to_the_fact():
    pool = [candidate(tokens=(f"Speaking of {word}, owls do hoot.",)) for word in ("cats", "owls")]
    reasons = [c.rejected for c in _without_weakest(pool, "An owl hoots.")]
    assert reasons == ["announces another subject", None]


def test_the_implausible_lose_to_the_most_plausible():
    pool = [candidate(plausibilities=dict.fromkeys(DAMAGES, chance)) for chance in (0.3, 0.6, 0.5)]
    reasons = [c.rejected for c in _without_weakest(pool, None)]
    assert reasons == ["far less plausible than the best", None, None]
