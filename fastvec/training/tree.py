"""The binary tree of hierarchical softmax (Morin and Bengio, 2005; Mikolov et al., 2013)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastvec._support.ragged import starts_of
from fastvec.kernels.huffman import join_lightest, node_depths, trace_paths

_DEEPEST = 1000


@dataclass(frozen=True, eq=False)
class Tree:
    """Each word and node has a link to its parent: `2 * parent + branch`.

    Node 0 is the root, and a node comes after its parent. Branch 0 has the chance σ(score).
    """

    leaves: np.ndarray
    nodes: np.ndarray

    @classmethod
    def huffman(cls, counts: np.ndarray) -> "Tree":
        """The tree with the shortest paths, on average over the tokens."""
        return cls.joined(counts, np.argsort(counts, kind="stable"), leaves_first=True)

    @classmethod
    def joined(cls, counts: np.ndarray, order: np.ndarray, leaves_first: bool) -> "Tree":
        """Huffman's method. `order` sorts the words by count, and `leaves_first` settles ties."""
        size = len(counts)
        weights, links = np.zeros(2 * size - 1, np.int64), np.full(2 * size - 1, -1, np.int32)
        # Words with no count would form a chain as long as their number.
        weights[:size] = np.maximum(counts[order], 1)
        join_lightest(weights, links, leaves_first)
        leaves = np.empty(size, np.int32)
        leaves[order] = links[:size]
        return cls(leaves, links[: size - 1 : -1].copy())

    @classmethod
    def checked(cls, leaves: np.ndarray, nodes: np.ndarray) -> "Tree":
        """Build a tree from a file's arrays. Kernels index with them, so they are checked."""
        tree = cls(np.array(leaves, np.int32, ndmin=1), np.array(nodes, np.int32, ndmin=1))
        links = np.sort(np.concatenate([tree.leaves, tree.nodes]))
        is_whole = np.array_equal(links, np.arange(-1, 2 * len(nodes)))
        if not is_whole or (tree.nodes >> 1 >= np.arange(len(nodes))).any():
            raise ValueError("its tree is no binary tree of its words")
        if tree.depths.max() > _DEEPEST:
            raise ValueError(f"its tree is more than {_DEEPEST} levels deep")
        return tree

    def __len__(self) -> int:
        return len(self.leaves)

    def __reduce__(self) -> tuple:
        return type(self), (self.leaves, self.nodes)

    @cached_property
    def depths(self) -> np.ndarray:
        """The length of each word's path from the root."""
        depths = np.zeros(len(self.nodes) + 1, np.int32)
        node_depths(self.nodes, depths)
        return depths[self.leaves >> 1] + (self.leaves >= 0)

    @cached_property
    def deepest(self) -> int:
        return int(self.depths.max())

    @cached_property
    def paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Word w is reached from the root by `links[starts[w] : starts[w + 1]]`."""
        starts = starts_of(self.depths)
        links = np.empty(starts[-1], np.int32)
        trace_paths(self.leaves, self.nodes, starts, links)
        return starts, links

    def grown(self, counts: np.ndarray) -> "Tree":
        """A tree with a leaf for each new word. `counts` covers the old words and the new.

        Every node stays where it is, so what it has learned still holds. A new word and a rare old
        one become the children of a new node. Shallow leaves are split first, or repeated updates
        would build a chain.
        """
        tree = self
        while len(tree) < len(counts):
            size = len(tree)
            added = min(len(counts) - size, max(1, size // 2))
            costs = np.log2(np.maximum(counts[:size], 1)) + tree.depths / 2
            hosts = np.argsort(costs, kind="stable")[:added]
            links = 2 * np.arange(size - 1, size - 1 + added, dtype=np.int32)
            leaves = np.concatenate([tree.leaves, links + 1])
            leaves[hosts] = links
            tree = Tree(leaves, np.concatenate([tree.nodes, tree.leaves[hosts]]))
        return tree
