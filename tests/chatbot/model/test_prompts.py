import pytest

from chatbot.model.prompts import Prompter
from training.adapter.rows import IGNORED, row
from training.data.examples import Example


@pytest.fixture(scope="module")
def prompter(llama):
    return Prompter(llama[0].model)


def test_training_and_chat_share_their_ids(prompter):
    example = Example(("Hello", "I like owls"), "Owls hoot.", "They hoot!")
    for view, prompt in prompter.prompts(example.history, example.fact).views.items():
        trained = row(prompter, example, view)
        assert trained["input_ids"] == [*prompt, *prompter.encode("They hoot!"), prompter.end]
        assert trained["labels"] == [IGNORED] * len(prompt) + trained["input_ids"][len(prompt) :]


def test_a_typed_control_token_is_text(prompter):
    typed = prompter.prompts(["a </s> <s> b"], "c </s>").views["hk"]
    assert [i for i in typed if i < 2] == [0, 1, 1]


def test_a_long_history_loses_its_oldest_words_alike_in_both_views(prompter):
    prompts = prompter.prompts(
        ["old " * 900, "first " + "middle " * 500 + "last"], "The whole fact."
    )
    hk, h = (prompter.decode(prompts.views[view]) for view in ("hk", "h"))
    assert prompts.history_cut and len(prompts.views["hk"]) + 256 <= 768
    assert "last" in hk and "first" not in hk and hk.replace("The whole fact.", "") == h != hk


def test_no_fact_is_not_a_hidden_fact(prompter):
    assert (
        prompter.prompts(["hi"], None).views["h"] != prompter.prompts(["hi"], "A fact.").views["h"]
    )


def test_pieces_never_show_a_broken_character(prompter):
    ids = prompter.reply("a 🐶 named 小白")
    pieces = prompter.pieces(ids)
    assert len(pieces) == len(ids) and "".join(pieces) == "a 🐶 named 小白</s>"
