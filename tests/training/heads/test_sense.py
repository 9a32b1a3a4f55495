import json
import shutil

import pytest

from chatbot import Chatbot, UserError
from chatbot.judging.sense import Sense
from chatbot.model.checkpoint import PROBE
from chatbot.model.engine import Draft
from training.cli import RATED, main
from training.heads.sense import read_rated_turns

THINGS = ("rain", "tea", "owls", "maps", "bread", "trains", "snow", "jazz", "kites", "soup")


def senses(maker, probe, message, replies):
    views = maker.prompter.prompts([message], None).views
    drafts = [Draft(views, maker.prompter.reply(text)) for text in replies]
    maker.engine.score(drafts)
    return Sense(probe).judge(drafts, None)


def test_a_probe_learns_what_the_ratings_prefer(llama, tmp_path, capsys):
    folder = shutil.copytree(llama[0].folder, tmp_path / "checkpoint")
    rows = (
        {"history": [thing], "good": [f"I like {thing}."], "unfit": [f"{thing} zz zz zz zz"]}
        for thing in THINGS
    )
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = ["sense", "--rated", str(tmp_path / "r.jsonl"), "--checkpoint", str(folder)]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["best_by_sense"]["good"] == 1
    assert main(command) == 1 and "--overwrite" in capsys.readouterr().err
    maker = Chatbot(folder).maker
    good, unfit = senses(maker, folder / PROBE, "fog", ["I like fog.", "fog zz zz zz zz"])
    assert good > unfit


def test_the_probe_of_another_model_is_named(bot, llama):
    maker = Chatbot(llama[0].folder).maker
    with pytest.raises(UserError, match="another model"):
        senses(maker, bot.checkpoint.folder / PROBE, "Hello", ["Hi"])


def test_the_projects_ratings_open():
    turns = read_rated_turns(RATED)
    assert {rating for turn in turns for rating in turn.ratings.values()} == {0, 1, 2}
