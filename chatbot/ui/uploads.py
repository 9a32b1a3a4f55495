"""A visitor's own fact file: reading it, and indexing it between other visitors' turns."""

import zipfile
from collections.abc import AsyncGenerator
from functools import partial
from pathlib import Path

import numpy as np

from chatbot.bot import Chatbot
from chatbot.limits import MAX_FACT_FILE_BYTES, MAX_UPLOADED_FACTS, MAX_WORKBOOK_BYTES
from chatbot.ui.actions import news
from chatbot.ui.visit import Visit
from chatbot.ui.worker import Worker
from retrieval.base.errors import UserError
from retrieval.reading.facts import Fact, FactFile, read_facts
from retrieval.retriever import Retriever

SLICE = 256  # facts encoded before the next in the queue gets the models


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


async def index_facts(
    visit: Visit, name: str, facts: list[Fact], bot: Chatbot, worker: Worker
) -> AsyncGenerator[str, None]:
    """Gives its progress, and then makes them the visitor's facts, unless those changed meanwhile.

    Nothing goes through the cache on disk, where a visitor's facts would outlast their removal.
    """
    before, known, encoder = visit.facts, {}, bot.retriever.encoder
    if visit.retriever:
        known = dict(
            zip((fact.text for fact in before), visit.retriever.index.vectors, strict=True)
        )
    new = sorted({fact.text for fact in facts} - known.keys(), key=lambda text: (len(text), text))
    for start in range(0, len(new), SLICE):
        yield news(f"Indexing {name}: {start:,} of {len(new):,}")["notice"]
        texts = new[start : start + SLICE]
        known.update(zip(texts, await worker.run(partial(encoder.in_bulk, texts)), strict=True))
    retriever = Retriever(facts, encoder, np.stack([known[fact.text] for fact in facts]))
    await worker.run(lambda: retriever.index)
    if visit.facts is not before:
        raise UserError(f"your facts changed while {name} was indexed. Try again.")
    visit.set_facts(name, facts, retriever)
