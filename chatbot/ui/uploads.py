"""Indexing a visitor's own facts between other visitors' turns."""

from collections.abc import AsyncGenerator
from functools import partial

import numpy as np

from chatbot.bot import Chatbot
from chatbot.ui.actions import news
from chatbot.ui.visit import Visit
from chatbot.ui.worker import Worker
from retrieval.base.errors import UserError
from retrieval.reading.facts import Fact
from retrieval.retriever import Retriever

SLICE = 256  # facts encoded before the next in the queue gets the models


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
