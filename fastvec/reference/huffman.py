"""The Huffman tree of hierarchical softmax."""

import heapq

import numpy as np


def huffman_paths(counts: np.ndarray) -> list[list[int]]:
    """Huffman's method (1952): join the two lightest trees until one is left.

    Returns each word's path from the root, which is node 0, as links `2 * node + branch`.
    """
    size = len(counts)
    order = np.argsort(counts, kind="stable")
    heap = [(max(int(counts[word]), 1), rank) for rank, word in enumerate(order)]
    parents = {}
    for join in range(size, 2 * size - 1):
        (first, left), (second, right) = heapq.heappop(heap), heapq.heappop(heap)
        parents[left], parents[right] = (join, 0), (join, 1)
        heapq.heappush(heap, (first + second, join))
    paths: dict[int, list[int]] = {2 * size - 2: []}
    for tree in sorted(parents, reverse=True):
        parent, branch = parents[tree]
        paths[tree] = [*paths[parent], 2 * (2 * size - 2 - parent) + branch]
    return [paths[rank] for rank in np.argsort(order).tolist()]
