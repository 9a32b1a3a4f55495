"""The facts that a bot starts with: the user's, or else the model-written default ones."""

import logging
from dataclasses import replace

from retrieval.base.paths import ASSETS
from retrieval.reading.facts import Fact, Paths, read_facts

log = logging.getLogger(__name__)

FOLDER = ASSETS / "facts"


def load_facts(paths: Paths | None, column: str | None = None) -> list[Fact]:
    if paths is None:
        return default_facts()
    read = read_facts(paths, column)
    log.info("%s", read.summary())
    return read.facts


def default_facts() -> list[Fact]:
    facts = read_facts(sorted(FOLDER.glob("*.tsv"))).facts
    return [replace(fact, source=f"Wikipedia: {fact.source}") for fact in facts]
