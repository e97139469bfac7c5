"""Helpers for the formats that hold only keys, vectors and perhaps counts."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from fastvec.contents import KEY_TYPES, Contents, Key
from fastvec.formats.decimals import BLOCK_VALUES


def from_columns(
    name: str, keys: list[Key], vectors: np.ndarray, counts: np.ndarray | None = None
) -> Contents:
    """The contents of the file `name`. Of a key that has several rows, the first is kept."""
    found = len(keys)
    if len(set(keys)) < found:
        first_rows: dict[Key, int] = {}
        again = [key for row, key in enumerate(keys) if first_rows.setdefault(key, row) != row]
        warnings.warn(f"{name} repeats {some_keys(again)}; the first vector is kept", stacklevel=6)
        keys, rows = list(first_rows), list(first_rows.values())
        vectors, counts = vectors[rows], None if counts is None else counts[rows]
    # A file without counts gets counts that keep its rows in order, as in gensim.
    counts = found - np.arange(len(keys), dtype=np.int64) if counts is None else counts
    vectors = vectors if vectors.dtype.kind == "f" else vectors.astype(np.float32)
    return Contents(keys, vectors, {"count": counts}).indexed()


def finite_rows(name: str, vectors: np.ndarray) -> np.ndarray:
    """`vectors`, unless a row that was read from the file `name` holds NaN or infinity."""
    with np.errstate(invalid="ignore"):
        sound = np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))
    if not sound.all():
        raise ValueError(f"{name}, row {sound.argmin() + 1}: a value is missing or not finite")
    return vectors


def some_keys(keys: list[Key]) -> str:
    """The first few keys, for a message."""
    more = f" and {len(keys) - 5} more keys" if len(keys) > 5 else ""
    return ", ".join(repr(str(key)[:60]) for key in keys[:5]) + more


def check_keys(keys: list[Key], format: str, unreadable: str = "(?!)") -> None:
    """Refuse a key that is no string or integer, or in which the pattern `unreadable` is found."""
    pattern = re.compile(unreadable)
    for key in keys:
        if not isinstance(key, KEY_TYPES) or isinstance(key, bool):
            raise ValueError(f"cannot save {key!r}: keys must be strings or integers")
        if pattern.search(str(key)):
            raise ValueError(f"cannot save the key {key!r} as {format}: use .fastvec")


def check_values(contents: Contents) -> None:
    """Refuse vectors that have no values, or NaN or infinity."""
    if not contents.width:
        raise ValueError("there are no values to save")
    step = max(1, BLOCK_VALUES // contents.width)
    for first in range(0, len(contents.keys), step):
        block = contents.vectors[first : first + step]
        check_finite(block, contents.keys, range(first, first + step))


def check_finite(block: np.ndarray, keys: list[Key], rows: Sequence[int]) -> None:
    """Refuse NaN and infinity in a `block` of vectors, those of these `rows` of `keys`."""
    if not (finite := np.isfinite(block).all(axis=1)).all():
        key = keys[rows[int(finite.argmin())]]
        raise ValueError(f"cannot save {key!r}: its vector holds NaN or infinity")


def split_keys(keys: list[Key]) -> tuple[list[Key], np.ndarray | None]:
    """Give a column of keys one type.

    If all are strings, or all are 64-bit integers, they stay so. Otherwise they become strings,
    and the array says which of them were integers.
    """
    is_integer = np.array([not isinstance(key, str) for key in keys], bool)
    if not is_integer.any():
        return keys, None
    if is_integer.all() and all(-(2**63) <= int(key) < 2**63 for key in keys):
        return list(map(int, keys)), None
    return list(map(str, keys)), is_integer


def join_keys(keys: list[Key], is_integer: list[bool]) -> list[Key]:
    """Undo `split_keys`: the `keys` for which `is_integer` is true become integers."""
    return [int(key) if flag else key for key, flag in zip(keys, is_integer, strict=True)]
