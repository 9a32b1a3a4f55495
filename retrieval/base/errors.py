"""The one exception that every interface shows to people as it stands."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Something the user can put right. The message is one line: the cause, then the remedy."""


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """Says where an error inside arose."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}{error}") from error


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside one of our messages."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
