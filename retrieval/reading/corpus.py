"""The default facts: model-written ones, and those of `randfacts` that a model's review kept."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

import randfacts

from retrieval.base.paths import ASSETS
from retrieval.reading.facts import Fact, read_facts

log = logging.getLogger(__name__)

FOLDER = ASSETS / "facts"


def load_facts(path: Path | None, column: str | None = None) -> list[Fact]:
    if path is None:
        return default_facts()
    file = read_facts(path, column)
    log.info("%s", file.summary())
    return file.facts


def default_facts() -> list[Fact]:
    written = [
        replace(fact, source=f"Wikipedia: {fact.source}")
        for path in sorted(FOLDER.glob("*.tsv"))
        for fact in read_facts(path).facts
    ]
    allowed = set((FOLDER / "randfacts-allowed.txt").read_text(encoding="ascii").split())
    kept = dict.fromkeys(line.strip() for line in randfacts.safe_facts if digest(line) in allowed)
    return written + [Fact(line, "randfacts") for line in kept]


def digest(line: str) -> str:
    """A line that the package adds or changes is left out until someone has read it."""
    return hashlib.sha256(line.strip().encode()).hexdigest()[:12]
