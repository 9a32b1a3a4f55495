"""Guards that judge a candidate against its rivals, and so never empty the pool."""

import re
from collections.abc import Callable
from dataclasses import replace

from chatbot.guards import holds
from chatbot.levels import group_of
from chatbot.record import Candidate
from retrieval.words import content_words, coverage

IGNORANCE = re.compile(r"I(?: don['’]t (?:know|have the)| can['’]t tell|['’]m not sure)([^,.;!?]+)")
BRIDGE = re.compile(
    r"\b(?:speaking of|on the subject of|(?:one|another|more|here's something|fact) (?:about|on)) "
    r"([^,.:!?]+)[,.:]",
    re.IGNORECASE,
)
ANOTHER = re.compile(r"\b(?:another|one more) (?:one|fact)(?: (?:about|on) ([^,.:!?]+))?", re.I)
OWN_WORDS = 3  # content words, in a reply that says something of its own
# Nats a token, below the likeliest candidate. With no fact to tell, pmi rewards any oddity.
LIKELIHOOD_RANGE = {"fact": 0.3, "no fact": 0.15}
PLAUSIBILITY_RANGE = 0.15  # below the most plausible


def without_weakest(
    candidates: list[Candidate], fact: str | None, last_reply: str = ""
) -> list[Candidate]:
    # Each counts only where so many rivals are free of it.
    faults: dict[str, tuple[Callable[[str, str], bool], int]] = {
        "claims not to know what the fact says": (_pleads_ignorance, 1),
        "recites the fact word for word": (holds, 2),
        "announces another subject": (_misannounces, 1),
        "offers another where there was no first": (lambda text, _: _goes_on(text, last_reply), 1),
        "says nothing of its own": (_only_retells, 2),
    }
    kept = [c for c in candidates if not c.rejected]
    reasons: dict[Candidate, str] = {}
    for reason, (has_fault, rivals) in faults.items():
        sound = [c for c in kept if not (fact and has_fault(c.text, fact))]
        if len(sound) >= rivals:
            reasons |= {c: reason for c in kept if c not in sound}
            kept = sound
    floors: tuple[tuple[str, Callable[[Candidate], float], float], ...] = (
        ("likely", lambda c: c.logp.hk.mean(), LIKELIHOOD_RANGE[group_of(fact)]),
        ("plausible", lambda c: c.plausibility or 0, PLAUSIBILITY_RANGE),
    )
    for quality, measure, allowed in floors:
        floor = max(map(measure, kept), default=0) - allowed
        reasons |= {c: f"far less {quality} than the best" for c in kept if measure(c) < floor}
        kept = [c for c in kept if c not in reasons]
    return [replace(c, rejected=reasons.get(c, c.rejected)) for c in candidates]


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
