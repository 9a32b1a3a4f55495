"""Ranking facts for a conversation with a small learned network.

Its features say how a fact relates to each recent utterance, and nothing of the fact's subject,
so it carries over to any corpus.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from retrieval.base.words import content_words, coverage, sentences
from retrieval.encoder import Encoder, Vectors
from retrieval.index import FactIndex

RECENT = 6  # utterances
DECAY = 0.7
SHORTLIST = 60  # facts for each of two queries
NEIGHBOURS = 5
ASKS = re.compile(r"\W*(?:how|what|why|when|where|which|who)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Shortlist:
    rows: list[int]
    cosines: Vectors  # (facts, RECENT), the last utterance first; 0 where there is none
    topical: Vectors  # (facts, RECENT): the most topical word that each shares with the fact
    shared: Vectors  # (facts, RECENT): the summed rarity of the words that each shares with it
    around: Vectors  # (facts, 3): the mean cosine with the facts nearest to each
    features: Vectors  # (facts, features)


def shortlist(
    index: FactIndex,
    encoder: Encoder,
    recent: Sequence[str],
    history: Sequence[str],
    told: Collection[str] = (),
    least: int = 0,
) -> Shortlist:
    """The facts near the `recent` utterances that nobody has told in the whole `history`."""
    texts = list(reversed(recent[-RECENT:]))
    said = np.zeros((RECENT, encoder.size), dtype=np.float32)
    said[: len(texts)] = encoder.messages(texts)
    decay = DECAY ** np.arange(RECENT, dtype=np.float32)
    blend = decay @ said
    blend /= np.linalg.norm(blend)
    rows = index.nearest(
        np.stack([blend, said[0]]), max(SHORTLIST, least + len(history)) + len(told)
    )
    facts, vectors = [index.facts[row].text for row in rows], index.vectors[rows]
    old = already_told(facts, vectors, encoder, history, told)

    cosines = vectors @ said.T
    overlap, shared, topical = np.zeros((3, len(rows), RECENT), dtype=np.float32)
    for i, fact in enumerate(facts):
        words = content_words(fact)
        for j, text in enumerate(texts):
            if common := words & content_words(text):
                shared[i, j] = sum(map(index.rarity, common))
                overlap[i, j] = len(common) / len(words)
                topical[i, j] = max(map(index.topicality, common))
    # What lies around an utterance in this corpus says more about its subject than it does itself.
    closest = np.argsort(-cosines[:, :3], axis=0)[:NEIGHBOURS]
    around = vectors @ vectors[closest].mean(0).T * (np.arange(3) < len(texts))
    kin = (vectors @ vectors[old].T).max(1, initial=0)
    features = np.column_stack(
        [
            cosines,
            shared,
            overlap[:, :3],
            topical[:, :3],
            around,
            vectors @ blend,
            cosines.max(1),
            overlap.max(1),
            kin,
            np.broadcast_to(cosines[:, :3].max(0), (len(rows), 3)),  # how topical each utterance is
            np.full(len(rows), said[0] @ said[1]),
            np.full(len(rows), len(texts) / RECENT),
        ]
    ).astype(np.float32)
    return Shortlist(
        [row for row, seen in zip(rows, old, strict=True) if not seen],
        cosines[~old],
        topical[~old],
        shared[~old],
        around[~old],
        features[~old],
    )


def rank(weights: Mapping[str, Vectors], features: Vectors) -> Vectors:
    hidden = np.maximum(features @ weights["ranker.0.weight"].T + weights["ranker.0.bias"], 0)
    return hidden @ weights["ranker.2.weight"][0]


def already_told(
    facts: Sequence[str],
    vectors: Vectors,
    encoder: Encoder,
    history: Sequence[str],
    told: Collection[str],
) -> np.ndarray:
    """For each fact, whether either side has said it, in any wording. Asking is not telling."""
    statements = [" ".join(s for s in sentences(text) if not ASKS.match(s)) for text in history]
    statements = [text for text in (*statements, *told) if text]
    old = np.array([fact in told for fact in facts], dtype=bool)
    if statements:
        cosines = vectors @ encoder.messages(statements).T
        for i, j in np.argwhere(cosines > 0.45):
            covered = coverage(facts[i], statements[j])
            if len(content_words(statements[j])) >= 4:  # it may be the short form of a long fact
                covered = max(covered, coverage(statements[j], facts[i]) - 0.1)
            old[i] |= covered >= 0.7 or (covered >= 0.4 and cosines[i, j] >= 0.72)
    return old
