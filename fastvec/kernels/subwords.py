"""Words that are the mean of several rows: their own, and those of their n-grams.

For a group of centres at a time, each distinct word's mean is written to a row of its own, and
trained like any word's row. What that row has moved is then added to every row in the mean.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import address, choose
from fastvec.kernels.draws import Text
from fastvec.kernels.examples import window_span
from fastvec.kernels.jit import inline, routine
from fastvec.kernels.layout import LINE_FLOATS, Layout
from fastvec.kernels.rows import Rows, row_address, row_lock
from fastvec.kernels.simd import Vector, fma, load, minimum, prefetch, store, zeros
from fastvec.kernels.strips import by_strips
from fastvec.kernels.structs import Addresses, Float32s, Int32s, Int64s, Matrix, Struct

WHOLE_STEP_ROWS = 128
"""A word with more rows than this divides this many whole steps among them.

A line of dashes has the same few n-grams hundreds of times, and a whole step for each would
diverge.
"""

_ROWS_AHEAD, _WORDS_AHEAD = 12, 6


class Subwords(Struct):
    """Word w is made of its row of `words`, and the rows `ids[starts[w] : starts[w + 1]]`."""

    text: Text
    margin: int  # Words up to this distance from a group's centres are inputs too.
    words: Rows
    ngrams: Rows
    starts: Int64s
    ids: Int32s
    add_up: Callable[[], None]

    count: int  # The number of means.
    means: Matrix
    before: Matrix  # Each mean as it was before training.
    sizes: Float32s  # The number of rows in each mean.
    listed: Int32s  # The word of each mean.
    mean_at: Int32s  # The mean of each place in the text.
    mean_of: Int32s  # A hash table from words to means. Its length is a power of two.
    ends: Int64s  # Mean m is made of the rows at `parts[ends[m] : ends[m + 1]]`.
    parts: Addresses
    locks: Float32s


@routine
def compose(subwords: Subwords, first: int, stop: int) -> None:
    """Give a mean to each word that the centres `first:stop` need."""
    text, starts, ids = subwords.text, subwords.starts, subwords.ids
    begin, end = window_span(text, first, stop, subwords.margin, subwords.margin)
    count, parts, last = 0, 0, text.count - 1
    for place in range(begin, end):
        word, near = text.words[place], text.words[minimum(place + _WORDS_AHEAD, last)]
        far = text.words[minimum(place + 2 * _WORDS_AHEAD, last)]
        prefetch(address(starts, far), zeros(1, 1), False)
        if len(ids):
            near_ids = address(ids, minimum(starts[near], len(ids) - 1))
            prefetch(near_ids, zeros(LINE_FLOATS, 48), False)
        # The table does not probe, so now and then a word gets two means.
        key = word & len(subwords.mean_of) - 1
        mean = subwords.mean_of[key]
        mean = choose((mean < count) & (subwords.listed[mean] == word), mean, count)
        subwords.mean_of[key], subwords.listed[mean], subwords.mean_at[place] = mean, word, mean
        if mean == count:
            subwords.parts[parts] = row_address(subwords.words, word)
            subwords.locks[parts] = row_lock(subwords.words, word)
            for k in range(starts[word], starts[word + 1]):
                parts += 1
                subwords.parts[parts] = row_address(subwords.ngrams, ids[k])
                subwords.locks[parts] = row_lock(subwords.ngrams, ids[k])
            parts, count = parts + 1, count + 1
            subwords.ends[count], subwords.sizes[mean] = parts, parts - subwords.ends[mean]
    subwords.count = count
    subwords.add_up()


@inline
def _add_up(subwords: Subwords, mean: int, offset: int, strip: Vector) -> None:
    total, last = strip, subwords.ends[subwords.count] - 1
    for k in range(subwords.ends[mean], subwords.ends[mean + 1]):
        prefetch(subwords.parts[minimum(k + _ROWS_AHEAD, last)] + offset, strip, True)
        total = total + load(subwords.parts[k] + offset, strip)
    total = total * (np.float32(1) / subwords.sizes[mean])
    store(address(subwords.means, mean) + offset, total)
    store(address(subwords.before, mean) + offset, total)


@inline
def _distribute(subwords: Subwords, mean: int, offset: int, strip: Vector) -> None:
    """Add a mean's whole step to each of its rows, as fastText does, up to `WHOLE_STEP_ROWS`."""
    now = load(address(subwords.means, mean) + offset, strip)
    steps = minimum(subwords.ends[mean + 1] - subwords.ends[mean], WHOLE_STEP_ROWS)
    share = np.float32(steps) / subwords.sizes[mean]
    change = (now - load(address(subwords.before, mean) + offset, strip)) * share
    last = subwords.ends[subwords.count] - 1
    for k in range(subwords.ends[mean], subwords.ends[mean + 1]):
        # Another core may have taken the row since it was added up.
        prefetch(subwords.parts[minimum(k + _ROWS_AHEAD, last)] + offset, strip, True)
        at = subwords.parts[k] + offset
        store(at, fma(subwords.locks[k], change, load(at, strip)))


@cache
def mean_routines(layout: Layout) -> tuple[Any, Any]:
    """The routines for `Subwords.add_up` and `Method.distribute`."""

    def add_up(subwords: Subwords) -> None:
        for mean in range(subwords.count):
            by_strips(_add_up, (subwords, mean), layout, 1)

    def distribute(subwords: Subwords) -> None:
        for mean in range(subwords.count):
            by_strips(_distribute, (subwords, mean), layout, 2)

    return routine(add_up), routine(distribute)
