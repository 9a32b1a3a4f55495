"""What the levels and the plausibility heads do: the tables of Ko, Durrett and Li 2019."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from chatbot.record import DAMAGES, Candidate, Turn
from chatbot.selection import pool_of
from chatbot.settings import Sampling
from chatbot.specificity.levels import MEASURES, PAPER_LEVELS, Levels
from training.evaluation.metrics import interval, mean_resampled, p_higher, picked, resampled

Sampler = Callable[[str, Sampling], list[Turn]]  # the same turns, by a run's name and settings
METRICS = ("distinct_1", "distinct_2", "specificity", "coherence")
SHOWN_LEVELS = (1, 3, 5)
VARIANTS: dict[str, Callable[[Mapping[str, float]], float]] = {
    "1-classifier": lambda p: p["single"],
    "+CoLA": lambda p: fmean(p[kind] for kind in (*DAMAGES, "cola")),
    "CoLA": lambda p: p["cola"],
}


def dial_figures(sample: Sampler) -> dict[str, Any]:
    """Each measure under its own dial, with the others unset and no guard to sift the replies."""
    figures: dict[str, Any] = {}
    for measure in MEASURES:
        means = {}
        for level in SHOWN_LEVELS:
            sampling = Sampling(
                2, float(Sampling().temperature), plain=True, levels=Levels(**{measure: level})
            )
            turns = sample(f"{measure}-{level}", sampling)
            means[level] = mean_resampled([_mean(turn.candidates, measure) for turn in turns])
        figures[measure] = {str(level): interval(values) for level, values in means.items()}
        figures[measure] |= {
            f"p {b} > {a}": p_higher(means[b], means[a]) for a, b in ((1, 3), (3, 5))
        }
    return figures


def system_figures(base: Sequence[Turn], sample: Sampler) -> dict[str, Any]:
    """The paper's Table 2, with its Table 5 below. Each `p` is against the base."""
    coherent = sample("coherence", Sampling(levels=Levels(coherence=5)))
    specific = sample("specificity", Sampling(levels=PAPER_LEVELS))
    systems = {
        "base": picked(base, "random"),
        "+coherence": picked(coherent, "random"),
        "+specificity": picked(specific, "random"),
        "MMI-Anti": picked(base, "mmi-anti"),
    }
    known = specific[0].candidates[0].plausibilities
    if known:
        systems["+plausibility"] = picked(specific, "plausibility")
        systems["+plausibility (Max)"] = picked(specific, "plausibility-worst")
    for name, rank in VARIANTS.items():
        if known and ("cola" in known or "CoLA" not in name):
            systems[f"+plausibility ({name})"] = [
                (turn, max(pool_of(turn), key=lambda c: rank(c.plausibilities)))  # noqa: B023
                for turn in specific
            ]
    baseline = {metric: resampled(systems["base"], metric) for metric in METRICS}
    return {
        name: {metric: _tested(resampled(replies, metric), baseline[metric]) for metric in METRICS}
        for name, replies in systems.items()
    }


def _tested(values: np.ndarray | None, baseline: np.ndarray | None) -> dict[str, float] | None:
    if values is None or baseline is None:
        return None
    return (interval(values) or {}) | {"p": p_higher(values, baseline)}


def _mean(candidates: Sequence[Candidate], measure: str) -> float:
    return fmean(c.measures[measure] for c in candidates if c.origin == "sampled")
