"""Rows of delimited text."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from retrieval.errors import UserError, prefixed
from retrieval.files import read_text

T = TypeVar("T")

DELIMITERS = "\t;,|"


def numbered_rows(text: str, delimiter: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows of a table that hold something, each with the line on which it ends."""
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, **dialect)
    try:
        yield from ((rows.line_num, row) for row in rows if any(map(str.strip, row)))
    except csv.Error as error:
        raise UserError(f"line {rows.line_num}: {error}. Save it again as CSV.") from error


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
