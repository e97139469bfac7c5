"""The vectors of keys: one, several, or their mean."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastvec.text import is_missing
from fastvec.vectors.keys import Key, is_key
from fastvec.vectors.search import unit
from fastvec.vectors.table import MISSING, VectorTable


def get_vector(wv: VectorTable, key: Key, norm: bool = False) -> np.ndarray:
    """Look up one vector.

    Args:
        key: Its key.
        norm: Scale it to length 1.

    Returns:
        A read-only vector. Without `norm`, that of a stored key is a view of its row.
    """
    row = wv.key_to_index.get(key)
    if row is None and not isinstance(key, str):
        row = wv.get_index(key)
    if row is None or wv._derive is not None:
        vector = wv.resolve([key])[0][0]
    else:
        vector = np.asarray(wv.__dict__["vectors"][row])
    if norm:
        vector = unit(vector).astype(vector.dtype, copy=False)
    vector.setflags(False)  # write=False, in half the time
    return vector


def get_mean_vector(
    wv: VectorTable,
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
        pre_normalize: Scale each key's vector to length 1 first. A given vector is never scaled.
        post_normalize: Scale the mean to length 1.
        ignore_missing: Leave out unknown keys, in place of raising `KeyError`.

    Returns:
        The mean, or zeros if no key is known.
    """
    terms = list(keys) if isinstance(keys, np.ndarray) and keys.ndim == 2 else wv._listed(keys)
    return weighted_mean(wv, terms, weights, pre_normalize, post_normalize, ignore_missing)[0]


def matrix_for(wv: VectorTable, words: Iterable[Key]) -> tuple[np.ndarray, np.ndarray]:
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
    vectors, rows = wv.resolve(words, ignore_missing=True)
    return vectors, np.array(rows) == MISSING


def weighted_mean(
    wv: VectorTable,
    terms: list[Any],
    weights: ArrayLike | None,
    pre_normalize: bool,
    post_normalize: bool,
    ignore_missing: bool,
) -> tuple[np.ndarray, list[int]]:
    """`get_mean_vector` of a list, with the rows of the keys in it."""
    if not terms:
        raise ValueError("cannot compute mean with no input")
    factors = np.ones(len(terms)) if weights is None else np.array(weights, np.float64, ndmin=1)
    if factors.shape != (len(terms),):
        raise ValueError(f"{len(terms)} keys need as many weights, not {factors.size}")
    given = [place for place, term in enumerate(terms) if type(term) is not str and is_vector(term)]
    total: Any = 0.0
    mass = 0.0
    if given:
        total = factors[given] @ np.array([checked_vector(wv, terms[place]) for place in given])
        mass = sum(map(abs, factors[given].tolist()))
        places = [place for place, term in enumerate(terms) if not is_vector(term)]
        terms, factors = [terms[place] for place in places], factors[places]
    stored, rows = wv.resolve(terms, ignore_missing)
    if terms:
        scaled = stored
        if pre_normalize:  # One key rounds as `get_vector` does, so that either finds the same.
            scaled = unit(stored[0])[None] if len(stored) == 1 else unit(stored)
        total = total + factors @ scaled
        mass += sum(abs(w) for w, row in zip(factors.tolist(), rows, strict=True) if row != MISSING)
    mean = total / (mass or 1.0)
    return unit(mean).astype(np.float32) if post_normalize else mean.astype(stored.dtype), rows


def known(wv: VectorTable, keys: Any) -> tuple[list[Key], np.ndarray, list[int]]:
    """Those of `keys` that have a vector, with their vectors and rows."""
    keys = wv._listed(keys)
    vectors, rows = wv.resolve(keys, ignore_missing=True)
    if MISSING not in rows:
        return keys, vectors, rows
    places = [place for place, row in enumerate(rows) if row != MISSING]
    return [keys[place] for place in places], vectors[places], [rows[place] for place in places]


def unpadded(wv: VectorTable, keys: Any) -> list[Key]:
    """Keys as a list, without the masked entries or NaN that pad an array."""
    listed = wv._listed(keys)
    if not hasattr(keys, "dtype"):
        return listed
    return [key for key in listed if isinstance(key, str | int) or not is_missing(key)]


def vector_of(wv: VectorTable, term: Any) -> np.ndarray:
    """The vector of a key, or a vector itself."""
    return checked_vector(wv, get_vector(wv, term) if is_key(term, wv.key_to_index) else term)


def is_vector(term: Any) -> bool:
    """Whether a term of a query is given as an array."""
    return isinstance(term, np.ndarray) and term.ndim > 0


def checked_vector(wv: VectorTable, vector: ArrayLike) -> np.ndarray:
    """`vector` as an array, if it can be compared with the rows."""
    if isinstance(vector, np.ndarray) and vector.dtype.kind in "iu":
        raise ValueError(
            "an array of integers is a list of keys, and here a key or a vector is needed: "
            "pass the keys one by one, or the vector as floats"
        )
    vector, shape = np.asarray(vector), vars(wv)["vectors"].shape[1:]
    if vector.shape != shape:
        raise ValueError(f"a vector must have the shape {shape}, not {vector.shape}")
    if not np.isfinite(vector).all():
        raise ValueError("a vector must not hold NaN or infinity")
    return vector
