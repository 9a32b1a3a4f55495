"""Reading a Topical-Chat folder: its conversations, and the facts about each entity."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retrieval.base.errors import UserError
from retrieval.base.files import read_object
from retrieval.base.tables import read_table
from retrieval.base.words import sentences
from retrieval.reading.facts import MAX_FACT_CHARS

SOURCES = ("post-build", "table", "wiki")
LEADS = ("shortened_wiki_lead_section", "summarized_wiki_lead_section")


@dataclass(frozen=True)
class Conversation:
    utterances: list[str]
    personal: list[bool]  # for each utterance: its speaker said that they used no reading
    entities: set[str]


def read_folder(
    folder: Path, sources: list[str] | None = None, table: Path | None = None
) -> tuple[list[Conversation], dict[str, str]]:
    """The conversations, and each fact's entity.

    With no `sources`, the facts are the TILs that are at hand, or else the Wikipedia leads.
    """
    dialogues = _pooled(folder / "conversations")
    built = _pooled(folder / "reading_sets" / "post-build")
    readings = _pooled(folder / "reading_sets" / "pre-build") or built
    if not dialogues or not readings:
        raise UserError(
            f"{folder} is not a Topical-Chat folder: it needs conversations/*.json and "
            "reading_sets/pre-build/*.json. Give the root of a clone of alexa/Topical-Chat."
        )
    wiki = folder / "src" / "wiki" / "wiki.json"
    present = {"post-build": bool(built), "wiki": wiki.is_file()}
    present["table"] = table is not None or (folder / "facts.tsv").is_file()
    sources = sources or [kind for kind in ("post-build", "table") if present[kind]] or ["wiki"]
    if absent := [source for source in sources if not present[source]]:
        raise UserError(f"{folder} has no {absent[0]} facts. Leave it out of --sources.")
    try:
        pairs = []
        if "post-build" in sources:
            pairs += [(s["entity"], fact) for s in _all_sections(built) for fact in s["fun_facts"]]
        if "table" in sources:
            pairs += _table_facts(table or folder / "facts.tsv")
        if "wiki" in sources:
            pairs += _wiki_facts(wiki, readings)
        conversations = [
            _conversation(dialogue, readings[key])
            for key, dialogue in dialogues.items()
            if key in readings
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{folder} departs from Topical-Chat's layout ({error!r}). Clone it again."
        ) from error
    # A fact listed under two entities keeps one, or it would cross splits.
    facts = {" ".join(fact.split()): entity for entity, fact in sorted(set(pairs))}
    return conversations, {f: e for f, e in facts.items() if 0 < len(f) <= MAX_FACT_CHARS}


def _pooled(folder: Path) -> dict[str, Any]:
    """All of the official splits as one: ours are by entity."""
    return {k: v for path in sorted(folder.glob("*.json")) for k, v in read_object(path).items()}


def _sections(reading: dict[str, Any]) -> list[dict[str, Any]]:
    return [section for agent in ("agent_1", "agent_2") for section in reading[agent].values()]


def _all_sections(readings: dict[str, Any]) -> list[dict[str, Any]]:
    return [section for reading in readings.values() for section in _sections(reading)]


def _conversation(dialogue: dict[str, Any], reading: dict[str, Any]) -> Conversation:
    turns = [turn for turn in dialogue["content"] if turn["message"].strip()]
    return Conversation(
        [" ".join(turn["message"].split()) for turn in turns],
        [set(turn.get("knowledge_source", ())) <= {"Personal Knowledge"} for turn in turns],
        {section["entity"] for section in _sections(reading)},
    )


def _table_facts(path: Path) -> list[tuple[str, str]]:
    rows = read_table(path, list, header=False)  # a header is told by its one-word fact
    pairs = [(row[0].strip(), row[1]) for row in rows if len(row) > 1 and " " in row[1].strip()]
    if not pairs:
        raise UserError(f"{path} has no facts. Write an entity, a tab and a fact on each line.")
    return pairs


def _wiki_facts(path: Path, readings: dict[str, Any]) -> list[tuple[str, str]]:
    """Each sentence of a lead is a fact: speakers retell one at a time."""
    wiki = read_object(path)
    texts = {(kind, key): text for kind in LEADS for text, key in wiki.get(kind, {}).items()}
    leads = defaultdict(set)
    for section in _all_sections(readings):
        for kind in LEADS:
            if lead := section.get(kind):  # an id before the build, the text after it
                leads[section["entity"]].add(
                    lead if isinstance(lead, str) else texts.get((kind, lead), "")
                )
    return [
        (entity, sentence)
        for entity, versions in leads.items()
        for lead in versions
        for sentence in sentences(lead)
        if 6 <= len(sentence.split()) <= 60
    ]
