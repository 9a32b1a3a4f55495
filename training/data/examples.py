"""Training examples: their JSON Lines form, and the split that keeps entities apart."""

import hashlib
import json
import random
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from chatbot.request import parse_fact, parse_history, parse_text
from retrieval.base.errors import UserError
from retrieval.base.records import read_records

T = TypeVar("T")

SPLITS = ("train", "validation", "test")
WRITTEN = Path(__file__).parents[1] / "written"


@dataclass(frozen=True)
class Example:
    history: tuple[str, ...]
    fact: str | None  # None: the reply tells no fact
    reply: str
    entity: str | None = None

    @property
    def split(self) -> str:
        """80/10/10 by a hash, so an entity keeps its split whatever data it is mixed with."""
        key = (self.entity or self.fact or self.reply).casefold()
        bucket = int(hashlib.sha256(key.encode()).hexdigest(), 16) % 10
        return {0: "validation", 1: "test"}.get(bucket, "train")


def read_examples(path: Path) -> list[Example]:
    return read_records(path, _example)


def _example(row: dict[str, Any]) -> Example:
    history, fact = parse_history(row.get("history")), parse_fact(row.get("fact"))
    entity = str(row["entity"]) if row.get("entity") else None
    return Example(history, fact, parse_text(row.get("reply"), "reply"), entity)


def written_examples() -> list[Example]:
    """The model-written examples that come with the project."""
    return [example for path in sorted(WRITTEN.glob("*.jsonl")) for example in read_examples(path)]


def read_split(folder: Path, split: str) -> list[Example]:
    path = folder / f"{split}.jsonl"
    if not path.is_file():
        raise UserError(f"{folder} has no {path.name}. Give a folder that `pcmi-train data` wrote.")
    examples = read_examples(path)
    if not examples:
        raise UserError(f"{path} has no examples. Give `pcmi-train data` more entities to split.")
    return examples


def write_splits(examples: Iterable[Example], folder: Path) -> dict[str, list[Example]]:
    splits: dict[str, list[Example]] = {split: [] for split in SPLITS}
    for example in examples:
        splits[example.split].append(example)
    folder.mkdir(parents=True, exist_ok=True)
    for split, members in splits.items():
        lines = (json.dumps(asdict(example), ensure_ascii=False) + "\n" for example in members)
        (folder / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")
    return splits


def read_turns_with_facts(folder: Path, split: str) -> list[Example]:
    """One example for each history and fact, in a fixed random order."""
    found = {(e.history, e.fact): e for e in read_split(folder, split) if e.fact}
    if not found:
        raise UserError(f"{folder / split}.jsonl has no example with a fact. Give more data.")
    return shuffled(list(found.values()))


def shuffled(items: Sequence[T]) -> list[T]:
    return random.Random(0).sample(items, len(items))
