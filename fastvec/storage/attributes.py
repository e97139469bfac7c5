"""Saving the attributes that users set on fastvec's objects, if they are JSON values or arrays."""

import json
import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from fastvec.storage.npy import checked_text, plain_dtype

_VALUES, _ARRAY = "own", "own:"
_DEEPEST = 50
_MOST_VALUES = 50_000_000  # A list may hold another many times over, and JSON spells each out.


def attribute_names(listed: str) -> frozenset[str]:
    """Split a text at white space into a set of names."""
    return frozenset(listed.split())


def plain_attributes(values: Mapping[str, Any], done: str, owner: str) -> dict[str, Any]:
    """Keep the values that a file can hold, and warn of the rest. `done` is "saved" or "loaded"."""
    kept, others = {}, []
    for name, value in values.items():
        try:
            is_array = isinstance(value, np.ndarray) and not hasattr(value, "mask")
            is_plain = is_array and (plain_dtype(value.dtype.str) or value.dtype.kind == "U")
            kept[name] = value if is_plain else _json_value(value, _DEEPEST, [_MOST_VALUES])
        except TypeError:
            others.append(repr(name[:60]))
    if others:
        warnings.warn(
            f"{owner}: {', '.join(others[:20])} cannot be {done}. Of a program's own attributes, "
            "fastvec keeps only JSON values and arrays of numbers or strings",
            stacklevel=2,
        )
    return kept


def _json_value(value: Any, depth: int, room: list[int]) -> Any:
    """Copy a value that JSON gives back unchanged. `room` counts down the values still allowed."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value) in (list, dict):
        room[0] -= len(value)
        if depth and room[0] >= 0 and type(value) is list:
            return [_json_value(each, depth - 1, room) for each in value]
        if depth and room[0] >= 0 and all(isinstance(key, str) for key in value):
            return {key: _json_value(each, depth - 1, room) for key, each in value.items()}
    raise TypeError("this is no JSON value")


def pack_attributes(owner: object, left_out: Iterable[str]) -> dict[str, np.ndarray]:
    """Turn the owner's attributes, except those `left_out`, into arrays of a container."""
    skipped = set(left_out)
    own = {name: value for name, value in vars(owner).copy().items() if name not in skipped}
    return pack_values(own, type(owner).__name__)


def pack_values(own: Mapping[str, Any], owner: str) -> dict[str, np.ndarray]:
    """Turn named values into arrays of a container. A warning lists those that are left out."""
    values, texts, arrays = {}, {}, {}
    for name, value in plain_attributes(own, "saved", owner).items():
        if not isinstance(value, np.ndarray):
            values[name] = value
        elif value.dtype.kind in "SU":  # A container holds only numbers.
            texts[name] = value.dtype.str, value.shape
            arrays[_ARRAY + name] = np.frombuffer(value.tobytes(), np.uint8)
        else:
            arrays[_ARRAY + name] = value
    if values or texts:
        arrays[_VALUES] = np.frombuffer(json.dumps([values, texts]).encode(), np.uint8)
    return arrays


def unpack_attributes(arrays: Mapping[str, np.ndarray], prefix: str = "") -> dict[str, Any]:
    """Read what `pack_attributes` wrote, from the arrays whose names start with `prefix`."""
    start, packed = prefix + _ARRAY, arrays.get(prefix + _VALUES)
    try:
        values, texts = ({}, {}) if packed is None else json.loads(packed.tobytes())
    except RecursionError:
        raise ValueError("an attribute is nested too deeply") from None
    values |= {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}
    for name, (code, shape) in texts.items():
        if (dtype := plain_dtype(code)) is None:
            raise ValueError(f"the attribute {name!r} has no plain type")
        values[name] = checked_text(np.array(values[name]).view(dtype).reshape(shape))
    return values


def set_attributes(owner: object, values: Mapping[str, Any], ours: Collection[str]) -> None:
    """Set attributes from a file, except names in `ours`, methods and fastvec's class constants."""
    for name, value in values.items():
        is_reserved = name in ours or any(
            each.__module__.startswith("fastvec.") or callable(vars(each)[name])
            for each in type(owner).__mro__
            if name in vars(each)
        )
        if not is_reserved:
            vars(owner)[name] = value
