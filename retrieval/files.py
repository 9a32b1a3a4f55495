"""Reading users' text and JSON, whatever the encoding and line ends, and writing safely."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import chardet

from retrieval.errors import UserError, prefixed

T = TypeVar("T")
DELIMITERS = "\t;,|"


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) or 1)["encoding"]
    return data.decode(encoding or "utf-8", errors="replace")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Check the path.") from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path))


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold something. Not `splitlines`, which also cuts inside JSON strings."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), start=1):
        if line.strip():
            yield number, line


def parse_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too large or too deeply nested")
        raise UserError(f"not valid JSON ({cause}). Write one JSON object, {{...}}.") from error
    if not isinstance(value, dict):
        raise UserError("not a JSON object. Write it as {...}.")
    return value


def read_object(path: Path) -> dict[str, Any]:
    text = read_text(path)
    with prefixed(f"{path}: "):
        return parse_object(text)


def each_record(
    text: str, parse: Callable[[dict[str, Any]], T], complain: Callable[[str], None]
) -> Iterator[T]:
    """The objects of JSON Lines or of one JSON document, with their keys in lower case."""
    for place, record in _records(text):
        try:
            yield parse({key.strip().casefold(): v for key, v in parse_object(record).items()})
        except UserError as error:
            complain(f"{place}: {error}")


def _records(text: str) -> list[tuple[str, str]]:
    lines = [(f"line {number}", line) for number, line in numbered_lines(text)]
    with suppress(ValueError, RecursionError):
        whole = json.loads(text)
        if isinstance(whole, dict):
            return [(lines[0][0], text)]
        if isinstance(whole, list) and any(isinstance(item, dict) for item in whole):
            return [(f"item {n}", json.dumps(item)) for n, item in enumerate(whole, start=1)]
    return lines


def read_records(path: Path, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    """The first bad record ends the reading."""

    def refuse(complaint: str) -> None:
        raise UserError(f"{path}, {complaint}")

    return list(each_record(read_text(path), parse, refuse))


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


def write_whole(path: Path, data: bytes) -> None:
    """A kill leaves the old file or the new one, and never a part."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(data)
    draft.replace(path)
