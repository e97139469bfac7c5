"""Examples: which input rows make up each hidden vector of a tile, and which words it predicts."""

from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import address, choose, store_address
from fastvec.kernels.draws import Text, random_bits
from fastvec.kernels.jit import inline
from fastvec.kernels.simd import (
    absolute,
    add_to_doubles,
    lane_numbers,
    load,
    matches,
    maximum,
    minimum,
    store,
    zeros,
)
from fastvec.kernels.tile import EXAMPLES, Rows, Tile, Work, row_address, row_lock


class Words(NamedTuple):
    """The word at place p of a text is row `ids[p]`."""

    rows: Rows
    ids: np.ndarray
    sizes: np.ndarray  # float32: a row's weight in a mean. Later rows share the last.


class Tags(NamedTuple):
    """Document d has the rows `ids[starts[d] : starts[d + 1]]`."""

    rows: Rows
    starts: np.ndarray
    ids: np.ndarray


class Centres(NamedTuple):
    """The places of a tile's examples, and their window size."""

    first: Any
    stop: Any
    reach: Any


@inline
def start_tile(tile: Tile, text: Text, number: int) -> Centres:
    at = np.uint64(number)
    tile.rate, tile.input_count = text.rates[at], 0
    first, stop = np.int64(text.tiles[at]), np.int64(text.tiles[at + np.uint64(1)])
    return Centres(first, stop, np.int64(text.reaches[at]))


@inline
def window_span(text: Text, first: int, stop: int, left: int, right: int) -> tuple[int, int]:
    """The places within reach of the centres `first:stop`, in their sentences."""
    earliest = text.bounds[np.uint64(text.sentences[np.uint64(first)])]
    latest = text.bounds[np.uint64(text.sentences[np.uint64(stop - 1)] + 1)]
    return maximum(first - left, earliest), minimum(stop + right, latest)


@inline
def _in_sentence(text: Text, at: Centres, sentence: int) -> Any:
    """For each example: 1 if its centre is in this sentence, and otherwise 0."""
    quad = zeros(EXAMPLES, EXAMPLES)
    is_used = maximum(np.int32(at.stop - at.first) - lane_numbers(quad), 0)
    return minimum(matches(address(text.sentences, at.first), sentence, quad), is_used)


@inline
def _context_weights(text: Text, at: Centres, place: int, far: int, slope: float) -> Any:
    """For a centre at distance d > 0 in the same sentence: slope * (far - d), within 0 and 1."""
    distance = absolute(lane_numbers(zeros(EXAMPLES, EXAMPLES)) + (at.first - place))
    weights = minimum(maximum((far - distance) * slope, 0), distance)
    return minimum(weights, _in_sentence(text, at, text.sentences[np.uint64(place)]))


@inline
def _add_input(tile: Tile, rows: Rows, row: int, weights: Any, size: float) -> Any:
    at, source, lock = tile.input_count, row_address(rows, row), row_lock(rows, row)
    store_address(address(tile.inputs, at), source)
    store_address(address(tile.moved, at), choose(lock != 0, source, address(tile.spare, 0)))
    store(address(tile.forward, at), weights * size)
    store(address(tile.backward, at), weights * lock)
    tile.input_count = at + 1
    return weights * size


@inline
def add_centre_inputs(tile: Tile, words: Words, at: Centres) -> None:
    """Skip-gram: each hidden vector is its centre word's row."""
    lanes = lane_numbers(zeros(EXAMPLES, EXAMPLES))
    for place in range(at.first, at.stop):
        only_own = maximum(1 - absolute(lanes + (at.first - place)), 0)
        _add_input(tile, words.rows, words.ids[np.uint64(place)], only_own, np.float32(1))


@inline
def add_context_inputs(tile: Tile, text: Text, words: Words, at: Centres) -> Any:
    """CBOW: each hidden vector adds up the words within reach. Returns how many they are."""
    counts = zeros(EXAMPLES, EXAMPLES)
    begin, end = window_span(text, at.first, at.stop, at.reach, at.reach)
    for place in range(begin, end):
        row = words.ids[np.uint64(place)]
        weights = _context_weights(text, at, place, at.reach + 1, np.float32(1))
        size = words.sizes[np.uint64(minimum(row, len(words.sizes) - 1))]
        counts = counts + _add_input(tile, words.rows, row, weights, size)
    return counts


@inline
def add_tag_inputs(
    tile: Tile, text: Text, tags: Tags, at: Centres, piece: int, together: bool
) -> tuple[Any, int]:
    """Doc2Vec: each hidden vector adds its document's tags, all `together` or one in each piece.

    Returns how many it added, and the number of pieces.
    """
    counts, pieces = zeros(EXAMPLES, EXAMPLES), 1
    for sentence in range(text.sentences[at.first], text.sentences[at.stop - 1] + 1):
        weights, document = _in_sentence(text, at, sentence), text.documents[sentence]
        begin, end = tags.starts[document], tags.starts[document + 1]
        if not together:
            pieces, begin, end = (
                maximum(pieces, end - begin),
                begin + piece,
                minimum(end, begin + piece + 1),
            )
        for k in range(begin, end):
            counts = counts + _add_input(tile, tags.rows, tags.ids[k], weights, np.float32(1))
    return counts, pieces


@inline
def divide_inputs(tile: Tile, counts: Any, average: bool) -> None:
    """As in gensim, each row gets the step of a mean whole, and that of a sum divided."""
    weights = address(tile.forward, 0) if average else address(tile.backward, 0)
    shares = 1 / maximum(counts, 1)
    for offset in range(0, 4 * EXAMPLES * tile.input_count, 4 * EXAMPLES):
        store(weights + offset, load(weights + offset, shares) * shares)


@inline
def add_concatenated_inputs(
    tile: Tile, text: Text, words: Words, tags: Tags, at: Centres, options: Any
) -> Any:
    """Each example's tags and then its window, with the null word past its document's ends."""
    one = zeros(EXAMPLES, EXAMPLES) + 1
    for centre in range(at.first, at.stop):
        sentence = text.sentences[centre]
        document = text.documents[sentence]
        for k in range(tags.starts[document], tags.starts[document + 1]):
            _add_input(tile, tags.rows, tags.ids[k], one, np.float32(1))
        for k in range(2 * options.window):
            place = centre - options.window + k + (k >= options.window)
            is_inside = text.bounds[sentence] <= place < text.bounds[sentence + 1]
            row = words.ids[place] if is_inside else np.int32(options.null_word)
            _add_input(tile, words.rows, row, one, np.float32(1))
    return one


@inline
def set_centre_targets(work: Work, text: Text, at: Centres, counts: Any) -> None:
    """Each example that has an input, by `counts`, predicts its centre word."""
    work.target_count = at.stop - at.first
    for k in range(at.stop - at.first):
        only_own = 1 - absolute(lane_numbers(counts) - k)
        work.targets[np.uint64(k)] = text.words[np.uint64(at.first + k)]
        store(address(work.target_weights, k), maximum(minimum(only_own, counts), 0))


@inline
def set_context_targets(work: Work, text: Text, at: Centres, piece: int, options: Any) -> Any:
    """Skip-gram: each example predicts its contexts, or one piece of them. Returns the pieces.

    A window drawn from 1 to w holds distance d with the chance (far - d) / w, for far = w + 1.
    With `sloped`, that chance is the weight. The tile reaches r places to the left and far - r to
    the right, always as many in all. A place at distance e from the tile is so within reach only
    with the chance (far - e) / w, and its weights are divided by that.
    """
    far = (options.window if options.sloped else at.reach) + 1
    right = far - at.reach if options.sloped else at.reach
    begin, end = window_span(text, at.first, at.stop, at.reach, right)
    size, pieces = np.uint64(end - begin), np.uint64(1)
    if end - begin > options.most_targets:
        pieces += (size - pieces) // np.uint64(options.most_targets)
        end = begin + np.int64(size * np.uint64(piece + 1) // pieces)
        begin += np.int64(size * np.uint64(piece) // pieces)
    count, coin = 0, np.int64(random_bits(options.key, at.first) >> np.uint64(63))
    for place in range(begin, end):
        outside = maximum(maximum(at.first - place, place - at.stop + 1), 0)
        slope = np.float32(1) / np.float32(far - maximum(outside, 1) if options.sloped else 1)
        is_thinned = np.int32(outside > options.dense_reach)
        weights = _context_weights(text, at, place, far, slope) * (1 + is_thinned)
        work.targets[np.uint64(count)] = text.words[np.uint64(place)]
        store(address(work.target_weights, count), weights)
        count += 1 - (is_thinned & (place + coin))
    work.target_count = count
    return np.int64(pieces)


@inline
def count_predictions(work: Work) -> None:
    for k in range(work.target_count):
        weights = load(address(work.target_weights, k), zeros(EXAMPLES, EXAMPLES))
        add_to_doubles(address(work.predictions, 0), weights)
