"""fastText's hashes of words and n-grams, and sums of rows. `subwords` has their twins."""

import numpy as np

from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.structs import Int32s, UInt8s

_FNV_BASIS, _FNV_PRIME = 2166136261, 16777619
_WORD_MIXER = np.uint64(116049371)


@inline
def word_hash(text: UInt8s, begin: int, end: int) -> int:
    """FNV-1a of `text[begin:end]`, with the bytes taken as signed."""
    state = _FNV_BASIS
    for at in range(begin, end):
        state = (state ^ int(np.int8(text[at]))) * _FNV_PRIME & 0xFFFFFFFF
    return state


@inline
def add_ngrams_at(
    text: bytes | UInt8s,
    word: tuple[int, int],
    first: int,
    sizes: tuple[int, int, int],
    buckets: Int32s,
    count: int,
) -> int:
    """Add the n-grams that start at byte `first` to `buckets[:count]`, and return their new count.

    `word` is where the word begins and ends in the text, with its brackets. `sizes` are `min_n`,
    `max_n` and `bucket`.
    """
    (begin, end), (min_n, max_n, bucket) = word, sizes
    if text[first] & 0xC0 == 0x80:  # In UTF-8, such a byte continues a character.
        return count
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
    return count


@inline
def list_word_ngrams(hashes: Int32s, words: int, longest: int, bucket: int, buckets: Int32s) -> int:
    """Put the bucket of each run of 2 to `longest` words in `buckets`, and return their number."""
    count = 0
    for first in range(words if longest > 1 else 0):
        state, at = np.uint64(np.int64(hashes[first])), first + 1
        while at < words and at < first + longest:
            state = state * _WORD_MIXER + np.uint64(np.int64(hashes[at]))
            buckets[count] = state % np.uint64(bucket)
            count, at = count + 1, at + 1
    return count


@kernel
def hash_words(text: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> None:
    """Word i is `text[ends[i]:ends[i + 1]]`."""
    for word in range(len(hashes)):
        hashes[word] = word_hash(text, ends[word], ends[word + 1])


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
        span = ends[word], ends[word + 1]
        for first in range(span[0], span[1]):
            count = add_ngrams_at(text, span, first, (min_n, max_n, bucket), buckets, count)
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
