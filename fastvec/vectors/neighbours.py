"""The arguments and the result of `neighbours`, for the exact search and for an index."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np

from fastvec.contents import Key
from fastvec.text import is_missing
from fastvec.vectors.keys import as_keys, is_sequence, plain_key
from fastvec.vectors.search import Barred, Found
from fastvec.vectors.table import MISSING, UnknownKeyError, VectorTable


def query_vectors(wv: VectorTable, keys: Any) -> tuple[np.ndarray, np.ndarray]:
    """The vector of each query, and its own row or a negative number. None means all keys."""
    if keys is None:
        return np.asarray(wv.vectors)[: wv.next_index], np.arange(wv.next_index, dtype=np.int64)
    size = wv.vector_size
    if isinstance(keys, np.ndarray) and (keys.ndim == 2 or (keys.ndim and keys.dtype.kind == "f")):
        vectors = np.atleast_2d(keys)
        return _checked(vectors, size), np.full(len(vectors), MISSING, np.int64)
    items = as_keys(keys, wv.key_to_index)
    is_vector = np.array(list(map(is_sequence, items)), bool)
    stored, rows = wv.resolve([items[place] for place in np.flatnonzero(~is_vector).tolist()])
    own = np.full(len(items), MISSING, np.int64)
    own[~is_vector] = rows
    if not is_vector.any():
        return stored, own
    given = [_checked(np.asarray(item)[None], size) for item in compress(items, is_vector)]
    vectors = np.empty((len(items), size))
    vectors[~is_vector], vectors[is_vector] = stored, np.concatenate(given)
    return vectors, own


def searched_rows(wv: VectorTable, among: Iterable[Key]) -> np.ndarray:
    """The rows of those keys that have one, in ascending order."""
    keys = as_keys(among, wv.key_to_index)
    rows = np.unique(np.array(_rows_of(wv, keys), np.int64))
    if keys and not len(rows):
        raise UnknownKeyError(keys[0], wv.key_to_index)
    return rows


def barred_places(
    wv: VectorTable, own: np.ndarray, exclude: Iterable[Any] | None, searched: np.ndarray | None
) -> Barred:
    """Each query's own row and those that it excludes, as places among the `searched` rows."""
    queries, rows = np.flatnonzero(own >= 0), own[own >= 0]
    if exclude is not None:
        if isinstance(exclude, str | Mapping):
            raise TypeError("exclude must have a list of keys for each query, in their order")
        lists = [_rows_of(wv, _listed(wv, keys)) for keys in exclude]
        if len(lists) != len(own):
            raise ValueError(
                f"exclude needs a list for each of {len(own)} queries, not {len(lists)}"
            )
        excluding = np.repeat(np.arange(len(own)), [len(each) for each in lists]) if lists else own
        excluded = np.array([row for each in lists for row in each], np.int64)
        # Each (query, row) becomes one number, so that `unique` sorts the pairs and drops repeats.
        pairs = np.concatenate([queries, excluding]).astype(np.int64) * len(wv)
        queries, rows = np.divmod(np.unique(pairs + np.concatenate([rows, excluded])), len(wv) or 1)
    if searched is not None:
        is_searched = np.isin(rows, searched)
        queries, rows = queries[is_searched], np.searchsorted(searched, rows[is_searched])
    starts = np.searchsorted(queries, np.arange(len(own) + 1))
    return Barred(starts.astype(np.int64), rows.astype(np.int64))


def as_result(found: Found, searched: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the vectors, and cosines, as wide as the longest line. Shorter ones end in NaN."""
    is_found = found.rows >= 0
    width = int(is_found.any(axis=0).sum()) if len(is_found) else is_found.shape[1]
    rows = found.rows if searched is None else np.where(is_found, searched[found.rows], -1)
    found.scores[~is_found] = np.nan
    return np.ascontiguousarray(rows[:, :width]), np.ascontiguousarray(found.scores[:, :width])


def _listed(wv: VectorTable, keys: Any) -> list[Key]:
    """One query's excluded keys. A missing value, as a data frame has, means none."""
    keys = plain_key(keys)
    is_none = not isinstance(keys, Iterable) and is_missing(keys)
    return [] if is_none else as_keys(keys, wv.key_to_index)


def _rows_of(wv: VectorTable, keys: list[Key]) -> list[int]:
    """The keys' rows. Unknown keys, and the numbers of reserved rows, are skipped."""
    find, found = wv.key_to_index.get, []
    for key in keys:
        row = find(key, -1)
        if row >= 0 or 0 <= (row := wv.get_index(key, -1)) < wv.next_index:
            found.append(row)
        elif not isinstance(key, str) and str(key) in wv.key_to_index and not is_missing(key):
            # To skip item 5 where the key is "5" would be a wrong answer, not a lenient one.
            raise UnknownKeyError(key, wv.key_to_index)
    return found


def _checked(vectors: np.ndarray, size: int) -> np.ndarray:
    if vectors.shape[1:] != (size,) or vectors.dtype.kind != "f":
        raise ValueError(
            f"a query is a key or a vector of {size} floats, not {vectors.dtype} in the shape "
            f"{vectors.shape[1:]}"
        )
    if not np.isfinite(vectors).all():
        raise ValueError("a vector must not hold NaN or infinity")
    return vectors
