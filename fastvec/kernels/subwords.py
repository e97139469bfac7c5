"""Words that are the mean of several rows: their own, and those of their n-grams.

For a few tiles at a time, each distinct word's mean is written to a row of its own, and trained
like any word's row. What that row has moved is then added to every row in the mean.
"""

from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import address, load_address, store_address
from fastvec.kernels.draws import Text
from fastvec.kernels.examples import Words, window_span
from fastvec.kernels.jit import inline
from fastvec.kernels.layout import LINE_FLOATS
from fastvec.kernels.simd import fma, load, minimum, prefetch, store, zeros
from fastvec.kernels.tile import Rows, find_place, row_address, row_lock

WHOLE_STEP_ROWS = 128
"""A word of more rows shares so many steps among them.

A line of dashes has the same few n-grams hundreds of times, and whole steps would diverge.
"""

_ROWS_AHEAD, _WORDS_AHEAD = 12, 6


class Subwords(NamedTuple):
    """Word w is made of its row of `words`, and the rows `ids[starts[w] : starts[w + 1]]`."""

    words: Rows
    ngrams: Rows
    starts: np.ndarray
    ids: np.ndarray
    # Working space. Mean m is made of the rows at `parts[ends[m] : ends[m + 1]]`.
    places: np.ndarray
    listed: np.ndarray
    ends: np.ndarray
    parts: np.ndarray
    locks: np.ndarray
    before: np.ndarray  # Each mean as it was before training.


@inline
def list_parts(
    subwords: Subwords, text: Text, means: Words, first: int, stop: int, margin: int
) -> int:
    """Give a row of `means` to each word within `margin` of the tiles `first:stop`.

    Returns how many rows that took.
    """
    begin, end = window_span(text, text.tiles[first], text.tiles[stop], margin, margin)
    count, parts, last = 0, 0, len(text.words) - 1
    for place in range(begin, end):
        word, near = text.words[place], text.words[minimum(place + _WORDS_AHEAD, last)]
        far = text.words[minimum(place + 2 * _WORDS_AHEAD, last)]
        prefetch(address(subwords.starts, far), zeros(1, 1), False)
        if len(subwords.ids):
            prefetch(
                address(subwords.ids, minimum(subwords.starts[near], len(subwords.ids) - 1)),
                zeros(LINE_FLOATS, 48),
                False,
            )
        means.ids[place] = find_place(subwords.places, subwords.listed, count, word)
        if means.ids[place] == count:
            store_address(address(subwords.parts, parts), row_address(subwords.words, word))
            subwords.locks[parts] = row_lock(subwords.words, word)
            for k in range(subwords.starts[word], subwords.starts[word + 1]):
                row, parts = subwords.ids[np.uint64(k)], parts + 1
                store_address(address(subwords.parts, parts), row_address(subwords.ngrams, row))
                subwords.locks[np.uint64(parts)] = row_lock(subwords.ngrams, row)
            parts, count = parts + 1, count + 1
            subwords.ends[count], means.sizes[count - 1] = parts, parts - subwords.ends[count - 1]
    return count


@inline
def compose(subwords: Subwords, means: Words, mean: int, offset: int, strip: Any) -> None:
    total = strip
    for k in range(subwords.ends[mean], subwords.ends[mean + 1]):
        coming = minimum(k + _ROWS_AHEAD, len(subwords.parts) - 1)
        prefetch(load_address(address(subwords.parts, coming)) + offset, strip, True)
        total = total + load(load_address(address(subwords.parts, k)) + offset, strip)
    total = total * (np.float32(1) / means.sizes[mean])
    store(row_address(means.rows, mean) + offset, total)
    store(address(subwords.before, mean) + offset, total)


@inline
def distribute(subwords: Subwords, means: Words, mean: int, offset: int, strip: Any) -> None:
    """As in fastText, each row gets the whole of its mean's step, but for the longest words."""
    now = load(row_address(means.rows, mean) + offset, strip)
    steps = minimum(subwords.ends[mean + 1] - subwords.ends[mean], WHOLE_STEP_ROWS)
    share = np.float32(steps) / means.sizes[mean]
    change = (now - load(address(subwords.before, mean) + offset, strip)) * share
    for k in range(subwords.ends[mean], subwords.ends[mean + 1]):
        at = load_address(address(subwords.parts, k)) + offset
        store(at, fma(subwords.locks[np.uint64(k)], change, load(at, strip)))
