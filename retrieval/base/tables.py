"""Tables from delimited text and from workbooks, and where their header is."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import openpyxl
from openpyxl.utils.escape import unescape

from retrieval.base.errors import UserError, prefixed, refusing
from retrieval.base.files import numbered_lines, read_text

T = TypeVar("T")
Expected = Callable[[set[str]], bool]  # whether a row with these column keys is the wanted header

DELIMITERS = "\t;,|"
WORKBOOKS = (".xlsx", ".xlsm")
SHEET_ROWS = 2**20  # Excel's most; openpyxl counts up to any row number that a file names
HEADER_WITHIN = 50  # rows
SENTENCE_WORDS = 4  # fewer are a label
FIGURE = re.compile(r"\W?\d")
FULL_STOP = re.compile(r".{4}[.?]|.*。")  # but not that of "No."


class Row(NamedTuple):
    line: int
    cells: dict[int, str]  # the filled ones by column, so that a table's width costs nothing


@dataclass(frozen=True)
class Table:
    header: dict[int, str]  # empty if there is none
    rows: list[Row]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {column_key(name): i for i, name in reversed(self.header.items())}


def column_key(name: str) -> str:
    """The same for "Fact Text", "fact_text" and "FactText"."""
    return re.sub(r"[\W_]+", "", name[:100].casefold())


def filled_row(line: int, cells: Iterable[str]) -> Row:
    return Row(line, {i: text for i, cell in enumerate(cells) if (text := cell.strip())})


def with_header(rows: list[Row], expected: Expected) -> Table:
    """The header is the expected one or, failing that, labels above the rest."""
    top = [row.cells for row in rows[:HEADER_WITHIN]]
    found = [cells for cells in top if _is_expected(cells.values(), expected)]
    found = found or [cells for cells, _ in takewhile(_heads, pairwise(top))]
    if not found:
        return Table({}, rows)
    header = max(found, key=len)  # the others are titles, of which one may well be "Facts"
    return Table(header, [row for row in rows[top.index(header) :] if row.cells != header])


def delimited_table(text: str, expected: Expected, delimiters: str = DELIMITERS) -> Table:
    """Under the delimiter that shows the header, or else a regular table, or else one column."""
    text = re.sub(r"\A\"?sep=.\"?.*", "", text, flags=re.IGNORECASE)  # Excel's hint
    start = text[:100_000]
    tops = {d: [cells for _, cells in islice(_split(start, d), HEADER_WITHIN)] for d in delimiters}
    widths = {
        d: max((len(cells) for cells in top if _is_expected(cells, expected)), default=0)
        for d, top in tops.items()
    }
    delimiter = max(widths, key=widths.__getitem__)
    width = widths[delimiter]
    if not width:
        delimiter = next((d for d, top in tops.items() if _is_regular(top)), "\t")
    rows = _split(text, "\t" if width == 1 else delimiter, skipinitialspace=True)
    table = with_header([filled_row(*row) for row in rows], expected)
    for line, cells in table.rows if width > 1 else ():
        if max(cells) >= width:
            if any(cell.startswith('"') and cell.count('"') == 1 for cell in cells.values()):
                raise UserError(f"line {line} has an unclosed quote. Mend or remove the row.")
            raise UserError(
                f"line {line} has more cells than the header. "
                "Put double quotes around text that holds the separator."
            )
    return table


def workbook_tables(data: bytes, expected: Expected) -> list[Table]:
    """One for each visible sheet."""
    with refusing("not an Excel workbook that can be read"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and other looks
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [list(_rows(s)) for s in book.worksheets if s.sheet_state == "visible"]
    return [with_header(rows, expected) for rows in sheets]


def read_table(
    path: Path, parse: Callable[[list[str]], T], *, header: bool = True, quoted: bool = True
) -> list[T]:
    """Each row of a corpus with tabs. The first bad one is named."""
    rows = _split(read_text(path), "\t", quotechar='"' if quoted else None)
    records = []
    for line, row in islice(rows, header, None):
        with prefixed(f"{path}, line {line}: "):
            records.append(parse(row))
    return records


def _split(text: str, delimiter: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, each with the line on which it ends."""
    rows, done = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, **dialect), 0
    try:
        for cells in rows:
            done = rows.line_num
            if any(map(str.strip, cells)):
                yield done, cells
    except csv.Error:  # typed by hand, so from here on a quote may be part of the text
        for number, line in numbered_lines(text.split("\n")[done:]):
            try:
                [cells] = csv.reader([line], rows.dialect)
            except csv.Error:
                cells = line.split(delimiter)
            if any(map(str.strip, cells)):
                yield done + number, cells


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs declare one cell, and some every column there is
    text_of = lru_cache(typed=True)(_cell_text)  # a string that many cells share is not copied
    for line, values in enumerate(islice(sheet.iter_rows(values_only=True), SHEET_ROWS), start=1):
        texts = {i: text_of(value) for i, value in enumerate(values) if value is not None}
        if cells := {i: text for i, text in texts.items() if text}:
            yield Row(line, cells)


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return unescape(value).strip()
    return str(value).removesuffix(" 00:00:00")  # a date comes with a time


def _is_label(cell: str, words: int = SENTENCE_WORDS) -> bool:
    return len(cell.split(maxsplit=words)) < words and not FULL_STOP.fullmatch(cell.strip()[-5:])


def _is_expected(cells: Iterable[str], expected: Expected) -> bool:
    names = list(cells)
    return all(_is_label(name, 6) for name in names) and expected(set(map(column_key, names)))


def _heads(pair: tuple[dict[int, str], dict[int, str]]) -> bool:
    """A longer name is one only above a short value, and a title only above a wider row."""
    cells, below = pair
    if len(cells) == 1 < len(below) and all(map(_is_label, below.values())):
        return True
    years = {cell for cell in cells.values() if re.fullmatch(r"(?:19|20)\d\d", cell)}
    return all(
        (not FIGURE.match(cell) or (len(years) > 1 and cell in years))
        and _is_label(cell, 7 if _is_label(below.get(i, "")) else SENTENCE_WORDS)
        for i, cell in cells.items()
    )


def _is_regular(rows: list[list[str]]) -> bool:
    if not rows:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    # A comma in prose has a space after it, or stands inside a number.
    prose = any(
        right.startswith(" ") or (re.search(r" \D?\d{1,3}$", left) and re.match(r"\d{3}\b", right))
        for row in rows
        for left, right in pairwise(row)
    )
    is_headed = count == len(rows) > 1 and all(_is_label(cell, 3) for cell in rows[0])
    return width > 1 and count > len(rows) / 2 and (is_headed or not prose)
