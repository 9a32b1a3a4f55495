"""What users store. The samples in cases/formats must open in every later release."""

import json
import shutil
import sqlite3

import pytest

from chatbot import UserError
from chatbot.model.checkpoint import MANIFEST, Checkpoint
from chatbot.storage.saved import dump_chat, load_chat
from chatbot.storage.store import Store
from retrieval.reading.facts import Fact
from tests.makers import CASES, turn

FORMATS = CASES / "formats"


def cut_to(value, old):
    """Without the fields that records have gained since `old` was stored."""
    if isinstance(old, dict):
        return {key: cut_to(value[key], old[key]) for key in old}
    if isinstance(old, list):
        return [cut_to(*pair) for pair in zip(value, old, strict=True)]
    return value


def test_a_chat_of_format_1_opens_whole():
    turns = load_chat(FORMATS / "chat-1.json")
    stored = json.loads((FORMATS / "chat-1.json").read_bytes())
    assert cut_to(json.loads(dump_chat(turns)), stored) == stored


def test_a_database_of_format_1_opens_whole(tmp_path):
    store = Store(shutil.copy(FORMATS / "chats-1.sqlite", tmp_path / "chats.sqlite"))
    assert dump_chat(store.turns("sample")) == dump_chat(load_chat(FORMATS / "chat-1.json"))
    assert store.facts("sample") == ("mine.txt", [Fact("Owls can turn their heads far.", "Owl")])


def test_a_checkpoint_of_format_1_opens(llama, tmp_path):
    folder = shutil.copytree(llama[0].folder, tmp_path / "checkpoint")
    shutil.copy(FORMATS / "pcmi-1.json", folder / MANIFEST)
    assert Checkpoint.open(folder).thresholds["plain"].high == 5


def test_newer_formats_are_refused_by_name(llama, tmp_path):
    folder = shutil.copytree(llama[0].folder, tmp_path / "checkpoint")
    (folder / MANIFEST).write_text('{"format": 2, "kind": "pcmi-chat", "turns": []}')
    sqlite3.connect(tmp_path / "new.sqlite").execute("PRAGMA user_version = 2").connection.close()
    for opener, path in (
        (Checkpoint.open, folder),
        (load_chat, folder / MANIFEST),
        (Store, tmp_path / "new.sqlite"),
    ):
        with pytest.raises(UserError, match="format 2"):
            opener(path)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[1]",
        "fact,source",
        '{"turns": []}',
        '{"kind": "pcmi-chat", "format": 1, "turns": [{}]}',
    ],
)
def test_a_file_that_is_no_chat_is_refused_by_name(tmp_path, text):
    (tmp_path / "notes.json").write_text(text)
    with pytest.raises(UserError, match="notes.json does not open"):
        load_chat(tmp_path / "notes.json")


def test_clearing_leaves_no_text_and_spares_other_chats(tmp_path):
    store = Store(tmp_path / "chats.sqlite")
    store.replace_turns("a", 0, [turn(message="my secret")])
    store.replace_turns("b", 0, [turn()])
    store.replace_turns("a", 0, [])
    assert b"my secret" not in (tmp_path / "chats.sqlite").read_bytes()
    assert len(Store(tmp_path / "chats.sqlite").turns("b")) == 1
