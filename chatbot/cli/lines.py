"""A command's input, where a bad line is reported and the others still run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from retrieval.base.errors import UserError
from retrieval.base.files import decode, read_text
from retrieval.base.records import parse_record, split_records

T = TypeVar("T")


class Lines:
    def __init__(self, path: Path | None) -> None:
        text = read_text(path) if path and str(path) != "-" else decode(sys.stdin.buffer.read())
        self._records, self.status = split_records(text), 0

    def each(self, work: Callable[[dict[str, Any]], T]) -> Iterator[tuple[str, T]]:
        """The place and the result of each line that has one."""
        for place, record in self._records.items():
            with self.reporting(place):
                yield place, work(parse_record(record))

    @contextmanager
    def reporting(self, place: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            print(f"{place}: {error}", file=sys.stderr)
            self.status = 1
