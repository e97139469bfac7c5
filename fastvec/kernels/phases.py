"""The arithmetic of one tile, in the order in which it runs.

    h[i] = the input rows of example i, added up or side by side   gather
    score[k, i] = y[k] · h[i]                                      score
    step[k, i] = rate * (positive[k, i] - total[k, i] * σ(score))  find_steps
    g[i] += step[k, i] * y[k];  y[k] += step[k, i] * h[i]          move, and g takes h's place
    x += g[i], for each input row x of example i                   scatter

Most phases handle one strip of each row: the floats from byte `offset` on, as many as `strip` has.
All of them ask for the `coming` tile's cold rows, a few at a time, so that memory is never idle.
These routines are the only ones that are compiled for each row size.
"""

from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import (
    ROWS_AT_ONCE,
    Address,
    address,
    choose,
    load_addresses,
    load_quad,
)
from fastvec.kernels.dots import dot_all, dot_own
from fastvec.kernels.functions import exp, log
from fastvec.kernels.jit import inline, routine
from fastvec.kernels.layout import Layout
from fastvec.kernels.simd import (
    OCTET,
    Vector,
    absolute,
    add_to_doubles,
    exchange,
    fma,
    folded,
    lane_numbers,
    load,
    maximum,
    minimum,
    one_register,
    prefetch,
    size_of,
    store,
    store_difference,
    sum_lanes,
)
from fastvec.kernels.strips import by_strips
from fastvec.kernels.tile import MOST_EXAMPLES, QUAD, Tile, Work

SCORE_LIMIT = 30.0
"""Scores are clipped here, where the sigmoid is within 1e-13 of its limit."""

DIVERGED_SCORE = 1e4
"""Sound scores stay below about 100. A run that passes this is on its way to infinity."""

_QUADS_AHEAD = 2


@inline
def _fetch(work: Work, coming: Tile, count: int, layout: Layout) -> None:
    """Take up to `count` rows off the coming tile's list of cold ones, and ask for them."""
    left = maximum(coming.cold_count - count, 0)
    for k in range(left, coming.cold_count):
        prefetch(coming.cold[k], layout, work.learns)
    coming.cold_count = left


@inline
def copy_row(source: Address, target: Address, offset: int, strip: Vector) -> None:
    store(target + offset, load(source + offset, strip))


@inline
def _add_row(source: Address, weight: float, target: Address, offset: int, strip: Vector) -> None:
    store(target + offset, fma(weight, load(source + offset, strip), load(target + offset, strip)))


@cache
def single_rows(layout: Layout) -> tuple[Any, Any]:
    """`gather` and `scatter` for hidden vectors that are one row, or `work.parts` side by side."""
    row_bytes = 4 * layout.size

    def gather(work: Work, tile: Tile, coming: Tile) -> None:
        for i in range(tile.count):
            _fetch(work, coming, work.fetches, layout)
            for part in range(work.parts):
                row, h = tile.inputs[i * work.parts + part], address(work.hidden, i)
                by_strips(copy_row, (row, h + row_bytes * part), layout, 1)

    def scatter(work: Work, tile: Tile, coming: Tile, scale: float) -> None:
        for i in range(tile.count):
            _fetch(work, coming, work.fetches, layout)
            for part in range(work.parts):
                r, g = i * work.parts + part, address(work.hidden, i) + row_bytes * part
                if tile.locks[r]:  # A frozen row's memory may be read-only.
                    by_strips(_add_row, (g, scale * tile.locks[r], tile.inputs[r]), layout, 1)
        _fetch(work, coming, coming.cold_count, layout)

    return routine(gather), routine(scatter)


@inline
def _add_range(
    work: Work,
    tile: Tile,
    of_inputs: bool,
    low: int,
    high: int,
    sign: int,
    offset: int,
    total: Vector,
) -> Vector:
    """total + sign * the weighted sum of the inputs `low:high`, or of those examples' gradients."""
    while low < high:
        row = tile.inputs[low] if of_inputs else address(work.hidden, low)
        weight = tile.sizes[low] if of_inputs else tile.backward[low]
        total = fma(weight if sign > 0 else -weight, load(row + offset, total), total)
        low += 1
    return total


@inline
def _sum_windows(
    work: Work, tile: Tile, coming: Tile, layout: Layout, has_tags: bool, offset: int, strip: Vector
) -> None:
    """A window's sum stays in the registers while it slides, so its width costs nothing."""
    total, low, high = strip, 0, 0
    for i in range(tile.count):
        if offset == 0:
            _fetch(work, coming, work.fetches, layout)
        r = tile.centre + i
        first, stop = tile.lows[r], tile.highs[r]
        if first >= high:  # A new sentence starts.
            total, low, high = strip, first, first
            if has_tags:
                total = _add_range(
                    work, tile, True, tile.tag_lows[i], tile.tag_highs[i], 1, offset, total
                )
        total = _add_range(work, tile, True, high, stop, 1, offset, total)
        total = _add_range(work, tile, True, low, first, -1, offset, total)
        low, high, h = first, stop, address(work.hidden, i) + offset
        store_difference(h, False, tile.forward[i], total, tile.sizes[r], tile.inputs[r] + offset)


@inline
def _move_windows(
    work: Work, tile: Tile, coming: Tile, layout: Layout, scale: float, offset: int, strip: Vector
) -> None:
    """An input's step is the sum of a range of the examples' gradients, which slides too."""
    count, centre, total, low, high = tile.count, tile.centre, strip, 0, 0
    for r in range(tile.input_count):
        if offset == 0:
            _fetch(work, coming, work.fetches, layout)
        first, stop = maximum(tile.lows[r] - centre, 0), minimum(tile.highs[r] - centre, count)
        # The range cannot slide into a new sentence, nor back for the tags, which follow the words.
        if (first >= high) | (first < low) | (stop < high):
            total, low, high = strip, first, first
        total = _add_range(work, tile, False, high, stop, 1, offset, total)
        total = _add_range(work, tile, False, low, first, -1, offset, total)
        low, high = first, stop
        if tile.locks[r]:  # A frozen row's memory may be read-only.
            # A word is not its own context. Other inputs get an example that is all zeros.
            own = choose(np.uint64(r - centre) < np.uint64(count), r - centre, MOST_EXAMPLES)
            x, g = tile.inputs[r] + offset, address(work.hidden, own) + offset
            store_difference(x, True, scale * tile.locks[r], total, tile.backward[own], g)


@cache
def summed_windows(layout: Layout, has_tags: bool) -> tuple[Any, Any]:
    """`gather` and `scatter` for hidden vectors that add up a window, and maybe some tags."""

    def gather(work: Work, tile: Tile, coming: Tile) -> None:
        by_strips(_sum_windows, (work, tile, coming, layout, has_tags), layout, 1)

    def scatter(work: Work, tile: Tile, coming: Tile, scale: float) -> None:
        by_strips(_move_windows, (work, tile, coming, layout, scale), layout, 1)
        _fetch(work, coming, coming.cold_count, layout)

    return routine(gather), routine(scatter)


@inline
def find_steps(
    work: Work, tile: Tile, first: int, stop: int, is_padded: bool, register: Vector
) -> Any:
    """Turn some pairs' scores into steps. Returns the sum of their sizes, or NaN at divergence.

    `is_padded` says that pairs of no weight fill the last register. Otherwise its rest is masked.
    """
    sizes = squares = register
    rate, with_loss = work.rate, work.with_loss
    for offset in range(4 * first, 4 * stop, size_of(register)):
        scores = load(address(work.steps, 0) + offset, register)
        squares = fma(scores, scores, squares)
        scores = minimum(maximum(scores, -SCORE_LIMIT), SCORE_LIMIT)
        positive = load(address(tile.positive, 0) + offset, register)
        total = load(address(tile.total, 0) + offset, register)
        if not is_padded:
            is_pair = minimum(maximum((stop - (offset >> 2)) - lane_numbers(register), 0), 1)
            positive, total = positive * is_pair, total * is_pair
        # positive * σ(-s) - negative * σ(s) keeps its digits where the sigmoid is near 1.
        negative, odds = total - positive, exp(0 - scores)
        steps = (positive * odds - negative) * rate / (odds + 1)
        store(address(work.steps, 0) + offset, steps)
        sizes = sizes + absolute(steps)
        if with_loss:
            add_to_doubles(address(work.loss, 0), fma(total, log(odds + 1), negative * scores))
    is_sound = sum_lanes(squares) < DIVERGED_SCORE * DIVERGED_SCORE
    return sum_lanes(sizes) if is_sound else np.float32(np.nan)


@inline
def _limit_step(squares: float, sizes: float, limit: float) -> Any:
    """The scale for the inputs' step, or -1 if training diverged.

    Σ|g|² / Σ|step| is how far that step moves a score, on average. The examples do not see each
    other's steps, so a larger move than `limit` would overshoot.
    """
    if not squares <= DIVERGED_SCORE * sizes:
        return np.float32(-1)
    return np.float32(limit * sizes / squares if squares > limit * sizes else 1)


@inline
def _quad_of(work: Work, quad: int, quads: int) -> tuple[Address, Address, Address, Address]:
    """The hidden vectors of one quad. The examples are dealt out to the quads in turn."""
    hidden = work.hidden
    first, second = address(hidden, quad), address(hidden, quad + quads)
    return first, second, address(hidden, quad + 2 * quads), address(hidden, quad + 3 * quads)


@inline
def _squares(row: Address, offset: int, strip: Vector) -> Vector:
    values = load(row + offset, strip)
    return folded(values * values)


@inline
def _move_quad(
    work: Work,
    tile: Tile,
    coming: Tile,
    quad: int,
    quads: int,
    has_own: bool,
    in_turn: bool,
    offset: int,
    strip: Vector,
) -> Vector:
    """One load and one store of a row serve eight multiply-adds. Returns Σ|g|², lane by lane.

    With `in_turn`, a later example meets the row as the earlier ones have moved it, as in
    word2vec's own loop. That draws neighbours together, and without it graphs train worse.

    The rows of the quad after next are prefetched meanwhile. That hides memory's delay, and any
    sooner, long rows would leave the nearest cache again before their use.
    """
    four, count = _quad_of(work, quad, quads), tile.shared_count
    h0, h1 = load(four[0] + offset, strip), load(four[1] + offset, strip)
    h2, h3 = load(four[2] + offset, strip), load(four[3] + offset, strip)
    g0 = g1 = g2 = g3 = strip
    row, pair = quad * (count + QUAD * has_own), QUAD * quad * (count + has_own)
    # After a tile's last quad come those of the coming tile. Skip-gram's tiles have only one.
    # If the coming tile has more rows, its first ones are skipped: this tile has most of them too.
    later, ahead = coming, maximum(coming.shared_count - count, 0)
    if has_own:
        far = quad + minimum(_QUADS_AHEAD, quads)
        later, ahead = (tile, far) if far < quads else (coming, far - quads)
        ahead *= count + QUAD
        for k in range(ahead, ahead + QUAD):
            prefetch(later.outputs[k] + offset, strip, True)
        s0, s1, s2, s3 = load_quad(address(work.steps, pair))
        g0 = exchange(tile.outputs[row] + offset, s0, h0, g0)
        g1 = exchange(tile.outputs[row + 1] + offset, s1, h1, g1)
        g2 = exchange(tile.outputs[row + 2] + offset, s2, h2, g2)
        g3 = exchange(tile.outputs[row + 3] + offset, s3, h3, g3)
        row, pair, ahead = row + QUAD, pair + QUAD, ahead + QUAD
    for k in range(count):
        prefetch(later.outputs[ahead + k] + offset, strip, True)
        at = tile.outputs[row + k] + offset
        s0, s1, s2, s3 = load_quad(address(work.steps, pair + QUAD * k))
        y = met = load(at, strip)
        g0, y = fma(s0, met, g0), fma(s0, h0, y)
        g1, y = fma(s1, y if in_turn else met, g1), fma(s1, h1, y)
        g2, y = fma(s2, y if in_turn else met, g2), fma(s2, h2, y)
        g3, y = fma(s3, y if in_turn else met, g3), fma(s3, h3, y)
        store(at, y)
    store(four[0] + offset, g0)
    store(four[1] + offset, g1)
    store(four[2] + offset, g2)
    store(four[3] + offset, g3)
    return folded(fma(g0, g0, fma(g1, g1, fma(g2, g2, g3 * g3))))


@cache
def shared_outputs(layout: Layout, has_own: bool) -> Any:
    """Score and move outputs that meet four examples each. Returns what `_limit_step` does.

    With `has_own`, a quad's first four outputs meet one example each. One quad goes at a time, so
    that its rows stay in the nearest cache from score to move.
    """
    # A quad's pairs come in whole octets, and a wider register would reach into the next quad's.
    own, is_padded = int(has_own), not has_own or layout.lanes <= OCTET

    def step(work: Work, tile: Tile, coming: Tile) -> float:
        quads, count = tile.count + 3 >> 2, tile.shared_count
        sizes, squares, pairs = np.float32(0), one_register(layout), QUAD * (count + own)
        for quad in range(quads):
            four = _quad_of(work, quad, quads)
            h_squares = sum_lanes(by_strips(_squares, (four[0],), layout, 1))
            row, first = quad * (count + QUAD * own), quad * pairs
            if has_own:
                scores = dot_own(four, load_addresses(address(tile.outputs, row)), layout)
                store(address(work.steps, first), scores)
            for k in range(own, count, 2):
                two = tile.outputs[row + QUAD * own + k], tile.outputs[row + QUAD * own + k + 1]
                store(address(work.steps, first + QUAD * (own + k)), dot_all(four, two, layout))
            sizes += find_steps(work, tile, first, first + pairs, is_padded, one_register(layout))
            if not sizes >= 0:
                return -1
            _fetch(work, coming, work.fetches, layout)
            # One example's step moves the next one's score by up to rate * |h|², and that score is
            # not taken again. Past 1, the error would make the vectors grow without bound.
            # Each branch passes a constant, so that the inner loop has no choice to make.
            moved = work, tile, coming, quad, quads, has_own
            if not work.at_once and work.rate * h_squares < 1:
                squares = squares + by_strips(_move_quad, (*moved, True), layout, 9)
            else:
                squares = squares + by_strips(_move_quad, (*moved, False), layout, 9)
        return _limit_step(sum_lanes(squares), sizes, work.largest_change)

    return routine(step)


@inline
def move_own(work: Work, tile: Tile, i: int, learns: bool, offset: int, strip: Vector) -> Vector:
    """Returns |g|²."""
    h, g = load(address(work.hidden, i) + offset, strip), strip
    outputs, steps, ahead, end = tile.outputs, work.steps, work.ahead, tile.ends[tile.count]
    for k in range(np.int64(tile.ends[i]), np.int64(tile.ends[i + 1])):
        if k + ahead < end:
            prefetch(outputs[k + ahead] + offset, strip, learns)
        at = outputs[k] + offset
        g = exchange(at, steps[k], h, g) if learns else fma(steps[k], load(at, g), g)
    store(address(work.hidden, i) + offset, g)
    return folded(g * g)


@inline
def _block_end(tile: Tile, low: int, most: int) -> int:
    """A block ends before a target that it already has, since their steps would overshoot."""
    for high in range(low + 1, most):
        for i in range(low, high):
            if tile.targets[i] == tile.targets[high]:
                return high
    return most


@cache
def own_outputs(layout: Layout, learns: bool) -> Any:
    """Score and move each example's own outputs. Returns what `_limit_step` does.

    A block of a few examples goes at a time. Its rows stay in the nearest cache from score to move,
    and its examples wait only once for the sigmoid, which takes as long as their dot products.
    """

    def step(work: Work, tile: Tile, coming: Tile) -> float:
        sizes, squares = np.float32(0), one_register(layout)
        low = 0
        while low < tile.count:
            high = _block_end(tile, low, minimum(low + work.block, tile.count))
            for i in range(low, high):
                _fetch(work, coming, work.fetches, layout)
                for k in range(np.int64(tile.ends[i]), np.int64(tile.ends[i + 1]), ROWS_AT_ONCE):
                    h, rows = address(work.hidden, i), load_addresses(address(tile.outputs, k))
                    store(address(work.steps, k), dot_all((h,), rows, layout))
            first, stop = np.int64(tile.ends[low]), np.int64(tile.ends[high])
            sizes += find_steps(work, tile, first, stop, False, one_register(layout))
            if not sizes >= 0:
                return -1
            for i in range(low, high):
                squares = squares + by_strips(move_own, (work, tile, i, learns), layout, 3)
            low = high
        return _limit_step(sum_lanes(squares), sizes, work.largest_change)

    return routine(step)
