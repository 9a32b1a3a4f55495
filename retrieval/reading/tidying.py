"""Text made fit to show: with no markup left in, and of a bounded length."""

import html
import re
import unicodedata
from collections.abc import Iterable

ENTITY = re.compile(r"&#?\w{1,32};")
MARKED_UP = re.compile(r"</\w+>|<br ?/?>", re.IGNORECASE)  # a lone "<b>" is the fact's subject
BREAK_TAG = re.compile(r"</?(?:br|p|div|li|ul|ol)\b[^<>]*>", re.IGNORECASE)
INLINE_TAG = re.compile(r"</?(?:[abiu]|em|strong|span|su[bp]|font|code)\b[^<>]*>", re.IGNORECASE)
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\x1a\xad\u200b\ufeff\ud800-\udfff]")
BOLD = re.compile(r"(?<!\w)\*\*(\w[^*]*)\*\*")


def tidy(text: str) -> str:
    """Bound the length first: normalising a run of combining marks is quadratic."""
    if MARKED_UP.search(text):
        text = INLINE_TAG.sub("", BREAK_TAG.sub(" ", text))
    if "**" in text:
        text = BOLD.sub(r"\1", text)
    text = ENTITY.sub(lambda match: html.unescape(match[0]), text)
    return " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", text)).split())


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def listed(names: Iterable[str], most: int = 10) -> str:
    found = [shortened(name, 60) for name in names]
    more = f" and {len(found) - most:,} more" if found[most:] else ""
    return ", ".join(found[:most]) + more
