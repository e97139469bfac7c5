"""Lists of lists, as one flat array and the places where each list starts."""

from itertools import pairwise, product

import numpy as np

_SUMMED_VALUES = 1 << 17


def starts_of(sizes: np.ndarray | list[int]) -> np.ndarray:
    """Where lists of these sizes start, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=starts[1:])
    return starts


def ragged_range(starts: np.ndarray, stops: np.ndarray, dtype: type = np.int64) -> np.ndarray:
    """The ranges from each start to its stop, end to end."""
    sizes = (stops - starts).astype(np.int64)
    places: np.ndarray = np.repeat((stops - np.cumsum(sizes)).astype(dtype), sizes)
    places += np.arange(len(places), dtype=dtype)
    return places


def spans(ends: np.ndarray, step: float) -> list[slice]:
    """Cut lists into spans that cost about `step` each. `ends` is their cumulative cost, from 0."""
    cuts = np.searchsorted(ends, np.arange(step, ends[-1], step).astype(ends.dtype))
    bounds = sorted({0, *cuts.tolist(), len(ends) - 1})
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def members_of(starts: np.ndarray, members: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """The members of the chosen lists, end to end."""
    return members[ragged_range(starts[lists], starts[lists + 1])]


def sum_by_member(
    starts: np.ndarray, members: np.ndarray, per_list: np.ndarray, size: int
) -> np.ndarray:
    """For each of `size` members, the sum of `per_list` over the lists that hold it."""
    totals, step = np.zeros(size), 1 << 17  # Working in blocks bounds the memory.
    for first in range(0, len(per_list), step):
        ends = starts[first : first + step + 1]
        weights = np.repeat(per_list[first : first + step], np.diff(ends))
        totals += np.bincount(members[ends[0] : ends[-1]], weights, size)
    return totals


def group_sums(matrix: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of each group of `matrix`'s rows. `rows` lists the groups one after another.

    Groups of one size are summed together, a block at a time. The matrix is never copied, so it
    may be a large memory map.
    """
    matrix = np.asarray(matrix)
    sums = np.zeros((len(sizes), matrix.shape[1]), np.promote_types(matrix.dtype, np.float32))
    starts, order = np.cumsum(sizes) - sizes, np.argsort(sizes, kind="stable")
    edges = [0, *(np.flatnonzero(np.diff(sizes[order])) + 1).tolist(), len(sizes)]
    most = max(1, _SUMMED_VALUES // max(1, matrix.shape[1]))
    for first, last in pairwise(edges if len(sizes) else ()):
        size = int(sizes[order[first]])
        step = max(1, most // max(1, size))
        for start, offset in product(range(first, last, step), range(0, size, most)):
            groups = order[start : min(start + step, last)]
            places = starts[groups, None] + np.arange(offset, min(offset + most, size))
            sums[groups] += matrix[rows[places]].sum(axis=1, dtype=sums.dtype)
    return sums
