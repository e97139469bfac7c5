"""Keys as callers pass them: alone, or in a list, an array or a data frame's column."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fastvec.contents import KEY_TYPES, Key

_RARE_KEY_TYPES = (tuple, float, bytes)
BOOLEANS = (bool, np.bool_)


def plain_key(key: Any) -> Key:
    """The value inside an Arrow scalar or an array of no dimensions. Other keys are unchanged."""
    if isinstance(key, np.ndarray):
        return key.item() if key.ndim == 0 else key
    return key.as_py() if hasattr(key, "as_py") else key


def key_list(keys: Any) -> list[Key]:
    """Keys as a list of plain values. A string is one key, never its letters."""
    if type(keys) is not list:
        keys = plain_key(keys)
        if isinstance(keys, KEY_TYPES):
            return [keys]
        if isinstance(keys, np.ndarray):
            keys = keys.tolist()
        elif len(getattr(keys, "shape", ())) == 2:  # A frame's column numbers would pass for rows.
            raise TypeError("a whole table is no list of keys: pass one column, or its to_numpy()")
        else:
            keys = list(keys)
    for kind in set(map(type, keys)):
        if kind is not str and hasattr(kind, "as_py"):
            return list(map(plain_key, keys))
    return keys


def is_key(item: Any, known: Collection[Key]) -> bool:
    """Whether `item` is one key, and not several or a vector. A tuple is one if it is known."""
    if isinstance(item, KEY_TYPES):
        return True
    if type(item) is list:
        return False
    if isinstance(item, _RARE_KEY_TYPES):
        try:
            return item in known
        except TypeError:  # The tuple holds a vector.
            return False
    plain = plain_key(item)
    return plain is not item and is_key(plain, known)


def as_keys(keys: Any, known: Collection[Key]) -> list[Key]:
    """One key or several, as a list."""
    if type(keys) is str:
        return [keys]
    if is_key(keys, known):
        return [plain_key(keys)]
    keys = key_list(keys)
    # True and False would otherwise pass for the keys or rows 1 and 0.
    if keys and isinstance(keys[0], BOOLEANS) and not any(isinstance(k, BOOLEANS) for k in known):
        raise TypeError("a mask of True and False is no list of keys: pass the keys that it picks")
    return keys


def is_sequence(item: object) -> bool:
    """Whether `item` is a list, an array or a column. A tuple is not, since it can be a key."""
    if isinstance(item, KEY_TYPES):
        return False
    return isinstance(item, list) or (hasattr(item, "__array__") and np.ndim(item) > 0)


def is_vector(term: Any) -> bool:
    """Whether a term of a query is given as an array."""
    return isinstance(term, np.ndarray) and term.ndim > 0


def integers_can_be_rows(keys: Collection[Key]) -> bool:
    """Whether an integer may stand for a row: not if a key is one, or if most keys spell one."""
    if any(issubclass(kind, int | np.integer) for kind in set(map(type, keys))):
        return False
    spelled = sum(key.removeprefix("-").isdecimal() for key in keys if isinstance(key, str))
    return 2 * spelled <= len(keys)
