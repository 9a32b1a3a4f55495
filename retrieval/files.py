"""Reading users' text and JSON, whatever the encoding and line ends, and writing safely."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import chardet

from retrieval.errors import UserError

T = TypeVar("T")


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
    try:
        return parse_object(text)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def read_records(path: Path, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    """Each line of a JSON Lines file. The first bad one is named."""
    records = []
    for number, line in numbered_lines(read_text(path)):
        try:
            records.append(parse(parse_object(line)))
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from error
    return records


def read_table(
    path: Path, parse: Callable[[list[str]], T], *, header: bool = True, quoted: bool = True
) -> list[T]:
    """Each row of a corpus with tabs. The first bad one is named."""
    text = io.StringIO(read_text(path), newline=None)
    rows = csv.reader(text, delimiter="\t", quotechar='"' if quoted else None)
    try:
        return [parse(row) for row in islice(filter(any, rows), header, None)]
    except (UserError, csv.Error) as error:
        raise UserError(f"{path}, line {rows.line_num}: {error}") from error


def write_whole(path: Path, data: bytes) -> None:
    """A kill leaves the old file or the new one, and never a part."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(data)
    draft.replace(path)
