"""A classifier's routines for the training loop (Joulin et al., 2017).

The loop's "words" are the numbers of the texts here, and a tile is one text. Its hidden vector is
the mean of a bag of rows: those of its words, their character n-grams, and its n-grams of words.
"""

from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import ROWS_AT_ONCE, address, load_addresses
from fastvec.kernels.dots import dot_all
from fastvec.kernels.draws import Text, below, noise_word, random_bits
from fastvec.kernels.functions import exp
from fastvec.kernels.jit import inline, kernel, routine
from fastvec.kernels.layout import Layout
from fastvec.kernels.ngrams import list_word_ngrams
from fastvec.kernels.objectives import end_own
from fastvec.kernels.phases import SCORE_LIMIT, copy_row, find_steps, move_own
from fastvec.kernels.rows import Rows, row_address, row_lock
from fastvec.kernels.simd import (
    OCTET,
    Vector,
    absolute,
    fma,
    lane,
    load,
    maximum,
    minimum,
    one_register,
    prefetch,
    size_of,
    store,
    sum_lanes,
)
from fastvec.kernels.strips import by_strips
from fastvec.kernels.structs import Float32s, Int32s, Int64s, Matrix, Struct, UInt8s, UInt32s
from fastvec.kernels.tile import Tile, Work

PAST_STEPS = 256
NO_ENTRY = -(2**31)
_PAIRS_AT_ONCE = 256  # `find_steps` judges divergence by the scores of so many together.
_NO_SCORE = -1e30


class BagMaker(Struct):
    """Turns texts into `Bags`, a batch at a time."""

    ids: Int32s
    offsets: Int64s
    end: int  # This id follows every text.
    entry_of: Int32s  # Each id's entry in a bag, or `NO_ENTRY`.
    listed_at: Int64s  # Where each id was last put among the entries.

    word_ngrams: int
    is_word: UInt8s  # Of each id. The others are labels that stand in the text.
    hashes: Int32s
    line: Int32s  # Room for the hashes of one text's words, and for the buckets of their n-grams.
    buckets: Int32s
    bucket_rows: Int32s  # Each bucket's row, or 0 until it is first used.
    rows: int  # The number of rows so far.
    counts: Int64s  # How often each row occurs as an n-gram of words.

    entries: Int32s
    repeats: Float32s
    ends: Int64s


class Bags(Struct):
    """Text t has the entries `starts[t]:starts[t + 1]`, and each occurs `repeats` times."""

    starts: Int64s
    entries: Int32s  # An entry is a row, or ~w for all the rows of word w.
    repeats: Float32s
    member_starts: Int64s  # Word w has the rows `members[member_starts[w] : member_starts[w + 1]]`.
    members: Int32s
    label_starts: Int64s  # Text t has the labels `labels[label_starts[t] : label_starts[t + 1]]`.
    labels: Int32s


class Learner(Struct):
    """What one thread's routines work on."""

    bags: Bags
    text: Text
    work: Work
    inputs: Rows
    outputs: Rows
    negatives: int
    alias: UInt32s
    listed_at: Int64s  # Where each noise label was last put among a tile's outputs.
    least_error: float  # A text with a smaller error takes its step only by chance.

    # The last steps give the curvature. Each has its hidden vector, the gradient, the sum of the
    # outputs' steps, the rate, and the number of texts before it.
    texts: int
    steps: int
    past_hidden: Matrix
    past_gradients: Matrix
    past_sizes: Float32s
    past_rates: Float32s
    past_texts: Int64s


@kernel
def make_bags(maker: BagMaker, numbers: np.ndarray) -> None:
    """Fill `entries`, `repeats` and `ends` for the texts with these numbers."""
    entries, repeats, count = maker.entries, maker.repeats, 0
    for text in range(len(numbers)):
        first, stop, words = count, maker.offsets[numbers[text] + 1], 0
        for token in range(maker.offsets[numbers[text]], stop + 1):
            word = maker.ids[token] if token < stop else np.int32(maker.end)
            entry, at = maker.entry_of[word], maker.listed_at[word]
            if first <= at < count and entries[at] == entry:
                repeats[at] += 1
            elif entry != NO_ENTRY:
                entries[count], repeats[count], maker.listed_at[word] = entry, 1, count
                count += 1
            maker.line[words], words = maker.hashes[word], words + maker.is_word[word]
        bucket = len(maker.bucket_rows)
        for k in range(
            list_word_ngrams(maker.line, words, maker.word_ngrams, bucket, maker.buckets)
        ):
            if not maker.bucket_rows[maker.buckets[k]]:
                maker.bucket_rows[maker.buckets[k]] = maker.rows
                maker.rows += 1
            entries[count], repeats[count] = maker.bucket_rows[maker.buckets[k]], 1
            maker.counts[entries[count]] += 1
            count += 1
        maker.ends[text] = count


@routine
def list_bag(learner: Learner, tile: Tile) -> None:
    """List a text's rows in `tile.lows` and their weights in `tile.sizes`, and draw its target."""
    bags, text, rows, weights = learner.bags, learner.text, tile.lows, tile.sizes
    number, count, total = text.words[tile.first], 0, 0
    for k in range(bags.starts[number], bags.starts[number + 1]):
        entry, repeats = bags.entries[k], bags.repeats[k]
        if entry >= 0:
            rows[count], weights[count] = entry, repeats
            count, total = count + 1, total + int(repeats)
        else:
            for at in range(bags.member_starts[~entry], bags.member_starts[~entry + 1]):
                rows[count], weights[count] = bags.members[at], repeats
                count, total = count + 1, total + int(repeats)
    for r in range(count):
        tile.inputs[r] = row_address(learner.inputs, rows[r])
    tile.input_count, tile.forward[0] = count, 1 / total
    first, stop = bags.label_starts[number], bags.label_starts[number + 1]
    tile.targets[0] = bags.labels[first + below(random_bits(text.key, tile.first), stop - first)]
    tile.target_count = tile.target_weights[0] = 1


@cache
def labels_lister(takes_all: bool) -> Any:
    """Every label is an output. The target is positive, or with `takes_all` all of the text's."""

    def list_labels(learner: Learner, tile: Tile) -> None:
        bags, number, count = (
            learner.bags,
            learner.text.words[tile.first],
            len(learner.outputs.shared),
        )
        for k in range(count):
            tile.outputs[k], tile.positive[k], tile.total[k] = row_address(learner.outputs, k), 0, 1
        tile.positive[tile.targets[0]], tile.ends[1] = 1, count
        if takes_all:
            for at in range(bags.label_starts[number], bags.label_starts[number + 1]):
                tile.positive[bags.labels[at]] = 1
        end_own(tile, learner.work, count)

    return routine(list_labels)


@routine
def list_other_labels(learner: Learner, tile: Tile) -> None:
    """The target, and `negatives` noise labels, of which each is listed once with its weight.

    Labels are few, so a draw of the target is made again, as in fastText.
    """
    target, key = tile.targets[0], random_bits(random_bits(learner.text.key, tile.first), 1)
    tile.outputs[0], tile.positive[0], tile.total[0] = row_address(learner.outputs, target), 1, 1
    count, draws, left = 1, 0, learner.negatives
    while left:
        label, draws = noise_word(learner.alias, random_bits(key, draws)), draws + 1
        if label != target:
            at, row = learner.listed_at[label], row_address(learner.outputs, label)
            if at >= count or tile.outputs[at] - row:
                at = learner.listed_at[label] = count
                tile.outputs[at], tile.positive[at], tile.total[at], count = row, 0, 0, count + 1
            tile.total[at], left = tile.total[at] + 1, left - 1
    tile.ends[1] = count
    end_own(tile, learner.work, count)


@inline
def _sum_bag(learner: Learner, tile: Tile, offset: int, strip: Vector) -> None:
    rows, total = tile.inputs, strip
    for r in range(tile.input_count):
        prefetch(rows[r + OCTET] + offset, strip, False)
        total = fma(tile.sizes[r], load(rows[r] + offset, strip), total)
    store(address(learner.work.hidden, 0) + offset, total * tile.forward[0])


@inline
def _move_bag(learner: Learner, tile: Tile, share: float, offset: int, strip: Vector) -> None:
    rows, step = tile.inputs, load(address(learner.work.hidden, 0) + offset, strip) * share
    for r in range(tile.input_count):
        prefetch(rows[r + OCTET] + offset, strip, True)
        at = rows[r] + offset
        store(at, fma(tile.locks[r], step, load(at, strip)))


@inline
def _softmax_steps(work: Work, tile: Tile, count: int, register: Vector) -> Any:
    """Turn scores into steps, rate * (positive - softmax). Returns the sum of their sizes."""
    steps, step = address(work.steps, 0), size_of(register)
    store(steps + 4 * count, register + _NO_SCORE)
    tops, total, sizes = register + _NO_SCORE, register, register
    for offset in range(0, 4 * count, step):
        tops = maximum(load(steps + offset, register), tops)
    top = lane(tops, 0)
    for k in range(1, step >> 2):
        top = top if top > lane(tops, k) else lane(tops, k)
    for offset in range(0, 4 * count, step):
        # A lower score would only make denormal numbers, which are slow.
        odds = exp(maximum(load(steps + offset, register) - top, -40))
        store(steps + offset, odds)
        total = total + odds
    store(address(tile.positive, count), register)
    share = np.float32(1) / sum_lanes(total)
    for offset in range(0, 4 * count, step):
        positive = load(address(tile.positive, 0) + offset, register)
        errors = fma(load(steps + offset, register), -share, positive) * work.rate
        store(steps + offset, errors)
        sizes = sizes + absolute(errors)
    return sum_lanes(sizes)


@inline
def _sigmoid_steps(work: Work, tile: Tile, count: int, register: Vector) -> Any:
    """`find_steps` takes large scores for divergence, but a short text can rightly have them."""
    steps, sizes = address(work.steps, 0), np.float32(0)
    for offset in range(0, 4 * count, size_of(register)):
        scores = load(steps + offset, register)
        store(steps + offset, minimum(maximum(scores, -SCORE_LIMIT), SCORE_LIMIT))
    for k in range(0, count, _PAIRS_AT_ONCE):
        sizes += find_steps(work, tile, k, minimum(k + _PAIRS_AT_ONCE, count), False, register)
    return sizes


@cache
def bag_routines(layout: Layout, is_softmax: bool) -> tuple[Any, Any, Any]:
    """`gather`, `step` and `scatter`. Without `is_softmax`, each output has its own sigmoid."""

    def gather(learner: Learner, tile: Tile, coming: Tile) -> None:
        for k in range(OCTET):  # Prefetching goes on into the next text.
            tile.inputs[tile.input_count + k] = coming.inputs[k]
        by_strips(_sum_bag, (learner, tile), layout, 1)

    def step(learner: Learner, tile: Tile, coming: Tile) -> float:
        work, count, register = learner.work, np.int64(tile.ends[1]), one_register(layout)
        for k in range(0, count, ROWS_AT_ONCE):
            rows = load_addresses(address(tile.outputs, k))
            store(address(work.steps, k), dot_all((address(work.hidden, 0),), rows, layout))
        sizes = (
            _softmax_steps(work, tile, count, register)
            if is_softmax
            else _sigmoid_steps(work, tile, count, register)
        )
        if not sizes >= 0:
            return -1
        # Most texts soon have a tiny error. Such a step is taken with the chance sizes / least,
        # and is then larger by the inverse. Its expected value stays, and most writes are saved.
        learner.texts += 1
        least, hidden, wanted = learner.least_error * work.rate, address(work.hidden, 0), sizes
        if sizes <= least:
            chance = below(random_bits(learner.text.key, -2 - tile.first), 1 << 24) + 1
            if chance * least >= sizes * (1 << 24):
                return 0
            wanted = least
        # An output's step moves its score by that step times |h|².
        length, limit = lane(dot_all((hidden,), (hidden,), layout), 0), work.largest_change
        largest = np.float32(0)
        for k in range(count if wanted * length > limit else 0):
            largest = max(largest, abs(work.steps[k]))
        if largest * length * wanted > limit * sizes:
            wanted = limit * sizes / (largest * length)
        for k in range(count if wanted != sizes else 0):
            work.steps[k] *= wanted / sizes
        # The hidden vector moves by the gradient times Σ lock * share², over its rows.
        overlap = np.float32(0)
        for r in range(tile.input_count):
            tile.locks[r] = tile.sizes[r] * row_lock(learner.inputs, tile.lows[r])
            overlap += tile.sizes[r] * tile.locks[r]
        at = learner.steps % PAST_STEPS
        by_strips(copy_row, (hidden, address(learner.past_hidden, at)), layout, 1)
        squares = sum_lanes(by_strips(move_own, (work, tile, 0, True), layout, 3))
        by_strips(copy_row, (hidden, address(learner.past_gradients, at)), layout, 1)
        learner.past_sizes[at], learner.past_rates[at] = wanted, work.rate
        learner.past_texts[at], learner.steps = learner.texts, learner.steps + 1
        squares *= overlap * tile.forward[0] * tile.forward[0]
        if not squares + length < np.inf:
            return -1
        return limit * wanted / squares if squares > limit * wanted else 1.0

    def scatter(learner: Learner, tile: Tile, coming: Tile, scale: float) -> None:
        if scale:
            by_strips(_move_bag, (learner, tile, scale * tile.forward[0]), layout, 1)

    return routine(gather), routine(step), routine(scatter)
