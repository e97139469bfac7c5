"""The one training loop of word2vec, fastText and Doc2Vec.

Each variant is compiled on its own, with its flags and its row size as constants, so that none
pays for the others. Numba inlines the loop's inner functions, and drops the branches not taken.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels import examples, objectives, phases, subwords
from fastvec.kernels.draws import Text
from fastvec.kernels.examples import Words
from fastvec.kernels.jit import kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.simd import maximum, minimum, zeros
from fastvec.kernels.strips import by_narrow_strips, by_wide_strips
from fastvec.kernels.tile import EXAMPLES, Tile

GROUP_TILES = 16
"""Subwords are composed for this many tiles at a time, whose rows still fit a core's cache."""


class Variant(NamedTuple):
    skipgram: bool = False  # A word predicts its contexts. Otherwise these three predict a word:
    contexts: bool = False
    tags: bool = False
    parts: int = 0  # If not 0, so many tags and contexts side by side.
    subwords: bool = False
    hierarchical: bool = False
    shared: bool = True  # The form of the objective's outputs.
    learns: bool = True  # Whether the outputs move.


class Options(NamedTuple):
    window: int
    sloped: bool  # Skip-gram weighs its contexts by their chance to be in a shrunk window.
    dense_reach: int  # Past this, it takes every other context, with twice the weight.
    most_targets: int  # In a tile. More are split into pieces, a tile each.
    average: bool
    null_word: int
    largest_change: float  # Of a score by one step, on average.
    with_loss: bool
    key: np.uint64


@cache
def sgd_kernel(layout: Layout, variant: Variant) -> Any:
    """`extra` is `Subwords` or `Tags`. The kernel returns False if it stopped at divergence."""
    is_skipgram, has_contexts, has_tags, parts, has_subwords, is_tree, is_shared, learns = variant
    row_size, lanes = layout
    size = row_size * max(parts, 1)
    fetched = layout.fetched

    def sgd(
        text: Text,
        words: Words,
        extra: Any,
        objective: Any,
        options: Options,
        tiles: np.ndarray,
        works: np.ndarray,
    ) -> bool:
        work = works[0]

        def set_examples(tile: Tile, number: int, piece: int) -> int:
            """Returns the pieces that tile `number` comes in."""
            at = examples.start_tile(tile, text, number)
            if is_skipgram:
                examples.add_centre_inputs(tile, words, at)
                return examples.set_context_targets(work, text, at, piece, options)
            counts, pieces = zeros(EXAMPLES, EXAMPLES), 1
            if parts:
                counts = examples.add_concatenated_inputs(tile, text, words, extra, at, options)
            else:
                if has_contexts:
                    counts = examples.add_context_inputs(tile, text, words, at)
                if has_tags:
                    tags, pieces = examples.add_tag_inputs(
                        tile, text, extra, at, piece, has_contexts
                    )
                    counts = counts + tags
                examples.divide_inputs(tile, counts, options.average)
            examples.set_centre_targets(work, text, at, counts)
            return pieces

        def set_outputs(tile: Tile, number: int, piece: int, pieces: int) -> None:
            if is_tree:
                objectives.fetch_paths(objective, text.words, text.tiles[number])
                if is_shared:
                    objectives.share_paths(tile, work, objective)
                else:
                    objectives.own_paths(tile, work, objective)
            elif is_shared:
                objectives.share_noise(tile, work, objective, piece, pieces)
            else:
                objectives.own_noise(tile, work, objective)

        def step(tile: Tile, coming: Tile) -> bool:
            if parts:
                by_wide_strips(phases.concatenate, (tile, work, parts, row_size), row_size, lanes)
            else:
                by_narrow_strips(phases.gather, (tile, work), size, lanes)
            phases.fetch_inputs(coming, zeros(lanes, fetched), learns)
            if is_shared:
                pairs = phases.score_shared(tile, work, size, lanes)
            else:
                pairs = phases.score_own(tile, work, size, lanes)
            sizes = phases.find_steps(tile, work, pairs, zeros(lanes, lanes), options.with_loss)
            if sizes < 0:
                return False
            moved = tile, coming, work, learns
            if is_shared:
                squares = by_narrow_strips(phases.move_shared, moved, size, lanes)
            else:
                squares = by_wide_strips(phases.move_own, moved, size, lanes)
            scale = phases.limit_step(squares, sizes, options.largest_change)
            if scale < 0:
                return False
            if parts:
                by_wide_strips(phases.split, (tile, work, scale, parts, row_size), row_size, lanes)
            else:
                by_narrow_strips(phases.scatter, (tile, work, scale), size, lanes)
            return True

        def train_tiles(number: int, stop: int) -> bool:
            """A tile is set up a turn before its step, and its rows are fetched meanwhile."""
            turn, is_waiting = 0, False
            piece: Any = np.int64(0)  # A literal 0 would compile each callee twice.
            while number < stop or is_waiting:
                tile, coming, is_due = tiles[turn], tiles[1 - turn], is_waiting
                is_waiting, turn = number < stop, 1 - turn
                if is_waiting:
                    pieces = set_examples(coming, number, piece)
                    set_outputs(coming, number, piece, pieces)
                    if options.with_loss:
                        examples.count_predictions(work)
                    number, piece = (number, piece + 1) if piece + 1 < pieces else (number + 1, 0)
                if is_due and not step(tile, coming):
                    return False
            return True

        count = len(text.reaches)
        group, margin = GROUP_TILES if has_subwords else count, 0 if is_skipgram else options.window
        for first in range(0, count, maximum(group, 1)):
            stop = minimum(first + group, count)
            if has_subwords:
                means = subwords.list_parts(extra, text, words, first, stop, margin)
                for mean in range(means):
                    by_wide_strips(subwords.compose, (extra, words, mean), size, lanes)
            if not train_tiles(first, stop):
                return False
            if has_subwords:
                for mean in range(means):
                    by_wide_strips(subwords.distribute, (extra, words, mean), size, lanes)
        return True

    return kernel(sgd)
