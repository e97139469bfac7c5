"""The losses: which output rows a centre word is predicted with, and with which signs."""

from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.addresses import address, store_address
from fastvec.kernels.block import Block
from fastvec.kernels.jit import inline
from fastvec.kernels.simd import OCTET, prefetch, store, zeros


class Negatives(NamedTuple):
    """Negative sampling: the centre word against a few noise words."""

    vectors: np.ndarray
    noise: np.ndarray  # int32 (sets, negatives), drawn ahead.


class Tree(NamedTuple):
    """Hierarchical softmax: the branches from the root to the centre word."""

    vectors: np.ndarray
    top: np.ndarray  # Stands in for the first rows of `vectors`, which every path shares.
    starts: np.ndarray  # int64: where each word's links start.
    links: np.ndarray  # int32: 2 * node + branch.


@inline
def pick_negatives(
    block: Block, own: int, c: int, place: int, loss: Negatives, word: int, draw: int
) -> None:
    """Fill `outputs[own]` with noise set `draw`, and `place` rows after it with the word.

    The signs are those of centre `c`. Centres that share outputs take their places in turn.
    """
    outputs, signs = block.outputs[np.uint64(own)], block.signs[np.uint64(c)]
    negatives = loss.noise.shape[1]
    for k in range(negatives):
        other = loss.noise[np.uint64(draw), np.uint64(k)]
        store_address(address(outputs, k), address(loss.vectors, other))
        signs[np.uint64(k)] = -1 if other != word else 0
    store_address(address(outputs, negatives + place), address(loss.vectors, word))
    signs[np.uint64(negatives + place)] = 1
    block.sizes[np.uint64(own)] = negatives + place + 1


@inline
def pick_path(block: Block, c: int, loss: Tree, word: int) -> None:
    outputs, signs = block.outputs[np.uint64(c)], block.signs[np.uint64(c)]
    start, depth = loss.starts[word], loss.starts[word + 1] - loss.starts[word]
    for k in range(depth):
        link = loss.links[np.uint64(start + k)]
        node = link >> 1
        row = address(loss.top, node) if node < len(loss.top) else address(loss.vectors, node)
        store_address(address(outputs, k), row)
        signs[np.uint64(k)] = 1 - 2 * (link & 1)
    store(address(block.signs, c) + 4 * depth, zeros(OCTET, 2))  # No steps past the end.
    block.sizes[np.uint64(c)] = depth


@inline
def pad_outputs(block: Block, tile: int) -> None:
    """Fill the last tile of `outputs[0]` with a row that no other thread can be moving."""
    for k in range(block.sizes[0], block.sizes[0] + tile - 1):
        store_address(address(block.outputs[0], k), address(block.inputs, 0))


@inline
def prefetch_noise(loss: Negatives, draw: int, row: Any) -> None:
    draw = min(draw, len(loss.noise) - 1)
    for k in range(loss.noise.shape[1]):
        prefetch(address(loss.vectors, loss.noise[np.uint64(draw), np.uint64(k)]), row, True)


@inline
def prefetch_path(loss: Tree, word: int, row: Any) -> None:
    """Only the end of a path is likely to be out of the cache."""
    stop = loss.starts[word + 1]
    for at in range(max(loss.starts[word], stop - 4), stop):
        prefetch(address(loss.vectors, loss.links[np.uint64(at)] >> 1), row, True)
