"""Wiring: which component calls which action, and drawing the visit afterwards.

Every handler is a coroutine, so visits are only ever changed on the event loop's one thread.
"""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from chatbot.bot import Chatbot
from chatbot.record import Turn
from chatbot.settings import Sampling
from chatbot.specificity.levels import PAPER_LEVELS
from chatbot.storage.saved import load_chat
from chatbot.storage.store import Store
from chatbot.ui import layout
from chatbot.ui.actions import (
    ACTIONS,
    STOPPED,
    Event,
    Updates,
    arrive,
    dials,
    leave_exhibit,
    news,
    repick,
    restored,
    sampling_controls,
    stop,
    turn_dials,
)
from chatbot.ui.api import add_endpoints
from chatbot.ui.model_actions import ModelActions, Stopped, plan
from chatbot.ui.panels import PANELS, render, render_panels
from chatbot.ui.uploads import index_facts
from chatbot.ui.visit import Visits
from chatbot.ui.worker import Worker
from retrieval.base.errors import UserError, first_line
from retrieval.reading.upload import read_upload

log = logging.getLogger(__name__)

PICKING = ("strategy", "low", "high")
SETTINGS = (*PICKING, "seed", *sampling_controls(Sampling()))
INPUTS = ("id", "revision", "message", "own_reply", "own_fact", "fact_column", *SETTINGS)
OUTPUTS = (*INPUTS, *PANELS, "pending", "notice", "download", "restore", "tab")
# Gradio rebuilds each output that a frame leaves alone, so a stream of frames names few.
STREAMED = ("id", "revision", "message", *PICKING, *PANELS, "pending", "notice", "restore")
FROM_CLICKS = ("action", "turn", "candidate", "word", "fact", "option", "value", "text")


def build_page(bot: Chatbot, worker: Worker, store: Store, gallery: Sequence[Turn]) -> Any:
    with gr.Blocks(title="pcmi-chat", fill_width=True, analytics_enabled=False) as blocks:
        _Page(bot, worker, store, gallery).wire(blocks)
        add_endpoints(bot, worker)
    return blocks


class _Page:
    def __init__(self, bot: Chatbot, worker: Worker, store: Store, gallery: Sequence[Turn]) -> None:
        self._bot, self._gallery, self._visits = bot, gallery, Visits(store)
        self._worker, self._model = worker, ModelActions(bot, worker)
        self._parts = layout.build(bot, gallery)

    def wire(self, blocks: Any) -> None:
        p = self._parts
        moves = [
            getattr(p[name], kind) for name in ("low", "high") for kind in ("input", "release")
        ]
        self._on([blocks.load], arrive)
        self._on([p["strategy"].input, *moves], repick)
        self._on([p["bus"].click], lambda event: ACTIONS[event.values["action"]](event))
        self._on([p["bus"].stop], stop)
        self._on([p["bus"].select], self._model.word)
        self._on([p["own_reply"].submit, p["score"].click], self._model.own_reply)
        self._on([p["plain"].input], self._switch_method)
        self._on([p["specificity"].input, p["specificity"].release], turn_dials)
        self._on([p["paper_levels"].click], lambda _: dials(PAPER_LEVELS))
        self._on([p["reset"].click], lambda event: self._reset(event, Sampling()))
        self._on([p["reset_paper"].click], lambda event: self._reset(event, Sampling(plain=True)))
        self._stream([p["upload"].upload], self._upload_facts, "upload")
        self._on([p["load"].upload], self._load, upload="load")
        self._on_turn([p["message"].submit, p["send"].click], "send")
        self._on_turn([p["own_fact"].submit, p["tell"].click], "type_fact")
        self._on_turn([p["bus"].submit], "send")

    def _on(
        self, triggers: list[Any], action: Callable[..., Any], upload: str | None = None
    ) -> None:
        async def handle(values: dict[Any, Any], click: gr.EventData) -> dict[Any, Any]:
            event = self._event(values, click)
            try:
                result = action(event, values[self._parts[upload]]) if upload else action(event)
                result = await result if inspect.isawaitable(result) else result
                updates = {"notice": ""} | (result or {})
            except Exception as error:
                updates = _failure(error)
            return self._drawn(event, updates)

        self._listen(triggers, handle, upload, OUTPUTS, queue=False, trigger_mode="always_last")

    def _on_turn(self, triggers: list[Any], action: str) -> None:
        async def handle(
            values: dict[Any, Any], click: gr.EventData
        ) -> AsyncIterator[dict[Any, Any]]:
            event = self._event(values, click, action=action)
            sending = event.values["action"] == "send"
            typed = sending and "text" not in event.values
            first: Updates = {"notice": ""} | (leave_exhibit(event) if sending else {})
            event = event.updated(first)
            first |= {"message": ""} if typed else {}
            last: Updates = {"pending": ""}
            try:
                async with aclosing(self._model.turn(event, plan(event))) as frames:
                    async for pending in frames:
                        yield self._components(first | {"pending": pending})
                        first = {}
                last |= first
            except Exception as error:
                first.pop("message", None)
                text = event.values["message"] if typed else event.values.get("text", "")
                last |= first | _failure(error) | restored(text)
            yield self._drawn(event, last)

        self._stream(triggers, handle)

    async def _upload_facts(
        self, values: dict[Any, Any], click: gr.EventData
    ) -> AsyncIterator[dict[Any, Any]]:
        event = self._event(values, click)
        try:
            with _uploaded(values[self._parts["upload"]]) as path:
                file = await asyncio.to_thread(read_upload, path, event.values["fact_column"])
            steps = index_facts(event.visit, file.name, file.facts, self._bot, self._worker)
            async for status in steps:
                yield self._components({"notice": status})
            updates = news(file.summary())
        except Exception as error:
            updates = _failure(error)
        yield self._drawn(event, updates)

    def _stream(self, triggers: list[Any], handle: Any, upload: str | None = None) -> None:
        self._listen(triggers, handle, upload, STREAMED, concurrency_limit=None)

    def _listen(
        self,
        triggers: list[Any],
        handle: Any,
        upload: str | None,
        names: Sequence[str],
        **options: Any,
    ) -> None:
        """Gradio's own checks fail on a half-typed number, so only uploads go through them."""
        inputs = {
            self._parts[name] for name in (("id", "fact_column", upload) if upload else INPUTS)
        }
        outputs = [self._parts[name] for name in names]
        options |= {
            "preprocess": bool(upload),
            "postprocess": False,  # it would keep a rebuilt output's every value until the tab ends
            "api_visibility": "private",
            "show_progress": "hidden",
        }
        gr.on(triggers, handle, inputs, outputs, **options)

    def _event(self, values: dict[Any, Any], click: gr.EventData, **defaults: str) -> Event:
        named: dict[str, Any] = defaults
        for name in INPUTS:
            value = values.get(self._parts[name])
            named[name] = self._parts[name].value if value is None else value
        data = click._data if isinstance(click._data, dict) else {}
        clicked = {key: data[key] for key in FROM_CLICKS if key in data}
        return Event(self._visits.get(named["id"]), named | clicked, self._gallery)

    def _drawn(self, event: Event, updates: Updates) -> dict[Any, Any]:
        updates["revision"] = event.visit.revision
        if event.values["id"] != event.visit.id:
            updates["id"] = event.visit.id
        if not self._bot.checkpoint.cuts:  # a loaded chat must not set dials that are locked
            updates |= {name: 0 for name in dials(PAPER_LEVELS) if name in updates}
        panels = render_panels(
            event.visit, event.updated(updates).picking, self._gallery, self._bot
        )
        return self._components(panels | updates)

    def _components(self, updates: Updates) -> dict[Any, Any]:
        if "tab" in updates:
            updates["tab"] = gr.Tabs(selected=updates["tab"])
        return {self._parts[name]: value for name, value in updates.items()}

    def _switch_method(self, event: Event) -> Updates:
        sampling = Sampling(plain=event.values["plain"])
        thresholds = vars(self._bot.thresholds(sampling))
        return {"temperature": sampling.temperature} | dials(sampling.levels) | thresholds

    def _reset(self, event: Event, sampling: Sampling) -> Updates:
        updates = sampling_controls(sampling) | vars(self._bot.thresholds(sampling)) | {"seed": ""}
        shown = event.visit.shown
        if shown:  # under the thresholds for the way that it was sampled
            repick(event.updated(vars(self._bot.thresholds(shown[-1].sampling))))
        return updates

    async def _load(self, event: Event, file: str) -> Updates:
        with _uploaded(file) as path:
            event.visit.start_from(await asyncio.to_thread(load_chat, path))
        return arrive(event) | news(f"Loaded {path.name}.")


@contextmanager
def _uploaded(file: str) -> Iterator[Path]:
    """Deleted after use, so that no copy of a visitor's file outlasts its removal."""
    try:
        yield Path(file)
    finally:
        Path(file).unlink(missing_ok=True)


def _failure(error: Exception) -> Updates:
    if isinstance(error, Stopped):
        return news(STOPPED)
    if not isinstance(error, UserError):
        log.exception("An action failed")
        error = UserError(f"that failed ({first_line(error)}). Your chat is kept; try again.")
    text = str(error)
    named = "." in text.partition(" ")[0]  # a file's name keeps its spelling
    return {
        "notice": render(
            "notice", text=text if named else text[:1].upper() + text[1:], kind="error"
        )
    }
