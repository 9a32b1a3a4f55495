"""Whether a reply makes sense where it stands, by a linear probe on what the `hk` view computes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from chatbot.model.checkpoint import damaged_extra
from chatbot.model.engine import Draft
from chatbot.scores import FloatArray
from retrieval.base.errors import first_line

SIGNALS = 6  # features that come before the model's own states


def features(draft: Draft) -> FloatArray:
    assert draft.values is not None
    surprise = -np.array(draft.logp["hk"])
    both = np.stack([surprise, np.log(surprise + 0.01)])
    # A reply goes wrong where the model had a choice, so the states just after those count most.
    # The first state is the prompt's, and takes the end token's weight.
    weights = np.roll(np.sqrt(surprise + 0.1), 1)
    states = np.einsum("t,tw->w", weights / weights.sum(), draft.values.float().numpy())
    return np.concatenate([both.mean(1), both.max(1), both.sum(1), states])


class Sense:
    """A probe's scale has unfit and good 2 apart. Only replies to one message compare."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._weights = load_file(path)["weights"] if path.exists() else None
        except (SafetensorError, KeyError) as error:
            raise damaged_extra(path, first_line(error)) from error

    def judge(self, drafts: Sequence[Draft], fact: str | None) -> list[float]:
        """A checkpoint without a probe goes by a token's mean log-probability."""
        if self._weights is None:
            scale = 1 if fact else 2  # with no fact to tell, pmi rewards any oddity
            return [scale * float(np.mean(draft.logp["hk"])) for draft in drafts]
        rows = np.stack([features(draft) for draft in drafts])
        if rows.shape[1:] != self._weights.shape:
            raise damaged_extra(self._path, "it is of another model")
        return [float(sense) for sense in np.einsum("rw,w->r", rows, self._weights)]
