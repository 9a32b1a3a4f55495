import json

import pytest

from training.cli import main

ENTITIES = [
    f"{first}{last}"
    for first in ("zor", "mip", "kul", "vex", "dob", "wam")
    for last in ("ak", "il", "un", "ep", "os")
]


def lead(entity):
    return f"The {entity} builds {entity}nests from {entity}grass beside rivers."


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A folder in Topical-Chat's layout, as a plain clone has it: Wikipedia leads only."""
    folder = tmp_path_factory.mktemp("topical-chat")
    chats, readings = {}, {}
    for i, entity in enumerate(ENTITIES):
        said = [
            "Hello, how are you?",
            "Fine, thanks for asking.",
            f"Oh, {lead(entity).lower()}",
            f"Wow, {entity}nests from {entity}grass!",
        ]
        chats[entity] = {"content": [{"message": text} for text in said]}
        sections = {"FS1": {"entity": entity, "shortened_wiki_lead_section": i + 1}}
        readings[entity] = {"agent_1": sections, "agent_2": sections}
    wiki = {"shortened_wiki_lead_section": {lead(e): i + 1 for i, e in enumerate(ENTITIES)}}
    for name, value in (
        ("conversations/train", chats),
        ("reading_sets/pre-build/train", readings),
        ("src/wiki/wiki", wiki),
    ):
        (folder / name).parent.mkdir(parents=True)
        (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


@pytest.fixture(scope="session")
def data(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    assert main(["data", str(clone), "--out", str(folder)]) == 0
    return folder
