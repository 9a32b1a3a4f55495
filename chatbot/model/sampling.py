"""Exact nucleus sampling, and the two ways to tilt it: toward the history, or toward levels."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from chatbot.scores import FloatArray
from chatbot.settings import Sampling

MAX_TILT = 4.0  # nats; one rare token must not take over the nucleus
RIVALS, RIVAL_NATS = 16, 6.0  # the most tokens that lean, and how far behind the first they may be


def leaned(
    logp: NDArray[np.float32], lean: Callable[[Sequence[int]], FloatArray]
) -> NDArray[np.float32]:
    """Moves the likeliest token's rivals by what `lean` gives them beyond it."""
    rivals = np.flatnonzero(logp >= logp.max() - RIVAL_NATS)
    rivals = rivals[np.argsort(-logp[rivals])[:RIVALS]]
    nats, moved = lean(rivals.tolist()), logp.copy()
    moved[rivals] += np.clip(nats - nats[0], -MAX_TILT, MAX_TILT)
    return moved


def sample_token(
    logp: NDArray[np.float32],
    pcmi_h: NDArray[np.float32] | None,
    sampling: Sampling,
    chance: float,
) -> int:
    """The token at `chance`, which is uniform in [0, 1). Guidance needs each token's `pcmi_h`."""
    weights = np.exp((logp - logp.max()) / np.float32(sampling.temperature))
    total = float(weights.sum())
    # Tokens under this floor together weigh less than what top-p leaves out, so none of them is
    # in the nucleus. That spares a sort of the whole vocabulary.
    tokens = np.flatnonzero(weights >= (1 - sampling.top_p) * total / len(weights))
    tokens = tokens[np.argsort(-weights[tokens])]
    mass = np.cumsum(weights[tokens], dtype=np.float64)
    tokens = tokens[: np.searchsorted(mass, sampling.top_p * total) + 1]
    nucleus = weights[tokens].astype(np.float64)
    if pcmi_h is not None:
        nucleus *= np.exp(sampling.guidance * np.clip(pcmi_h[tokens], -MAX_TILT, MAX_TILT))
    mass = np.cumsum(nucleus)
    return int(tokens[np.searchsorted(mass, chance * mass[-1], side="right")])
