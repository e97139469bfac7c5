"""Objectives: which output rows stand for a tile's targets, and with which weights.

Each has two forms. Shared outputs meet all four examples, and are fetched once for them. Own
outputs meet one example, which suits rows that the examples seldom have in common.
"""

from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import Address, address, store_address
from fastvec.kernels.jit import inline
from fastvec.kernels.layout import LINE_FLOATS
from fastvec.kernels.simd import OCTET, fma, load, maximum, minimum, prefetch, size_of, store, zeros
from fastvec.kernels.tile import EXAMPLES, TOP_LEVELS, Rows, Tile, Work, row_address

_PATHS_AHEAD = 12


class Noise(NamedTuple):
    """Negative sampling: log σ(h·y[target]) + Σ log σ(-h·y[noise]), over `negatives` words."""

    rows: Rows
    words: np.ndarray  # int32, drawn ahead.
    negatives: int
    shared: int  # So many of `words` serve a tile, at most,
    fresh: int  # and so many of those are new to the next tile.


class Paths(NamedTuple):
    """Hierarchical softmax: Σ log σ(±h·y[node]), over the nodes from the root to the target."""

    rows: Rows
    starts: np.ndarray  # int64: where each word's links start.
    links: np.ndarray  # int32: 2 * node + branch. Branch 0 has the label 1.


@inline
def _next_draw(work: Work, noise: Noise) -> int:
    """If too few words were drawn, they are used again."""
    return work.draw if 0 <= work.draw <= len(noise.words) - noise.shared else 0


@inline
def _set_shared(tile: Tile, k: int, row: Address, positive: Any, total: Any) -> None:
    store_address(address(tile.outputs, k), row)
    store(address(tile.positive, EXAMPLES * k), positive)
    store(address(tile.total, EXAMPLES * k), total)


@inline
def _end_shared(tile: Tile, count: int) -> None:
    """Rows are scored two at a time, and pairs weighed a register at a time."""
    line = zeros(LINE_FLOATS, LINE_FLOATS)
    store_address(address(tile.outputs, count), address(tile.spare, 0))
    store(address(tile.positive, EXAMPLES * count), line)
    store(address(tile.total, EXAMPLES * count), line)
    tile.output_count = count


@inline
def share_noise(tile: Tile, work: Work, noise: Noise, piece: int, pieces: int) -> None:
    """The targets, and then a window of the noise words, which slides from tile to tile.

    An example whose targets weigh n in all gives each noise word n * negatives / shared, so that
    the expected gradient is that of `negatives` draws for each target. As in word2vec, a target
    is not its own noise.
    """
    quad, targets, first = zeros(EXAMPLES, EXAMPLES), work.target_count, _next_draw(work, noise)
    # The pieces of one tile have windows side by side, which slide together.
    work.draw = first + noise.shared
    if piece + 1 == pieces:
        work.draw -= pieces * (noise.shared - noise.fresh)
    sums, share = quad, np.float32(noise.negatives) / np.float32(noise.shared)
    for k in range(targets):
        word, weights = work.targets[np.uint64(k)], load(address(work.target_weights, k), quad)
        _set_shared(tile, k, row_address(noise.rows, word), weights, weights)
        sums = sums + weights
        work.places[np.uint64(word & len(work.places) - 1)] = first
    for k in range(noise.shared):
        word, weights = noise.words[np.uint64(first + k)], sums
        if work.places[np.uint64(word & len(work.places) - 1)] == first:  # Seldom, so test first.
            weights = quad
            for j in range(targets):
                is_other = np.float32(work.targets[np.uint64(j)] != word)
                weights = fma(load(address(work.target_weights, j), quad), is_other, weights)
        _set_shared(tile, targets + k, row_address(noise.rows, word), quad, weights * share)
    _end_shared(tile, targets + noise.shared)


@inline
def fetch_paths(paths: Paths, words: np.ndarray, place: int) -> None:
    """Ask for where the paths of later words start, and for the paths of nearer ones."""
    if not len(paths.links):  # The tree of a single word.
        return
    for ahead in range(place + _PATHS_AHEAD, place + _PATHS_AHEAD + EXAMPLES):
        near, far = minimum(ahead, len(words) - 1), minimum(ahead + 2 * EXAMPLES, len(words) - 1)
        prefetch(address(paths.starts, words[np.uint64(far)]), zeros(1, 1), False)
        start = minimum(paths.starts[np.uint64(words[np.uint64(near)])], len(paths.links) - 1)
        prefetch(address(paths.links, start), zeros(LINE_FLOATS, 32), False)


@inline
def share_paths(tile: Tile, work: Work, paths: Paths) -> None:
    """The nodes above all targets. Near the root, a shared one comes once, with their sum.

    There a node has the number n of a binary heap: the root is 1, and its branches lead to 2n and
    2n + 1. `work.arrivals[n]` adds up the weights of the paths that reach it.
    """
    quad, count = zeros(EXAMPLES, EXAMPLES), 0
    for k in range(work.target_count):
        word, weights = np.uint64(work.targets[k]), load(address(work.target_weights, k), quad)
        first, stop, number = paths.starts[word], paths.starts[word + np.uint64(1)], 1
        for at in range(first, minimum(first + TOP_LEVELS, stop)):
            link = paths.links[np.uint64(at)]
            work.top_nodes[np.uint64(number)], number = link >> 1, 2 * number + (link & 1)
            arrivals = address(work.arrivals, number)
            store(arrivals, load(arrivals, quad) + weights)
        for at in range(first + TOP_LEVELS, stop):
            link = paths.links[np.uint64(at)]
            positive = weights * np.int32(1 - (link & 1))
            _set_shared(tile, count, row_address(paths.rows, link >> 1), positive, weights)
            count += 1
    for number in range(1, 1 << TOP_LEVELS):
        node, arrivals = work.top_nodes[np.uint64(number)], address(work.arrivals, 2 * number)
        positive = load(arrivals, quad)
        total = positive + load(arrivals + size_of(quad), quad)
        _set_shared(tile, count, row_address(paths.rows, maximum(node, 0)), positive, total)
        count += node >= 0
        work.top_nodes[np.uint64(number)] = -1
        store(arrivals, zeros(OCTET, OCTET))
    _end_shared(tile, count)


@inline
def _set_own(tile: Tile, k: int, row: Address, positive: float, total: float) -> None:
    store_address(address(tile.outputs, k), row)
    tile.positive[np.uint64(k)], tile.total[np.uint64(k)] = positive, total


@inline
def _end_own(tile: Tile, count: int) -> None:
    """Pairs are scored an octet at a time, and weighed a register at a time."""
    line, spare = zeros(LINE_FLOATS, LINE_FLOATS), address(tile.spare, 0)
    for k in range(count, count + OCTET - 1):
        store_address(address(tile.outputs, k), spare)
    store(address(tile.positive, count), line)
    store(address(tile.total, count), line)
    tile.output_count = count


@inline
def own_noise(tile: Tile, work: Work, noise: Noise) -> None:
    """The classic form: new noise words for each target."""
    count, draw = 0, _next_draw(work, noise)
    for i in range(EXAMPLES):
        for k in range(work.target_count):
            word, weight = work.targets[np.uint64(k)], work.target_weights[np.uint64(k), i]
            if weight:
                _set_own(tile, count, row_address(noise.rows, word), weight, weight)
                for j in range(noise.negatives):
                    other = noise.words[np.uint64(draw + j)]
                    total = weight * np.float32(other != word)
                    row = row_address(noise.rows, other)
                    _set_own(tile, count + 1 + j, row, np.float32(0), total)
                count, draw = count + 1 + noise.negatives, draw + noise.negatives
        tile.ends[i + 1] = count
    _end_own(tile, count)
    work.draw = draw


@inline
def own_paths(tile: Tile, work: Work, paths: Paths) -> None:
    """For examples that each predict one target, their own."""
    count = 0
    for i in range(EXAMPLES):
        if i < work.target_count:
            word, weight = np.uint64(work.targets[i]), work.target_weights[i, i]
            for at in range(paths.starts[word], paths.starts[word + np.uint64(1)]):
                link = paths.links[np.uint64(at)]
                row, label = row_address(paths.rows, link >> 1), np.float32(1 - (link & 1))
                _set_own(tile, count, row, weight * label, weight)
                count += 1
        tile.ends[i + 1] = count
    _end_own(tile, count)
