"""A FAISS index over facts, and what they show of their words."""

import math
import sys
from collections import Counter
from collections.abc import Sequence

import faiss
import numpy as np

from retrieval.base.words import content_words, names_in, subject_words
from retrieval.encoder import Vectors
from retrieval.reading.facts import Fact

RARITY_SAMPLE = 20_000  # facts
EXACT_UP_TO = 50_000  # facts
TRAINING_SAMPLE = 10_000
CHECKED = 600  # of the best by their codes, which are then compared exactly


class VectorSearch:
    """Exact for a small corpus. A large one is scanned as codes of two bits a dimension.

    Unlike clusters or graphs, codes keep their recall on any data, and take linear time to make.
    """

    def __init__(self, vectors: Vectors, exact_up_to: int = EXACT_UP_TO) -> None:
        if sys.platform == "darwin":
            faiss.omp_set_num_threads(1)  # faiss and torch each bring an OpenMP runtime there
        self._vectors, self._codes = vectors, None
        if len(vectors) > exact_up_to:
            size = vectors.shape[1]
            self._codes = faiss.index_factory(
                size, f"PQ{size // 2}x4fs", faiss.METRIC_INNER_PRODUCT
            )
            self._codes.train(vectors[:: len(vectors) // TRAINING_SAMPLE + 1])
            self._codes.add(vectors)

    def nearest(self, queries: Vectors, count: int) -> np.ndarray:
        """(queries, count) rows, best first; fewer where there are fewer."""
        count = min(count, len(self._vectors))  # FAISS would pad with -1
        if self._codes is None:
            return faiss.knn(queries, self._vectors, count, faiss.METRIC_INNER_PRODUCT)[1]
        _, rows = self._codes.search(queries, min(max(CHECKED, 2 * count), len(self._vectors)))
        cosines = np.einsum("qrd,qd->qr", self._vectors[rows], queries)
        return np.take_along_axis(rows, np.argsort(-cosines, kind="stable")[:, :count], axis=1)


class FactIndex:
    def __init__(self, facts: Sequence[Fact], vectors: Vectors) -> None:
        self.facts, self.vectors = facts, vectors
        self._search = VectorSearch(vectors)
        sample = facts[:: -(-len(facts) // RARITY_SAMPLE)]
        self._counts = Counter(word for fact in sample for word in content_words(fact.text))
        self._leads = Counter(word for fact in sample for word in subject_words(fact.text))
        self._sampled = len(sample)
        self.names = names_in(fact.text for fact in sample)

    def nearest(self, queries: Vectors, count: int) -> list[int]:
        """The rows of the `count` facts closest to any of the queries."""
        return sorted(set(self._search.nearest(queries, count).ravel().tolist()))

    def topicality(self, word: str) -> float:
        """How often the facts that hold a word are about it: high for "chess", low for "twice"."""
        return self._leads[word] / (self._counts[word] + 3)

    def rarity(self, word: str) -> float:
        """Inverse document frequency, scaled to end at 1 whatever the number of facts."""
        return math.log((self._sampled + 2) / (self._counts[word] + 1)) / math.log(
            self._sampled + 2
        )
