"""Searches for the keys nearest to a query."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastvec.vectors.keys import Key, is_key, plain_key
from fastvec.vectors.lookup import (
    checked_vector,
    get_vector,
    is_vector,
    known,
    unpadded,
    vector_of,
    weighted_mean,
)
from fastvec.vectors.search import cosines, nearest, top
from fastvec.vectors.spelling import UnknownKeyError
from fastvec.vectors.table import VectorTable

Neighbours = list[tuple[Key, float]]


def most_similar(
    wv: VectorTable,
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
    """Find the keys nearest to the positive terms minus the negative ones (Mikolov et al., 2013).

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
    direction, given = _direction(wv, positive, negative)
    if indexer is not None and topn is not None and among is None:
        return indexer.most_similar(direction, topn)
    span = slice(restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
    searched = _searched(wv, span, among, topn)
    return searched.ranked(cosines(searched.vectors, direction), given, topn)


def most_similar_batch(
    wv: VectorTable,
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
    positives = _queries(wv, positive)
    negatives = [None] * len(positives) if negative is None else _queries(wv, negative)
    if len(negatives) != len(positives):
        raise ValueError("positive and negative must have one item for each query")
    if topn < 1 or not positives:
        return [[] for _ in positives]
    if negative is None and all(is_key(item, wv.key_to_index) for item in positives):
        directions, rows = wv.resolve(positives)
        given: Any = [{name} for name in stored_names(wv, positives, rows)]
    else:
        queries = (_direction(wv, *terms) for terms in zip(positives, negatives, strict=True))
        vectors, given = zip(*queries, strict=True)
        directions = np.array(vectors)
    searched = _searched(wv, slice(restrict_vocab or None), among, topn)
    found = nearest(searched.vectors, directions, int(topn) + max(map(len, given)))
    return [searched.named(*each, topn) for each in zip(*found, given, strict=True)]


def most_similar_cosmul(
    wv: VectorTable,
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
    positive, negative = _terms(wv, positive), _terms(wv, negative)
    if not positive:
        raise ValueError("cannot compute similarity with no input")
    searched = _searched(wv, slice(restrict_vocab or None), among, topn)

    def product(terms: list[Any]) -> np.ndarray:
        factors = [(1 + cosines(searched.vectors, vector_of(wv, term))) / 2 for term in terms]
        return np.prod(factors, axis=0)

    scores = product(positive) / ((product(negative) if negative else 1) + 1e-6)
    keys = [term for term in positive + negative if is_key(term, wv.key_to_index)]
    return searched.ranked(scores, set(stored_names(wv, keys, wv.resolve(keys)[1])), topn)


def most_similar_to_given(wv: VectorTable, key1: Key, keys_list: Sequence[Key]) -> Key:
    """Choose the nearest of some keys.

    Args:
        key1: The key to compare with.
        keys_list: The keys to choose from.

    Returns:
        The one with the highest cosine.
    """
    keys = unpadded(wv, keys_list)
    return keys[int(np.argmax(cosines(wv.resolve(keys)[0], get_vector(wv, key1))))]


def closer_than(wv: VectorTable, key1: Key, key2: Key) -> list[Key]:
    """List the keys that are nearer to one key than another is.

    Args:
        key1: The key to measure from.
        key2: The key that sets the distance.

    Returns:
        Those keys, in the order of their rows.
    """
    (first, second), (row1, row2) = wv.resolve([key1, key2])
    distances = 1 - cosines(wv.vectors[: wv.next_index], checked_vector(wv, first))
    closer = distances < (distances[row2] if row2 >= 0 else 1 - cosines(second[None], first)[0])
    return [wv.index_to_key[row] for row in np.flatnonzero(closer).tolist() if row != row1]


def stored_names(wv: VectorTable, keys: list[Key], rows: list[int]) -> list[Key]:
    """The keys as answers spell them: a row's number becomes its key."""
    pairs = zip(keys, rows, strict=True)
    return [wv.index_to_key[row] if row >= 0 else plain_key(key) for key, row in pairs]


class _Searched(NamedTuple):
    """Row i of `vectors` belongs to `keys[start + i]`."""

    vectors: np.ndarray
    keys: list[Key]
    start: int = 0

    def ranked(self, scores: np.ndarray, given: set[Key], topn: int | None) -> Any:
        if topn is None:
            return scores
        places = top(scores, int(topn) + len(given))
        return self.named(places, scores[places], given, topn)

    def named(self, rows: np.ndarray, scores: np.ndarray, given: set[Key], topn: int) -> Neighbours:
        keys, start, pairs = self.keys, self.start, zip(rows.tolist(), scores.tolist(), strict=True)
        return [(key, score) for row, score in pairs if (key := keys[start + row]) not in given][
            :topn
        ]


def _searched(wv: VectorTable, span: slice, among: Any, topn: int | None) -> _Searched:
    # Rows that were reserved and have no key yet are never searched.
    start, stop, _ = span.indices(wv.next_index)
    if among is None:
        return _Searched(np.asarray(wv.vectors)[start:stop], wv.index_to_key, start)
    wanted = unpadded(wv, among)
    if topn is None:
        return _Searched(wv.resolve(wanted)[0], wanted)
    keys, vectors, rows = known(wv, wanted)
    if wanted and not keys:
        raise UnknownKeyError(wanted[0], wv.key_to_index)
    names = stored_names(wv, keys, rows)
    once = {name: place for place, name in enumerate(names) if not 0 <= rows[place] < start}
    places = sorted((place for place in once.values() if rows[place] < stop), key=rows.__getitem__)
    return _Searched(vectors[places], [names[place] for place in places])


def _queries(wv: VectorTable, items: Any) -> list[Any]:
    return list(items) if isinstance(items, np.ndarray) and items.ndim == 2 else wv._listed(items)


def _terms(wv: VectorTable, terms: Any) -> list[Any]:
    if terms is None:
        return []
    if isinstance(terms, np.ndarray) and (terms.dtype.kind == "f" or terms.ndim == 2):
        return list(np.atleast_2d(terms))
    return unpadded(wv, terms)


def _direction(wv: VectorTable, positive: Any, negative: Any) -> tuple[np.ndarray, set[Key]]:
    """The unit vector that a query points along, and the keys in it."""
    terms, weights = [], []
    for sign, group in ((1.0, positive), (-1.0, negative)):
        for term in _terms(wv, group):
            # As in gensim, a term's own weight takes the place of its sign.
            weighted = isinstance(term, tuple | list) and not is_key(term, wv.key_to_index)
            if weighted and len(term) != 2:
                raise ValueError("a term is a key, a NumPy vector, or a (term, weight) pair")
            terms.append(term[0] if weighted else term)
            weights.append(term[1] if weighted else sign)
    mean, rows = weighted_mean(
        wv, terms, weights, pre_normalize=True, post_normalize=True, ignore_missing=False
    )
    keys = [term for term in terms if not is_vector(term)]
    return checked_vector(wv, mean), set(stored_names(wv, keys, rows))
