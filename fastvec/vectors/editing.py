"""Adding keys, and changing their vectors, their order and their attributes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastvec.vectors.keys import KEY_TYPES, Key, key_list, plain_key
from fastvec.vectors.search import unit
from fastvec.vectors.table import VectorTable


def add_vector(wv: VectorTable, key: Key, vector: ArrayLike) -> int:
    """Add one key, unless it is there already.

    Args:
        key: The key.
        vector: Its vector.

    Returns:
        Its row.
    """
    add_vectors(wv, [key], np.reshape(vector, (1, -1)))
    return wv.get_index(key)


def add_vectors(
    wv: VectorTable,
    keys: Key | Iterable[Key],
    weights: ArrayLike,
    extras: Mapping[str, ArrayLike] | None = None,
    replace: bool = False,
) -> None:
    """Add keys with their vectors.

    Args:
        keys: One key, or several.
        weights: A vector for each.
        extras: Attributes by name, each with a value for each key.
        replace: Overwrite the vectors and attributes of keys that are there already.
    """
    if type(keys) is not list and isinstance(plain_key(keys), KEY_TYPES):
        weights = np.reshape(weights, (1, -1))
    keys = key_list(keys)
    if not keys and np.size(weights) == 0:
        return
    weights = np.asarray(weights, wv.vectors.dtype)
    columns = {name: _column(values) for name, values in (extras or {}).items()}
    if weights.shape != (len(keys), wv.vector_size):
        raise ValueError(
            f"{len(keys)} keys need vectors of shape {(len(keys), wv.vector_size)}, "
            f"not {weights.shape}"
        )
    if any(column.shape != (len(keys),) for column in columns.values()):
        raise ValueError(f"{len(keys)} keys need as many values of each extra")
    if columns:
        wv.allocate_vecattrs(list(columns), [column.dtype for column in columns.values()])

    # Of a key given twice, the last vector counts when replacing, and otherwise the first.
    places: dict[Key, int] = {}
    for place, key in enumerate(keys):
        if replace or (key not in places and key not in wv.key_to_index):
            places[key] = place
    if not places:
        return
    new = [key for key in places if key not in wv.key_to_index]
    start = wv.next_index
    end = start + len(new)
    if end > len(wv):
        if len(wv.vectors_lockf) == len(wv) > 1:
            wv.vectors_lockf = wv._grown("lockf", wv.vectors_lockf, end, fill=1)
        wv.vectors = wv._grown("vectors", wv.vectors, end)
    wv.index_to_key[start:end] = new
    wv.key_to_index.update(zip(new, range(start, end), strict=True))
    wv.allocate_vecattrs()
    rows, chosen = [wv.key_to_index[key] for key in places], list(places.values())
    wv._write(rows, weights[chosen])
    for name, column in columns.items():
        wv.expandos[name][rows] = column[chosen]


def resize_vectors(wv: VectorTable, seed: int = 0) -> None:
    """Give keys that were appended to `index_to_key` small random vectors.

    Args:
        seed: Of those vectors.
    """
    wv.vectors = resized(wv.vectors, (len(wv), wv.vector_size), seed)
    wv.allocate_vecattrs()


def resized(matrix: np.ndarray, shape: tuple[int, int], seed: int) -> np.ndarray:
    """`matrix` in another shape. New values are uniform within ±1 / width."""
    if matrix.shape == shape:
        return matrix
    result = (np.random.default_rng(seed).random(shape, np.float32) * 2 - 1) / shape[1]
    rows, columns = np.minimum(shape, matrix.shape)
    result[:rows, :columns] = matrix[:rows, :columns]
    return result


def sort_by_descending_frequency(wv: VectorTable) -> None:
    """Put the most frequent keys first, each with all its rows. Ties are reversed, as in gensim.

    A `Doc2Vec`'s tags go by their number of documents.
    """
    if len(wv):
        wv.allocate_vecattrs()
        counts = wv.expandos.get("count", wv.expandos.get("doc_count"))
        if counts is None:
            raise KeyError("these keys have no attribute 'count' to sort by")
        filled = np.argsort(counts[: wv.next_index], kind="stable")[::-1]
        wv._reorder(np.concatenate([filled, np.arange(len(filled), len(wv))]))
        if len(filled) < len(wv):
            del wv.key_to_index[None]  # Reserved rows have no key.


def unit_normalize_all(wv: VectorTable) -> None:
    """Scale each vector to length 1, in place."""
    wv.vectors[:] = unit(wv.vectors)


def set_vecattr(wv: VectorTable, key: Key, attr: str, val: Any) -> None:
    """Set an attribute of one key.

    Args:
        key: The key.
        attr: The attribute's name. A new one starts at zero for the other keys.
        val: Its value.
    """
    row = wv.get_index(key)
    wv.allocate_vecattrs([attr], [type(val)])
    wv.expandos[attr][row] = val


def take_shared(wv: VectorTable, other: VectorTable, lockf: float) -> None:
    """Copy the vectors of the keys that a file has too, and set their locks."""
    shared = [key for key in wv.key_to_index if str(key) in other.key_to_index]
    rows = [wv.key_to_index[key] for key in shared]
    wv._write(rows, other.resolve(list(map(str, shared)))[0])
    if len(wv.vectors_lockf) != len(wv):
        wv.vectors_lockf = np.resize(wv.vectors_lockf, len(wv))
    wv.vectors_lockf[rows] = lockf


def _column(values: ArrayLike) -> np.ndarray:
    """Python's integers get 64 bits, which on Windows NumPy 1 would not give them."""
    column = np.asarray(values)
    is_plain = column.dtype.kind == "i" and not hasattr(values, "dtype")
    return column.astype(np.int64) if is_plain else column
