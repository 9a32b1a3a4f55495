"""Ratings as CSV, or in a workbook."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from chatbot.storage.spreadsheet import csv_text
from chatbot.study.ratings import CHOICES, SHARES, Rating
from retrieval.base.errors import UserError, prefixed
from retrieval.base.files import decode, read_bytes
from retrieval.base.tables import DELIMITERS, WORKBOOKS, NumberedRow, numbered_rows, sheets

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
        experiment, pair, rater, choice = (cells[column] for column in COLUMNS)
        try:  # a spreadsheet may have saved a decimal comma
            shares = {
                s: float(cells[c].replace(",", ".")) for c, s in SHARES.items() if cells.get(c)
            }
        except ValueError as error:
            raise UserError(f"{where}: a share is no number. Mend it, or empty it.") from error
        rating = Rating(experiment, pair, rater.casefold(), choice.casefold(), shares)
        if rating.choice not in CHOICES:
            raise UserError(f"{where}: unknown choice {choice!r}. Use {', '.join(CHOICES)}.")
        if ratings.setdefault((experiment, pair, rating.rater), rating) != rating:
            raise UserError(f"{where}: {rater} rated pair {pair} differently before. Keep one row.")
    return list(ratings.values())


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Each row's line and its cells by column."""
    data = read_bytes(path)
    with prefixed(f"{path}, "):
        if path.suffix.lower() in WORKBOOKS:
            found = list(_headed(sheets(data)))
        else:  # under the first separator that shows the header
            text = decode(data)
            readings = (numbered_rows(text, d, skipinitialspace=True) for d in DELIMITERS)
            found = list(islice(_headed(readings), 1))
    if not found:
        raise UserError(f"{path} has no header with {', '.join(COLUMNS)}. Add one.")
    return [row for rows in found for row in rows]


def _headed(tables: Iterable[Iterable[NumberedRow]]) -> Iterator[list[tuple[int, dict[str, str]]]]:
    """The rows under the header, of each table that has one."""
    for table in tables:
        rows = [(line, [" ".join(cell.split()) for cell in row]) for line, row in table]
        for at, (_, header) in enumerate(rows):
            names = [cell.casefold() for cell in header]
            if set(COLUMNS) <= set(names):
                yield [
                    (line, dict(zip(names, row + [""] * len(names), strict=False)))
                    for line, row in rows[at + 1 :]
                    if row != header
                ]
                break
