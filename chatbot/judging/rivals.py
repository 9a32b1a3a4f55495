"""Guards that judge a candidate against its rivals, and so never empty the pool."""

import re
from collections.abc import Sequence
from dataclasses import replace

from chatbot.judging.checks import holds
from chatbot.record import Candidate
from retrieval.base.words import content_words, coverage

IGNORANCE = re.compile(r"I(?: don['’]t (?:know|have the)| can['’]t tell|['’]m not sure)([^,.;!?]+)")
BRIDGE = re.compile(
    r"\b(?:speaking of|on the subject of|(?:one|another|more|here's something|fact) (?:about|on)) "
    r"([^,.:!?]+)[,.:]",
    re.IGNORECASE,
)
ANOTHER = re.compile(r"\b(?:another|one more) (?:one|fact)(?: (?:about|on) ([^,.:!?]+))?", re.I)
OWN_WORDS = 3  # content words, in a reply that says something of its own
SENSE_RANGE = 0.3  # below the best; any narrower leaves the strategies little to pick from
PLAUSIBILITY_RANGE = 0.15  # below the most plausible


def without_weakest(
    candidates: Sequence[Candidate], senses: Sequence[float], fact: str | None, last_reply: str = ""
) -> list[Candidate]:
    """A fault counts against a reply's sense, so a faulty reply stays where the rest make none."""
    left = {c: sense for c, sense in zip(candidates, senses, strict=True) if not c.rejected}
    faults = {c: _faults(c.text, fact, last_reply) if fact else {} for c in left}
    merits = {c: sense - sum(faults[c].values()) for c, sense in left.items()}
    floor = max(merits.values(), default=0) - SENSE_RANGE
    reasons = {
        c: next(iter(faults[c]), "makes less sense than the best")
        for c, merit in merits.items()
        if merit < floor
    }
    chances = {c: c.plausibility or 0 for c in merits if c not in reasons}
    floor = max(chances.values(), default=0) - PLAUSIBILITY_RANGE
    reasons |= {c: "far less plausible than the best" for c in chances if chances[c] < floor}
    return [replace(c, rejected=reasons.get(c, c.rejected)) for c in candidates]


def _faults(reply: str, fact: str, last_reply: str) -> dict[str, float]:
    """Each with its cost in sense."""
    checks = (
        ("claims not to know what the fact says", 0.5, _pleads_ignorance(reply, fact)),
        ("announces another subject", 0.5, _misannounces(reply, fact)),
        ("offers another where there was no first", 0.5, _goes_on(reply, last_reply)),
        ("recites the fact word for word", 0.65, holds(reply, fact)),
        ("says nothing of its own", 0.9, _only_retells(reply, fact)),
    )
    return {reason: cost for reason, cost, found in checks if found}


def _pleads_ignorance(reply: str, fact: str) -> bool:
    return any(coverage(match[1], fact) >= 0.5 for match in IGNORANCE.finditer(reply))


def _misannounces(reply: str, fact: str) -> bool:
    return any(_strays(match[1], fact) for match in BRIDGE.finditer(reply))


def _goes_on(reply: str, last_reply: str) -> bool:
    found = ANOTHER.search(reply)
    return bool(found and (not last_reply or _strays(found[1] or "", last_reply)))


def _strays(subject: str, text: str) -> bool:
    words = content_words(subject)
    return bool(words) and not words & content_words(text)


def _only_retells(reply: str, fact: str) -> bool:
    return len(content_words(reply) - content_words(fact)) < OWN_WORDS
