"""The objects of JSON Lines or of one JSON document, each with the place that an error names."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from retrieval.base.errors import prefixed
from retrieval.base.files import numbered_lines, parse_object, read_text

T = TypeVar("T")


def split_records(text: str) -> dict[str, str]:
    """Each record's text, by its place."""
    lines = {f"line {number}": line for number, line in numbered_lines(text)}
    with suppress(ValueError, RecursionError):
        whole = json.loads(text)
        if isinstance(whole, dict):
            return {next(iter(lines)): text}
        if isinstance(whole, list) and any(isinstance(item, dict) for item in whole):
            return {f"item {n}": json.dumps(item) for n, item in enumerate(whole, start=1)}
    return lines


def parse_record(text: str) -> dict[str, Any]:
    return {key.strip().casefold(): value for key, value in parse_object(text).items()}


def read_records(path: Path, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    """The first bad record ends the reading."""
    records = []
    for place, text in split_records(read_text(path)).items():
        with prefixed(f"{path}, {place}: "):
            records.append(parse(parse_record(text)))
    return records
