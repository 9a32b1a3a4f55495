import json

import pytest

from chatbot.checkpoint import ADAPTER, Checkpoint
from chatbot.cli import main as chat
from tests.makers import tiny_model
from training import fit
from training.cli import main
from training.examples import SPLITS, read_split
from training.mining import RULES, guarded, mine
from training.topical_chat import read_folder

ENTITIES = [
    f"{first}{last}"
    for first in ("zor", "mip", "kul", "vex", "dob", "wam")
    for last in ("ak", "il", "un", "ep", "os")
]


def lead(entity):
    return f"The {entity} builds {entity}nests from {entity}grass beside rivers."


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A folder in Topical-Chat's layout, as a plain clone has it: Wikipedia leads only."""
    folder = tmp_path_factory.mktemp("topical-chat")
    chats, readings = {}, {}
    for i, entity in enumerate(ENTITIES):
        said = [
            "Hello, how are you?",
            "Fine, thanks for asking.",
            f"Oh, {lead(entity).lower()}",
            f"Wow, {entity}nests from {entity}grass!",
        ]
        chats[entity] = {"content": [{"message": text} for text in said]}
        sections = {"FS1": {"entity": entity, "shortened_wiki_lead_section": i + 1}}
        readings[entity] = {"agent_1": sections, "agent_2": sections}
    wiki = {"shortened_wiki_lead_section": {lead(e): i + 1 for i, e in enumerate(ENTITIES)}}
    for name, value in (
        ("conversations/train", chats),
        ("reading_sets/pre-build/train", readings),
        ("src/wiki/wiki", wiki),
    ):
        (folder / name).parent.mkdir(parents=True)
        (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


@pytest.fixture(scope="module")
def data(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    assert main(["data", str(clone), "--out", str(folder)]) == 0
    return folder


def test_the_clean_rule_drops_reactions_and_the_papers_keeps_them(clone):
    clean, paper = (mine(*read_folder(clone), RULES[rule]) for rule in ("clean", "paper"))
    assert (
        sum(e.fact is not None for e in clean) == 30
        and sum(e.fact is not None for e in paper) == 60
    )
    assert {e.reply for e in clean if not e.fact} == {"Fine, thanks for asking."}
    assert not any(e.reply.startswith("Wow") for e in guarded(paper))


def test_no_entity_is_in_two_splits(data):
    entities = [{e.entity for e in read_split(data, split) if e.fact} for split in SPLITS]
    assert sorted(entity for group in entities for entity in group) == sorted(ENTITIES)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_data_fit_calibrate_and_reply_chain(data, tmp_path, capsys, kind):
    out, base = str(tmp_path / "out"), tiny_model(tmp_path / "base", kind)
    command = ["fit", str(data), "--out", out, "--model", str(base), "--epochs", "3"]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["validation_nll"].keys() >= {"hk", "h", "k", "none"}
    assert main(command) == 1 and "--overwrite" in capsys.readouterr().err
    assert main(["calibrate", str(data), "--checkpoint", out, "--turns", "2"]) == 0
    stored = json.loads(capsys.readouterr().out)["default"]
    (tmp_path / "in.jsonl").write_text('{"history": ["Hello"], "fact": "Owls hoot."}')
    assert chat(["reply", str(tmp_path / "in.jsonl"), "--checkpoint", out]) == 0
    assert json.loads(capsys.readouterr().out)["thresholds"] == stored


def test_a_killed_run_resumes_to_the_same_weights(data, llama, tmp_path, monkeypatch):
    def run(name):
        return main(
            [
                "fit",
                str(data),
                "--out",
                str(tmp_path / name),
                "--model",
                llama[0].model,
                "--epochs",
                "2",
            ]
        )

    monkeypatch.setattr(fit, "SAVE_EVERY", 2)
    loss, steps = fit.reply_nll, []

    def counted(*arguments, **options):
        steps.append(1)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return loss(*arguments, **options)

    run("whole")
    total = Checkpoint.open(tmp_path / "whole").figures["step"]
    monkeypatch.setattr(fit, "reply_nll", counted)
    assert (run("killed"), run("killed")) == (130, 0)
    assert len(steps) == 4 + total - 2
    assert (tmp_path / "killed" / ADAPTER).read_bytes() == (
        tmp_path / "whole" / ADAPTER
    ).read_bytes()


def test_bad_data_is_named(tmp_path, capsys):
    (tmp_path / "own.jsonl").write_text('{"history": ["a"], "reply": "b"}\n{"history": ["a"]}')
    out = ["--out", str(tmp_path / "out")]
    for command, cause in (
        (["data", str(tmp_path)], "not a Topical-Chat folder"),
        (
            ["data", "--examples", str(tmp_path / "own.jsonl")],
            "own.jsonl, line 2: the reply is missing",
        ),
        (["fit", str(tmp_path)], "no train.jsonl"),
    ):
        assert main(command + out) == 1 and cause in capsys.readouterr().err
