"""A chat as one JSON file, with every score."""

import json
from collections.abc import Sequence
from pathlib import Path

from chatbot.limits import MAX_CANDIDATES, MAX_REPLY_TOKENS, MAX_SAVED_CHAT_BYTES
from chatbot.record import Turn
from chatbot.request import parse_fact, parse_history, parse_text
from chatbot.selection import known_strategy
from chatbot.storage.formats import check_format
from retrieval.base.errors import UserError, prefixed
from retrieval.base.files import parse_object, read_text
from retrieval.base.paths import ASSETS
from retrieval.base.records import read_records

FORMAT = 1
KIND = "pcmi-chat"
GALLERY = ASSETS / "gallery.json"


def dump_chat(turns: Sequence[Turn]) -> str:
    chat = {"kind": KIND, "format": FORMAT, "turns": [turn.to_json() for turn in turns]}
    return json.dumps(chat, ensure_ascii=False, separators=(",", ":")) + "\n"


def load_chat(path: Path) -> list[Turn]:
    with prefixed(f"{path.name} does not open as a saved chat: "):
        if path.stat().st_size > MAX_SAVED_CHAT_BYTES:
            raise UserError(f"it is over {MAX_SAVED_CHAT_BYTES // 10**6} MB.")
        chat = parse_object(read_text(path))
        if chat.get("kind") != KIND or not isinstance(chat.get("turns"), list):
            raise UserError("it has no turns. Choose a file that Save chat wrote.")
        check_format(chat.get("format"), FORMAT, "chat")
        turns = [Turn.from_json(turn) for turn in chat["turns"]]
        for turn in turns:
            for name in (turn.strategy, *turn.choices):
                known_strategy(name)
            if len(turn.candidates) > MAX_CANDIDATES + 1:  # the fallback comes on top
                raise UserError(f"a turn has over {MAX_CANDIDATES} candidates.")
            if any(len(candidate.ids) > MAX_REPLY_TOKENS for candidate in turn.candidates):
                raise UserError(f"a reply has over {MAX_REPLY_TOKENS} tokens.")
            parse_history(turn.history)
            parse_text(turn.reply, "reply")
            for match in filter(None, (turn.fact, *turn.nearest)):
                parse_fact(match.text)
    return turns


def read_turns(path: Path) -> list[Turn]:
    """The output of `pcmi-chat reply`."""
    return read_records(path, Turn.from_json)
