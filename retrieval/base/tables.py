"""Rows of delimited text, and of workbooks."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import openpyxl

from retrieval.base.errors import UserError, first_line, prefixed
from retrieval.base.files import read_text

T = TypeVar("T")
NumberedRow = tuple[int, list[str]]

DELIMITERS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm")


def numbered_rows(text: str, delimiter: str, **dialect: Any) -> Iterator[NumberedRow]:
    """The rows of a table that hold something, each with the line on which it ends."""
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, **dialect)
    try:
        yield from ((rows.line_num, row) for row in rows if any(map(str.strip, row)))
    except csv.Error as error:
        raise UserError(f"line {rows.line_num}: {error}. Save it again as CSV.") from error


def sheets(data: bytes) -> list[list[NumberedRow]]:
    """The rows that hold something, of each visible sheet."""
    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        return [list(_rows(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise UserError(f"not an Excel workbook ({first_line(error)}). Save it again.") from error


def cell_text(value: object) -> str:
    return "" if value is None or isinstance(value, list | dict) else str(value)


def _rows(sheet: Any) -> Iterator[NumberedRow]:
    sheet.reset_dimensions()  # some programs declare one cell, and some every column there is
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        row = [cell_text(value) for value in values]
        if any(row):
            yield number, row[: max(i for i, cell in enumerate(row) if cell) + 1]


def read_table(
    path: Path, parse: Callable[[list[str]], T], *, header: bool = True, quoted: bool = True
) -> list[T]:
    """Each row of a corpus with tabs. The first bad one is named."""
    rows = numbered_rows(read_text(path), "\t", quotechar='"' if quoted else None)
    records = []
    with prefixed(f"{path}, "):
        for line, row in islice(rows, header, None):
            with prefixed(f"line {line}: "):
                records.append(parse(row))
    return records
