"""The record of a turn. Strategies, plots, saved chats and reports need nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from chatbot.scores import SCORES, VIEWS, Views
from chatbot.settings import DEFAULT_STRATEGY, MAX_SEED, Sampling
from chatbot.specificity.levels import LEVELS, MEASURES, Levels
from chatbot.storage.formats import check_format
from retrieval.base.errors import UserError
from retrieval.base.numbers import number
from retrieval.reading.facts import Match

FORMAT = 1
DAMAGES = ("phrase", "content", "connective", "function")  # each has a plausibility classifier


@dataclass(frozen=True)
class Thresholds:
    low: float
    high: float

    def __post_init__(self) -> None:
        number(self.low, "the low threshold")
        number(self.high, "the high threshold")


PAPER_THRESHOLDS = Thresholds(5, 14)  # they stand in until a checkpoint is calibrated


@dataclass(frozen=True, eq=False)
class Candidate:
    text: str
    tokens: tuple[str, ...]  # the end token included; a character that spans ids stands at its last
    ids: tuple[int, ...]
    logp: Views
    rejected: str | None = None
    origin: str = "sampled"  # or "given", or "fallback"
    # These are empty where the checkpoint, or the release that made the record, had none.
    measures: Mapping[str, float] = field(default_factory=dict)  # by the names in MEASURES
    levels: Mapping[str, int] = field(default_factory=dict)  # that the measures fall in
    plausibilities: Mapping[str, float] = field(default_factory=dict)  # DAMAGES, and the variants

    @property
    def specificity(self) -> float | None:
        return self.measures.get("linguistic")

    @property
    def plausibility(self) -> float | None:
        if not self.plausibilities:
            return None
        return round(fmean(self.plausibilities[kind] for kind in DAMAGES), 5)

    @cached_property
    def pmi(self) -> float:
        return _total(self.logp.pmi)

    @cached_property
    def pmi_h(self) -> float:
        return _total(self.logp.pmi_h)

    @cached_property
    def pmi_k(self) -> float:
        return _total(self.logp.pmi_k)

    @cached_property
    def pcmi_h(self) -> float:
        return _total(self.logp.pcmi_h)

    @cached_property
    def pcmi_k(self) -> float:
        return _total(self.logp.pcmi_k)

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "tokens": list(self.tokens),
            "ids": list(self.ids),
            "logp": {view: getattr(self.logp, view).tolist() for view in VIEWS},
            **{score: getattr(self, score) for score in SCORES},
            "rejected": self.rejected,
            "origin": self.origin,
            "specificity": self.specificity,
            "plausibility": self.plausibility,
            "measures": dict(self.measures),
            "levels": dict(self.levels),
            "plausibilities": dict(self.plausibilities),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Candidate":
        tokens, ids = tuple(map(_text, data["tokens"])), tuple(map(int, data["ids"]))
        logp = np.array([data["logp"][view] for view in VIEWS], dtype=float)
        if not ids or logp.shape != (4, len(ids)) or len(tokens) != len(ids):
            raise ValueError("a candidate's tokens and scores differ in number")
        if not (np.abs(logp) < 1e6).all():
            raise ValueError("a score is not a finite number")
        rejected, origin = _text_or_none(data["rejected"]), _text(data["origin"])
        measures = _numbers(data, "measures", MEASURES)
        levels = {
            m: int(number(data["levels"][m], "a level", 1, LEVELS))
            for m in measures
            if data.get("levels")
        }
        chances = _numbers(data, "plausibilities", DAMAGES)
        return cls(
            _text(data["text"]),
            tokens,
            ids,
            Views(*logp),
            rejected,
            origin,
            measures,
            levels,
            chances,
        )


@dataclass(frozen=True, eq=False)
class Turn:
    model: str
    seed: int
    history: tuple[str, ...]
    fact: Match | None
    candidates: tuple[Candidate, ...]
    thresholds: Thresholds
    sampling: Sampling = field(default_factory=Sampling)
    fact_note: str = ""  # how the fact connects, or why there is none
    nearest: tuple[Match, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should know of this turn
    weights: str = ""  # a digest of those that gave the scores, if it is known
    # `selection.select` fills in the rest.
    strategy: str = DEFAULT_STRATEGY
    chosen: int = 0
    reason: str = ""
    choices: Mapping[str, int] = field(default_factory=dict)

    @property
    def reply(self) -> str:
        return self.candidates[self.chosen].text

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "model": self.model,
            "weights": self.weights,
            "seed": self.seed,
            "history": list(self.history),
            "fact": self.fact and asdict(self.fact),
            "fact_note": self.fact_note,
            "strategy": self.strategy,
            "chosen": self.chosen,
            "reply": self.reply,
            "reason": self.reason,
            "choices": dict(self.choices),
            "thresholds": asdict(self.thresholds),
            "sampling": asdict(self.sampling),
            "notes": list(self.notes),
            "nearest": [asdict(match) for match in self.nearest],
            "candidates": [candidate.to_json() for candidate in self.candidates],
        }

    @classmethod
    def from_json(cls, data: Any) -> "Turn":
        """Checks every type, since a record may come from a file that anyone wrote."""
        try:
            check_format(data["format"], FORMAT, "turn")
            candidates = tuple(map(Candidate.from_json, data["candidates"]))
            last = len(candidates) - 1
            return cls(
                model=_text(data["model"]),
                weights=_text(data.get("weights", "")),
                seed=int(number(data["seed"], "seed", 0, MAX_SEED)),
                history=(*map(_text, data["history"][:-1]), _text(data["history"][-1])),
                fact=None if data["fact"] is None else _match(data["fact"]),
                candidates=candidates,
                thresholds=Thresholds(**data["thresholds"]),
                sampling=_sampling(**data["sampling"]),
                fact_note=_text(data["fact_note"]),
                nearest=tuple(map(_match, data["nearest"])),
                notes=tuple(map(_text, data["notes"])),
                strategy=_text(data["strategy"]),
                chosen=int(number(data["chosen"], "chosen", 0, last)),
                reason=_text(data["reason"]),
                choices={
                    k: int(number(v, "a choice", 0, last)) for k, v in data["choices"].items()
                },
            )
        except UserError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise UserError(f"a turn's record is damaged ({error!r:.80}).") from error


def _numbers(data: Mapping[str, Any], key: str, needed: Sequence[str]) -> dict[str, float]:
    """Either none, or at least the needed ones."""
    found = data.get(key) or {}
    return {_text(name): number(found[name], key) for name in (*needed, *found) if found}


def _sampling(levels: Mapping[str, int] | None = None, **settings: Any) -> Sampling:
    return Sampling(**settings, levels=Levels(**levels or {}))


def _total(values: np.ndarray) -> float:
    return round(float(values.sum()), 6)


def _match(data: Mapping[str, Any]) -> Match:
    relevance = None if data["relevance"] is None else number(data["relevance"], "relevance")
    return Match(_text(data["text"]), _text_or_none(data["source"]), relevance)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("text is expected")
    value.encode()  # half an emoji could be neither stored nor sent
    return value


def _text_or_none(value: object) -> str | None:
    return None if value is None else _text(value)
