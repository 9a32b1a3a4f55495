"""Guards that judge a candidate against its rivals, and so never empty the pool."""

from collections.abc import Callable
from dataclasses import replace

from chatbot.guards import misannounces, only_retells, pleads_ignorance, recites
from chatbot.levels import group_of
from chatbot.record import Candidate

# Each counts only where so many rivals are free of it.
LESSER_FAULTS = {
    "claims not to know what the fact says": (pleads_ignorance, 1),
    "recites the fact word for word": (recites, 2),
    "announces another subject": (misannounces, 1),
    "says nothing of its own": (only_retells, 2),
}
# Nats a token, below the likeliest candidate. With no fact to tell, pmi rewards any oddity.
LIKELIHOOD_RANGE = {"fact": 0.3, "no fact": 0.15}
PLAUSIBILITY_RANGE = 0.15  # below the most plausible


def without_weakest(candidates: list[Candidate], fact: str | None) -> list[Candidate]:
    kept = [c for c in candidates if not c.rejected]
    reasons: dict[Candidate, str] = {}
    for reason, (has_fault, rivals) in LESSER_FAULTS.items():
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
