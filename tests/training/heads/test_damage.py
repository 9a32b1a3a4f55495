import pytest

from training.data.examples import written_examples
from training.heads.damage import CONNECTIVES, Damager

REPLY = "My dog ate an apple, but she was happy in the garden."


@pytest.fixture(scope="module")
def damager():
    return Damager([example.reply for example in written_examples()[:400]], seed=0)


def swaps(damager, kind):
    twins = (damager.damage(REPLY, kind) for _ in range(60))
    words = (zip(REPLY.split(), twin.split(), strict=True) for twin in twins if twin)
    return [[pair for pair in pairs if pair[0] != pair[1]] for pairs in words]


def test_a_connective_becomes_another(damager):
    assert all(old == "but" and new in CONNECTIVES for [(old, new)] in swaps(damager, "connective"))


def test_each_kind_touches_its_own_words_and_keeps_their_part_of_speech(damager):
    content = {pairs[-1][0] for pairs in swaps(damager, "content")}
    assert content == {"dog", "ate", "apple,", "happy", "garden."}
    function = [pairs[-1] for pairs in swaps(damager, "function")]
    assert {old for old, _ in function} == {"My", "an", "she", "in", "the"}
    assert {new for old, new in function if old == "My"} <= {
        "Your",
        "Its",
        "Their",
        "His",
        "Her",
        "Our",
    }


def test_a_phrase_is_replaced_whole(damager):
    twins = [damager.damage(REPLY, "phrase") for _ in range(20)]
    assert all(
        twin.startswith("My dog ate an apple, ") != twin.endswith("garden.") for twin in twins
    )


def test_a_reply_without_the_kind_has_no_twin(damager):
    assert [damager.damage("Hello!", kind) for kind in ("phrase", "connective")] == [None, None]
