"""Objectives: which output rows stand for a tile's targets, and with which weights.

There are three forms. In skip-gram all four examples of a tile share all its outputs, since
neighbours have the same targets. Otherwise each example has one target, and either a quad of them
shares its noise words, or every output meets only one example.
"""

import numpy as np

from fastvec.kernels.addresses import ROWS_AT_ONCE, address, choose, unlikely
from fastvec.kernels.draws import Text, noise_word, random_bits
from fastvec.kernels.jit import inline, routine
from fastvec.kernels.layout import LINE_FLOATS
from fastvec.kernels.rows import Rows, locate_rows, row_address
from fastvec.kernels.simd import (
    OCTET,
    Vector,
    fma,
    is_even,
    load,
    matches,
    maximum,
    minimum,
    prefetch,
    repeated,
    spread,
    store,
    zeros,
)
from fastvec.kernels.structs import Addresses, Float32s, Int32s, Int64s, Struct, UInt32s
from fastvec.kernels.tile import QUAD, Tile, Work, add_all_cold, zero_row

DRAWN_AHEAD = 24
"""Noise words are drawn in batches, whose look-ups in the alias table then overlap."""

LINK_BLOCK = 24
"""A path of up to this many links, as nearly all are, is copied without a loop."""

_PATHS_AHEAD = 16


class Noise(Struct):
    """Negative sampling: log σ(h·y[target]) + Σ log σ(-h·y[noise]), over `negatives` words.

    Noise words are drawn independently, by hashing their position. Evenly spaced draws would give
    some distant documents the same noise words in every epoch, and so make them alike.
    """

    text: Text
    work: Work
    rows: Rows
    alias: UInt32s
    stream: int  # Two objectives on one text get different words.
    negatives: int

    key: np.uint64  # The key of the sequence of noise words.
    first: int  # The position in the sequence of the next tile's first noise word.
    origin: int  # `words[k]` is word `origin + k` of the sequence, and `addresses[k]` its row.
    drawn: int  # The words before this one are drawn.
    words: Int32s
    addresses: Addresses
    marks: Int32s  # A tile's targets: quad by quad, or in skip-gram as a hash table.


class Paths(Struct):
    """Hierarchical softmax: Σ log σ(±h·y[node]), over the nodes from the root to the target."""

    text: Text
    work: Work
    rows: Rows
    starts: Int64s  # Where each word's links start.
    links: Int32s  # 2 * node + branch. Branch 0 has the label 1.
    listed: Int32s  # Room for a tile's links.
    forks: Int32s  # For each listed link, where the other branch of its node goes on in the list.


@inline
def _begin_text(noise: Noise, tile: Tile) -> None:
    if tile.is_first:
        if noise.text.restarts:
            noise.key = random_bits(noise.text.key, -noise.stream)
            noise.first = 0
        # Which rows are private may have changed, so the words that were drawn are drawn again.
        noise.origin = noise.drawn = noise.first


@inline
def _take_noise(noise: Noise, first: int, count: int) -> int:
    """Draw the words `first:first + count` of the sequence. Returns where they are in `words`."""
    stop = first + count
    if first < noise.origin or stop + DRAWN_AHEAD + OCTET > noise.origin + len(noise.words):
        noise.origin = noise.drawn = first
    origin = noise.origin
    if stop > noise.drawn:
        alias, key, words = noise.alias, noise.key, noise.words
        low, high = noise.drawn - origin, stop + DRAWN_AHEAD - origin
        for k in range(low, high):
            words[k] = noise_word(alias, random_bits(key, origin + k))
        locate_rows(noise.rows, words, 0, noise.addresses, low, high)
        noise.drawn = stop + DRAWN_AHEAD
    return first - origin


@inline
def _fill(pairs: Float32s, first: int, count: int, quad: Vector) -> None:
    """Write `count` equal quads from quad `first` on. To save branches, up to 15 more follow."""
    for k in range(first, first + count, LINE_FLOATS):
        store(address(pairs, QUAD * k), repeated(quad))


@inline
def _end_shared(tile: Tile, work: Work, rows: int, quads: int) -> None:
    """Pad the lists with zeros, since the phases read rows in twos and pairs by the register."""
    tile.outputs[rows], line = zero_row(work), zeros(OCTET, LINE_FLOATS)
    store(address(tile.positive, QUAD * quads), line)
    store(address(tile.total, QUAD * quads), line)


@routine
def share_noise(noise: Noise, tile: Tile) -> None:
    """The targets, and then a window of the noise words, which slides from tile to tile.

    An example whose targets weigh n in all gives each noise word n * negatives / length, so that
    the expected gradient is that of `negatives` draws for each target. As in word2vec, a target
    is not its own noise.
    """
    _begin_text(noise, tile)
    quad, targets, length = zeros(QUAD, QUAD), tile.target_count, noise.work.noise
    mark, mask = np.int32(noise.first), len(noise.marks) - 1
    # The pieces of one tile have windows side by side, which slide together.
    first = _take_noise(noise, noise.first + tile.piece * length, length)
    if tile.piece + 1 == tile.pieces:
        noise.first += tile.pieces * noise.work.slide
    sums, share = quad, np.float32(noise.negatives) / np.float32(length)
    for k in range(targets):
        word, weights = tile.targets[k], load(address(tile.target_weights, QUAD * k), quad)
        tile.outputs[k] = row_address(noise.rows, word)
        store(address(tile.positive, QUAD * k), weights)
        store(address(tile.total, QUAD * k), weights)
        sums, noise.marks[word & mask] = sums + weights, mark
    _fill(tile.positive, targets, length, quad)
    _fill(tile.total, targets, length, sums * share)
    for k in range(length):
        word, tile.outputs[targets + k] = noise.words[first + k], noise.addresses[first + k]
        if unlikely(noise.marks[word & mask] == mark):
            weights = quad
            for j in range(targets):
                of_target = load(address(tile.target_weights, QUAD * j), quad)
                weights = fma(of_target, np.float32(tile.targets[j] != word), weights)
            store(address(tile.total, QUAD * (targets + k)), weights * share)
    tile.shared_count = count = targets + length
    _end_shared(tile, noise.work, count, count)


@inline
def end_own(tile: Tile, work: Work, count: int) -> None:
    """Pad the outputs, since they are scored several at a time. The first ones count as cold."""
    add_all_cold(tile, address(tile.outputs, 0), minimum(count, work.ahead))
    for k in range(count, count + ROWS_AT_ONCE):
        tile.outputs[k] = zero_row(work)


@routine
def own_noise(noise: Noise, tile: Tile) -> None:
    """The classic form: each example's target, and `negatives` new noise words."""
    _begin_text(noise, tile)
    count, negatives = 0, noise.negatives
    octet, line = zeros(OCTET, OCTET), zeros(OCTET, LINE_FLOATS)  # A line holds eight addresses.
    first = _take_noise(noise, noise.first, tile.count * negatives)
    words, addresses = noise.words, noise.addresses
    outputs, positive, total = tile.outputs, tile.positive, tile.total
    for i in range(tile.count):
        if tile.target_weights[i]:
            word = tile.targets[i]
            outputs[count] = row_address(noise.rows, word)
            positive[count] = total[count] = 1
            # Eight noise words are listed at a time. The next example overwrites the spare ones.
            for k in range(0, negatives, OCTET):
                at = count + 1 + k
                store(address(outputs, at), load(address(addresses, first + k), line))
                store(address(positive, at), octet)
                store(address(total, at), 1 - matches(address(words, first + k), word, octet))
            count, first = count + 1 + negatives, first + negatives
        tile.ends[i + 1] = count
    noise.first = noise.origin + first
    end_own(tile, noise.work, count)


@routine
def quad_noise(noise: Noise, tile: Tile) -> None:
    """For each quad of examples: their four targets, and then new noise words that they share.

    The examples are dealt out to the quads in turn, so that those of one quad lie apart. Each noise
    word weighs negatives / length, except for an example whose target it is.
    """
    _begin_text(noise, tile)
    quad, quads, length = zeros(QUAD, QUAD), (tile.count + 3) >> 2, noise.work.noise
    first = _take_noise(noise, noise.first, quads * length)
    noise.first += quads * length
    share = np.float32(noise.negatives) / np.float32(length)
    for i in range(tile.count, QUAD * quads):
        tile.targets[i], tile.target_weights[i] = tile.targets[0], 0
    for q in range(quads):
        at, pair = q * (length + QUAD), QUAD * q * (length + 1)
        for e in range(QUAD):
            word = noise.marks[QUAD * q + e] = tile.targets[q + e * quads]
            tile.outputs[at + e] = row_address(noise.rows, word)
            tile.positive[pair + e] = tile.total[pair + e] = tile.target_weights[q + e * quads]
    for q in range(quads):
        at, pair = q * (length + QUAD) + QUAD, QUAD * q * (length + 1)
        weights = load(address(tile.total, pair), quad) * share
        for k in range(length):
            tile.outputs[at + k], word = noise.addresses[first + k], noise.words[first + k]
            pair += QUAD
            store(address(tile.positive, pair), quad)
            is_target = matches(address(noise.marks, QUAD * q), word, quad)
            store(address(tile.total, pair), weights - weights * is_target)
        first += length
    tile.shared_count = length
    _end_shared(tile, noise.work, quads * (QUAD + length), quads * (1 + length))


@inline
def _fetch_paths(paths: Paths, tile: Tile) -> None:
    """Prefetch the paths of the next targets, and the path offsets of the ones after those."""
    targets, last = paths.text.targets, paths.text.count - 1
    ahead = tile.first + maximum(tile.count, _PATHS_AHEAD)
    if len(paths.links):  # The tree of a single word has none.
        for place in range(ahead, ahead + tile.count):
            near, far = targets[minimum(place, last)], targets[minimum(place + _PATHS_AHEAD, last)]
            prefetch(address(paths.starts, far), zeros(1, 1), False)
            prefetch(address(paths.links, paths.starts[near]), zeros(LINE_FLOATS, 32), False)


@inline
def _copy_links(paths: Paths, first: int, count: int, at: int) -> None:
    """Copy links to `paths.listed[at:]`. Up to `LINK_BLOCK` more entries are overwritten."""
    if unlikely((count > LINK_BLOCK) | (first + LINK_BLOCK > len(paths.links))):
        for k in range(count):
            paths.listed[at + k] = paths.links[first + k]
    else:
        block = load(address(paths.links, first), zeros(OCTET, LINK_BLOCK))
        store(address(paths.listed, at), block)


@routine
def share_paths(paths: Paths, tile: Tile) -> None:
    """List each node above the targets once, with the weights of all paths through it.

    A path follows the listed nodes from the root for as long as it can, and the rest of it is
    added in one piece.
    """
    _fetch_paths(paths, tile)
    listed, forks, positive, total = paths.listed, paths.forks, tile.positive, tile.total
    quad, line, count = zeros(QUAD, QUAD), zeros(LINE_FLOATS, LINE_FLOATS), 0
    for k in range(tile.target_count):
        word, of_target = tile.targets[k], address(tile.target_weights, QUAD * k)
        first, stop, at = paths.starts[word], paths.starts[word + 1], 0
        weights = load(of_target, quad)
        while (at < count) & (first < stop):
            turns, fork = paths.links[first] != listed[at], np.int64(forks[at])
            labelled = choose(paths.links[first] & 1 == 0, of_target, zero_row(paths.work))
            totals, positives = address(total, QUAD * at), address(positive, QUAD * at)
            store(totals, load(totals, quad) + weights)
            store(positives, load(positives, quad) + load(labelled, quad))
            forks[at] = fork = choose(turns & (fork == 0), count, fork)
            first, at = first + 1, choose(turns, fork, at + 1)
        _copy_links(paths, first, stop - first, count)
        # One block is written even for an empty rest, which saves a mispredicted branch.
        for at in range(count, count + maximum(stop - first, 1), LINE_FLOATS):
            labels = spread(is_even(load(address(listed, at), line)))
            store(address(positive, QUAD * at), repeated(weights) * labels)
            store(address(total, QUAD * at), repeated(weights))
            store(address(forks, at), line)
        count += stop - first
    locate_rows(paths.rows, listed, 1, tile.outputs, 0, count)
    tile.shared_count = count
    _end_shared(tile, paths.work, count, count)


@routine
def own_paths(paths: Paths, tile: Tile) -> None:
    """The nodes above each example's target."""
    _fetch_paths(paths, tile)
    count, line = 0, zeros(OCTET, LINE_FLOATS)
    for i in range(tile.count):
        first = paths.starts[tile.targets[i]]
        depth = (paths.starts[tile.targets[i] + 1] - first) * (tile.target_weights[i] > 0)
        _copy_links(paths, first, depth, count)
        tile.ends[i + 1] = count = count + depth
    for k in range(0, count, LINE_FLOATS):
        store(address(tile.positive, k), is_even(load(address(paths.listed, k), line)))
        store(address(tile.total, k), line + 1)
    locate_rows(paths.rows, paths.listed, 1, tile.outputs, 0, count)
    end_own(tile, paths.work, count)
