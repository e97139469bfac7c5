"""Rows of floats as decimal text that reads back to the same values, without a Python loop."""

from functools import cache

import numpy as np

BLOCK_VALUES = 1 << 14  # A block of this many values stays in the cache.
_PLACES = 15
_POWERS = 10 ** np.arange(_PLACES + 1, dtype=np.int64)  # The default integer can have 32 bits.
_CELL_BYTES = 20


def format_rows(rows: np.ndarray) -> list[bytes]:
    """One text for each row of finite floats, with a space before every number."""
    if rows.dtype.itemsize > 4:
        return [f" {' '.join(map(repr, row))}".encode() for row in rows.astype(float).tolist()]
    values = rows.astype(np.float32).ravel()
    fixed, fits = _fixed_point(np.abs(values))

    # Each number gets a cell of five groups of four bytes, " -12" ".345" "6789" and so on.
    # The bytes that it does not need are zero, and are deleted at the end.
    wholes, pointed, groups = _tables()
    cells = np.empty((len(values), _CELL_BYTES // 4), np.uint32)
    only_zeros_follow = np.ones(len(values), bool)
    for column, table, base in [*((c, groups, 10_000) for c in (4, 3, 2)), (1, pointed, 1000)]:
        higher = fixed // base
        digits, fixed = fixed - higher * base, higher
        cells[:, column] = table.take(digits + base * only_zeros_follow)
        only_zeros_follow &= digits == 0
    cells[:, 0] = wholes.take(fixed + 100 * np.signbit(values))
    others = [f" {value:.8e}" for value in values[~fits].tolist()]
    cells.view(f"S{_CELL_BYTES}")[~fits, 0] = others
    return [row.tobytes().translate(None, b"\0") for row in cells.reshape(len(rows), -1)]


def _fixed_point(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each size in units of the last place, in few digits, and whether it fits a cell."""
    fits = (sizes < 100) & (sizes > 1.1e-7)
    exact = np.where(fits, sizes, 1).astype(np.float64)
    places = 8 - np.floor(np.log10(exact)).astype(np.int64)
    scale = _POWERS.astype(np.float64).take(places)
    scaled = exact * scale
    digits = np.rint(scaled)  # Nine digits always tell one float32 from the next.
    for coarser in (10, 100):
        shorter = np.rint(scaled / coarser) * coarser
        digits += ((shorter / scale).astype(np.float32) == sizes) * (shorter - digits)
    return digits.astype(np.int64) * _POWERS.take(_PLACES - places) * fits, fits | (sizes == 0)


@cache
def _tables() -> tuple[np.ndarray, ...]:
    """The text of each group. The second halves are for a minus sign, or for no trailing zeros."""
    wholes = [f" {sign}{n}" for sign in ("", "-") for n in range(100)]
    pointed = [f".{n:03}" for n in range(1000)]
    pointed += [text[:2] + text[2:].rstrip("0") for text in pointed]
    groups = [f"{n:04}" for n in range(10_000)]
    groups += [text.rstrip("0") for text in groups]
    return tuple(np.array(texts, "S4").view(np.uint32) for texts in (wholes, pointed, groups))
