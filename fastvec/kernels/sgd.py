"""The one training loop of word2vec, fastText and Doc2Vec.

Each variant is compiled on its own, with its flags and its row size as constants, so that none
pays for the others. Numba inlines the loop's inner functions, and drops the branches not taken.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels import examples, objectives, phases, subwords
from fastvec.kernels.addresses import address, load_address, load_addresses
from fastvec.kernels.dots import dot_pairs, dot_table
from fastvec.kernels.draws import Text
from fastvec.kernels.examples import Words
from fastvec.kernels.jit import kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.simd import OCTET, size_of, store, sum_lanes, zeros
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
    hidden_layout = Layout(row_size * max(parts, 1), lanes)
    size = hidden_layout.size
    in_size, in_last_size, in_end = layout.wide if parts else layout.narrow
    out_size, out_last_size, out_end = hidden_layout.narrow if is_shared else hidden_layout.wide
    wide_size, wide_last_size, wide_end = layout.wide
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
        input_strips = zeros(lanes, in_size), zeros(lanes, in_last_size), in_end
        output_strips = zeros(lanes, out_size), zeros(lanes, out_last_size), out_end
        wide_strips = zeros(lanes, wide_size), zeros(lanes, wide_last_size), wide_end

        def by_strips(phase: Any, arguments: Any, strips: Any) -> None:
            for offset in range(0, strips[2], size_of(strips[0])):
                phase(*arguments, offset, strips[0])
            phase(*arguments, strips[2], strips[1])

        def four(vectors: np.ndarray) -> Any:
            return (
                address(vectors, 0),
                address(vectors, 1),
                address(vectors, 2),
                address(vectors, 3),
            )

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

        def score(tile: Tile) -> int:
            """Returns the number of pairs."""
            if is_shared:
                for k in range(0, tile.output_count, 2):
                    at = address(tile.outputs, k)
                    two = load_address(at), load_address(at + 8)
                    scores = dot_table(four(work.hidden), two, lanes, size)
                    store(address(work.steps, EXAMPLES * k), scores)
                return EXAMPLES * tile.output_count
            for k in range(0, tile.output_count, OCTET):
                owners = load_addresses(address(tile.owners, k))
                outputs = load_addresses(address(tile.outputs, k))
                store(address(work.steps, k), dot_pairs(owners, outputs, lanes, size))
            return tile.output_count

        def step(tile: Tile, coming: Tile) -> bool:
            if parts:
                by_strips(phases.concatenate, (tile, work, parts, row_size), input_strips)
            else:
                by_strips(phases.gather, (tile, work), input_strips)
            phases.fetch_inputs(coming, zeros(lanes, fetched))
            pairs = score(tile)
            sizes = phases.find_steps(tile, work, pairs, zeros(lanes, lanes), options.with_loss)
            if sizes < 0:
                return False
            if is_shared:
                by_strips(phases.move_shared, (tile, coming, work, learns), output_strips)
            else:
                by_strips(phases.move_own, (tile, coming, work, learns), output_strips)
            # Σ|g|² / Σ|step| is how far the inputs' steps move a score, on average. All scores
            # were taken before any row moved, so a larger move than the limit would overshoot.
            squares = sum_lanes(dot_pairs(four(work.gradients), four(work.gradients), lanes, size))
            if not squares <= phases.DIVERGED_SCORE * sizes:
                return False
            limit = options.largest_change * sizes
            scale = np.float32(limit / squares if squares > limit else 1)
            if parts:
                by_strips(phases.split, (tile, work, scale, parts, row_size), input_strips)
            else:
                by_strips(phases.scatter, (tile, work, scale), input_strips)
            return True

        def train_tiles(number: int, stop: int) -> bool:
            """A tile is set up a turn before its step, and its rows are fetched meanwhile."""
            turn, piece, is_waiting = 0, 0, False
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
        if not has_subwords:
            return train_tiles(0, count)
        for first in range(0, count, GROUP_TILES):
            stop, margin = min(first + GROUP_TILES, count), 0 if is_skipgram else options.window
            means = subwords.list_parts(extra, text, words, first, stop, margin)
            for mean in range(means):
                by_strips(subwords.compose, (extra, words, mean), wide_strips)
            if not train_tiles(first, stop):
                return False
            for mean in range(means):
                by_strips(subwords.distribute, (extra, words, mean), wide_strips)
        return True

    return kernel(sgd)
