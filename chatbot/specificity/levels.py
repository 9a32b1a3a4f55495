"""The four dials of specificity (Ko, Durrett and Li 2019), and how token ids carry them."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

from retrieval.base.numbers import number

MEASURES = ("frequency", "perplexity", "linguistic", "coherence")
SPECIFICITY = ("frequency", "linguistic")  # the dials that the one Specificity setting turns
LEVELS = 5
TOKEN_BITS, LEVEL_BITS = 24, 3

Cuts = dict[str, dict[str, list[float]]]  # by `group_of` and measure: the values between levels


@dataclass(frozen=True)
class Levels:
    """For each measure, the fifth of the training replies to resemble. None leaves it unset."""

    frequency: int | None = None
    perplexity: int | None = None
    linguistic: int | None = None
    coherence: int | None = None

    def __post_init__(self) -> None:
        for name, level in vars(self).items():
            if level is not None:
                object.__setattr__(self, name, number(level, f"the {name} level", 1, LEVELS))

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @classmethod
    def of(cls, specificity: int | None = None) -> "Levels":
        if specificity is not None:
            number(specificity, "specificity", 1, LEVELS)
        return cls(**dict.fromkeys(SPECIFICITY, specificity))

    def mark(self, ids: Sequence[int], start: int) -> tuple[int, ...]:
        """The ids with the levels in their high bits, from the one that predicts `ids[start]`.

        A marked id is a token of its own to the engine's tree. `LevelTable` takes it apart again.
        """
        code = sum((level or 0) << LEVEL_BITS * i for i, level in enumerate(astuple(self)))
        return (*ids[: start - 1], *(token | code << TOKEN_BITS for token in ids[start - 1 :]))


UNSET = Levels()
PAPER_LEVELS = Levels(5, 3, 5, 5)


def group_of(fact: object) -> str:
    return "fact" if fact else "no fact"


def levels_of(measures: Mapping[str, float], cuts: Mapping[str, Sequence[float]]) -> dict[str, int]:
    """A value that equals several cuts gets the middle one of the levels that it could have."""
    return {
        name: 1 + (bisect_left(cuts[name], value) + bisect_right(cuts[name], value) + 1) // 2
        for name, value in measures.items()
    }
