"""Rotate one space of vectors onto another, and find the words that moved between them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastvec._support.checks import whole_number
from fastvec.contents import Key
from fastvec.vectors.norms import unit
from fastvec.vectors.table import VectorTable, vectors_of
from fastvec.vectors.texts import corpus_counts

_BLOCK_WORDS = 1 << 14
_SHIFT_ANCHORS = 5000
_NARROWEST_BAND = 100
# The commonest words barely vary, and a small move among them would outrank a change of meaning.
_LEAST_SPREAD = 0.03


class Shift(NamedTuple):
    """How far one word moved.

    Attributes:
        word: The key.
        score: By how many median absolute deviations it moved further than the median word of
            like frequency.
        distance: 1 - cosine between its two vectors, once the spaces are centred and aligned.
    """

    word: Key
    score: float
    distance: float


def rotation_onto(
    source: VectorTable, target: VectorTable, anchors: list[Key] | None
) -> np.ndarray:
    """The rotation R that minimizes `|AR - B|`, where A and B hold the anchors at length 1."""
    shared = _shared_keys(source, target) if anchors is None else anchors
    _check_comparable(source, target, len(shared))
    size = source.vector_size
    if len(set(shared)) < min(size, source.next_index):
        raise ValueError(
            f"{len(set(shared))} shared keys cannot fix a rotation in {size} dimensions"
        )
    blocks = (shared[first : first + _BLOCK_WORDS] for first in range(0, len(shared), _BLOCK_WORDS))
    products = (_directions(source, keys).T @ _directions(target, keys) for keys in blocks)
    return _nearest_rotation(sum(products, np.zeros((size, size))))


def shift(
    first: VectorTable, second: VectorTable, topn: int | None = 20, min_count: int = 0
) -> list[Shift]:
    """List the words whose meaning differs most between two spaces (after Hamilton et al., 2016).

    Both spaces are centred, and aligned on their 5,000 most frequent shared words. A rare word's
    vector is mostly noise and always moves, so each word is scored against words of like frequency.
    Without counts, the order of the rows stands for frequency.

    Args:
        first: Vectors from one corpus.
        second: Vectors of the same size, by the same method, from another.
        topn: How many words to return, or None for all that both have.
        min_count: Leave out words that either corpus has fewer times.

    Returns:
        The words, highest score first.
    """
    topn = None if topn is None else whole_number("topn", topn, 0)
    first, second = vectors_of(first), vectors_of(second)
    words = _by_frequency(first, second, whole_number("min_count", min_count, 0))
    _check_comparable(first, second, len(words))
    a, b = (unit(wv.resolve(words)[0]) for wv in (first, second))
    # A zero vector has no direction, so it has not moved in any.
    usable = a.any(axis=1) & b.any(axis=1)
    _check_comparable(first, second, usable.sum())
    a, b = (unit(rows - rows.mean(axis=0)) for rows in (a[usable], b[usable]))
    rotation = _nearest_rotation(a[:_SHIFT_ANCHORS].T @ b[:_SHIFT_ANCHORS])
    distances = np.maximum(0, 1 - np.einsum("ij,ij->i", a @ rotation, b))
    scores, places = _against_like_frequency(distances), np.flatnonzero(usable)
    best = np.argsort(-scores, kind="stable")[:topn]
    return [Shift(words[places[n]], float(scores[n]), float(distances[n])) for n in best]


def _shared_keys(first: VectorTable, second: VectorTable) -> list[Key]:
    return [key for key in first.key_to_index if key in second.key_to_index]


def _check_comparable(first: VectorTable, second: VectorTable, shared: int) -> None:
    if first.vector_size != second.vector_size:
        raise ValueError(
            f"cannot align vectors of size {first.vector_size} with size {second.vector_size}"
        )
    if not shared:
        raise ValueError("cannot align vectors that have no key in common")


def _directions(wv: VectorTable, keys: list[Key]) -> np.ndarray:
    return unit(wv.resolve(keys)[0]).astype(np.float64)


def _nearest_rotation(product: np.ndarray) -> np.ndarray:
    """R = UV', where A'B = USV'."""
    if not np.isfinite(product).all():
        raise ValueError("cannot align vectors that hold NaN or infinity")
    left, _, right = np.linalg.svd(product)
    return left @ right


def _by_frequency(first: VectorTable, second: VectorTable, min_count: int) -> list[Key]:
    """The shared keys, by their frequency in the space where they are rarer."""
    words = _shared_keys(first, second)
    a, b = (np.array([wv.key_to_index[key] for key in words], np.int64) for wv in (first, second))
    counts_a, counts_b = corpus_counts(first), corpus_counts(second)
    if counts_a is None or counts_b is None:
        if min_count:
            raise ValueError("a least count needs the words' counts, which a .fastvec file keeps")
        return [words[place] for place in np.argsort(np.maximum(a, b), kind="stable")]
    counts = np.minimum(counts_a[a], counts_b[b])
    if words and counts.max() < min_count:
        raise ValueError(f"no word occurs {min_count} times in both corpora")
    order = np.argsort(-counts, kind="stable")
    return [words[place] for place in order[counts[order] >= min_count]]


def _against_like_frequency(distances: np.ndarray) -> np.ndarray:
    """(d - median) / MAD, both interpolated between bands of rank that widen by a quarter."""
    edges = [0]
    while edges[-1] + 2 * (width := max(_NARROWEST_BAND, edges[-1] // 4)) <= len(distances):
        edges.append(edges[-1] + width)
    middles, medians, spreads = [], [], []
    for start, end in pairwise([*edges, len(distances)]):
        middles.append((start + end) / 2)
        medians.append(np.median(distances[start:end]))
        spreads.append(max(_LEAST_SPREAD, np.median(np.abs(distances[start:end] - medians[-1]))))
    ranks = np.arange(len(distances))
    return (distances - np.interp(ranks, middles, medians)) / np.interp(ranks, middles, spreads)
