"""Choosing the gallery's turns from real ones."""

from collections.abc import Sequence

from chatbot.record import Thresholds, Turn
from chatbot.selection import pool_of, quartiles, select
from retrieval.base.errors import UserError

SIZE = 6


def gallery_turns(turns: Sequence[Turn]) -> list[Turn]:
    """Those where Fused-PCMI gains most `pcmi_h` over Max-PMI, openings first.

    Both thresholds are the third quartile of the turn's own pool. Under the calibrated ones, a
    guarded pool is too alike for the two to differ often.
    """
    highs = (quartiles([c.pcmi_h for c in pool_of(turn)]).high for turn in turns)
    picked = [
        select(turn, "fused-pcmi", Thresholds(high, high))
        for turn, high in zip(turns, highs, strict=True)
    ]
    differing = [turn for turn in picked if turn.chosen != turn.choices["max-pmi"]]
    if len(differing) < SIZE:
        raise UserError(f"the two differ on {len(differing)} turns, not {SIZE}. Sample more turns.")
    return sorted(differing, key=lambda turn: (len(turn.history), -_gain(turn)))[:SIZE]


def _gain(turn: Turn) -> float:
    return turn.candidates[turn.chosen].pcmi_h - turn.candidates[turn.choices["max-pmi"]].pcmi_h
