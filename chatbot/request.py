"""Checks on the text that a caller sends, the same for every interface."""

from chatbot.limits import MAX_CANDIDATES, MAX_FACT_CHARS, MAX_HISTORY, MAX_MESSAGE_CHARS
from retrieval.base.errors import UserError


def parse_text(value: object, name: str, limit: int = MAX_MESSAGE_CHARS) -> str:
    if not isinstance(value, str):
        problem = "missing" if value is None else "not text"
        raise UserError(f"the {name} is {problem}. Give it as a string.")
    if len(value) > limit:
        raise UserError(f"the {name} has {len(value):,} characters. Shorten it to {limit:,}.")
    if not value.strip():
        raise UserError(f"the {name} is empty. Write something first.")
    # Half an emoji is valid JSON, but neither a tokeniser nor a file will take it.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse_history(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, list | tuple) or not value:
        raise UserError('no history. Give "history": ["oldest message", ..., "the user\'s last"].')
    if len(value) > MAX_HISTORY:
        raise UserError(f"the history has {len(value):,} messages. Keep the last {MAX_HISTORY:,}.")
    return tuple(parse_text(message, "message") for message in value)


def parse_fact(value: object) -> str | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    return parse_text(value, "fact", MAX_FACT_CHARS)


def parse_replies(value: object, held: int = 0) -> list[str]:
    """`held` candidates are in the pool already."""
    if not isinstance(value, list | tuple) or not value:
        raise UserError('no replies. Give "replies": ["one", "another"].')
    if held + len(value) > MAX_CANDIDATES:
        raise UserError(
            f"that makes {held + len(value):,} candidates. The most is {MAX_CANDIDATES}."
        )
    return [parse_text(reply, "reply") for reply in value]
