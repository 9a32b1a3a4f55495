"""Reading a visitor's files, within limits that the owner's own do not have.

A converter can be made to take minutes or gigabytes by a small file, so the reading runs in a
process of its own, which has limits of time and memory, and holds up nobody else.
"""

import json
import os
import subprocess
import sys
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from retrieval.base.errors import UserError
from retrieval.reading.facts import Fact, FactFile, Paths, as_paths, read_facts
from retrieval.reading.tidying import listed

MAX_FACT_FILE_BYTES = 10_000_000  # of all the files together
MAX_UNPACKED_BYTES = 50_000_000
MAX_UPLOADED_FILES = 100
MAX_UPLOADED_FACTS = 20_000
MAX_READING_SECONDS = 60
MAX_READING_BYTES = 1_000_000_000  # of memory, where the system can limit it


def read_upload(paths: Paths, column: str) -> FactFile:
    files = as_paths(paths)
    name, remedy = listed(path.name for path in files), "Split it, or use --facts."
    if len(files) > MAX_UPLOADED_FILES:
        raise UserError(f"that is over {MAX_UPLOADED_FILES} files. Choose fewer, or use --facts.")
    if sum(path.stat().st_size for path in files) > MAX_FACT_FILE_BYTES:
        raise UserError(f"{name} is over {MAX_FACT_FILE_BYTES // 10**6} MB. {remedy}")
    if sum(map(_unpacked_bytes, files)) > MAX_UNPACKED_BYTES:
        raise UserError(f"{name} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. {remedy}")
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps([[str(path) for path in files], column.strip() or None]).encode(),
            # Each of OpenBLAS's threads would set memory aside.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            timeout=MAX_READING_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError as error:
        raise UserError(f"{name} takes too much time or memory to read. {remedy}") from error
    read = json.loads(child.stdout)
    if isinstance(read, str):
        raise UserError(read.replace("with --fact-column", "under Fact column"))
    return FactFile(name, [Fact(*pair) for pair in read["facts"]], Counter(read["skipped"]))


def _unpacked_bytes(path: Path) -> int:
    """Workbooks and Word documents are zip files, and a small one can unpack to gigabytes."""
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError), zipfile.ZipFile(path) as z:
        return sum(part.file_size for part in z.infolist())
    return 0


def _read_within_limits(paths: list[str], column: str | None) -> dict[str, Any] | str:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_READING_BYTES, MAX_READING_BYTES))
    try:
        read = read_facts(paths, column, MAX_UPLOADED_FACTS)
    except UserError as error:
        return str(error)
    return {"facts": [(fact.text, fact.source) for fact in read.facts], "skipped": read.skipped}


if __name__ == "__main__":
    json.dump(_read_within_limits(*json.load(sys.stdin)), sys.stdout)
