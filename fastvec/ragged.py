"""Lists of lists, as one flat array and the places where each list starts."""

import numpy as np


def ragged_range(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The ranges from each start to its stop, end to end."""
    sizes = (stops - starts).astype(np.int64)
    total = np.arange(sizes.sum(), dtype=np.int64)
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + total


def members_of(starts: np.ndarray, members: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """The members of the chosen lists, end to end."""
    return members[ragged_range(starts[lists], starts[lists + 1])]


def sum_by_member(
    starts: np.ndarray, members: np.ndarray, per_list: np.ndarray, size: int
) -> np.ndarray:
    """For each of `size` members, the sum of `per_list` over the lists that hold it."""
    totals, step = np.zeros(size), 1 << 17  # In blocks, which bounds the memory.
    for first in range(0, len(per_list), step):
        ends = starts[first : first + step + 1]
        weights = np.repeat(per_list[first : first + step], np.diff(ends))
        totals += np.bincount(members[ends[0] : ends[-1]], weights, size)
    return totals
