"""Making a turn's candidates: sampling or taking them, scoring them, and rejecting the unfit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from chatbot.checkpoint import HEADS, Checkpoint
from chatbot.engine.engine import Draft, Engine
from chatbot.engine.loading import load_networks
from chatbot.entailment import Entailment
from chatbot.guards import Situation, misannounces, objection, recites
from chatbot.levels import group_of, levels_of
from chatbot.limits import MAX_REPLY_TOKENS
from chatbot.plausibility import Heads, Reading
from chatbot.prompts import Prompter, Prompts
from chatbot.record import Candidate, Turn
from chatbot.scores import VIEWS, Views
from chatbot.settings import Sampling
from chatbot.specificity import Specificity
from retrieval.encoder import Encoder
from retrieval.errors import UserError

Watcher = Callable[[list[str]], None]  # sees the drafts as they grow, and may raise to stop them

# Each counts only where so many rivals are free of it.
LESSER_FAULTS = {
    "recites the fact word for word": (recites, 2),
    "announces another subject": (misannounces, 1),
}
# Nats a token, below the likeliest candidate. With no fact to tell, pmi rewards any oddity.
LIKELIHOOD_RANGE = {"fact": 0.3, "no fact": 0.15}
PLAUSIBILITY_RANGE = 0.15  # below the most plausible

FALLBACK = "I'm not sure what to say to that. Tell me more?"
FALLBACKS = {
    "distress": "I'm so sorry. I'm here if you want to talk about it.",
    "goodbye": "Goodbye, and thanks for the chat!",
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
        self.heads = Heads.open(heads) if heads.exists() else None

    @cached_property
    def entailment(self) -> Entailment:
        return Entailment(self.device)

    def sample(
        self, jobs: Sequence[Job], sampling: Sampling, watcher: Watcher | None = None
    ) -> None:
        """Every job ends with at least one unrejected candidate."""
        for attempt in range(2):
            pools = [
                [
                    Draft(job.prompts.views, random=np.random.default_rng([job.seed, attempt, i]))
                    for i in range(sampling.candidates)
                ]
                for job in jobs
            ]
            self._run([draft for pool in pools for draft in pool], sampling, watcher)
            for job, pool in zip(jobs, pools, strict=True):
                # A second attempt takes the first one's place, so a pool keeps its size.
                job.candidates = self._judged(job, self._candidates(job, pool), sampling.plain)
                if not sampling.plain:
                    job.candidates = _without_weakest(job.candidates, job.fact)
            jobs = [job for job in jobs if all(c.rejected for c in job.candidates)]
        for job in jobs:
            text = job.fact or FALLBACKS.get(job.kind, FALLBACK)
            draft = Draft(job.prompts.views, self.prompter.cut_reply(text))
            self.engine.score([draft])
            job.candidates += self._candidates(job, [draft], [text], "fallback")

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

    def _run(self, drafts: list[Draft], sampling: Sampling, watcher: Watcher | None) -> None:
        def on_step() -> None:
            if watcher:
                watcher([self._text(draft).rstrip("\ufffd") for draft in drafts])

        self.engine.sample(drafts, sampling, on_step)

    def check_wrote(self, turn: Turn, candidate: Candidate) -> None:
        """Another model's ids and scores would mean something else here."""
        if turn.model != self._model or not self.prompter.wrote(candidate.ids, candidate.tokens):
            raise UserError(
                f"this turn comes from another model. Start with a checkpoint of {turn.model}."
            )

    def _text(self, draft: Draft) -> str:
        return self.prompter.decode([i for i in draft.ids if i != self.prompter.end]).strip()

    def _candidates(
        self, job: Job, drafts: Sequence[Draft], texts: Sequence[str] = (), origin: str = "sampled"
    ) -> list[Candidate]:
        texts = texts or [self._text(draft) for draft in drafts]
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


def _without_weakest(candidates: list[Candidate], fact: str | None) -> list[Candidate]:
    """Guards that judge a candidate against its rivals, and so never empty the pool."""
    kept = [c for c in candidates if not c.rejected]
    reasons: dict[Candidate, str] = {}
    for reason, (has_fault, rivals) in LESSER_FAULTS.items():
        sound = [c for c in kept if not (fact and has_fault(c.text, fact))]
        if len(sound) >= rivals:
            reasons |= {c: reason for c in kept if c not in sound}
            kept = sound
    floor = max((c.logp.hk.mean() for c in kept), default=0) - LIKELIHOOD_RANGE[group_of(fact)]
    reasons |= {c: "far less likely than the best" for c in kept if c.logp.hk.mean() < floor}
    chances = {c: c.plausibility or 0 for c in kept if c not in reasons}
    floor = max(chances.values(), default=0) - PLAUSIBILITY_RANGE
    reasons |= {c: "far less plausible than the best" for c in chances if chances[c] < floor}
    return [replace(c, rejected=reasons.get(c, c.rejected)) for c in candidates]


def _gist(text: str) -> str:
    return " ".join(text.split())
