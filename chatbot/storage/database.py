"""An SQLite file with a format number, shared safely between threads."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from chatbot.storage.formats import check_format
from retrieval.base.errors import UserError


class Database:
    def __init__(
        self, path: Path, schema: str, version: int, migrations: Sequence[str] = ()
    ) -> None:
        """`schema` makes a new file. The first of `migrations` leads from format 1 to 2."""
        self._path, self._lock = path, threading.Lock()
        try:
            self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
        except sqlite3.OperationalError as error:
            raise UserError(
                f"cannot make a database at {path}. "
                "Give a file in a folder that exists, and that you can write to."
            ) from error
        with self.transaction() as db:
            db.execute("PRAGMA secure_delete = ON")  # deleted text does not linger in the file
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone() and not found:
                db.executescript(f"BEGIN; {schema} PRAGMA user_version = {version}; COMMIT;")
                found = version
            while 1 <= found <= len(migrations):
                script, found = migrations[found - 1], found + 1
                db.executescript(
                    f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {found}; COMMIT;"
                )
        check_format(found, version, f"database, {path.name},")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"cannot use the database {self._path.name} ({error}). "
                "Check the disk, and that it is the right file."
            ) from error
