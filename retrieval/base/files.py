"""Reading users' text and JSON, whatever the encoding and line ends, and writing safely."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chardet

from retrieval.base.errors import UserError, prefixed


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


def write_whole(path: Path, data: bytes) -> None:
    """A kill leaves the old file or the new one, and never a part."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(data)
    draft.replace(path)
