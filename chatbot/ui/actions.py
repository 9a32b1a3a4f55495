"""What a visitor can do without the model. Each action changes the visit, and may say more."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from chatbot.limits import MAX_SAVED_CHAT_BYTES
from chatbot.record import Thresholds, Turn
from chatbot.selection import STRATEGIES, known_strategy, select
from chatbot.settings import Sampling
from chatbot.specificity.levels import MEASURES, SPECIFICITY, Levels
from chatbot.storage.saved import dump_chat
from chatbot.ui.exports import chat_html, pool_csv
from chatbot.ui.panels import render
from chatbot.ui.visit import Focus, Picking, Visit
from retrieval.base.errors import UserError
from retrieval.base.numbers import number

Updates = dict[str, Any]  # new values, by the name of a component
CHANGED = "the chat had changed. Here it is as it stands now."
STOPPED = "Stopped."
SINGLE_SETTINGS = tuple(name for name in vars(Sampling()) if name != "levels")
DISPLAY_CHOICES = {
    "unit": ("tokens", "words"),
    "axis": ("pmi", "pcmi_k"),
    "left": STRATEGIES,
    "right": STRATEGIES,
}


@dataclass(frozen=True)
class Event:
    """A visitor's action, with their controls as they stood."""

    visit: Visit
    values: Mapping[str, Any]  # of the components, and then of the element that was clicked
    gallery: Sequence[Turn]

    @property
    def picking(self) -> Picking:
        thresholds = Thresholds(self.values["low"], self.values["high"])
        return Picking(known_strategy(self.values["strategy"]), thresholds)

    def updated(self, values: Updates) -> "Event":
        return replace(self, values={**self.values, **values})

    def check_current(self) -> None:
        """An action that replaces turns must come from a tab that shows them."""
        if self.values["revision"] != self.visit.revision:
            raise UserError(CHANGED)

    @property
    def sampling(self) -> Sampling:
        levels = Levels(*(self.values[name] or None for name in MEASURES))
        return Sampling(**{name: self.values[name] for name in SINGLE_SETTINGS}, levels=levels)

    def index(self, name: str, among: Sequence[object]) -> int:
        """A place in a list. Another tab may have shortened the list since it was drawn."""
        try:
            return int(number(self.values.get(name), name, 0, len(among) - 1))
        except UserError as error:
            raise UserError(CHANGED) from error


def controls(source: Turn | Picking) -> Updates:
    return {"strategy": source.strategy, **vars(source.thresholds)}


def sampling_controls(sampling: Sampling) -> Updates:
    return {name: getattr(sampling, name) for name in SINGLE_SETTINGS} | dials(sampling.levels)


def dials(levels: Levels) -> Updates:
    """A slider stands at 0 for "unset". Specificity shows a level that its two dials share."""
    shared = levels.linguistic if levels.linguistic == levels.frequency else None
    return {name: level or 0 for name, level in (vars(levels) | {"specificity": shared}).items()}


def turn_dials(event: Event) -> Updates:
    """The Specificity slider moves its two dials."""
    return dict.fromkeys(SPECIFICITY, event.values["specificity"])


def news(text: str) -> Updates:
    return {"notice": render("notice", text=text, kind="news")}


def restored(message: str) -> Updates:
    return {"restore": {"text": message, "once": secrets.token_hex(4)}}


def arrive(event: Event) -> Updates:
    """The controls take up where the chat left off."""
    if not event.visit.shown:
        return {}
    turn = event.visit.shown[-1]
    return controls(turn) | sampling_controls(turn.sampling)


def repick(event: Event) -> None:
    visit = event.visit
    if visit.running and not visit.exhibit:
        visit.running.picking = event.picking
    elif visit.shown:
        visit.revise(visit.shown[-1], select(visit.shown[-1], *event.picking))
        pick = select(visit.inspected, *event.picking).chosen
        visit.focus = Focus(visit.focus.turn, pick)


def inspect(event: Event) -> None:
    event.visit.focus = Focus(event.index("turn", event.visit.shown))


def plot(event: Event) -> None:
    visit = event.visit
    visit.focus = Focus(visit.focus.turn, event.index("candidate", visit.inspected.candidates))


def use(event: Event) -> None:
    event.check_current()
    turn = event.visit.inspected
    if turn is not event.visit.shown[-1]:
        raise UserError("the chat went on from this reply. Only the latest can change.")
    chosen = event.index("candidate", turn.candidates)
    if not turn.candidates[chosen].text:
        raise UserError("this candidate is empty. Pick another.")
    event.visit.revise(turn, replace(turn, chosen=chosen, reason="You picked this reply yourself."))
    event.visit.focus = Focus()


def display(event: Event) -> None:
    option, value = event.values.get("option"), event.values.get("value")
    if value in DISPLAY_CHOICES.get(str(option), ()):
        setattr(event.visit.display, str(option), value)


def undo(event: Event) -> Updates:
    turns = event.visit.turns
    if event.visit.exhibit or not turns:
        return leave_exhibit(event)
    event.check_current()
    event.visit.start_from(turns[:-1])
    return restored(turns[-1].history[-1])


def clear(event: Event) -> Updates:
    if event.visit.exhibit:
        return leave_exhibit(event)
    event.check_current()
    event.visit.start_from([])
    return {}


def exhibit(event: Event) -> Updates:
    turn = event.gallery[event.index("turn", event.gallery)]
    visit = event.visit
    visit.exhibit, visit.parked, visit.focus = turn, visit.parked or event.picking, Focus()
    return {"tab": "compare"} | controls(turn)


def leave_exhibit(event: Event) -> Updates:
    visit, parked = event.visit, event.visit.parked
    visit.exhibit, visit.parked, visit.focus = None, None, Focus()
    return controls(parked) if parked else {}


def stop(event: Event) -> Updates:
    event.visit.stop()
    return {"pending": ""} | news(STOPPED)


def default_facts(event: Event) -> None:
    event.visit.set_facts("", [])


async def download(event: Event) -> Updates:
    turn, turns = event.visit.inspected, event.visit.shown
    kind, updates = event.values.get("value"), {}
    if kind == "csv":
        name, text = "pcmi-pool.csv", pool_csv(turn)
    elif kind == "html":
        name, text = "pcmi-chat.html", await asyncio.to_thread(chat_html, turns)
    else:
        name, text = "pcmi-chat.json", await asyncio.to_thread(dump_chat, turns)
        if len(text.encode()) > MAX_SAVED_CHAT_BYTES:
            limit = MAX_SAVED_CHAT_BYTES // 10**6
            updates = news(f"Saved whole, but the page loads no chat of over {limit} MB.")
    return updates | {"download": {"name": name, "text": text, "once": secrets.token_hex(4)}}


ACTIONS: dict[str, Callable[[Event], Updates | Awaitable[Updates] | None]] = {
    action.__name__: action
    for action in (
        arrive,
        repick,
        inspect,
        plot,
        use,
        display,
        undo,
        clear,
        exhibit,
        leave_exhibit,
        default_facts,
        download,
    )
}
