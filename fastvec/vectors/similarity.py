"""Questions about how near keys and vectors are to one another."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastvec.vectors.search import cosines, nearest, top, unit
from fastvec.vectors.table import Key, VectorTable

Neighbours = list[tuple[Key, float]]
logger = logging.getLogger(__name__)


class SimilarityQueries(VectorTable):
    # Nearest keys

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """The `(key, cosine)` pairs nearest to the positive terms minus the negative ones.

        A term is a key, a vector, or either with a weight. Keys that are terms are left out of
        the answer. With `topn=None` the answer is an array with the cosine of every row.
        """
        if topn is not None and topn < 1:
            return []
        direction, given = self._direction(positive, negative)
        if indexer is not None and topn is not None:
            return indexer.most_similar(direction, topn)
        span = slice(restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        scores = cosines(self._searched[span], direction)
        return self._ranked(scores, span.indices(self.next_index)[0], given, topn)

    def most_similar_batch(
        self,
        positive: Iterable[Any],
        negative: Iterable[Any] | None = None,
        topn: int = 10,
        restrict_vocab: int | None = None,
    ) -> list[Neighbours]:
        """`most_similar` for each item of `positive`, with the matching item of `negative`."""
        positives = [positive] if isinstance(positive, str) else list(positive)
        negative = [negative] if isinstance(negative, str) else negative
        negatives = [None] * len(positives) if negative is None else list(negative)
        if len(negatives) != len(positives):
            raise ValueError("positive and negative must have one item for each query")
        if topn < 1 or not positives:
            return [[] for _ in positives]
        if negative is None and all(map(self._is_key, positives)):
            directions: Any = self[positives]
            given: Any = [{row} for row in self._rows(positives)]
        else:
            directions, given = zip(*map(self._direction, positives, negatives), strict=True)
        count = int(topn) + max(map(len, given))
        found = nearest(self._searched[: restrict_vocab or None], np.array(directions), count)
        return [self._neighbours(*each, topn) for each in zip(*found, given, strict=True)]

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Like `most_similar`, but multiplying the cosines (Levy and Goldberg, 2014)."""
        if topn is not None and topn < 1:
            return []
        positive, negative = self._terms(positive), self._terms(negative)
        if not positive:
            raise ValueError("cannot compute similarity with no input")
        rows = self._searched[: restrict_vocab or None]

        def product(terms: list[Any]) -> np.ndarray:
            return np.prod([(1 + cosines(rows, self._vector(term))) / 2 for term in terms], axis=0)

        scores = product(positive) / ((product(negative) if negative else 1) + 1e-6)
        return self._ranked(scores, 0, self._given(positive + negative), topn)

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: np.ndarray, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(
            vector if self._is_key(vector) else np.asarray(vector), topn, restrict_vocab
        )

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        return keys_list[int(np.argmax(cosines(self[list(keys_list)], self.get_vector(key1))))]

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        """The keys that are nearer to `key1` than `key2` is."""
        distances = self.distances(key1)[: self.next_index]
        closer = distances < distances[self.get_index(key2)]
        closer[self.get_index(key1)] = False
        return [self.index_to_key[row] for row in np.flatnonzero(closer).tolist()]

    def words_closer_than(self, word1: Key, word2: Key) -> list[Key]:
        return self.closer_than(word1, word2)

    def rank(self, key1: Key, key2: Key) -> int:
        """The place of `key2` among the neighbours of `key1`, from 1."""
        return len(self.closer_than(key1, key2)) + 1

    # Pairs

    def similarity(self, w1: Key, w2: Key) -> Any:
        return self._cosine(self.get_vector(w1), self.get_vector(w2))

    def distance(self, w1: Key, w2: Key) -> Any:
        return 1 - self.similarity(w1, w2)

    def distances(
        self, word_or_vector: Key | np.ndarray, other_words: Iterable[Key] = ()
    ) -> np.ndarray:
        """The cosine distance to each of `other_words`, or to every key if none is given."""
        others = [] if other_words is None else list(other_words)
        return 1 - cosines(self[others] if others else self.vectors, self._vector(word_or_vector))

    @staticmethod
    def cosine_similarities(vector_1: np.ndarray, vectors_all: np.ndarray) -> np.ndarray:
        return cosines(vectors_all, vector_1)

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """The cosine of the two, over the sum of the cosines of `wa` with its nearest keys."""
        neighbours = self.most_similar([wa], topn=topn)
        if not neighbours:
            raise ValueError(f"{wa!r} has no neighbours to compare with")
        total = sum(cosine for _, cosine in neighbours)
        return float(self.similarity(wa, wb)) / total if total else 0.0

    # Groups

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> Any:
        """The cosine between the means of two groups, ignoring unknown keys."""
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("cannot compare an empty list of keys")
        return self._cosine(*(self.get_mean_vector(ws, pre_normalize=False) for ws in (ws1, ws2)))

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[Any, Key]]:
        """`(score, key)` for the known keys, from the nearest to their mean to the farthest."""
        words = list(words)
        known = [word for word in words if word in self]
        if not known:
            raise ValueError("cannot rank words when none of them has a vector")
        if len(known) < len(words):
            logger.warning("ignoring unknown keys: %r", [w for w in words if w not in self])
        vectors = (unit(self[known]) if use_norm else self[known]).astype(np.float32)
        scored = zip(vectors @ unit(vectors.mean(axis=0)), known, strict=True)
        return sorted(scored, key=lambda pair: (pair[0], str(pair[1])), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """The Word Mover's Distance (Kusner et al., 2015). Infinite if a side has no known key."""
        try:
            from ot import emd2
        except ImportError as error:
            raise ImportError("wmdistance needs POT: install fastvec's [wmd] extra") from error
        from scipy.spatial.distance import cdist

        points, masses = [], []
        for document in (document1, document2):
            bag = Counter(word for word in document if word in self)
            if not bag:
                return float("inf")
            points.append(unit(self[list(bag)]) if norm else self[list(bag)])
            masses.append(np.array(list(bag.values())) / bag.total())
        # The default limit on iterations stops long documents short of the optimum.
        return float(emd2(*masses, cdist(*points), numItermax=10**9))

    # Private

    @property
    def _searched(self) -> np.ndarray:
        """The vectors, without rows that were reserved and have no key yet."""
        return np.asarray(self.vectors)[: self.next_index]

    def _terms(self, terms: Any) -> list[Any]:
        if terms is None:
            return []
        is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "fiu"
        return [terms] if is_vector or self._is_key(terms) else list(terms)

    def _vector(self, term: Any) -> np.ndarray:
        return self._checked_vector(self.get_vector(term) if self._is_key(term) else term)

    def _given(self, terms: list[Any]) -> set[int]:
        return {self.get_index(term) for term in terms if self._is_key(term)}

    def _direction(self, positive: Any, negative: Any) -> tuple[np.ndarray, set[int]]:
        """The unit vector that a query points along, and the rows of the keys in it."""
        terms, weights = [], []
        for sign, group in ((1.0, positive), (-1.0, negative)):
            for term in self._terms(group):
                # As in gensim, a term's own weight takes the place of its sign.
                weighted = isinstance(term, tuple | list) and not self._is_key(term)
                if weighted and len(term) != 2:
                    raise ValueError("a term is a key, a NumPy vector, or a (term, weight) pair")
                terms.append(term[0] if weighted else term)
                weights.append(term[1] if weighted else sign)
        mean = self.get_mean_vector(terms, weights, post_normalize=True, ignore_missing=False)
        return self._checked_vector(mean), self._given(terms)

    def _ranked(self, scores: np.ndarray, start: int, given: set[int], topn: int | None) -> Any:
        if topn is None:
            return scores
        places = top(scores, int(topn) + len(given))
        return self._neighbours(places + start, scores[places], given, topn)

    def _neighbours(
        self, rows: np.ndarray, scores: np.ndarray, given: set[int], topn: int
    ) -> Neighbours:
        pairs = zip(rows.tolist(), scores.tolist(), strict=True)
        return [(self.index_to_key[row], score) for row, score in pairs if row not in given][:topn]

    def _cosine(self, first: np.ndarray, second: np.ndarray) -> Any:
        # In float64, so that a vector's cosine with itself rounds to exactly 1.
        a, b = first.astype(np.float64), second.astype(np.float64)
        lengths = (a.dot(a) * b.dot(b)) ** 0.5
        cosine = a.dot(b) / lengths if lengths else 0.0
        return np.float64(cosine) if first.dtype == np.float64 else np.float32(cosine)
