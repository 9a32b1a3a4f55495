"""Ratings as CSV, or in a workbook."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from chatbot.storage.spreadsheet import csv_text
from chatbot.study.ratings import CHOICES, SHARES, Rating
from retrieval.base.errors import UserError, prefixed
from retrieval.base.files import read_bytes, read_text
from retrieval.base.numbers import number
from retrieval.base.tables import WORKBOOKS, column_key, delimited_table, workbook_tables

MISSING = (
    "",
    "-",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "null",
    "none",
)  # as R, pandas and Excel say
WHOLE = re.compile(r"(?<=\d)\.0$")  # pandas writes pair 7 as 7.0
COLUMNS = ("experiment", "pair", "rater", "choice")


def ratings_csv(ratings: Sequence[Rating]) -> str:
    rows = (
        [r.experiment, r.pair, r.rater, r.choice, *(r.shares.get(s, "") for s in SHARES.values())]
        for r in ratings
    )
    return csv_text([(*COLUMNS, *SHARES), *rows])


def read_ratings(path: Path) -> list[Rating]:
    ratings: dict[tuple[str, str, str], Rating] = {}
    for line, cells in _rows(path):
        where = f"{path}, line {line}"
        if missing := [column for column in COLUMNS if not cells[column]]:
            raise UserError(f"{where}: the {missing[0]} is empty. Fill it in, or remove the row.")
        experiment, pair, rater, choice = (WHOLE.sub("", cells[column]) for column in COLUMNS)
        with prefixed(f"{where}: "):
            shares = {
                score: _share(cells[column], column)
                for column, score in SHARES.items()
                if cells[column].casefold() not in MISSING
            }
        rating = Rating(experiment, pair, rater.casefold(), choice.casefold(), shares)
        if rating.choice not in CHOICES:
            raise UserError(f"{where}: unknown choice {choice!r}. Use {', '.join(CHOICES)}.")
        if ratings.setdefault((experiment, pair, rating.rater), rating) != rating:
            raise UserError(f"{where}: {rater} rated pair {pair} differently before. Keep one row.")
    return list(ratings.values())


def _share(cell: str, column: str) -> float:
    """A spreadsheet may have saved a decimal comma, or a percentage."""
    try:
        share = float(cell.replace(",", ".").removesuffix("%"))
    except ValueError as error:
        raise UserError(f"{column} is {cell[:20]!r}. Give a number, or empty it.") from error
    return number(share / 100 if cell.endswith("%") else share, column)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line and its cells by column."""
    is_workbook = path.suffix.lower() in WORKBOOKS
    content = read_bytes(path) if is_workbook else read_text(path)
    with prefixed(f"{path}: "):
        if isinstance(content, bytes):
            tables = workbook_tables(content, set(COLUMNS).issubset)
        else:
            tables = [delimited_table(content, set(COLUMNS).issubset)]
    headed = [table for table in tables if set(COLUMNS) <= table.columns.keys()]
    if not headed:
        raise UserError(f"{path} has no header with {', '.join(COLUMNS)}. Add one.")
    for table in headed:
        places = {name: table.columns.get(column_key(name), -1) for name in (*COLUMNS, *SHARES)}
        for line, cells in table.rows:
            yield line, {name: " ".join(cells.get(i, "").split()) for name, i in places.items()}
