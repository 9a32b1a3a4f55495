"""The facts of JSON and YAML, however they are grouped or wrapped."""

from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from retrieval.base.errors import UserError, prefixed
from retrieval.base.records import json_records
from retrieval.base.tables import SENTENCE_WORDS, Row, Table, column_key
from retrieval.reading.columns import ANSWER_NAMES, FACT_NAMES, table_entries
from retrieval.reading.passages import Entry, passages, whole_or_cut

MAX_DEPTH = 50
WRAPPERS = ("facts", "data", "children", "items", "records", "results", "rows", "posts")
Item = str | dict[str, str]  # a fact, or a record's plain values


def json_entries(lines: Iterable[str], name: str, column: str | None) -> Iterator[Entry]:
    values = []
    for record in json_records(lines):
        with prefixed(f"{record.place}: "):
            values.append(record.value())
    return _entries(values, name, column)


def yaml_entries(text: str, name: str, column: str | None) -> Iterator[Entry]:
    try:  # this loader makes only strings, so that the answer "No" stays a word
        return _entries(list(yaml.load_all(text, yaml.BaseLoader)), name, column)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UserError(
            f"{f'line {mark.line + 1}: ' if mark else ''}not valid YAML. Mend it."
        ) from error


def _entries(values: list[Any], name: str, column: str | None) -> Iterator[Entry]:
    own = {*FACT_NAMES, *ANSWER_NAMES, column_key(column or "fact")} - {"title", "a"}
    header: dict[str, tuple[int, str]] = {}
    rows = []
    for item in _items(values[0] if len(values) == 1 else values, own, set()):
        if isinstance(item, str):
            yield from map(Entry, whole_or_cut(item))
        elif item:
            places = (header.setdefault(column_key(key), (len(header), key))[0] for key in item)
            rows.append(Row(0, dict(zip(places, item.values(), strict=True))))
    yield from table_entries(Table(dict(header.values()), rows), name, column)


def _items(value: Any, own: set[str], seen: set[int], depth: int = 0) -> list[Item]:
    """`own` has the keys that mark a record. YAML can name one value many times, hence `seen`."""
    if not isinstance(value, list | dict):
        return ["" if value is None else str(value)]
    if depth > MAX_DEPTH:
        raise UserError(f"it is nested over {MAX_DEPTH} deep. Give a list of facts.")
    if id(value) in seen:
        return []
    seen.add(id(value))
    if isinstance(value, list):
        return [item for member in value for item in _items(member, own, seen, depth + 1)]
    inner = {key: member for key, member in value.items() if isinstance(member, list | dict)}
    plain = {k: text for k, v in value.items() if k not in inner and (text := _text(v))}
    if own & set(map(column_key, plain)):
        return [plain]
    wrapped = [member for key, member in inner.items() if column_key(key) in WRAPPERS and member]
    if not wrapped and _holds_sentence(plain.get("title", "")) and "url" in plain:  # a Reddit post
        return [plain]
    groups = [_items(member, own, seen, depth + 1) for member in wrapped or inner.values()]
    groups = [g for g in groups if wrapped or not plain or any(map(_holds_sentence, g))]
    if groups:
        return [item for group in groups for item in group]
    if plain and all(key.endswith("?") for key in plain):
        return [text for question, answer in plain.items() for text in passages(answer, question)]
    if not depth and len(plain) > 1 and all(map(_holds_sentence, plain.values())):
        return list(plain.values())  # under ids or topics
    return [plain]


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _holds_sentence(item: Item) -> bool:
    texts = [item] if isinstance(item, str) else item.values()
    return any(len(text.split(maxsplit=SENTENCE_WORDS)) >= SENTENCE_WORDS for text in texts)
