"""Queries on keyed vectors: means, similarities and the nearest keys."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastvec._support.checks import whole_number
from fastvec._support.extras import needing_extra
from fastvec.contents import KEY_TYPES, Key
from fastvec.vectors.keys import is_key, is_sequence, is_vector, plain_key
from fastvec.vectors.neighbours import as_result, barred_places, query_vectors, searched_rows
from fastvec.vectors.norms import as_floats, cosine, row_norms, unit
from fastvec.vectors.search import cosines, cosines_with_each, nearest, top, unit_rows
from fastvec.vectors.table import MISSING, UnknownKeyError, VectorTable

logger = logging.getLogger(__name__)

Neighbours = list[tuple[Key, float]]


class _Searched(NamedTuple):
    """The rows that a query searches. Row i of `vectors` belongs to `keys[start + i]`."""

    vectors: np.ndarray
    keys: list[Key]
    start: int = 0

    def ranked(self, scores: np.ndarray, given: set[Key], topn: int | None) -> Any:
        if topn is None:
            return scores
        places = top(scores, int(topn) + len(given))
        return self.named(places, scores[places], given, topn)

    def named(self, rows: np.ndarray, scores: np.ndarray, given: set[Key], topn: int) -> Neighbours:
        keys = map(self.keys.__getitem__, (rows + self.start if self.start else rows).tolist())
        found = [pair for pair in zip(keys, scores.tolist(), strict=True) if pair[0] not in given]
        return found[:topn]


def _finite(values: np.ndarray) -> np.ndarray:
    # One number tells that usual values are finite, in less time.
    if not (math.isfinite(np.vdot(values, values)) or np.isfinite(values).all()):
        raise ValueError("a vector must not hold NaN or infinity")
    return values


class SearchableVectors(VectorTable):
    """A table with gensim's queries. They only read it, and take any key that it can resolve."""

    # Looking up

    def __getitem__(self, key_or_keys: Key | Iterable[Key]) -> np.ndarray:
        if isinstance(key_or_keys, KEY_TYPES) or is_key(key_or_keys, self.key_to_index):
            return self.get_vector(key_or_keys)
        return self.resolve(key_or_keys)[0]

    def __setitem__(self, keys: Key | list[Key], weights: ArrayLike) -> None:
        if not is_sequence(keys):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.vectors)

    @property
    def norms(self) -> np.ndarray:
        """The length of each vector, worked out at each use so that it is never stale."""
        return row_norms(self.vectors)

    @norms.setter
    def norms(self, _: object) -> None:
        """Programs set this to None to clear gensim's cache."""

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """Look up one vector.

        Args:
            key: Its key.
            norm: Scale it to length 1.

        Returns:
            A read-only vector. Without `norm`, that of a stored key is a view of its row.
        """
        row = self.key_to_index.get(key)
        if row is None and not isinstance(key, str):
            row = self.get_index(key)
        if row is None or self._derive is not None:
            vector = self.resolve([key])[0][0]
        else:
            vector = np.asarray(self.__dict__["vectors"][row])
        if norm:
            vector = unit(vector).astype(vector.dtype, copy=False)
        vector.setflags(False)  # This is `write=False`, in half the time.
        return vector

    word_vec = get_vector

    def get_normed_vectors(self) -> np.ndarray:
        """Scale a copy of the matrix.

        Returns:
            The vectors at length 1. A zero vector stays zero.
        """
        vectors = self.vectors
        return unit_rows(vectors).astype(vectors.dtype, copy=False)

    def get_mean_vector(
        self,
        keys: Any,
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Average keys and vectors: `sum(w_i v_i) / sum(|w_i|)`.

        Args:
            keys: Keys, or vectors in their place.
            weights: One for each of them. By default all are 1.
            pre_normalize: Scale each key's vector to length 1 first. A given vector is never
                scaled.
            post_normalize: Scale the mean to length 1.
            ignore_missing: Leave out unknown keys, in place of raising `KeyError`.

        Returns:
            The mean, or zeros if no key is known.
        """
        terms = self._queries(keys)
        if not terms:
            raise ValueError("cannot compute mean with no input")
        factors = np.ones(len(terms)) if weights is None else np.array(weights, np.float64, ndmin=1)
        if factors.shape != (len(terms),):
            raise ValueError(f"{len(terms)} keys need as many weights, not {factors.size}")
        total, mass = np.zeros(self.vector_size), 0.0
        given = [n for n, term in enumerate(terms) if type(term) is not str and is_vector(term)]
        if given:
            total += factors[given] @ np.array([self._checked_vector(terms[n]) for n in given])
            mass = np.abs(factors[given]).sum()
            factors = np.delete(factors, given)
            terms = [term for term in terms if not is_vector(term)]
        stored, rows = self.resolve(terms, ignore_missing)
        total += factors @ (unit(stored) if pre_normalize else stored)
        pairs = zip(factors.tolist(), rows, strict=True)
        mass += sum([abs(weight) for weight, row in pairs if row != MISSING])
        mean = total / (mass or 1.0)
        return unit(mean).astype(np.float32) if post_normalize else mean.astype(stored.dtype)

    def matrix_for(self, words: Iterable[Key]) -> tuple[np.ndarray, np.ndarray]:
        """Build the matrix of an embedding layer.

        Args:
            words: The layer's vocabulary in the order of its rows, or a dict from word to row.

        Returns:
            The matrix, and a boolean array that is true for each row whose word has no vector. Such
            rows are zeros.
        """
        if isinstance(words, Mapping):
            places = np.array(list(words.values()))
            if len(words) and (places.dtype.kind not in "iu" or places.min() < 0):
                raise ValueError("a dict of words must give each word's row, as an integer from 0")
            if len(set(words.values())) < len(words):
                raise ValueError("a dict of words must give each word a row of its own")
            by_row = {row: word for word, row in words.items()}
            words = [by_row.get(row) for row in range(max(by_row, default=-1) + 1)]
        vectors, rows = self.resolve(words, ignore_missing=True)
        return vectors, np.array(rows) == MISSING

    # The nearest keys

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
        *,
        among: Iterable[Key] | None = None,
    ) -> Any:
        """Find the keys nearest to the positive minus the negative terms (Mikolov et al., 2013).

        Args:
            positive: A term or a list of terms. A term is a key, a vector of floats, or a pair of
                either and a weight. Keys that are terms are left out of the answer.
            negative: Terms to subtract.
            topn: How many keys to return. None gives the cosine of every row that is searched.
            clip_start: The first row to search.
            clip_end: The row before which to stop.
            restrict_vocab: Search only this many rows from the top, in place of the two above.
            indexer: An approximate index, whose `most_similar(vector, topn)` answers instead.
            among: Search only these keys. Unknown ones are skipped, unless `topn` is None.

        Returns:
            `(key, cosine)` pairs, best first, or an array if `topn` is None.
        """
        if topn is not None and topn < 1:
            return []
        direction, given = self._direction(positive, negative)
        if indexer is not None and topn is not None and among is None:
            return indexer.most_similar(direction, topn)
        span = slice(restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        searched = self._searched(span, among, topn)
        return searched.ranked(cosines_with_each(searched.vectors, direction[None])[0], given, topn)

    def most_similar_batch(
        self,
        positive: Iterable[Any],
        negative: Iterable[Any] | None = None,
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        among: Iterable[Key] | None = None,
    ) -> list[Neighbours]:
        """Answer many queries as `most_similar` would, in one pass over the matrix.

        Args:
            positive: For each query, a term or a list of terms.
            negative: For each query, what to subtract.
            topn: How many keys to return for each.
            restrict_vocab: Search only this many rows from the top.
            among: Search only these keys. Unknown ones are skipped.

        Returns:
            For each query, `(key, cosine)` pairs, best first.
        """
        positives = self._queries(positive)
        negatives = [None] * len(positives) if negative is None else self._queries(negative)
        if len(negatives) != len(positives):
            raise ValueError("positive and negative must have one item for each query")
        if topn < 1 or not positives:
            return [[] for _ in positives]
        if negative is None and all(is_key(item, self.key_to_index) for item in positives):
            directions, rows = self.resolve(positives)
            given: Any = [{name} for name in self._stored_names(positives, rows)]
        else:
            queries = (self._direction(*terms) for terms in zip(positives, negatives, strict=True))
            vectors, given = zip(*queries, strict=True)
            directions = np.array(vectors)
        searched = self._searched(slice(restrict_vocab or None), among, topn)
        found = nearest(searched.vectors, directions, int(topn) + max(map(len, given)))
        return [searched.named(*each, topn) for each in zip(*found, given, strict=True)]

    def neighbours(
        self,
        keys: Any = None,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude: Iterable[Iterable[Key]] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find the nearest keys to many queries, exactly, on every core and in bounded memory.

        Args:
            keys: Keys or vectors. By default, all keys. A key never finds itself.
            topn: How many to find for each.
            among: Search only these keys. Unknown ones are skipped.
            exclude: For each query, keys that it must not find. Unknown ones are skipped.

        Returns:
            The rows and the cosines, with a line for each query, best first. The lines are as long
            as the longest, and one that runs out of keys ends in row -1 and NaN.
        """
        count, (queries, own) = whole_number("topn", topn, 0), query_vectors(self, keys)
        searched = None if among is None else searched_rows(self, among)
        barred = barred_places(self, own, exclude, searched)
        if keys is None and among is None:
            return as_result(nearest(queries, None, count, barred, progress=True), None)
        rows = np.asarray(self.vectors)[: self.next_index]
        rows = rows if searched is None else rows[searched]
        return as_result(nearest(rows, queries, count, barred, progress=True), searched)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        *,
        among: Iterable[Key] | None = None,
    ) -> Any:
        """Like `most_similar`, but multiplying the cosines (3CosMul; Levy and Goldberg, 2014).

        Args:
            positive: Keys or vectors, whose (1 + cosine) / 2 multiply the score.
            negative: Keys or vectors, whose (1 + cosine) / 2 divide it.
            topn: How many keys to return. None gives the score of every row that is searched.
            restrict_vocab: Search only this many rows from the top.
            among: Search only these keys. Unknown ones are skipped, unless `topn` is None.

        Returns:
            `(key, score)` pairs, best first, or an array if `topn` is None.
        """
        if topn is not None and topn < 1:
            return []
        positive, negative = self._terms(positive), self._terms(negative)
        if not positive:
            raise ValueError("cannot compute similarity with no input")
        searched = self._searched(slice(restrict_vocab or None), among, topn)

        terms = positive + negative
        keys = [term for term in terms if is_key(term, self.key_to_index)]
        vectors, rows = self.resolve(keys)
        if len(keys) < len(terms):
            vectors = np.array([self._vector_of(term) for term in terms])
        factors = cosines_with_each(searched.vectors, unit(_finite(vectors)))
        factors += 1
        factors *= 0.5
        above, below = factors[: len(positive)], factors[len(positive) :]
        divisors = reduce(np.multiply, below) if negative else 1
        scores = reduce(np.multiply, above) / (divisors + 1e-6)
        return searched.ranked(scores, set(self._stored_names(keys, rows)), topn)

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        """Choose the nearest of some keys.

        Args:
            key1: The key to compare with.
            keys_list: The keys to choose from.

        Returns:
            The one with the highest cosine.
        """
        keys = self._unpadded(keys_list)
        return keys[int(np.argmax(cosines(self.resolve(keys)[0], self.get_vector(key1))))]

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        """List the keys that are nearer to one key than another is.

        Args:
            key1: The key to measure from.
            key2: The key that sets the distance.

        Returns:
            Those keys, in the order of their rows.
        """
        (first, second), (row1, row2) = self.resolve([key1, key2])
        distances = 1 - cosines(self.vectors[: self.next_index], self._checked_vector(first))
        closer = distances < (distances[row2] if row2 >= 0 else 1 - cosines(second[None], first)[0])
        return [self.index_to_key[row] for row in np.flatnonzero(closer).tolist() if row != row1]

    def rank(self, key1: Key, key2: Key) -> int:
        """Find one key's place among another's neighbours.

        Args:
            key1: The key whose neighbours are ranked.
            key2: The key to place.

        Returns:
            The place, from 1.
        """
        return len(self.closer_than(key1, key2)) + 1

    # Comparing keys, and groups of keys

    def similarity(self, w1: Key, w2: Key) -> np.floating:
        """Compare two keys.

        Args:
            w1: A key.
            w2: Another.

        Returns:
            The cosine of their vectors, or 0 if either is zero.
        """
        return cosine(self.resolve([w1, w2])[0])

    def distance(self, w1: Key, w2: Key) -> np.floating:
        """Measure how far apart two keys are.

        Args:
            w1: A key.
            w2: Another.

        Returns:
            1 - cosine.
        """
        return 1 - self.similarity(w1, w2)

    def distances(
        self, word_or_vector: Key | np.ndarray, other_words: Iterable[Key] = ()
    ) -> np.ndarray:
        """Measure 1 - cosine from one point to many keys.

        Args:
            word_or_vector: The point.
            other_words: The keys. By default, all.

        Returns:
            A distance for each.
        """
        others = [] if other_words is None else self._listed(other_words)
        vectors = self.resolve(others)[0] if others else self.vectors[: self.next_index]
        return 1 - cosines(vectors, self._vector_of(word_or_vector))

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """Compare two keys, relative to the first one's neighbours (Leeuwenberg et al., 2016).

        Args:
            wa: A key.
            wb: Another.
            topn: How many neighbours of `wa` count.

        Returns:
            The cosine of the two, over the sum of the cosines of `wa` with its neighbours.
        """
        neighbours = self.most_similar([wa], topn=topn)
        if not neighbours:
            raise ValueError(f"{wa!r} has no neighbours to compare with")
        total = sum(score for _, score in neighbours)
        return float(self.similarity(wa, wb)) / total if total else 0.0

    def n_similarity(self, ws1: Iterable[Key], ws2: Iterable[Key]) -> np.floating:
        """Compare two groups of keys. Unknown keys are ignored.

        Args:
            ws1: A group.
            ws2: Another.

        Returns:
            The cosine of their means.
        """
        groups = [ws if isinstance(ws, np.ndarray) else self._listed(ws) for ws in (ws1, ws2)]
        if not all(map(len, groups)):
            raise ZeroDivisionError("cannot compare an empty list of keys")
        means = [self.get_mean_vector(group, pre_normalize=False) for group in groups]
        return cosine(np.array(means))

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[Any, Key]]:
        """Order keys by how near they are to their mean.

        Args:
            words: The keys. Unknown ones are left out, and logged.
            use_norm: Scale each vector to length 1 first.

        Returns:
            `(score, key)` pairs, the most central first.
        """
        words = self._unpadded(words)
        keys, vectors, _ = self._known(words)
        if not keys:
            raise ValueError("cannot rank words when none of them has a vector")
        if len(keys) < len(words):
            unknown = [word for word in words if word not in self]
            logger.warning("ignoring unknown keys: %r", unknown)
        vectors = (unit(vectors) if use_norm else vectors).astype(np.float32)
        scored = zip(vectors @ unit(vectors.mean(axis=0)), keys, strict=True)
        return sorted(scored, key=lambda pair: (pair[0], str(pair[1])), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        """Find the odd one out.

        Args:
            words: The keys. Unknown ones are left out.

        Returns:
            The key farthest from their mean.
        """
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """Compute the Word Mover's Distance (Kusner et al., 2015). Needs the `[wmd]` extra.

        Args:
            document1: A list of words. Unknown ones are ignored.
            document2: Another.
            norm: Scale each vector to length 1 first.

        Returns:
            The distance. It is infinite if a side has no known word.
        """
        with needing_extra("wmd", "wmdistance"):
            from ot import emd2
        from scipy.spatial.distance import cdist

        points, masses = [], []
        for document in (document1, document2):
            bag = Counter(self._listed(document))
            words, vectors, _ = self._known(list(bag))
            if not words:
                return float("inf")
            counts = np.array([bag[word] for word in words])
            points.append(unit(vectors) if norm else vectors)
            masses.append(counts / counts.sum())
        # The default limit on iterations stops long documents short of the optimum.
        return float(emd2(*masses, cdist(*points), numItermax=10**9))

    # Helpers

    def _known(self, keys: Any) -> tuple[list[Key], np.ndarray, list[int]]:
        """Those of `keys` that have a vector, with their vectors and rows."""
        keys = self._listed(keys)
        vectors, rows = self.resolve(keys, ignore_missing=True)
        if MISSING not in rows:
            return keys, vectors, rows
        places = [place for place, row in enumerate(rows) if row != MISSING]
        return [keys[place] for place in places], vectors[places], [rows[place] for place in places]

    def _vector_of(self, term: Any) -> np.ndarray:
        """The vector of a key, or a vector itself."""
        vector = self.get_vector(term) if is_key(term, self.key_to_index) else term
        return self._checked_vector(vector)

    def _checked_vector(self, vector: ArrayLike) -> np.ndarray:
        """`vector` as an array, if it can be compared with the rows."""
        if isinstance(vector, np.ndarray) and vector.dtype.kind in "iu":
            raise ValueError(
                "an array of integers is a list of keys, and here a key or a vector is needed: "
                "pass the keys one by one, or the vector as floats"
            )
        vector, shape = np.asarray(vector), vars(self)["vectors"].shape[1:]
        if vector.shape != shape:
            raise ValueError(f"a vector must have the shape {shape}, not {vector.shape}")
        return _finite(vector)

    def _stored_names(self, keys: list[Key], rows: list[int]) -> list[Key]:
        """The keys as answers spell them: a row's number becomes its key."""
        pairs = zip(keys, rows, strict=True)
        return [self.index_to_key[row] if row >= 0 else plain_key(key) for key, row in pairs]

    def _searched(self, span: slice, among: Any, topn: int | None) -> _Searched:
        # Rows that were reserved and have no key yet are never searched.
        start, stop, _ = span.indices(self.next_index)
        if among is None:
            return _Searched(np.asarray(self.vectors)[start:stop], self.index_to_key, start)
        wanted = self._unpadded(among)
        if topn is None:
            return _Searched(self.resolve(wanted)[0], wanted)
        keys, vectors, rows = self._known(wanted)
        if wanted and not keys:
            raise UnknownKeyError(wanted[0], self.key_to_index)
        names = self._stored_names(keys, rows)
        # An unseen word has a negative row, and is searched whatever the span.
        once = {name: place for place, name in enumerate(names) if not 0 <= rows[place] < start}
        places = [place for place in once.values() if rows[place] < stop]
        places.sort(key=rows.__getitem__)
        return _Searched(vectors[places], [names[place] for place in places])

    def _queries(self, items: Any) -> list[Any]:
        """Keys or vectors as a list. A matrix gives its rows."""
        is_matrix = isinstance(items, np.ndarray) and items.ndim == 2
        return list(items) if is_matrix else self._listed(items)

    def _terms(self, terms: Any) -> list[Any]:
        """The terms on one side of a query. Here an array of floats is one vector."""
        if terms is None or type(terms) is str:
            return [] if terms is None else [terms]
        if isinstance(terms, np.ndarray) and (terms.dtype.kind == "f" or terms.ndim == 2):
            return list(np.atleast_2d(terms))
        return self._unpadded(terms)

    def _direction(self, positive: Any, negative: Any) -> tuple[np.ndarray, set[Key]]:
        """The unit vector that a query points along, and the keys in it."""
        parts, given = [], set()
        for sign, group in (1.0, positive), (-1.0, negative):
            for term in self._terms(group):
                weight = sign
                if isinstance(term, tuple | list) and not is_key(term, self.key_to_index):
                    if len(term) != 2:
                        raise ValueError(
                            "a term is a key, a NumPy vector, or a (term, weight) pair"
                        )
                    term, weight = term[0], float(term[1])  # As in gensim, it replaces the sign.
                if is_vector(term):
                    vector = as_floats(self._checked_vector(term))
                else:
                    stored, (row,) = self.resolve([term])
                    vector = unit(stored[0])
                    given.add(self.index_to_key[row] if row >= 0 else plain_key(term))
                parts.append(vector if weight == 1 else weight * vector)
        if not parts:
            raise ValueError("cannot compute similarity with no input")
        return _finite(unit(reduce(np.add, parts)).astype(np.float32, copy=False)), given
