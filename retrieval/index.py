"""A FAISS index over facts, and what they show of their words."""

import math
import sys
from collections import Counter
from collections.abc import Sequence

import faiss
import numpy as np

from retrieval.encoder import Encoder, Vectors
from retrieval.facts import Fact
from retrieval.words import content_words, names_in

RARITY_SAMPLE = 20_000  # facts


class FactIndex:
    def __init__(self, facts: Sequence[Fact], encoder: Encoder, cached: bool = True) -> None:
        if sys.platform == "darwin":
            faiss.omp_set_num_threads(1)  # faiss and torch each bring an OpenMP runtime there
        self.facts = facts
        self._index = faiss.IndexFlatIP(encoder.size)
        self._index.add(encoder.facts([fact.text for fact in facts], cached))
        sample = facts[:: -(-len(facts) // RARITY_SAMPLE)]
        self._counts = Counter(word for fact in sample for word in content_words(fact.text))
        self._sampled = len(sample)
        self.names = names_in(fact.text for fact in sample)

    def nearest(self, queries: Vectors, count: int) -> list[int]:
        """The rows of the `count` facts closest to any of the queries."""
        _, rows = self._index.search(queries, min(count, len(self.facts)))
        return [int(row) for row in np.unique(rows) if row >= 0]

    def vectors(self, rows: Sequence[int]) -> Vectors:
        return np.asarray(self._index.reconstruct_batch(np.array(rows, dtype=np.int64)))

    def rarity(self, word: str) -> float:
        """Inverse document frequency, scaled to end at 1 whatever the number of facts."""
        return math.log((self._sampled + 2) / (self._counts[word] + 1)) / math.log(
            self._sampled + 2
        )
