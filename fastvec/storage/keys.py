"""String and integer keys as arrays."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def pack_keys(keys: Iterable[Any], name: str = "keys") -> dict[str, np.ndarray]:
    """Store keys as UTF-8 text, with a separator that no key contains before each of them."""
    texts = list(keys)
    kinds = set(map(type, texts))
    for kind in kinds:
        if kind is bool or not issubclass(kind, str | int | np.integer):
            culprit = next(key for key in texts if type(key) is kind)
            raise ValueError(f"cannot save {culprit!r}: {name} must be strings or integers")
    arrays = {}
    if not all(issubclass(kind, str) for kind in kinds):
        arrays[f"{name}.is_integer"] = np.array([not isinstance(key, str) for key in texts])
        texts = [key if isinstance(key, str) else str(int(key)) for key in texts]
    text = "\n" + "\n".join(texts) if texts else ""
    if text.count("\n") > len(texts):
        text = _unused_character(text).join(["", *texts])
    arrays[name] = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
    return arrays


def unpack_keys(arrays: Mapping[str, np.ndarray], name: str = "keys") -> list[Any]:
    """The keys that `pack_keys` stored under `name`."""
    text = arrays[name].tobytes().decode("utf-8", "surrogatepass")
    keys: list[Any] = text[1:].split(text[0]) if text else []
    if (is_integer := arrays.get(f"{name}.is_integer")) is not None:
        flags = is_integer.tolist()
        keys = [int(key) if flag else key for key, flag in zip(keys, flags, strict=True)]
    return keys


def _unused_character(text: str) -> str:
    used = set(text)
    for character in map(chr, range(sys.maxunicode + 1)):
        if character not in used:
            return character
    raise ValueError("cannot save keys that use every Unicode character between them")
