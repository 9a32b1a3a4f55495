"""Finding the facts and their sources in a list, a table, a workbook or JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from retrieval.base.errors import UserError, prefixed
from retrieval.base.files import decode, numbered_lines, read_bytes
from retrieval.base.tables import DELIMITERS, WORKBOOKS, cell_text, numbered_rows, sheets

Rows = list[list[str]]

FACT_NAMES = (
    "fact",
    "facts",
    "fun fact",
    "fact text",
    "til",
    "text",
    "title",
    "sentence",
    "trivia",
)
SOURCE_NAMES = ("source", "sources", "url", "link", "permalink", "reference", "article")
HEADING = "as headings"
HEADER_WITHIN = 20  # rows
SENTENCE_WORDS = 4  # a column with fewer on average holds labels
FULL_STOP = re.compile(r"(?:.{4}\.|。)$")  # but not that of "No."
BULLET = re.compile(r"\s*(?:[-*+–—>]\s+|[•◦▪●·‣]\s*|\(?\d{1,5}[.)]\s+)*")


class Entry(NamedTuple):
    text: str
    source: str = ""
    skipped: str = ""  # why it is no fact


def entries(path: Path, column: str | None) -> list[Entry]:
    data = read_bytes(path)
    kind = path.suffix.lower()
    with prefixed(f"{path.name}: "):
        if kind in WORKBOOKS:
            return list(_workbook(data, column))
        text = decode(data)
        if text.count("\x00") > 1 or data.startswith((b"%PDF", b"PK\x03\x04", b"{\\rtf")):
            raise UserError("it is not text. Save it as .txt, .csv, .xlsx or .json.")
        if kind in (".json", ".jsonl", ".ndjson") or text.lstrip().startswith(('{"', "[{", '["')):
            return _json(text, column)
        rows = _delimited(text, column, is_table=kind in (".csv", ".tsv"))
        return list(_lines(text)) if rows is None else _table(rows, column)


def _lines(text: str) -> Iterator[Entry]:
    lines = [line.strip() for _, line in numbered_lines(text)]
    closed = [line.rstrip("\"'”’)]").endswith((".", "!", "?", "。")) for line in lines]
    punctuated = sum(closed) > len(lines) / 2
    for line, is_closed, below in zip(lines, closed, [*lines[1:], ""], strict=False):
        plain = BULLET.sub("", line, count=1)
        heading = (
            bool(re.match(r"#+\s", line) or re.fullmatch(r"===+|---+", below) and not is_closed)
            or line.endswith(":")
            or (
                punctuated and not is_closed and plain == line and _is_title(line, line is lines[0])
            )
        )
        yield Entry(plain, skipped=HEADING if heading else "")


def _is_title(line: str, first: bool) -> bool:
    return len(line.split()) <= (6 if first or line.istitle() else 3)


def _delimited(text: str, column: str | None, is_table: bool) -> Rows | None:
    """The rows under the delimiter that shows a header or, failing that, a regular table."""
    text = re.sub(r"\A\"?sep=.\"?\s*\n", "", text, flags=re.IGNORECASE)  # Excel's hint
    readings = {delimiter: _split(text, delimiter) for delimiter in DELIMITERS}
    if not is_table:  # in a list, "Fun fact, owls hoot" is no header
        readings = {d: rows for d, rows in readings.items() if d == "\t" or _names_source(rows)}
    headed = {
        d: rows[at] for d, rows in readings.items() if (at := _header(rows, column)) is not None
    }
    widest = max(headed, key=lambda delimiter: len(headed[delimiter]), default=None)
    if widest and len(headed[widest]) > 1:
        rows = _split(text, widest, skipinitialspace=True)
        return _checked(rows[_header(rows, column) :])
    if not widest:
        for delimiter in DELIMITERS if is_table else "\t":
            if _is_regular(readings[delimiter]):
                return readings[delimiter]
    return readings["\t"] if is_table else None  # one column: its commas belong to the text


def _names_source(rows: Rows) -> bool:
    return any(_name(cell) in SOURCE_NAMES for row in rows[:HEADER_WITHIN] for cell in row)


def _split(text: str, delimiter: str, **dialect: bool) -> Rows:
    try:
        return [row for _, row in numbered_rows(text, delimiter, strict=True, **dialect)]
    except UserError:  # some line was typed by hand, so its quotes are part of the text
        lines = [line for _, line in numbered_lines(text)]
        if len(lines) == 1:
            return [lines[0].split(delimiter)]
        return [row for line in lines for row in _split(line, delimiter, **dialect)]


def _checked(rows: Rows) -> Rows:
    """The first row is the header."""
    for row in rows:
        if any(cell.strip() for cell in row[len(rows[0]) :]):
            raise UserError(
                f"the row that starts {row[0][:40]!r} has more cells than the header. "
                "Put double quotes around text that holds the separator."
            )
    return rows


def _is_regular(rows: Rows) -> bool:
    if not rows:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    # A comma in prose has a space after it, or stands inside a number.
    prose = any(
        right.startswith(" ") or (re.search(r"\D\d+$", left) and re.match(r"\d{3}\b", right))
        for row in rows
        for left, right in zip(row, row[1:], strict=False)
    )
    return width > 1 and count > len(rows) / 2 and not prose


def _workbook(data: bytes, column: str | None) -> Iterator[Entry]:
    """Where some sheets have a header, the others hold notes."""
    tables = [[row for _, row in sheet] for sheet in sheets(data)]
    headed = [_header(sheet, column) is not None for sheet in tables]
    for sheet, has_header in zip(tables, headed, strict=True):
        if has_header or not any(headed):
            yield from _table(sheet, column)
        else:
            yield from [Entry("", skipped="as rows of a sheet with no fact column")] * len(sheet)


def _json(text: str, column: str | None) -> list[Entry]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as whole:
        value = []
        for number, line in numbered_lines(text):
            try:
                value.append(json.loads(line))
            except (ValueError, RecursionError) as error:
                at = number if value else getattr(whole, "lineno", number)
                raise UserError(f"line {at} is not valid JSON. Mend or remove it.") from error
    records = [
        {_name(key): cell for key, cell in item.items()}
        if isinstance(item, dict)
        else {"fact": item}
        for item in _items(value)
    ]
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [[cell_text(record.get(name)) for name in names] for record in records]
    return _table([names, *rows], column, has_header=True)


def _items(value: Any) -> list[Any]:
    """The records, out of any wrapping such as {"facts": [...]} or Reddit's listings."""
    if isinstance(value, list):
        return [item for member in value for item in _items(member)]
    if not isinstance(value, dict) or any(_name(key) in ("fact", "text") for key in value):
        return [value]
    inner = [v for key, v in value.items() if _wraps(_name(key), v, alone=len(value) == 1)]
    return _items(inner) if inner else [value]


def _wraps(name: str, value: Any, alone: bool) -> bool:
    known = name in ("facts", "data", "children", "items", "records", "results", "rows", "posts")
    return isinstance(value, list | dict) and (known or alone)


def _table(rows: Rows, column: str | None, has_header: bool = False) -> list[Entry]:
    width = max(map(len, rows), default=0)
    if not width:
        return []
    rows = [row + [""] * (width - len(row)) for row in rows]
    at = 0 if has_header else _header(rows, column)
    if at is None:  # a header in other words, or none
        labels = [i for i, row in enumerate(rows[:HEADER_WITHIN]) if _holds_labels(row)]
        at = (
            labels[-1]
            if labels == list(range(len(labels))) and 0 < len(labels) < len(rows)
            else None
        )
    names = [""] * width if at is None else [_name(cell) for cell in rows[at]]
    body = rows if at is None else rows[at + 1 :]
    fact = _fact_column(names, body, column)
    others = [i for i in range(width) if i != fact and any(row[i].strip() for row in body)]
    source = next((names.index(name) for name in SOURCE_NAMES if name in names), None)
    if source is None and len(others) == 1 and not any(name in FACT_NAMES for name in names):
        source = others[0] if others[0] > fact else None
    return [
        Entry(
            row[fact],
            "" if source in (None, fact) else row[source or 0],
            HEADING if _name(row[fact]) in FACT_NAMES else "",
        )
        for row in body
    ]


def _holds_labels(row: list[str], words: int = SENTENCE_WORDS) -> bool:
    return all(len(cell.split()) < words and not FULL_STOP.search(cell) for cell in row)


def _header(rows: Rows, column: str | None) -> int | None:
    wanted = (*FACT_NAMES, _name(column)) if column and not column.isdecimal() else FACT_NAMES
    found = [
        i
        for i, row in enumerate(rows[:HEADER_WITHIN])
        if any(_name(c) in wanted for c in row) and _holds_labels(row, words=6)
    ]
    # A title above the header may itself be "Facts".
    return max(found, key=lambda i: sum(bool(cell.strip()) for cell in rows[i]), default=None)


def _fact_column(names: list[str], body: Rows, column: str | None) -> int:
    listing = ", ".join(f"{i} {name}".strip() for i, name in enumerate(names, start=1))
    if column:
        if _name(column) in names:
            return names.index(_name(column))
        if column.isdecimal() and 1 <= int(column) <= len(names):
            return int(column) - 1
        raise UserError(f"there is no column {column!r}. The columns are: {listing}.")
    if all(name in SOURCE_NAMES for name in names):
        raise UserError(f"there is no column of facts, only: {listing}. Add one.")
    named = [i for i, name in enumerate(names) if name in FACT_NAMES]
    certain = [i for i in named if "fact" in names[i]]
    words = [mean(len(row[i].split()) for row in body) if body else 0 for i in range(len(names))]
    sentences = [i for i in named or range(len(names)) if words[i] >= SENTENCE_WORDS]
    for options in (certain, named, sentences, list(range(len(names)))):
        if len(options) == 1:
            return options[0]
    raise UserError(
        f"cannot tell which column holds the facts: {listing}. Pick one with --fact-column."
    )


def _name(cell: str) -> str:
    return " ".join(cell.casefold().replace("_", " ").strip(" \t\ufeff\"':*#").split())
