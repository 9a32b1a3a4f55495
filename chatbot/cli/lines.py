"""A command's input, read as it comes. A bad line is reported, and the others still run."""

import io
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from typing import Any, TypeVar

from retrieval.base.errors import UserError
from retrieval.base.files import as_text, open_bytes
from retrieval.base.records import Record, json_records

T = TypeVar("T")

READ_AHEAD = 1_000  # records


class Lines:
    def __init__(self, path: Path | None) -> None:
        self.status = 0
        self._arrived: Queue[Record | None] = Queue(READ_AHEAD)
        if path and str(path) != "-":
            stream = open_bytes(path)
        else:  # Python aborts at exit if a thread is still waiting on sys.stdin's own buffer
            stream = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    def each(self, work: Callable[[dict[str, Any]], T]) -> Iterator[tuple[str, T]]:
        """The place and the result of each line that has one."""
        for batch in self.batches(work, 1):
            yield from batch.items()

    def batches(self, work: Callable[[dict[str, Any]], T], size: int) -> Iterator[dict[str, T]]:
        """Up to `size` results by place. No batch waits for a line that has not arrived."""
        batch: dict[str, T] = {}
        for record in iter(self._arrived.get, None):
            with self.reporting(record.place):
                batch[record.place] = work(record.fields())
            if batch and (len(batch) == size or self._arrived.empty()):
                yield batch
                batch = {}
        if batch:
            yield batch

    @contextmanager
    def reporting(self, place: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            print(f"{place}: {error}", file=sys.stderr)
            self.status = 1

    def _read(self, stream: io.BufferedReader) -> None:
        try:
            with as_text(stream) as lines:
                for record in json_records(lines):
                    self._arrived.put(record)
        except OSError as error:
            self._arrived.put(Record("the input", UserError(f"{error.strerror}. Try again.")))
        finally:
            self._arrived.put(None)
