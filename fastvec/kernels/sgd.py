"""The one training loop of word2vec, fastText and Doc2Vec: a text, tile by tile.

It is compiled once. What differs between the methods, and between row sizes, is in the routines
that a `Method` holds, so none pays for the others.
"""

from collections.abc import Callable

from fastvec.kernels.draws import GOLDEN, Text, below
from fastvec.kernels.jit import inline
from fastvec.kernels.simd import minimum
from fastvec.kernels.structs import Struct
from fastvec.kernels.tile import QUAD, Pace, Tile, Work


class Method(Struct):
    """One input against one objective, with one thread's buffers."""

    text: Text
    work: Work
    tile: Tile
    other_tile: Tile

    paces: list[Pace]  # They are sorted by rate, and the last serves any higher rate too.
    is_shared: bool  # Whether all four examples of a tile meet all its targets, as in skip-gram.
    least_reach: int  # Each tile draws its window size between these two.
    most_reach: int

    list_inputs: Callable[[Tile], None]
    list_outputs: Callable[[Tile], None]
    gather: Callable[[Tile, Tile], None]
    step: Callable[[Tile, Tile], float]
    scatter: Callable[[Tile, Tile, float], None]

    # With subwords, `compose` runs before each group of centres, and `distribute` after it.
    compose: Callable[[int, int], None]
    distribute: Callable[[], None]


@inline
def train_text(method: Method, rate: float) -> bool:
    """Train the centres of the method's text. Returns False if it stopped at divergence.

    Each tile's rows are listed while the tile before it trains, which prefetches the first of them.
    """
    text, work, tile, coming = method.text, method.work, method.tile, method.other_tile
    level = 0
    while level + 1 < len(method.paces) and rate > method.paces[level].highest_rate:
        level += 1
    pace = method.paces[level]
    work.rate, work.largest_change, work.at_once = rate, pace.largest_change, pace.at_once
    work.most_targets, work.block = pace.most_targets, pace.block
    work.noise, work.slide = pace.noise, pace.slide
    # Window sizes step by the golden ratio, so that they spread evenly over any run of tiles.
    point, sizes = text.key, method.most_reach - method.least_reach + 1
    first, piece, group = text.first, 0, pace.group
    while first < text.stop:
        stop = minimum(first + group, text.stop) if group else text.stop
        if group:
            method.compose(first, stop)
        is_waiting = False  # Whether a tile has been listed, and has yet to train.
        while first < stop or is_waiting:
            is_due, is_waiting = is_waiting, first < stop
            coming.input_count = coming.cold_count = 0
            if is_waiting:
                coming.is_first = (first == text.first) & (piece == 0)
                coming.first, coming.count = first, minimum(pace.examples, stop - first)
                coming.reach = method.least_reach + below(point, sizes)
                coming.piece, coming.pieces = piece, 1
                method.list_inputs(coming)
                method.list_outputs(coming)
                if work.with_loss:
                    for k in range(coming.target_count * (QUAD if method.is_shared else 1)):
                        work.predictions += coming.target_weights[k]
                piece += 1
                if piece == coming.pieces:
                    first, piece, point = first + coming.count, 0, point + GOLDEN
            if is_due:
                # The phases prefetch two or three times for each example.
                work.fetches = 1 + coming.cold_count // (2 * tile.count + 1)
                method.gather(tile, coming)
                scale = method.step(tile, coming)
                if scale < 0:
                    return False
                method.scatter(tile, coming, scale)
            tile, coming = coming, tile
        if group:
            method.distribute()
    return True
