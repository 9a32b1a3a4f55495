"""What a visitor can do that needs the models. The work waits its turn on the worker's thread."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

from chatbot.bot import Chatbot
from chatbot.explain import explain
from chatbot.limits import MAX_FACT_CHARS, MAX_HISTORY
from chatbot.record import Turn
from chatbot.request import parse_text
from chatbot.selection import select
from chatbot.spans import spans
from chatbot.ui.actions import Event, Updates
from chatbot.ui.panels import render
from chatbot.ui.uploads import index_facts
from chatbot.ui.visit import Focus, Running
from chatbot.ui.worker import Worker
from retrieval.base.errors import UserError
from retrieval.ranker import RECENT
from retrieval.reading.facts import Match
from retrieval.retriever import Retrieval

FRAME = 0.2  # seconds between two drawings of the drafts; each takes time from the model
FIRST_FRAME, SLOWEST_FRAME = 0.08, 2.0


class Stopped(Exception):
    """The visitor no longer wants the turn."""


@dataclass(frozen=True)
class Ask:
    """A turn to make: after which turns, to what message, and with what fact if that is settled."""

    before: list[Turn]
    message: str
    retrieval: Retrieval | None = None
    again: bool = False


def plan(event: Event) -> Ask:
    visit, action = event.visit, event.values["action"]
    if action == "send":
        return Ask(
            visit.turns, parse_text(event.values.get("text", event.values["message"]), "message")
        )
    if visit.exhibit:
        raise UserError("this is a recorded turn. Go back to your chat to sample anew.")
    event.check_current()
    if action == "edit":
        before = visit.turns[: event.index("turn", visit.turns)]
        return Ask(before, parse_text(event.values.get("text"), "message"))
    inspected = visit.inspected
    *before, last = visit.turns
    if action == "retry":
        fact, note = last.fact, last.fact_note
    elif inspected is not last:
        raise UserError("the chat went on from this reply. Only the latest can change its fact.")
    elif action == "pick_fact":
        fact, note = last.nearest[event.index("fact", last.nearest)], "Your pick"
    elif action == "type_fact":
        text = parse_text(event.values["own_fact"], "fact", MAX_FACT_CHARS)
        fact, note = Match(text), "Typed by you"
    else:
        fact, note = None, "You chose no fact."
    return Ask(before, last.history[-1], Retrieval(fact, "", note, last.nearest), action == "retry")


class ModelActions:
    def __init__(self, bot: Chatbot, worker: Worker) -> None:
        self._bot, self._worker = bot, worker

    async def turn(self, event: Event, ask: Ask) -> AsyncGenerator[str, None]:
        """Gives the drafts as they grow, and then commits the turn."""
        visit, sampling = event.visit, event.sampling
        seed = None if ask.again else _seed(event.values["seed"])
        history = [text for turn in ask.before for text in (turn.history[-1], turn.reply)]
        history = [*history[2 - MAX_HISTORY :], ask.message]
        told = [turn.fact.text for turn in ask.before if turn.fact]
        running = Running(event.picking)
        stop = running.stop
        drafts: list[str] = []

        def watch(texts: list[str]) -> None:
            if stop.is_set():
                raise Stopped
            drafts[:] = texts

        def work() -> Turn:
            bot = self._bot
            settled = ask.retrieval and replace(ask.retrieval, kind=bot.retriever.kind(history))
            request = bot.request(history, settled, seed=seed, told=told, retriever=visit.retriever)
            return bot.answer([request], sampling=sampling, watcher=watch)[0]

        visit.stop()  # a turn that another tab started
        visit.running, future = running, None
        try:
            if visit.facts and not visit.retriever:  # after a restart
                steps = index_facts(visit, visit.facts_name, visit.facts, self._bot, self._worker)
                async for status in steps:
                    watch([])
                    yield status
            future = self._worker.submit(work)
            finished = asyncio.wrap_future(future)
            finished.add_done_callback(lambda done: done.cancelled() or done.exception())
            shown = None
            while not (future.done() or stop.is_set()):
                ahead = self._worker.ahead_of(future)
                frame = render("pending", message=ask.message, drafts=list(drafts), ahead=ahead)
                if frame != shown:
                    yield (shown := frame)
                # Far back in the queue, frames are rare: a crowd's would starve the model.
                pause = min(FRAME * (ahead + 1), SLOWEST_FRAME) if drafts or ahead else FIRST_FRAME
                await asyncio.wait([finished], timeout=pause)
            if stop.is_set():
                raise Stopped
            # The chat holds the whole history already, so each turn keeps only its last part.
            turn = select(future.result(), *running.picking)
            visit.set_turns([*ask.before, replace(turn, history=turn.history[-RECENT:])])
            if not visit.exhibit:  # one opened meanwhile stays, with its own controls
                visit.focus = Focus()
        finally:  # also when the tab has closed
            if visit.running is running:
                visit.stop()
            if future:
                future.cancel()

    async def word(self, event: Event) -> Updates:
        visit = event.visit
        position = event.index("turn", visit.shown)
        turn = visit.shown[position]
        index = event.index("candidate", turn.candidates)
        candidate = turn.candidates[index]
        word = event.index("word", spans(candidate, by_word=True).texts)
        found = await self._worker.run(lambda: explain(self._bot.maker, turn, candidate, word))
        if turn in visit.shown:
            visit.focus = Focus(visit.shown.index(turn), index, found)
        return {"tab": "word"}

    async def own_reply(self, event: Event) -> Updates:
        visit, turn = event.visit, event.visit.inspected
        text = parse_text(event.values["own_reply"], "reply")
        grown = await self._worker.run(lambda: self._bot.with_reply(turn, text))
        if turn not in visit.shown:
            raise UserError("the chat changed while your reply was scored. Try again.")
        visit.revise(turn, grown)
        visit.focus = Focus(visit.shown.index(grown), len(grown.candidates) - 1)
        return {"own_reply": ""}


def _seed(text: str) -> int | None:
    if text.strip() and not (text.strip().isdecimal() and len(text) < 20):
        raise UserError(
            "the seed is not a whole number. Change it under Settings, or leave it empty."
        )
    return int(text) if text.strip() else None
