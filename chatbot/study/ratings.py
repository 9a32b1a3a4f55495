"""Ratings: the database that the rating page fills, and their form as CSV."""

import csv
import io
import json
import random
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from chatbot.database import Database
from chatbot.spreadsheet import csv_text
from chatbot.study.pairs import SIDES, Pair
from retrieval.errors import UserError
from retrieval.files import read_text

FORMAT = 1
SCHEMA = """
CREATE TABLE pairs (id INTEGER PRIMARY KEY, experiment TEXT, name TEXT, record TEXT, salt TEXT,
                    UNIQUE (experiment, name));
CREATE TABLE ratings (pair INTEGER, rater TEXT, choice TEXT, words TEXT, PRIMARY KEY (pair, rater));
"""
COLUMNS = ("experiment", "pair", "rater", "choice")
CHOICES = (*SIDES, "neither")


@dataclass(frozen=True)
class Rating:
    experiment: str
    pair: str
    rater: str
    choice: str
    words: tuple[int, ...] = ()  # of the chosen reply, marked as acknowledging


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

    def rate(self, pair: int, rater: str, choice: str, words: Sequence[int] = ()) -> None:
        with self._database.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO ratings VALUES (?, ?, ?, ?)",
                (pair, rater, choice, json.dumps(words)),
            )

    def ratings(self) -> list[Rating]:
        query = """SELECT experiment, name, rater, choice, words
                   FROM ratings JOIN pairs ON pair = id ORDER BY id, rater"""
        with self._database.transaction() as db:
            return [
                Rating(e, n, r, c, tuple(json.loads(words)))
                for e, n, r, c, words in db.execute(query)
            ]


def ratings_csv(ratings: Sequence[Rating]) -> str:
    return csv_text(
        [COLUMNS, *([getattr(rating, column) for column in COLUMNS] for rating in ratings)]
    )


def read_ratings(path: Path) -> list[Rating]:
    ratings: dict[tuple[str, str, str], Rating] = {}
    for line, cells in _rows(path):
        where = f"{path}, line {line}"
        if missing := [column for column, cell in zip(COLUMNS, cells, strict=True) if not cell]:
            raise UserError(f"{where}: the {missing[0]} is empty. Fill it in, or remove the row.")
        experiment, pair, rater, choice = cells
        rating = Rating(experiment, pair, rater.casefold(), choice.casefold())
        if rating.choice not in CHOICES:
            raise UserError(f"{where}: unknown choice {choice!r}. Use {', '.join(CHOICES)}.")
        if ratings.setdefault((experiment, pair, rating.rater), rating) != rating:
            raise UserError(f"{where}: {rater} rated pair {pair} differently before. Keep one row.")
    return list(ratings.values())


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """Each row's line and its four cells, under whichever separator shows the header."""
    text = read_text(path)
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        try:
            rows = [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
        except csv.Error as error:
            raise UserError(
                f"{path}, line {reader.line_num}: {error}. Save it again as CSV."
            ) from error
        for at, (_, header) in enumerate(rows):
            names = [cell.casefold() for cell in header]
            if set(COLUMNS) <= set(names):
                return [
                    (line, [(row + [""] * len(names))[names.index(column)] for column in COLUMNS])
                    for line, row in rows[at + 1 :]
                    if any(row) and row != header
                ]
    raise UserError(f"{path} has no header with {', '.join(COLUMNS)}. Add one.")
