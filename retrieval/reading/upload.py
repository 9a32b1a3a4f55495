"""Reading a visitor's files, within limits that the owner's own do not have."""

import zipfile
from pathlib import Path

from retrieval.base.errors import UserError
from retrieval.reading.facts import FactFile, read_facts

MAX_FACT_FILE_BYTES = 10_000_000  # uploaded; --facts has no limit
MAX_WORKBOOK_BYTES = 50_000_000  # uploaded, once unpacked
MAX_UPLOADED_FACTS = 20_000


def read_upload(path: Path, column: str) -> FactFile:
    if path.stat().st_size > MAX_FACT_FILE_BYTES:
        raise UserError(
            f"{path.name} is over {MAX_FACT_FILE_BYTES // 10**6} MB. Split it, or use --facts."
        )
    if _unpacked_bytes(path) > MAX_WORKBOOK_BYTES:
        raise UserError(
            f"{path.name} unpacks to over {MAX_WORKBOOK_BYTES // 10**6} MB. Save its facts as CSV."
        )
    try:
        file = read_facts(path, column.strip() or None)
    except UserError as error:
        raise UserError(str(error).replace("with --fact-column", "under Fact column")) from error
    if len(file.facts) > MAX_UPLOADED_FACTS:
        raise UserError(
            f"{path.name} has over {MAX_UPLOADED_FACTS:,} facts. Split it, or use --facts."
        )
    return file


def _unpacked_bytes(path: Path) -> int:
    """A workbook is a zip file, and a small one can unpack to gigabytes."""
    try:
        with zipfile.ZipFile(path) as book:
            return sum(part.file_size for part in book.infolist())
    except zipfile.BadZipFile:
        return 0
