"""What kind of message the user sent, by a small classifier."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer

from retrieval.base.words import content_words
from retrieval.encoder import Encoder, Vectors
from retrieval.subjects import Turning, turning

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
WANT_A_FACT = KINDS[:3]
SURE = 0.5  # under this chance, small talk with some content is left to the test of closeness
DISTRESS = 0.4  # trivia after bad news does more harm than sympathy after none
DISTRESS_WHILE_ASKING, STILL_DISTRESSED = 0.7, 0.12
SAME_STORY = 0.35  # cosine with a distressed message
MORE = 0.2  # from this chance of a follow-up, "anything else?" stays on the subject
CLAUSE_END = re.compile(r"[.!?,;]+\s+")
# Sentence vectors follow a message's subject. Runs of letters catch its tone and its stock phrases.
SPELLING = HashingVectorizer(
    n_features=2**14, analyzer="char", ngram_range=(2, 6), binary=True, alternate_sign=False
)


class Features(NamedTuple):
    meaning: Vectors
    spelling: csr_matrix


def kind_of(history: Sequence[str], encoder: Encoder, weights: Mapping[str, Vectors]) -> str:
    own = list(history[::-2][:2])  # the user's last two messages, the last first
    chances = [
        dict(zip(KINDS, row, strict=True))
        for row in kind_chances(weights, message_features(encoder, own))
    ]
    turn = turning(own[0])
    kind = _by_itself(own[0], chances[0], turn)
    if len(history) == 1:
        return "topic" if kind == "doubt" else kind
    if kind not in WANT_A_FACT or turn.asked:
        return kind
    uneasy = chances[0]["distress"] >= STILL_DISTRESSED
    if kind != "any-fact" and len(own) > 1 and chances[1]["distress"] >= DISTRESS:
        now, before = encoder.messages(own)
        if kind == "follow-up" or uneasy or now @ before >= SAME_STORY:
            return "distress"
    if turn.dismissed:  # with no new subject, it may be "I've had enough of it all"
        return "topic" if turn.subject else "distress" if uneasy else "any-fact"
    return "follow-up" if kind == "any-fact" and chances[0]["follow-up"] >= MORE else kind


def _by_itself(message: str, chances: Mapping[str, float], turn: Turning) -> str:
    """The kind of a message, whatever came before it."""
    if chances["distress"] >= (DISTRESS_WHILE_ASKING if turn.asked else DISTRESS):
        return "distress"
    kind = max(chances, key=chances.__getitem__)
    if turn.asked and kind in (*WANT_A_FACT, "goodbye", "distress"):
        return "topic"
    unsure = kind not in WANT_A_FACT and chances[kind] < SURE
    return "topic" if unsure and len(content_words(message)) > 2 else kind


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
