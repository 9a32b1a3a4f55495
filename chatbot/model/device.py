"""Which device runs the model, and what to say when its memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from retrieval.base.errors import UserError


def choose_device(name: str = "auto") -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(device for device, found in present.items() if found)
    if not present.get(name):
        raise UserError(f"there is no {name} device here. Use --device auto or --device cpu.")
    return torch.device(name)


@contextmanager
def memory_advice() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # MPS has no class of its own for this
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise
        raise UserError(
            "the GPU ran out of memory. Ask for fewer or shorter candidates, "
            "or start with --device cpu."
        ) from error
