"""Ratings, and the database that the rating page fills with them."""

import json
import random
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chatbot.spans import spans
from chatbot.storage.database import Database
from chatbot.study.pairs import SIDES, Pair
from retrieval.base.errors import UserError

FORMAT = 1
SCHEMA = """
CREATE TABLE pairs (id INTEGER PRIMARY KEY, experiment TEXT, name TEXT, record TEXT, salt TEXT,
                    UNIQUE (experiment, name));
CREATE TABLE ratings (pair INTEGER, rater TEXT, choice TEXT, words TEXT, PRIMARY KEY (pair, rater));
"""
CHOICES = (*SIDES, "neither")
SHARES = {f"{score}_share": score for score in ("pcmi_h", "pmi_h", "pcmi_k")}  # optional columns


@dataclass(frozen=True)
class Rating:
    experiment: str
    pair: str
    rater: str
    choice: str
    shares: dict[str, float] = field(default_factory=dict)  # by score, inside the marked words


@dataclass(frozen=True)
class Showing:
    """A pair as one rater sees it."""

    id: int
    pair: Pair
    order: tuple[str, ...]  # which side is A, and which B


class Study:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, SCHEMA, FORMAT)

    def add(self, pairs: Sequence[Pair]) -> None:
        with self._database.transaction() as db:
            for pair in pairs:
                key, record = (pair.experiment, pair.name), json.dumps(pair.to_json())
                query = "SELECT record FROM pairs WHERE experiment = ? AND name = ?"
                held = db.execute(query, key).fetchone()
                if held is None:
                    db.execute(
                        "INSERT INTO pairs VALUES (NULL, ?, ?, ?, ?)",
                        (*key, record, secrets.token_hex(8)),
                    )
                elif Pair.from_json(json.loads(held[0])).to_json() != pair.to_json():
                    raise UserError(
                        f"the database holds another pair {pair.name} "
                        f"of experiment {pair.experiment}. Give a new file with --ratings."
                    )

    def pairs(self) -> list[Pair]:
        with self._database.transaction() as db:
            return [
                Pair.from_json(json.loads(text))
                for (text,) in db.execute("SELECT record FROM pairs")
            ]

    def waiting(self, rater: str) -> list[int]:
        """The pairs that this rater has not rated, those with the fewest ratings first."""
        query = """SELECT id FROM pairs LEFT JOIN ratings ON pair = id GROUP BY id
                   HAVING total(rater = ?) = 0 ORDER BY count(rater), salt"""
        with self._database.transaction() as db:
            return [pair for (pair,) in db.execute(query, (rater,))]

    def showing(self, pair: int, rater: str) -> Showing:
        """The order follows from a secret: it outlasts a restart, and no one can tell it."""
        with self._database.transaction() as db:
            row = db.execute("SELECT record, salt FROM pairs WHERE id = ?", (pair,)).fetchone()
        if row is None:
            raise UserError("there is no pair to rate. Enter your name and press Start.")
        order = random.Random(f"{row[1]} {rater}").sample(SIDES, 2)
        return Showing(pair, Pair.from_json(json.loads(row[0])), tuple(order))

    def rate(self, pair: int, rater: str, choice: str, words: Sequence[int] = ()) -> bool:
        """Whether it was stored. A rater's first rating of a pair stands."""
        with self._database.transaction() as db:
            row = (pair, rater, choice, json.dumps(words))
            return db.execute("INSERT OR IGNORE INTO ratings VALUES (?, ?, ?, ?)", row).rowcount > 0

    def rated(self, rater: str) -> int:
        with self._database.transaction() as db:
            return db.execute("SELECT count(*) FROM ratings WHERE rater = ?", (rater,)).fetchone()[
                0
            ]

    def ratings(self) -> list[Rating]:
        query = """SELECT experiment, name, rater, choice, words, record
                   FROM ratings JOIN pairs ON pair = id ORDER BY id, rater"""
        with self._database.transaction() as db:
            return [
                Rating(e, n, r, choice, _shares(record, choice, json.loads(words)))
                for e, n, r, choice, words, record in db.execute(query)
            ]


def _shares(record: str, choice: str, marked: list[int]) -> dict[str, float]:
    """Of each score that is over 0 for the chosen reply."""
    if not marked:
        return {}
    words = spans(getattr(Pair.from_json(json.loads(record)), choice), by_word=True).logp
    scores = {score: getattr(words, score) for score in SHARES.values()}
    return {name: float(s[marked].sum() / s.sum()) for name, s in scores.items() if s.sum() > 0}
