import pytest

from chatbot.judging.rivals import without_weakest
from chatbot.record import DAMAGES
from tests.makers import candidate

OWN = "Good luck camping tonight!"


def reasons(texts, fact, senses=None, last_reply=""):
    pool = [candidate(tokens=(text,)) for text in texts]
    return [c.rejected for c in without_weakest(pool, senses or [0] * len(pool), fact, last_reply)]


def test_only_replies_near_the_best_sense_stay():
    assert reasons("abc", None, [1.0, 0.9, 0.6]) == [None, None, "makes less sense than the best"]


def test_a_rejected_reply_is_no_rival():
    pool = [candidate(rejected="offensive"), candidate()]
    assert [c.rejected for c in without_weakest(pool, [2, 0], None)] == ["offensive", None]


@pytest.mark.parametrize(
    ("faulty", "reason"),
    [
        (f"{OWN} Owls live for twenty years.", "recites the fact word for word"),
        ("An owl lives twenty years.", "says nothing of its own"),
        (f"{OWN} Speaking of cats, an owl lives twenty years.", "announces another subject"),
        (
            f"{OWN} I don't know if they live long. An owl lives twenty years.",
            "claims not to know what the fact says",
        ),
    ],
)
def test_a_fault_loses_only_to_a_rival_that_makes_sense(faulty, reason):
    fact = "Owls live for twenty years."
    sound = f"{OWN} I don't know what they eat. Speaking of owls, one lives twenty years."
    assert reasons([faulty, sound], fact) == [reason, None]
    assert reasons([faulty, sound], fact, [2, 0]) == [None, "makes less sense than the best"]
    assert reasons([faulty], fact) == [None]


def test_the_implausible_lose_to_the_most_plausible():
    pool = [candidate(plausibilities=dict.fromkeys(DAMAGES, chance)) for chance in (0.3, 0.6, 0.5)]
    found = [c.rejected for c in without_weakest(pool, [0] * 3, None)]
    assert found == ["far less plausible than the best", None, None]


def test_another_needs_a_first():
    texts = [f"{OWN} Here's {one} about owls: they hoot." for one in ("another one", "one")]
    found = [
        reasons(texts, "An owl hoots.", last_reply=last)[0]
        for last in ("", "Cats purr.", "Owls fly quietly.")
    ]
    assert found == ["offers another where there was no first"] * 2 + [None]
