"""The arithmetic of one tile, in the order in which it runs.

    h[i] = Σ forward[r, i] * x[r]                                  gather
    score[k, i] = y[k] · h[i]                                      score
    step[k, i] = rate * (positive[k, i] - total[k, i] * σ(score))  find_steps
    g[i] += step[k, i] * y[k];  y[k] += step[k, i] * h[i]          move
    x[r] += Σ backward[r, i] * g[i]                                scatter

Most phases handle one strip of each row: the floats from byte `offset` on, as many as `strip` has.
They ask for the `coming` tile's rows a few lines at a time, where the wait costs nothing.
"""

from typing import Any

import numpy as np

from fastvec.kernels.addresses import Address, address, load_address, load_addresses, load_quad
from fastvec.kernels.dots import dot_table
from fastvec.kernels.functions import exp, log
from fastvec.kernels.jit import inline
from fastvec.kernels.simd import (
    OCTET,
    absolute,
    add_to_doubles,
    exchange,
    fma,
    load,
    maximum,
    minimum,
    prefetch,
    size_of,
    store,
    sum_lanes,
)
from fastvec.kernels.tile import EXAMPLES, Tile, Work

SCORE_LIMIT = 30.0
"""Scores are clipped here, where the sigmoid is within 1e-13 of its limit."""

DIVERGED_SCORE = 1e4
"""Sound scores stay below about 100. A run that passes this is on its way to infinity."""


@inline
def gather(tile: Tile, work: Work, offset: int, strip: Any) -> None:
    h0 = h1 = h2 = h3 = strip
    for r in range(tile.input_count):
        x = load(load_address(address(tile.inputs, r)) + offset, strip)
        w0, w1, w2, w3 = load_quad(address(tile.forward, r))
        h0, h1, h2, h3 = fma(w0, x, h0), fma(w1, x, h1), fma(w2, x, h2), fma(w3, x, h3)
    store(address(work.hidden, 0) + offset, h0)
    store(address(work.hidden, 1) + offset, h1)
    store(address(work.hidden, 2) + offset, h2)
    store(address(work.hidden, 3) + offset, h3)


@inline
def _fetch(at: Address, like: Any, to_write: bool) -> None:
    """Asking to write takes a line from the other cores, so rows that all only read must not."""
    if to_write:
        prefetch(at, like, True)
    else:
        prefetch(at, like, False)


@inline
def fetch_inputs(coming: Tile, row: Any, learns: bool) -> None:
    for r in range(coming.input_count):
        _fetch(load_address(address(coming.inputs, r)), row, learns)


@inline
def score_shared(tile: Tile, work: Work, size: int, lanes: int) -> int:
    """Two rows at a time, against all four hidden vectors. Returns the number of pairs."""
    hidden = address(work.hidden, 0), address(work.hidden, 1)
    all_hidden = (*hidden, address(work.hidden, 2), address(work.hidden, 3))
    for k in range(0, tile.output_count, 2):
        two = load_address(address(tile.outputs, k)), load_address(address(tile.outputs, k + 1))
        store(address(work.steps, EXAMPLES * k), dot_table(all_hidden, two, lanes, size))
    return EXAMPLES * tile.output_count


@inline
def score_own(tile: Tile, work: Work, size: int, lanes: int) -> int:
    """Eight rows at a time. The next example's scores overwrite those past this one's end."""
    for i in range(EXAMPLES):
        for k in range(tile.ends[i], tile.ends[i + 1], OCTET):
            rows = load_addresses(address(tile.outputs, k))
            store(address(work.steps, k), dot_table((address(work.hidden, i),), rows, lanes, size))
    return tile.output_count


@inline
def find_steps(tile: Tile, work: Work, pairs: int, register: Any, with_loss: bool) -> Any:
    """Turn the scores into steps. Returns the sum of their sizes, or -1 if training diverged."""
    sizes = squares = register
    for offset in range(0, 4 * pairs, size_of(register)):
        scores = load(address(work.steps, 0) + offset, register)
        squares = fma(scores, scores, squares)
        scores = minimum(maximum(scores, -SCORE_LIMIT), SCORE_LIMIT)
        positive = load(address(tile.positive, 0) + offset, register)
        total = load(address(tile.total, 0) + offset, register)
        # positive * σ(-s) - negative * σ(s) keeps its digits where the sigmoid is near 1.
        negative, odds = total - positive, exp(0 - scores)
        steps = (positive * odds - negative) * tile.rate / (odds + 1)
        store(address(work.steps, 0) + offset, steps)
        sizes = sizes + absolute(steps)
        if with_loss:
            add_to_doubles(address(work.loss, 0), fma(total, log(odds + 1), negative * scores))
    return sum_lanes(sizes) if sum_lanes(squares) < DIVERGED_SCORE**2 else np.float32(-1)


@inline
def move_shared(
    tile: Tile, coming: Tile, work: Work, learns: bool, offset: int, strip: Any
) -> float:
    """One load and one store of a row serve eight multiply-adds. Returns Σ|g|².

    A later example meets the row as the earlier ones have moved it, as in word2vec's own loop.
    That draws neighbours together, and without it walks on a graph train worse.
    """
    h0 = load(address(work.hidden, 0) + offset, strip)
    h1 = load(address(work.hidden, 1) + offset, strip)
    h2 = load(address(work.hidden, 2) + offset, strip)
    h3 = load(address(work.hidden, 3) + offset, strip)
    g0 = g1 = g2 = g3 = strip
    for k in range(tile.output_count):
        _fetch(load_address(address(coming.outputs, k)) + offset, strip, learns)
        at = load_address(address(tile.outputs, k)) + offset
        s0, s1, s2, s3 = load_quad(address(work.steps, EXAMPLES * k))
        y = load(at, strip)
        g0, y = fma(s0, y, g0), fma(s0, h0, y) if learns else y
        g1, y = fma(s1, y, g1), fma(s1, h1, y) if learns else y
        g2, y = fma(s2, y, g2), fma(s2, h2, y) if learns else y
        g3, y = fma(s3, y, g3), fma(s3, h3, y) if learns else y
        if learns:
            store(at, y)
    store(address(work.gradients, 0) + offset, g0)
    store(address(work.gradients, 1) + offset, g1)
    store(address(work.gradients, 2) + offset, g2)
    store(address(work.gradients, 3) + offset, g3)
    return sum_lanes(fma(g0, g0, g1 * g1) + fma(g2, g2, g3 * g3))


@inline
def move_own(tile: Tile, coming: Tile, work: Work, learns: bool, offset: int, strip: Any) -> Any:
    """Returns Σ|g|²."""
    squares = np.float32(0)
    for i in range(EXAMPLES):
        h, g = load(address(work.hidden, i) + offset, strip), strip
        for k in range(tile.ends[i], tile.ends[i + 1]):
            _fetch(load_address(address(coming.outputs, k)) + offset, strip, learns)
            at, step = load_address(address(tile.outputs, k)) + offset, work.steps[np.uint64(k)]
            g = exchange(at, step, h, g) if learns else fma(step, load(at, strip), g)
        store(address(work.gradients, i) + offset, g)
        squares += sum_lanes(g * g)
    return squares


@inline
def limit_step(squares: float, sizes: float, limit: float) -> Any:
    """The scale for the inputs' step, or -1 if training diverged.

    Σ|g|² / Σ|step| is how far that step moves a score, on average. All scores were taken before
    any row moved, so a larger move than `limit` would overshoot.
    """
    if not squares <= DIVERGED_SCORE * sizes:
        return np.float32(-1)
    return np.float32(limit * sizes / squares if squares > limit * sizes else 1)


@inline
def scatter(tile: Tile, work: Work, scale: float, offset: int, strip: Any) -> None:
    """A frozen row is not written to, since its memory may be read-only."""
    g0 = load(address(work.gradients, 0) + offset, strip) * scale
    g1 = load(address(work.gradients, 1) + offset, strip) * scale
    g2 = load(address(work.gradients, 2) + offset, strip) * scale
    g3 = load(address(work.gradients, 3) + offset, strip) * scale
    for r in range(tile.input_count):
        at = load_address(address(tile.moved, r)) + offset
        w0, w1, w2, w3 = load_quad(address(tile.backward, r))
        store(at, fma(w3, g3, fma(w2, g2, fma(w1, g1, fma(w0, g0, load(at, strip))))))


@inline
def concatenate(tile: Tile, work: Work, parts: int, size: int, offset: int, strip: Any) -> None:
    """`gather` for hidden vectors that are `parts` rows of `size` floats, side by side."""
    for r in range(tile.input_count):
        part = address(work.hidden, r // parts) + 4 * size * (r % parts)
        store(part + offset, load(load_address(address(tile.inputs, r)) + offset, strip))


@inline
def split(
    tile: Tile, work: Work, scale: float, parts: int, size: int, offset: int, strip: Any
) -> None:
    """The `scatter` that goes with `concatenate`."""
    for r in range(tile.input_count):
        g = load(address(work.gradients, r // parts) + (4 * size * (r % parts) + offset), strip)
        at = load_address(address(tile.moved, r)) + offset
        store(at, fma(scale * tile.backward[r, 0], g, load(at, strip)))
