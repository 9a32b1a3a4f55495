"""What kind of message the user sent, by a small classifier."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer

from retrieval.encoder import Encoder, Vectors
from retrieval.subjects import DISMISSAL, NEW_SUBJECT, new_subject
from retrieval.words import content_words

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
    chances = kind_chances(weights, message_features(encoder, own))
    kind, distress = KINDS[chances[0].argmax()], chances[:, KINDS.index("distress")]
    subject = new_subject(own[0])
    asks = subject and NEW_SUBJECT.search(own[0])
    if distress[0] >= (DISTRESS_WHILE_ASKING if asks else DISTRESS):
        return "distress"
    if asks and kind in (*WANT_A_FACT, "goodbye", "distress"):
        return "topic"
    if kind not in WANT_A_FACT and chances[0].max() < SURE and len(content_words(own[0])) > 2:
        kind = "topic"
    if len(own) > 1 and distress[1] >= DISTRESS and kind in ("topic", "follow-up"):
        now, before = encoder.messages(own)
        if kind == "follow-up" or distress[0] >= STILL_DISTRESSED or now @ before >= 0.35:
            return "distress"
    if len(history) > 1 and kind in WANT_A_FACT and DISMISSAL.search(own[0]):
        if distress[0] >= STILL_DISTRESSED and not subject:  # as in "I've had enough of it all"
            return "distress"
        return "topic" if subject else "any-fact"
    if len(history) > 1 and kind == "any-fact" and chances[0, KINDS.index("follow-up")] >= MORE:
        return "follow-up"
    return "topic" if kind == "doubt" and len(history) == 1 else kind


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
