"""The one exception that every interface shows to people as it stands."""


class UserError(ValueError):
    """Something the user can put right. The message is one line: the cause, then the remedy."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside one of our messages."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
