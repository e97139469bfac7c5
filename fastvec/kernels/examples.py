"""Examples: which input rows make up each hidden vector of a tile, and which words it predicts.

Each routine here lists the inputs and targets of one kind of example.
"""

from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import Address, address
from fastvec.kernels.draws import Text, below, random_bits
from fastvec.kernels.jit import inline, routine
from fastvec.kernels.rows import Rows, row_address, row_lock
from fastvec.kernels.simd import OCTET, lane_numbers, load, matches, maximum, minimum, store, zeros
from fastvec.kernels.structs import Float32s, Int32s, Int64s, Struct
from fastvec.kernels.tile import MOST_EXAMPLES, QUAD, Tile, Work, add_all_cold, add_cold, zero_row


class Inputs(Struct):
    text: Text
    work: Work
    seen: int  # The places before this one were inputs of an earlier tile.

    words: Rows
    ids: Int32s  # The word at place p of the text is row `ids[p]`.
    sizes: Float32s  # Each row's weight in a sum. Rows past the end use the last entry.
    totals: Float32s  # Room for the running sum of a tile's sizes.
    average: bool  # Whether a hidden vector is the mean of its inputs, or else their sum.

    tags: Rows
    tag_starts: Int64s  # Document d has the rows `tag_ids[tag_starts[d] : tag_starts[d + 1]]`.
    tag_ids: Int32s
    null_word: int  # This word pads a concatenated window past its document's ends.

    window: int

    both_reaches: int  # The sum of a skip-gram tile's reaches to the left and to the right.
    weights: Float32s  # It has four weights for each place, from `text.margin` before the tile.
    dense_reach: int  # Beyond this distance, a tile takes only every other place.

    # In the classic form, window sizes run from `window + 1 - window_sizes` to `window`. A chance
    # counts those that reach a distance.
    window_sizes: int
    all_chances: int  # The sum over all distances, on both sides.
    distance: int  # The last piece's distance, and the chances left over when it was taken.
    chances: int


@inline
def window_span(text: Text, first: int, stop: int, left: int, right: int) -> tuple[int, int]:
    """The places within reach of the centres `first:stop`, in their sentences."""
    earliest, latest = text.bounds[text.sentences[first]], text.bounds[text.sentences[stop - 1] + 1]
    return maximum(first - left, earliest), minimum(stop + right, latest)


@inline
def _add_input(tile: Tile, rows: Rows, row: int, is_cold: bool) -> None:
    at, source = tile.input_count, row_address(rows, row)
    tile.inputs[at], tile.locks[at], tile.input_count = source, row_lock(rows, row), at + 1
    add_cold(tile, source, is_cold)


@inline
def _add_padding(tile: Tile, zero: Address) -> None:
    tile.inputs[tile.input_count], tile.locks[tile.input_count] = zero, 0
    tile.input_count += 1


@routine
def list_skipgram(inputs: Inputs, tile: Tile) -> None:
    """Each of four centre words predicts its contexts, or one piece of them.

    `training.inputs.skipgram_weights` explains which places a tile takes, and their weights.
    """
    text, first, stop = inputs.text, tile.first, tile.first + tile.count
    for place in range(first, stop):
        _add_input(tile, inputs.words, inputs.ids[place], tile.piece == 0)
    begin, end = window_span(
        text, first, stop, tile.reach, inputs.both_reaches - tile.reach + QUAD - tile.count
    )
    size, most = end - begin, inputs.work.most_targets
    if size > most:
        tile.pieces = 1 + (size - 1) // most
        end = begin + size * (tile.piece + 1) // tile.pieces
        begin += size * tile.piece // tile.pieces
    lanes = lane_numbers(zeros(QUAD, QUAD))
    is_example = maximum(tile.count - lanes, 0)
    sparse_before, sparse_from = first - inputs.dense_reach, first + QUAD + inputs.dense_reach
    count, coin = 0, below(random_bits(text.key, first), 2)
    for place in range(begin, end):
        weights = load(address(inputs.weights, QUAD * (place - first + text.margin)), lanes)
        in_sentence = matches(address(text.sentences, first), text.sentences[place], lanes)
        at = address(tile.target_weights, QUAD * count)
        store(at, weights * minimum(in_sentence, is_example))
        tile.targets[count] = text.targets[place]
        # Beyond the dense reach, every other place is overwritten by the next. This has no branch.
        count += 1 - (((place < sparse_before) | (place >= sparse_from)) & (place + coin))
    tile.target_count = count


@routine
def list_skipgram_pairs(inputs: Inputs, tile: Tile) -> None:
    """Skip-gram's classic form: in each piece, a centre word predicts one of its contexts.

    A distance is taken each time that the chances add up to a whole (systematic sampling). So
    every tile has about as many contexts, where one window size for all would add noise.
    """
    text, sizes = inputs.text, inputs.window_sizes
    start = inputs.window - tile.reach
    if tile.piece == 0:
        inputs.distance, inputs.chances = -text.margin - 1, start
    distance, chances = inputs.distance, inputs.chances
    while chances < sizes:
        distance += 1 + (distance == -1)
        chances += minimum(inputs.window + 1 - maximum(distance, -distance), sizes)
    inputs.distance, inputs.chances = distance, chances - sizes
    for i in range(tile.count):
        centre = tile.first + i
        sentence, place = text.sentences[centre], centre + distance
        is_inside = text.bounds[sentence] <= place < text.bounds[sentence + 1]
        _add_input(tile, inputs.words, inputs.ids[centre], tile.piece == 0)
        tile.targets[i] = text.targets[place if is_inside else centre]
        tile.target_weights[i] = is_inside
    tile.target_count, tile.pieces = tile.count, (start + inputs.all_chances) // sizes


@inline
def _add_window_tags(inputs: Inputs, tile: Tile) -> None:
    """List the tags of each of the tile's documents once, as contexts of all of its examples."""
    text, first, centre = inputs.text, tile.first, tile.centre
    for sentence in range(text.sentences[first], text.sentences[first + tile.count - 1] + 1):
        document, begin = text.documents[sentence], tile.input_count
        low = maximum(text.bounds[sentence] - first, 0)
        high = minimum(text.bounds[sentence + 1] - first, tile.count)
        for k in range(inputs.tag_starts[document], inputs.tag_starts[document + 1]):
            r = tile.input_count
            tile.lows[r], tile.highs[r], tile.sizes[r] = centre + low, centre + high, 1
            _add_input(tile, inputs.tags, inputs.tag_ids[k], text.bounds[sentence] >= first)
        for i in range(low, high):
            tile.tag_lows[i], tile.tag_highs[i] = begin, tile.input_count


@cache
def windows_lister(has_tags: bool, has_sizes: bool) -> Any:
    """CBOW, or with tags PV-DM: the words within reach predict their centre."""

    def list_windows(inputs: Inputs, tile: Tile) -> None:
        text, first, count, reach = inputs.text, tile.first, tile.count, tile.reach
        begin, end = window_span(text, first, first + count, reach, reach)
        totals, centre, rows = inputs.totals, first - begin, inputs.words
        for r in range(end - begin):
            row, sentence = inputs.ids[begin + r], text.sentences[begin + r]
            tile.inputs[r], tile.locks[r] = row_address(rows, row), row_lock(rows, row)
            tile.lows[r] = maximum(r - reach, text.bounds[sentence] - begin)
            tile.highs[r] = minimum(r + reach + 1, text.bounds[sentence + 1] - begin)
            tile.sizes[r] = inputs.sizes[row] if has_sizes else np.float32(1)
            if has_sizes:
                totals[r + 1] = totals[r] + tile.sizes[r]
        seen = begin if tile.is_first else minimum(maximum(inputs.seen, begin), end)
        add_all_cold(tile, address(tile.inputs, seen - begin), end - seen)
        tile.centre, tile.input_count, inputs.seen = centre, end - begin, end
        if has_tags:
            _add_window_tags(inputs, tile)
        for i in range(count):
            low, high = tile.lows[centre + i], tile.highs[centre + i]
            size = np.float32(high - low - 1)
            if has_sizes:
                size = totals[high] - totals[low] - tile.sizes[centre + i]
            if has_tags:
                size += np.float32(tile.tag_highs[i] - tile.tag_lows[i])
            tile.targets[i], tile.target_weights[i] = text.targets[first + i], size
        # As in gensim, each row of a mean gets the whole step, and each row of a sum 1/n of it.
        sizes = load(address(tile.target_weights, 0), zeros(OCTET, MOST_EXAMPLES))
        present = minimum(sizes, 1)
        store(address(tile.target_weights, 0), present)
        store(address(tile.backward if inputs.average else tile.forward, 0), present)
        shares = present / maximum(sizes, 1)
        store(address(tile.forward if inputs.average else tile.backward, 0), shares)
        tile.target_count = count

    return routine(list_windows)


@routine
def list_tags(inputs: Inputs, tile: Tile) -> None:
    """PV-DBOW: in each piece, one of a document's tags predicts its words."""
    text = inputs.text
    for i in range(tile.count):
        sentence = text.sentences[tile.first + i]
        document = text.documents[sentence]
        begin, end = inputs.tag_starts[document], inputs.tag_starts[document + 1]
        has_tag, is_start = begin + tile.piece < end, text.bounds[sentence] == tile.first + i
        if has_tag:
            _add_input(tile, inputs.tags, inputs.tag_ids[begin + tile.piece], is_start)
        else:
            _add_padding(tile, zero_row(inputs.work))
        tile.targets[i], tile.target_weights[i] = text.targets[tile.first + i], has_tag
        tile.pieces = maximum(tile.pieces, end - begin)
    tile.target_count = tile.count


@routine
def list_concatenated(inputs: Inputs, tile: Tile) -> None:
    """Each example's tags and then its window, with the null word past its document's ends."""
    text, window = inputs.text, inputs.window
    for i in range(tile.count):
        centre = tile.first + i
        sentence = text.sentences[centre]
        document = text.documents[sentence]
        for k in range(inputs.tag_starts[document], inputs.tag_starts[document + 1]):
            _add_input(tile, inputs.tags, inputs.tag_ids[k], False)
        for k in range(2 * window):
            place = centre - window + k + (k >= window)
            is_inside = text.bounds[sentence] <= place < text.bounds[sentence + 1]
            row = inputs.ids[place] if is_inside else np.int32(inputs.null_word)
            _add_input(tile, inputs.words, row, k == 2 * window - 1)
        tile.targets[i], tile.target_weights[i] = text.targets[centre], 1
    tile.target_count = tile.count
