"""The trees of hierarchical softmax as gensim and fastText lay them out."""

import numpy as np

from fastvec.training.tree import Tree


def from_gensim_paths(codes: list[np.ndarray], points: list[np.ndarray]) -> Tree:
    """The tree in which word w takes the branches `codes[w]` at the nodes `points[w]`.

    gensim numbers the root last and fastvec numbers it first, so the nodes are reversed.
    """
    nodes = np.full(len(codes) - 1, -1, np.int64)
    if not len(nodes):
        return Tree.checked(np.full(1, -1), nodes)
    below = len(nodes) - 1 - np.concatenate(points).astype(np.int64)
    links = 2 * below + np.concatenate(codes)
    ends = np.cumsum([len(code) for code in codes], dtype=np.int64) - 1
    inner = np.setdiff1d(np.arange(len(links)), ends)
    nodes[below[inner + 1]] = links[inner]
    return Tree.checked(links[ends], nodes)


def as_fasttext_builds(counts: np.ndarray) -> Tree:
    """fastText joins the words from the last to the first, and in a tie prefers a node."""
    return Tree.joined(counts, np.arange(len(counts))[::-1], leaves_first=False)


def root_first(nodes: np.ndarray) -> np.ndarray:
    """Convert `syn1` from the order of gensim and fastText, or back to it.

    Their root is the last row but one. The last row is unused, and stays where it is.
    """
    return np.vstack([nodes[-2::-1], nodes[-1:]])
