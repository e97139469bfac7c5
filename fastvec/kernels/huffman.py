"""The Huffman tree of hierarchical softmax."""

import numpy as np

from fastvec.kernels.jit import kernel


@kernel
def join_lightest(weights: np.ndarray, links: np.ndarray, leaves_first: bool) -> None:
    """Join the two lightest trees until one is left.

    The first half of `weights` holds the leaves, ascending. Joins come out ascending too, so the
    lightest tree heads one of two queues. Each tree's link is `2 * parent + branch`, with the
    parents numbered from the root, heaviest first.
    """
    trees = len(weights)
    leaves = (trees + 1) // 2
    next_leaf, next_join = 0, leaves
    for join in range(leaves, trees):
        weights[join] = 0
        for branch in range(2):
            child = next_join
            if next_leaf < leaves and (
                child == join or weights[next_leaf] < weights[child] + leaves_first
            ):
                child = next_leaf
                next_leaf += 1
            else:
                next_join += 1
            weights[join] += weights[child]
            links[child] = 2 * (trees - 1 - join) + branch


@kernel
def trace_paths(leaves: np.ndarray, nodes: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Write each word's links, from the root down, at its place in `out`."""
    for word in range(len(leaves)):
        link = leaves[word]
        for at in range(starts[word + 1] - 1, starts[word] - 1, -1):
            out[at], link = link, nodes[link >> 1]


@kernel
def node_depths(nodes: np.ndarray, depths: np.ndarray) -> None:
    """Fill in each node's depth. The root is first, and a node comes after its parent."""
    for node in range(1, len(nodes)):
        depths[node] = depths[nodes[node] >> 1] + 1
