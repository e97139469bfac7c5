"""Keys, vectors and counts as the columns of a table, which Parquet and .npz files hold."""

from typing import Any, NamedTuple

import numpy as np


class Columns(NamedTuple):
    """One row for each key. `counts` is None where there are none."""

    keys: list[Any]
    vectors: np.ndarray
    counts: np.ndarray | None


def split_keys(keys: list[Any]) -> tuple[list[Any], np.ndarray | None]:
    """Give a column of keys one type.

    Args:
        keys: Strings and integers.

    Returns:
        The keys as they are and None, if all are strings or all are 64-bit integers. Otherwise
        the keys as strings, and whether each was an integer.
    """
    is_integer = np.array([not isinstance(key, str) for key in keys], bool)
    if not is_integer.any():
        return keys, None
    if is_integer.all() and all(-(2**63) <= int(key) < 2**63 for key in keys):
        return list(map(int, keys)), None
    return list(map(str, keys)), is_integer


def join_keys(keys: list[Any], is_integer: list[bool]) -> list[Any]:
    """Undo `split_keys`: the `keys` for which `is_integer` is true become integers."""
    return [int(key) if flag else key for key, flag in zip(keys, is_integer, strict=True)]
