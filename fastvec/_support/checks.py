"""Checks of single settings. Each raises a `ValueError`, or returns the value as a plain type."""

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeVar

Choice = TypeVar("Choice")


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    is_whole = isinstance(value, numbers.Real) and value % 1 == 0
    if not is_whole or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def real_number(
    name: str,
    value: Any,
    least: float | None = None,
    most: float | None = None,
    above: float | None = None,
) -> float:
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (
        math.isfinite(number)
        and (least is None or number >= least)
        and (most is None or number <= most)
        and (above is None or number > above)
    ):
        bounds = {"at least": least, "above": above, "at most": most}
        span = "".join(f", {word} {bound}" for word, bound in bounds.items() if bound is not None)
        raise ValueError(f"{name} must be a finite number{span}, not {value!r}")
    return number


def one_of(name: str, value: Any, choices: Collection[Choice]) -> Choice:
    for choice in choices:
        if value == choice:
            return choice
    raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
