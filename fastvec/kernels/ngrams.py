"""Hashing words' character n-grams, and summing their rows. `subwords` has the NumPy twins."""

import numpy as np

from fastvec.kernels.jit import kernel

_FNV_BASIS, _FNV_PRIME = 2166136261, 16777619


@kernel
def hash_ngrams(
    text: bytes,
    ends: np.ndarray,
    min_n: int,
    max_n: int,
    bucket: int,
    starts: np.ndarray,
    buckets: np.ndarray,
) -> None:
    """Word i is `text[ends[i]:ends[i + 1]]`, and gets `buckets[starts[i]:starts[i + 1]]`."""
    count = starts[0] = 0
    for word in range(len(ends) - 1):
        begin, end = ends[word], ends[word + 1]
        for first in range(begin, end):
            if text[first] & 0xC0 == 0x80:  # In UTF-8, such a byte continues a character.
                continue
            state, characters, at = _FNV_BASIS, 0, first
            while at < end and characters < max_n:
                state = (state ^ int(np.int8(text[at]))) * _FNV_PRIME & 0xFFFFFFFF
                at += 1
                if at == end or text[at] & 0xC0 != 0x80:
                    characters += 1
                    is_bracket = characters == 1 and (first == begin or at == end)
                    if characters >= min_n and not is_bracket:
                        buckets[count] = np.uint32(state) % np.uint32(bucket)
                        count += 1
        starts[word + 1] = count


@kernel
def sum_rows(table: np.ndarray, starts: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    """Add the `rows[starts[i]:starts[i + 1]]` of the table to `sums[i]`, in order. -1 is no row."""
    for word in range(len(sums)):
        total = sums[word]
        for place in range(starts[word], starts[word + 1]):
            if rows[place] >= 0:
                row = table[rows[place]]
                for column in range(len(total)):
                    total[column] += row[column]
