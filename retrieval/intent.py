"""What kind of message the user sent, by a small classifier."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer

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
# Sentence vectors follow a message's subject. Runs of letters catch its tone and its stock phrases.
SPELLING = HashingVectorizer(
    n_features=2**14, analyzer="char", ngram_range=(2, 6), binary=True, alternate_sign=False
)


class Features(NamedTuple):
    meaning: Vectors
    spelling: csr_matrix


def message_features(encoder: Encoder, messages: Sequence[str]) -> Features:
    """The last clause has a vector of its own: a goodbye or a doubt often follows a remark."""
    endings = [CLAUSE_END.split(message.strip())[-1] or message for message in messages]
    meaning = np.hstack(np.split(encoder.messages([*messages, *endings]), 2))
    return Features(meaning, SPELLING.transform([m.replace("’", "'") for m in messages]))


def kind_chances(weights: Mapping[str, Vectors], features: Features) -> Vectors:
    """(messages, KINDS)"""
    hidden = features.meaning @ weights["intent.hidden.weight"].T + weights["intent.hidden.bias"]
    logits = np.maximum(hidden, 0) @ weights["intent.output.weight"].T
    logits += weights["intent.output.bias"] + features.spelling @ weights["intent.spelling"]
    chances: Vectors = softmax(logits, axis=1)
    return chances
