"""Making a turn's candidates: sampling or taking them, scoring them, and rejecting the unfit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from chatbot.judging.checks import Situation, objection
from chatbot.judging.entailment import Entailment
from chatbot.judging.plausibility import Heads, Reading
from chatbot.judging.rivals import without_weakest
from chatbot.judging.sense import Sense
from chatbot.limits import MAX_REPLY_TOKENS
from chatbot.model.checkpoint import HEADS, PROBE, SCORING_WEIGHTS, Checkpoint
from chatbot.model.engine import Draft, Engine
from chatbot.model.loading import load_networks
from chatbot.model.prompts import Prompter, Prompts
from chatbot.record import Candidate, Turn
from chatbot.scores import VIEWS, Views
from chatbot.settings import Sampling
from chatbot.specificity.levels import group_of, levels_of
from chatbot.specificity.measures import Specificity
from chatbot.specificity.steering import Steering
from retrieval.base.errors import UserError
from retrieval.encoder import Encoder

Watcher = Callable[[list[str]], None]  # sees the drafts as they grow, and may raise to stop them

FALLBACK = "I'm not sure what to say to that. Tell me more?"
FALLBACKS = {
    "distress": "I'm so sorry. I'm here if you want to talk about it.",
    "goodbye": "Goodbye, and thanks for the chat!",
    "doubt": "I can't verify my facts, so it's worth checking that one.",
    "about-bot": "I'm a small chatbot that shares facts. Name a subject, and I'll find one.",
}


@dataclass
class Job:
    """One turn's pool, while it is being made."""

    history: tuple[str, ...]
    fact: str | None
    kind: str  # of the user's message
    seed: int
    prompts: Prompts
    candidates: list[Candidate] = field(default_factory=list)


class PoolMaker:
    def __init__(
        self, checkpoint: Checkpoint, device: torch.device, precision: str, encoder: Encoder
    ) -> None:
        self.prompter, self.device = Prompter(checkpoint.model), device
        networks, self.precision = load_networks(checkpoint, self.prompter, device, precision)
        self.engine = Engine(networks, self.prompter.end)
        self._specificity, self._cuts = Specificity(encoder), checkpoint.cuts
        self._model, heads = checkpoint.model, checkpoint.folder / HEADS
        self.weights = checkpoint.digest(SCORING_WEIGHTS)[:12]
        self.heads = Heads.open(heads) if heads.exists() else None
        self._sense = Sense(checkpoint.folder / PROBE)

    @cached_property
    def entailment(self) -> Entailment:
        return Entailment(self.device)

    def sample(
        self, jobs: Sequence[Job], sampling: Sampling, watcher: Watcher | None = None
    ) -> None:
        """Every job ends with at least one unrejected candidate."""
        for attempt in range(2):
            pools = [self._drafts(job, sampling, attempt) for job in jobs]
            self._run([draft for pool in pools for draft in pool], sampling, watcher)
            for job, pool in zip(jobs, pools, strict=True):
                # A second attempt takes the first one's place, so a pool keeps its size.
                job.candidates = self._judged(job, self._candidates(job, pool), sampling.plain)
                if not sampling.plain:
                    last_reply = job.history[-2] if len(job.history) > 1 else ""
                    senses = self._sense.judge(pool, job.fact)
                    job.candidates = without_weakest(job.candidates, senses, job.fact, last_reply)
            jobs = [job for job in jobs if all(c.rejected for c in job.candidates)]
        for job in jobs:
            text = job.fact or FALLBACKS.get(job.kind, FALLBACK)
            ids = (*self.prompter.encode(text)[: MAX_REPLY_TOKENS - 1], self.prompter.end)
            draft = Draft(job.prompts.views, ids)
            self.engine.score([draft])
            job.candidates += self._candidates(job, [draft], origin="fallback")

    def add(self, job: Job, replies: Sequence[str], plain: bool) -> None:
        drafts = [Draft(job.prompts.views, self.prompter.reply(text)) for text in replies]
        for draft in drafts:
            if len(draft.ids) > MAX_REPLY_TOKENS:
                raise UserError(
                    f"a reply has {len(draft.ids):,} tokens. Shorten it to {MAX_REPLY_TOKENS}."
                )
        self.engine.score(drafts)
        given = self._candidates(job, drafts, replies, "given")
        job.candidates += self._judged(job, given, plain, earlier=job.candidates)

    def _drafts(self, job: Job, sampling: Sampling, attempt: int) -> list[Draft]:
        levels, lean = sampling.levels, None
        if levels:
            lean = Steering(levels, job.history, self._specificity, self.prompter)
        seeds = ([job.seed, attempt, i] for i in range(sampling.candidates))
        return [Draft(job.prompts.views, random=np.random.default_rng(s), lean=lean) for s in seeds]

    def _run(self, drafts: list[Draft], sampling: Sampling, watcher: Watcher | None) -> None:
        def on_step() -> None:
            if watcher:
                watcher([self.prompter.reply_text(draft.ids).rstrip("\ufffd") for draft in drafts])

        self.engine.sample(drafts, sampling, on_step)

    def check_wrote(self, turn: Turn, candidate: Candidate) -> None:
        """Another model's ids and scores would mean something else here."""
        if turn.model != self._model or not self.prompter.wrote(candidate.ids, candidate.tokens):
            raise UserError(
                f"this turn comes from another model. Start with a checkpoint of {turn.model}."
            )
        if turn.weights not in ("", self.weights):
            raise UserError(
                "another checkpoint scored this turn. Start with that one, or sample the turn anew."
            )

    def _candidates(
        self, job: Job, drafts: Sequence[Draft], texts: Sequence[str] = (), origin: str = "sampled"
    ) -> list[Candidate]:
        texts = texts or [self.prompter.reply_text(draft.ids) for draft in drafts]
        measures = self._specificity.measure(texts, job.history)
        chances = self.heads.judge([*map(Reading.of, drafts)]) if self.heads else [{}] * len(texts)
        cuts = self._cuts.get(group_of(job.fact))
        return [
            Candidate(
                text,
                self.prompter.pieces(draft.ids),
                draft.ids,
                Views(*(np.round(draft.logp[view], 5) for view in VIEWS)),
                origin=origin,
                measures=measured,
                levels=levels_of(measured, cuts) if cuts else {},
                plausibilities=judged,
            )
            for draft, text, measured, judged in zip(drafts, texts, measures, chances, strict=True)
        ]

    def _judged(
        self, job: Job, candidates: list[Candidate], plain: bool, earlier: Sequence[Candidate] = ()
    ) -> list[Candidate]:
        situation = Situation(job.history, job.fact, job.kind, self.prompter.is_name)
        seen = {_gist(c.text) for c in earlier}
        reasons: list[str | None] = []
        for candidate in candidates:
            if candidate.ids[-1] != self.prompter.end:
                reasons.append("unfinished")
                continue
            if not candidate.text:
                reasons.append("empty")
            elif _gist(candidate.text) in seen:
                reasons.append("duplicate")
            elif candidate.origin == "sampled" and self.prompter.is_garbled(candidate.ids):
                reasons.append("garbled")
            else:
                reasons.append(None if plain else objection(candidate.text, situation))
            seen.add(_gist(candidate.text))
        if job.fact and not plain:
            left = [i for i, reason in enumerate(reasons) if not reason]
            verdicts = self.entailment.contradicts(job.fact, [candidates[i].text for i in left])
            for i, contradicts in zip(left, verdicts, strict=True):
                reasons[i] = "contradicts the fact" if contradicts else None
        return [replace(c, rejected=reason) for c, reason in zip(candidates, reasons, strict=True)]


def _gist(text: str) -> str:
    return " ".join(text.split())
