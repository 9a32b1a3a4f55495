"""What kind of message the user sent, by a small classifier over sentence vectors."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from retrieval.encoder import Encoder, Vectors

KINDS = (
    "topic",
    "follow-up",
    "any-fact",
    "distress",
    "greeting",
    "goodbye",
    "thanks",
    "about-bot",
    "doubt",
)
CLAUSE_END = re.compile(r"[.!?,;]+\s+")


def message_features(encoder: Encoder, messages: Sequence[str]) -> Vectors:
    """A message and its last clause: a goodbye or a doubt often follows a remark."""
    endings = [CLAUSE_END.split(message.strip())[-1] or message for message in messages]
    return np.hstack(np.split(encoder.messages([*messages, *endings]), 2))


def kind_chances(weights: Mapping[str, Vectors], features: Vectors) -> Vectors:
    """(messages, KINDS)"""
    hidden = np.maximum(
        features @ weights["intent.hidden.weight"].T + weights["intent.hidden.bias"], 0
    )
    logits = hidden @ weights["intent.output.weight"].T + weights["intent.output.bias"]
    odds: Vectors = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)
