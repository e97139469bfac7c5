"""The output side of word2vec: `syn1neg`, or `syn1` with its tree."""

from typing import Any

import numpy as np

from fastvec.models.matrices import extended, reordered, table_of
from fastvec.models.vocabulary import word_counts
from fastvec.settings import SgdSettings
from fastvec.training.objectives import HierarchicalSoftmax, NegativeSampling, Objective
from fastvec.training.sampling import Sampling
from fastvec.training.tables import Tables
from fastvec.training.tree import Tree

MATRICES = "syn1", "syn1neg"


def fit_outputs(model: Any, settings: SgdSettings, create: bool = False) -> None:
    """Give the model's matrices rows of zeros for the words that it has gained.

    With `create`, it also gets those that its settings need. A tree that has learned something
    grows, and any other is made anew from the counts.
    """
    words, size = len(model.wv), settings.hidden_size
    names = [
        each for each in MATRICES if hasattr(model, each) or (create and each in settings.outputs)
    ]
    for name in names:
        old = getattr(model, name, None)
        if name == "syn1" and (model.tree is None or len(model.tree) != words):
            counts = word_counts(model.wv)
            has_learned = model.tree is not None and len(model.tree) < words and np.any(old)
            model.tree = (model.tree.grown if has_learned else model._input.new_tree)(counts)
        if old is None or (np.ndim(old) == 2 and len(old) < words):
            setattr(model, name, extended(old, words, size if old is None else np.shape(old)[1]))


def tables(model: Any, settings: SgdSettings) -> Tables:
    fit_outputs(model, settings, create=True)
    shape = len(model.wv), settings.hidden_size
    return {name: table_of(model, name, shape) for name in settings.outputs}


def reorder_outputs(model: Any, order: np.ndarray) -> None:
    """The keys are in their new order already. One that had no output row yet gets one."""
    if hasattr(model, "syn1neg"):
        model.syn1neg = reordered(model.syn1neg, order)
    if model.tree is not None:
        tree = model.tree.grown(word_counts(model.wv)[np.argsort(order)])
        model.tree = Tree(tree.leaves[order], tree.nodes)


def restore_tree(model: Any, arrays: dict[str, np.ndarray]) -> None:
    if "tree.leaves" in arrays:
        model.tree = Tree.checked(arrays["tree.leaves"], arrays["tree.nodes"])
    elif hasattr(model, "syn1"):  # In format version 1, the tree follows from the counts.
        model.tree = Tree.huffman(word_counts(model.wv)[: len(model.syn1)])


def objectives_of(settings: SgdSettings, sampling: Sampling, tree: Any) -> list[Objective]:
    """Full softmax has none, since its back end does not use the training loop."""
    if len(sampling.counts) == 1 and not settings.negative:
        raise ValueError("a softmax over one word has nothing to learn: lower min_count")
    found: list[Objective] = [HierarchicalSoftmax(tree)] if settings.hs else []
    return [*found, NegativeSampling(settings, sampling)] if settings.negative else found


def tree_from_paths(codes: list[np.ndarray], points: list[np.ndarray]) -> Tree:
    """From gensim's paths. Its root is the last node, so the nodes come out in reverse."""
    nodes = np.full(len(codes) - 1, -1, np.int64)
    if not len(nodes):
        return Tree.checked(np.full(1, -1), nodes)
    below = len(nodes) - 1 - np.concatenate(points).astype(np.int64)
    links = 2 * below + np.concatenate(codes)
    ends = np.cumsum([len(code) for code in codes], dtype=np.int64) - 1
    inner = np.setdiff1d(np.arange(len(links)), ends)
    nodes[below[inner + 1]] = links[inner]
    return Tree.checked(links[ends], nodes)


def root_first(nodes: np.ndarray) -> np.ndarray:
    """The rows of a tree whose root is last but one, as gensim and fastText have it, or back."""
    return np.vstack([nodes[-2::-1], nodes[-1:]])
