"""Exact nucleus sampling, with an optional tilt toward tokens that the history explains."""

import numpy as np
from numpy.typing import NDArray

from chatbot.settings import Sampling

MAX_TILT = 4.0  # nats of pcmi_h; one rare token must not take over the nucleus


def sample_token(
    logp: NDArray[np.float32], pcmi_h: NDArray[np.float32] | None, sampling: Sampling, chance: float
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
