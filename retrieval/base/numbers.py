"""The check on every number that comes from outside."""

import math

from retrieval.base.errors import UserError


def number(value: object, name: str, least: float = -math.inf, most: float = math.inf) -> float:
    """`value` if it is in range. Whole bounds ask for a whole number."""
    whole = isinstance(least, int)
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not (least <= value <= most and abs(value) < 1e300)
        or (whole and value != int(value))
    ):
        kind = "a whole number" if whole else "a number"
        bounds = f" from {least:,} to {most:,}" if math.isfinite(least) else ""
        raise UserError(f"{name} is {str(value)[:20]}. Give {kind}{bounds}.")
    return int(value) if whole else float(value)
