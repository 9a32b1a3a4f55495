"""What a visitor can do without the model. Each action changes the visit, and may say more."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from chatbot.record import Thresholds, Turn
from chatbot.saved import dump_chat
from chatbot.selection import STRATEGIES, select
from chatbot.settings import Sampling, number
from chatbot.ui.exports import chat_html, pool_csv
from chatbot.ui.visit import Focus, Visit
from retrieval.errors import UserError

Updates = dict[str, Any]  # new values, by the name of a component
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
    def strategy(self) -> str:
        return str(self.values["strategy"])

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.values["low"], self.values["high"])

    @property
    def sampling(self) -> Sampling:
        return Sampling(**{name: self.values[name] for name in vars(Sampling())})

    def index(self, name: str, among: Sequence[object]) -> int:
        """A place in a list. Another tab may have shortened the list since it was drawn."""
        try:
            return int(number(self.values.get(name), name, 0, len(among) - 1))
        except UserError as error:
            raise UserError("the chat had changed. Here it is as it stands now.") from error


def arrive(event: Event) -> Updates:
    """The controls take up where the chat left off."""
    if not event.visit.shown:
        return {}
    turn = event.visit.shown[-1]
    return {"strategy": turn.strategy, **vars(turn.thresholds), **vars(turn.sampling)}


def repick(event: Event) -> None:
    visit = event.visit
    if visit.shown:
        visit.revise(visit.shown[-1], select(visit.shown[-1], event.strategy, event.thresholds))
        pick = select(visit.inspected, event.strategy, event.thresholds).chosen
        visit.focus = Focus(visit.focus.turn, pick)


def inspect(event: Event) -> None:
    event.visit.focus = Focus(event.index("turn", event.visit.shown))


def plot(event: Event) -> None:
    visit = event.visit
    visit.focus = Focus(visit.focus.turn, event.index("candidate", visit.inspected.candidates))


def use(event: Event) -> None:
    turn = event.visit.inspected
    if turn is not event.visit.shown[-1]:
        raise UserError("the chat went on from this reply. Only the latest can change.")
    chosen = event.index("candidate", turn.candidates)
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
    event.visit.start_from(turns[:-1])
    return {"message": event.values["message"] or turns[-1].history[-1]}


def clear(event: Event) -> Updates:
    if event.visit.exhibit:
        return leave_exhibit(event)
    event.visit.start_from([])
    return {}


def exhibit(event: Event) -> Updates:
    turn = event.gallery[event.index("turn", event.gallery)]
    event.visit.exhibit, event.visit.focus = turn, Focus()
    return {"tab": "compare", "strategy": turn.strategy, **vars(turn.thresholds)}


def leave_exhibit(event: Event) -> Updates:
    event.visit.exhibit, event.visit.focus = None, Focus()
    return arrive(event)


def default_facts(event: Event) -> None:
    event.visit.set_facts("", [])


def download(event: Event) -> Updates:
    turn, turns = event.visit.inspected, event.visit.shown
    kind = event.values.get("value")
    if kind == "csv":
        name, text = "pcmi-pool.csv", pool_csv(turn)
    elif kind == "html":
        name, text = "pcmi-chat.html", chat_html(turns)
    else:
        name, text = "pcmi-chat.json", dump_chat(turns)
    return {"download": {"name": name, "text": text, "once": secrets.token_hex(4)}}


ACTIONS: dict[str, Callable[[Event], Updates | None]] = {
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
