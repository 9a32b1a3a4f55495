"""The `Chatbot`: one object that does a turn."""

import logging
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from chatbot.limits import MAX_TOP
from chatbot.model.checkpoint import SHIPPED, Checkpoint
from chatbot.model.device import choose_device
from chatbot.pool import Job, PoolMaker, Watcher
from chatbot.record import PAPER_THRESHOLDS, Thresholds, Turn
from chatbot.request import parse_fact, parse_history, parse_replies
from chatbot.selection import STRATEGIES, known_strategy, select
from chatbot.settings import DEFAULT_STRATEGY, MAX_SEED, Sampling
from retrieval.base.errors import UserError
from retrieval.base.numbers import number
from retrieval.reading.corpus import load_facts
from retrieval.reading.facts import Match, Paths
from retrieval.retriever import Retrieval, Retriever

log = logging.getLogger(__name__)

DEFAULTS = Sampling()
NO_HEADS = "This checkpoint has no plausibility heads: `pcmi-train plausibility` adds them."
NO_LEVELS = "This checkpoint has no levels: `pcmi-train fit --from` adds them."


@dataclass(frozen=True)
class Request:
    """A turn whose input is checked and whose fact is settled."""

    job: Job
    retrieval: Retrieval


class Chatbot:
    def __init__(
        self,
        checkpoint: str | PathLike[str] | None = None,
        facts: Paths | None = None,
        *,
        fact_column: str | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.checkpoint = Checkpoint.open(SHIPPED if checkpoint is None else Path(checkpoint))
        corpus = load_facts(facts, fact_column)
        chosen = choose_device(device)
        self.retriever, self.has_default_facts = Retriever(corpus), facts is None
        self.maker = PoolMaker(self.checkpoint, chosen, precision, self.retriever.encoder)
        self.hardware = f"{self.maker.device.type.upper()}, {self.maker.precision}"
        log.info("Running %s on %s", Path(self.checkpoint.model).name, self.hardware)

    def ready(self) -> "Chatbot":
        """Loads what would otherwise load during the first turn."""
        self.search("ready")
        self.maker.entailment.contradicts("It is ready.", ["It is."])
        return self

    def reply(
        self,
        history: str | Sequence[str],
        fact: str | None = None,
        *,
        strategy: str = DEFAULT_STRATEGY,
        sampling: Sampling = DEFAULTS,
        thresholds: Thresholds | None = None,
        seed: int | None = None,
        told: Collection[str] = (),
    ) -> Turn:
        """`history` ends with the user's message. With no `fact`, one not `told` is retrieved."""
        request = self.request(history, fact, seed=seed, told=told)
        return self.answer([request], strategy, sampling, thresholds)[0]

    def score(
        self,
        history: str | Sequence[str],
        replies: Sequence[str],
        fact: str | None = None,
        *,
        strategy: str = DEFAULT_STRATEGY,
        plain: bool = False,
        thresholds: Thresholds | None = None,
        seed: int | None = None,
    ) -> Turn:
        """A turn whose candidates are `replies`. Nothing is retrieved."""
        self.check(strategy)
        replies, fact = parse_replies(replies), parse_fact(fact)
        history = parse_history(history)
        request = self._request(
            history, self.given(history, fact), _seed(0 if seed is None else seed)
        )
        self.maker.add(request.job, replies, plain)
        return select(
            self._turn(request, Sampling(len(replies), plain=plain)), strategy, thresholds
        )

    def search(self, history: str | Sequence[str], top: int = 5) -> list[Match]:
        return self.retriever.search(parse_history(history), int(number(top, "top", 1, MAX_TOP)))

    def request(
        self,
        history: str | Sequence[str],
        fact: str | Retrieval | None = None,
        *,
        seed: int | None = None,
        told: Collection[str] = (),
        retriever: Retriever | None = None,
    ) -> Request:
        """The first half of `reply`. All that can be wrong with the input shows here."""
        history, seed = parse_history(history), _seed(seed)
        if not isinstance(fact, Retrieval):
            text = parse_fact(fact)
            retriever = retriever or self.retriever
            fact = self.given(history, text) if text else retriever.choose(history, told, seed)
        return self._request(history, fact, seed)

    def answer(
        self,
        requests: Sequence[Request],
        strategy: str = DEFAULT_STRATEGY,
        sampling: Sampling = DEFAULTS,
        thresholds: Thresholds | None = None,
        watcher: Watcher | None = None,
    ) -> list[Turn]:
        """The second half. Several requests together are quicker, but round differently."""
        self.check(strategy, sampling)
        self.maker.sample([request.job for request in requests], sampling, watcher)
        return [select(self._turn(request, sampling), strategy, thresholds) for request in requests]

    def with_reply(self, turn: Turn, text: str) -> Turn:
        """The turn with one more candidate, scored and judged like the others. The reply stays."""
        self.maker.check_wrote(turn, turn.candidates[0])
        fact = turn.fact.text if turn.fact else None
        job = self._request(turn.history, self.given(turn.history, fact), turn.seed).job
        job.candidates += turn.candidates
        self.maker.add(job, parse_replies([text], held=len(turn.candidates)), turn.sampling.plain)
        grown = replace(turn, candidates=tuple(job.candidates))
        return replace(grown, choices=select(grown).choices)

    def check(self, strategy: str, sampling: Sampling = DEFAULTS) -> None:
        """Refuses what this checkpoint was not trained for."""
        if STRATEGIES[known_strategy(strategy)].needs_heads and not self.maker.heads:
            raise UserError(f"{strategy} cannot pick here. {NO_HEADS}")
        if sampling.levels and not self.checkpoint.cuts:
            raise UserError(f"specificity cannot be set here. {NO_LEVELS}")

    def given(self, history: Sequence[str], fact: str | None) -> Retrieval:
        note = "Given, not retrieved" if fact else "No fact was given."
        return Retrieval(Match(fact) if fact else None, self.retriever.kind(history), note)

    def thresholds(self, sampling: Sampling = DEFAULTS) -> Thresholds:
        return self.checkpoint.thresholds.get(sampling.mode, PAPER_THRESHOLDS)

    def _request(self, history: tuple[str, ...], retrieval: Retrieval, seed: int) -> Request:
        fact = retrieval.fact.text if retrieval.fact else None
        prompts = self.maker.prompter.prompts(history, fact)
        return Request(Job(history, fact, retrieval.kind, seed, prompts), retrieval)

    def _turn(self, request: Request, sampling: Sampling) -> Turn:
        job, notes = request.job, []
        if job.prompts.history_cut:
            notes.append("The last two messages were too long, so the model read only their end.")
        if job.fact and sampling.mode not in self.checkpoint.thresholds:
            notes.append("This checkpoint is not calibrated: run `pcmi-train calibrate`.")
        elif job.fact and not sampling.is_calibrated:
            notes.append("The thresholds are not calibrated for these sampling settings.")
        return Turn(
            model=self.checkpoint.model,
            weights=self.maker.weights,
            seed=job.seed,
            history=job.history,
            fact=request.retrieval.fact,
            candidates=tuple(job.candidates),
            thresholds=self.thresholds(sampling),
            sampling=sampling,
            fact_note=request.retrieval.note,
            nearest=request.retrieval.nearest,
            notes=tuple(notes),
        )


def _seed(seed: int | None) -> int:
    return secrets.randbits(31) if seed is None else int(number(seed, "seed", 0, MAX_SEED))
