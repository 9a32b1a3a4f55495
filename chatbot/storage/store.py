"""Visitors' chats and uploaded facts in SQLite, so that they outlive a reload or a restart."""

import json
from collections.abc import Sequence
from pathlib import Path

from chatbot.record import Turn
from chatbot.storage.database import Database
from retrieval.reading.facts import Fact

FORMAT = 1
SCHEMA = """
CREATE TABLE turns (chat TEXT, position INTEGER, record TEXT, PRIMARY KEY (chat, position));
CREATE TABLE facts (chat TEXT PRIMARY KEY, name TEXT, facts TEXT);
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, SCHEMA, FORMAT)

    def turns(self, chat: str) -> list[Turn]:
        with self._database.transaction() as db:
            rows = db.execute("SELECT record FROM turns WHERE chat = ? ORDER BY position", (chat,))
            return [Turn.from_json(json.loads(record)) for (record,) in rows]

    def replace_turns(self, chat: str, start: int, turns: Sequence[Turn]) -> None:
        """Puts `turns` in place of everything from position `start` on."""
        rows = [(chat, i, json.dumps(turn.to_json())) for i, turn in enumerate(turns, start)]
        with self._database.transaction() as db:
            db.execute("DELETE FROM turns WHERE chat = ? AND position >= ?", (chat, start))
            db.executemany("INSERT INTO turns VALUES (?, ?, ?)", rows)

    def facts(self, chat: str) -> tuple[str, list[Fact]]:
        """The uploaded file's name and facts; both are empty if there is none."""
        with self._database.transaction() as db:
            row = db.execute("SELECT name, facts FROM facts WHERE chat = ?", (chat,)).fetchone()
        return (row[0], [Fact(*pair) for pair in json.loads(row[1])]) if row else ("", [])

    def replace_facts(self, chat: str, name: str, facts: Sequence[Fact]) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM facts WHERE chat = ?", (chat,))
            if facts:
                pairs = json.dumps([(fact.text, fact.source) for fact in facts])
                db.execute("INSERT INTO facts VALUES (?, ?, ?)", (chat, name, pairs))
