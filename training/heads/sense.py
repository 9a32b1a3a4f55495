"""Fitting a checkpoint's probe of sense to rated replies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from tqdm.auto import tqdm

from chatbot.judging.sense import SIGNALS, features
from chatbot.model.checkpoint import PROBE, Checkpoint
from chatbot.model.engine import Draft
from chatbot.pool import PoolMaker
from chatbot.request import parse_fact, parse_history, parse_text
from chatbot.scores import FloatArray
from retrieval.base.errors import UserError
from retrieval.base.files import write_whole
from retrieval.base.records import read_records

RATINGS = ("unfit", "passable", "good")
PENALTY = 3_000
SIGNAL_SCALE = 8  # a signal is one feature against thousands, so it is penalised less
FOLDS = 5


@dataclass(frozen=True)
class RatedTurn:
    history: tuple[str, ...]
    fact: str | None
    ratings: dict[str, int]  # by reply; a place in RATINGS


def read_rated_turns(path: Path) -> list[RatedTurn]:
    turns = [turn for turn in read_records(path, _turn) if len(turn.ratings) > 1]
    if len(turns) < FOLDS:
        raise UserError(f"{path} has under {FOLDS} turns with two or more replies. Add some.")
    return turns


def fit_sense(
    maker: PoolMaker, checkpoint: Checkpoint, turns: Sequence[RatedTurn]
) -> dict[str, Any]:
    """The figures are of turns that their fold's probe has not seen."""
    rows = [_features(maker, turn) for turn in tqdm(turns, desc="Reading replies")]
    ratings = [np.array([*turn.ratings.values()]) for turn in turns]
    best = []
    for rest, held in KFold(FOLDS).split(turns):
        weights = _fitted([rows[i] for i in rest], [ratings[i] for i in rest])
        best += [ratings[i][(rows[i] @ weights).argmax()] for i in held]
    likeliest = [rated[row[:, 0].argmin()] for row, rated in zip(rows, ratings, strict=True)]
    figures = {
        "turns": len(turns),
        "all_replies": _shares(np.concatenate(ratings)),
        "likeliest": _shares(np.array(likeliest)),
        "best_by_sense": _shares(np.array(best)),
    }
    write_whole(checkpoint.folder / PROBE, save({"weights": _fitted(rows, ratings)}))
    checkpoint.figures["sense"] = figures
    checkpoint.save()
    return figures


def _turn(row: dict[str, Any]) -> RatedTurn:
    ratings: dict[str, int] = {}
    for rating, name in enumerate(RATINGS):
        replies = row.get(name) or []
        if not isinstance(replies, list):
            raise UserError(f'{name} is no list. Write it as "{name}": [...].')
        for reply in replies:
            if ratings.setdefault(parse_text(reply, "reply"), rating) != rating:
                raise UserError("a reply has two ratings. Keep one.")
    return RatedTurn(parse_history(row.get("history")), parse_fact(row.get("fact")), ratings)


def _features(maker: PoolMaker, turn: RatedTurn) -> FloatArray:
    prompt = maker.prompter.prompts(turn.history, turn.fact).views["hk"]
    drafts = [Draft({"hk": prompt}, maker.prompter.cut_reply(text)) for text in turn.ratings]
    maker.engine.score(drafts)
    return np.stack([features(draft) for draft in drafts])


def _fitted(rows: Sequence[FloatArray], ratings: Sequence[np.ndarray]) -> FloatArray:
    """Each turn is centred, since only its replies' differences are ever used."""
    scale = 1 / (np.concatenate(rows).std(0) + 1e-6)
    scale[:SIGNALS] *= SIGNAL_SCALE
    x, y = (np.concatenate([part - part.mean(0) for part in column]) for column in (rows, ratings))
    weights: FloatArray = Ridge(PENALTY).fit(x * scale, y).coef_ * scale
    return weights


def _shares(ratings: np.ndarray) -> dict[str, float]:
    return {name: round(float((ratings == i).mean()), 3) for i, name in enumerate(RATINGS)}
