"""The NumPy twin of `kernels/search.py`. It also serves float64, and the short commands."""

import numpy as np

from fastvec._support.ragged import ragged_range
from fastvec.vectors.norms import as_floats, extreme_places, row_norms

_BLOCK_VALUES = 1 << 18  # This many values stay in the cache between their two uses.


def scan(
    rows: np.ndarray, directions: np.ndarray, scores: np.ndarray, start: int, stop: int
) -> bool:
    """Set `scores[q, i]` to the cosine of unit vector q with each row i from `start` to `stop`.

    Returns whether all those rows are finite.
    """
    step = max(1, _BLOCK_VALUES // max(1, rows.shape[1]))
    for first in range(start, stop, step):
        block = as_floats(rows[first : min(first + step, stop)])
        norms, found = row_norms(block), scores[:, first : first + len(block)]
        with np.errstate(all="ignore"):
            np.divide(directions @ block.T, norms, out=found)
            if len(extreme := extreme_places(norms)):
                units = np.empty((len(extreme), rows.shape[1]), scores.dtype)
                if not scale(block[extreme], units):
                    return False
                found[:, extreme] = directions @ units.T
    return True


def scale(rows: np.ndarray, units: np.ndarray) -> bool:
    """Fill `units` with the rows at length 1. Returns whether all are finite."""
    norms = row_norms(rows)
    if is_finite := bool(np.isfinite(norms).all()):
        np.divide(rows, (norms + (norms == 0))[:, None], out=units)
    return is_finite


def offer(
    tile: np.ndarray,
    first_query: int,
    first_row: int,
    is_mirrored: bool,
    scores: np.ndarray,
    rows: np.ndarray,
    floors: np.ndarray,
    starts: np.ndarray,
    barred: np.ndarray,
) -> None:
    """Let the scores of a tile take the places of worse ones among their queries' best.

    A tile has a line for each query and a column for each row, or the reverse if it is mirrored.
    `floors[q]` is the worst of `scores[q]`. Query q never gets a row of
    `barred[starts[q]:starts[q + 1]]`, which ascend. Of equal scores, the earlier row is better.
    """
    tile, count = tile.T if is_mirrored else tile, scores.shape[1]
    span, lines = slice(first_query, first_query + len(tile)), np.arange(len(tile))
    lows, highs = starts[:-1][span], starts[1:][span]
    columns = barred[ragged_range(lows, highs)] - first_row
    if (inside := (columns >= 0) & (columns < tile.shape[1])).any():
        tile = tile.copy()
        tile[np.repeat(lines, highs - lows)[inside], columns[inside]] = -np.inf
    least = floors[span]
    if tile.shape[1] > count and np.isneginf(least).any():
        least = np.maximum(least, np.partition(tile, -count, axis=1)[:, -count])
    line, column = np.nonzero(tile >= np.maximum(least, np.finfo(tile.dtype).min)[:, None])

    all_lines = np.concatenate([np.repeat(lines, count), line])
    all_scores = np.concatenate([scores[span].ravel(), tile[line, column]])
    all_rows = np.concatenate([rows[span].ravel(), first_row + column])
    ranked = np.lexsort((all_rows, -all_scores, all_lines))
    best = ranked[np.searchsorted(all_lines[ranked], lines)[:, None] + np.arange(count)]
    scores[span], rows[span] = all_scores[best], all_rows[best]
    floors[span] = all_scores[best[:, -1]]


def order(scores: np.ndarray, rows: np.ndarray) -> None:
    """The kernel sorts its heaps here. This module's `offer` already keeps the best first."""
