"""How each score follows people's ratings, on sets in the layout of USR or of FED."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import bootstrap, spearmanr

from chatbot.record import Turn
from chatbot.request import parse_fact, parse_history, parse_replies
from retrieval.base.errors import UserError, first_line
from retrieval.base.files import read_text
from training.evaluation.metrics import MEANS

SPEAKERS = ("User:", "System:")
CONTEXT = "Maintains Context"


@dataclass(frozen=True)
class Rated:
    history: tuple[str, ...]
    fact: str | None
    replies: list[str]
    ratings: list[dict[str, float]]  # for each reply, the raters' mean on each question


def read_rated(path: Path) -> list[Rated]:
    """FED's ratings of whole dialogues are left out."""
    try:
        items = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from error
    found = []
    for number, item in enumerate(items if isinstance(items, list) else [], start=1):
        try:
            answers = item.get("responses", [item] if "response" in item else [])
            if answers:
                found.append(
                    Rated(
                        parse_history([*filter(None, map(_said, item["context"].split("\n")))]),
                        parse_fact(item.get("fact", "").strip()),
                        parse_replies([_said(answer["response"]) for answer in answers]),
                        [_means(answer.get("annotations", answer)) for answer in answers],
                    )
                )
        except (UserError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"{path}, entry {number}: not as in USR or FED ({first_line(error)})."
            ) from error
    if not found:
        raise UserError(f"{path} holds no rated replies. Give a file laid out as USR or FED.")
    return found


def rated_figures(rated: Sequence[Rated], turns: Sequence[Turn]) -> dict[str, Any]:
    """Spearman's correlation of each score with each rating."""
    ratings = [rating for item in rated for rating in item.ratings]
    scores = {
        name: np.array([score(turn, c) for turn in turns for c in turn.candidates], dtype=float)
        for name, score in MEANS.items()
    }
    table: dict[str, dict[str, float | None]] = defaultdict(dict)
    columns = {}
    for question in dict.fromkeys(question for rating in ratings for question in rating):
        columns[question] = np.array([rating.get(question, np.nan) for rating in ratings])
        for name, values in scores.items():
            if len(set(values[~np.isnan(values)])) > 1:
                rho = _spearman(values, columns[question])
                table[name][question] = None if np.isnan(rho) else round(rho, 3)
    figures: dict[str, Any] = {"replies": len(ratings), "spearman": dict(table)}
    if CONTEXT in columns and len(rated) > 1:
        items = np.repeat(np.arange(len(rated)), [len(item.replies) for item in rated])
        figures["pcmi_h_lead_on_context"] = {
            rival: _lead(scores["pcmi_h"], scores[rival], columns[CONTEXT], items)
            for rival in ("pmi", "pmi_h", "words")
        }
    return figures


def _lead(
    ours: np.ndarray, rival: np.ndarray, ratings: np.ndarray, items: np.ndarray
) -> dict[str, float]:
    """The difference in correlation. Replies to one context are resampled together."""
    members = [np.flatnonzero(items == item) for item in np.unique(items)]

    def difference(drawn: np.ndarray) -> float:
        rows = np.concatenate([members[i] for i in drawn])
        lead = _spearman(ours[rows], ratings[rows]) - _spearman(rival[rows], ratings[rows])
        return float(np.nan_to_num(lead))

    every = np.arange(len(members))
    low, high = bootstrap(
        (every,), difference, n_resamples=500, method="percentile", random_state=0
    ).confidence_interval
    return {"value": round(difference(every), 3), "low": round(low, 3), "high": round(high, 3)}


def _spearman(values: np.ndarray, ratings: np.ndarray) -> float:
    known = ~np.isnan(ratings)
    varied = len(set(values[known])) > 1 and len(set(ratings[known])) > 1
    return float(spearmanr(values[known], ratings[known]).statistic) if varied else np.nan


def _said(line: str) -> str:
    for speaker in SPEAKERS:
        line = line.removeprefix(speaker)
    return line.strip()


def _means(annotations: dict[str, Any]) -> dict[str, float]:
    """A rater's "N/A" is no rating."""
    numbers = {
        question: [value for value in values if isinstance(value, int | float)]
        for question, values in annotations.items()
        if isinstance(values, list)
    }
    return {question: fmean(values) for question, values in numbers.items() if values}
