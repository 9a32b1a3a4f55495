"""Facts, and reading them from files as people have them."""

import html
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from retrieval.base.errors import UserError
from retrieval.reading.fact_formats import entries

MAX_FACT_CHARS = 1_000
MIN_FACT_BYTES = 8
TIL = re.compile(
    r"(?:TIL|(?i:til(?= that|:)|today i learn(?:ed|t)))\b[\s:,.\-–—]*(?:(?i:that)\b[\s:,]*)?"
)
ENTITY = re.compile(r"&#?\w+;")
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff\ud800-\udfff]")


@dataclass(frozen=True)
class Fact:
    text: str
    source: str | None = None


@dataclass(frozen=True)
class Match:
    """A fact as a turn uses it."""

    text: str
    source: str | None = None
    relevance: float | None = None  # cosine with the conversation; None for a fact that was given


@dataclass(frozen=True)
class FactFile:
    name: str
    facts: list[Fact]
    skipped: Counter[str]  # by reason

    def summary(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
        read = f"Read {len(self.facts):,} fact{'s' * (len(self.facts) != 1)} from {self.name}"
        return f"{read}; skipped {reasons}." if reasons else f"{read}."


def read_facts(path: Path, column: str | None = None) -> FactFile:
    """`column` is the fact column's name or number, for a table where that is not plain."""
    facts: dict[str, Fact] = {}
    skipped: Counter[str] = Counter()
    for entry in entries(path, column):
        text = _without_til(_tidy(entry.text))
        key = text.casefold().rstrip(".!")
        if entry.skipped:
            skipped[entry.skipped] += 1
        elif len(text.encode()) < MIN_FACT_BYTES or not any(letter.isalpha() for letter in text):
            skipped["as too short"] += 1
        elif len(text) > MAX_FACT_CHARS:
            skipped[f"as over {MAX_FACT_CHARS:,} characters"] += 1
        else:
            if key in facts:
                skipped["as duplicates"] += 1
            first = facts.get(key, Fact(text))
            facts[key] = Fact(first.text, first.source or _tidy(entry.source) or None)
    result = FactFile(path.name, list(facts.values()), skipped)
    if not facts:
        raise UserError(f"no facts found. {result.summary()} Write one fact on each line.")
    return result


def _tidy(text: str) -> str:
    text = ENTITY.sub(lambda match: html.unescape(match[0]), text)
    return " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", text)).split())


def _without_til(text: str) -> str:
    prefix = TIL.match(text)
    if not prefix:
        return text
    rest = text[prefix.end() :]
    return rest[:1].upper() + rest[1:] if rest.partition(" ")[0].islower() else rest
