"""One visitor's chat and what they are looking at. It drives both the model and every panel."""

import re
import secrets
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple
from weakref import WeakValueDictionary

from chatbot.explain import Explanation
from chatbot.record import Thresholds, Turn
from chatbot.storage.store import Store, Upload
from retrieval.base.errors import UserError
from retrieval.reading.facts import Fact
from retrieval.retriever import Retriever

CHAT_ID = re.compile(r"[0-9a-f]{48}")
IN_MEMORY = 64  # visits; the others come back from the store


class Picking(NamedTuple):
    strategy: str
    thresholds: Thresholds


@dataclass
class Running:
    """A turn in the making. The chat that it answers holds still until it ends."""

    picking: Picking  # the controls may move meanwhile
    stop: threading.Event = field(default_factory=threading.Event)


@dataclass
class Focus:
    turn: int | None = None  # None: the latest
    candidate: int | None = None  # None: the reply
    word: Explanation | None = None


@dataclass
class Display:
    unit: str = "tokens"  # or "words"
    axis: str = "pmi"  # of the scatter, or "pcmi_k"
    left: str = "max-pmi"  # the strategies that are compared
    right: str = "fused-pcmi"


@dataclass(eq=False)
class Visit:
    id: str
    store: Store
    turns: list[Turn]
    facts_name: str
    facts: list[Fact]  # uploaded; empty for the server's own
    retriever: Retriever | None = None  # of the uploaded facts, once it is needed
    exhibit: Turn | None = None  # a gallery turn, shown in place of the chat
    focus: Focus = field(default_factory=Focus)
    display: Display = field(default_factory=Display)
    parked: Picking | None = None  # the chat's controls, while the exhibit has its own
    running: Running | None = None

    @property
    def revision(self) -> str:
        """Tells a tab that shows this chat from one that another tab has overtaken."""
        return f"{len(self.turns)}-{self.turns[-1].seed if self.turns else ''}"

    def stop(self) -> None:
        if self.running:
            self.running.stop.set()
            self.running = None

    @property
    def shown(self) -> list[Turn]:
        return [self.exhibit] if self.exhibit else self.turns

    @property
    def position(self) -> int:
        """Of the inspected turn among those shown."""
        return len(self.shown) - 1 if self.focus.turn is None else self.focus.turn

    @property
    def inspected(self) -> Turn:
        if not self.shown:
            raise UserError("there is no turn yet. Send a message first.")
        return self.shown[self.position]

    def set_turns(self, turns: Sequence[Turn]) -> None:
        """The store comes first: what the page shows has been committed."""
        same = len(
            list(takewhile(lambda pair: pair[0] is pair[1], zip(self.turns, turns, strict=False)))
        )
        self.store.write(self.id, self.store.revision(self.id), same, turns[same:])
        self.turns = list(turns)

    def start_from(self, turns: Sequence[Turn]) -> None:
        self.stop()
        self.set_turns(turns)
        self.exhibit, self.parked, self.focus = None, None, Focus()

    def revise(self, old: Turn, new: Turn) -> None:
        if old is self.exhibit:
            self.exhibit = new
        elif self.running:
            raise UserError("a reply is being drafted. Wait for it, or stop it.")
        else:
            self.set_turns([new if turn is old else turn for turn in self.turns])

    def set_facts(self, name: str, facts: list[Fact], retriever: Retriever | None = None) -> None:
        if facts is not self.facts:  # as they are when indexed again after a restart
            self.store.write(
                self.id, self.store.revision(self.id), len(self.turns), [], Upload(name, facts)
            )
        self.facts_name, self.facts, self.retriever = name, facts, retriever


class Visits:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: deque[Visit] = deque(maxlen=IN_MEMORY)
        # One that a waiting turn still holds is found here too, so that no chat exists twice.
        self._alive: WeakValueDictionary[str, Visit] = WeakValueDictionary()

    def get(self, chat: object) -> Visit:
        """The visit of a browser's id. Anything that is no such id gets a new one."""
        if not isinstance(chat, str) or not CHAT_ID.fullmatch(chat):
            chat = secrets.token_hex(24)
        visit = self._alive.get(chat)
        if visit is None:
            stored = self._store.read(chat)
            visit = Visit(chat, self._store, stored.turns, *stored.upload)
            self._alive[chat] = visit
        if visit in self._recent:
            self._recent.remove(visit)
        self._recent.append(visit)
        return visit
