"""What a trained word2vec model says about words and sentences."""

import dataclasses

import numpy as np

from fastvec._support.ragged import members_of
from fastvec.corpus import Corpus
from fastvec.settings import Word2VecSettings
from fastvec.training.examples import Examples, Windows
from fastvec.training.sampling import CERTAIN
from fastvec.training.tree import Tree

_BATCH_FLOATS = 1 << 22


def _log_sigmoid(scores: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -scores.astype(np.float64))


def softmax_probabilities(hidden: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    scores = (outputs @ hidden).astype(np.float64)
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def leaf_probabilities(hidden: np.ndarray, nodes: np.ndarray, tree: Tree) -> np.ndarray:
    """Each word's probability: the product of sigmoid(±node · hidden) along its path."""
    scores = nodes @ hidden
    branches = _log_sigmoid(np.stack([scores, -scores], axis=1).ravel())
    words = np.repeat(np.arange(len(tree)), tree.depths)
    return np.exp(np.bincount(words, branches[tree.paths[1]], len(tree)))


def sentence_scores(
    corpus: Corpus,
    rows: np.ndarray,
    vectors: np.ndarray,
    nodes: np.ndarray,
    tree: Tree,
    settings: Word2VecSettings,
) -> np.ndarray:
    """Each sentence's log-likelihood under the tree, over whole windows and all known words."""
    window = settings.window or max(1, corpus.longest_sentence)
    settings = dataclasses.replace(settings, window=window, shrink_windows=False)
    choices = np.column_stack([np.maximum(rows, 0), (rows >= 0) * np.int64(CERTAIN)])
    examples = Examples.of(corpus, choices.astype(np.uint32), settings)
    totals = np.zeros(len(corpus))
    step = max(1, _BATCH_FLOATS // (32 * examples.reach * settings.vector_size))
    for begin in range(0, len(examples), step):
        text = examples.windows(begin, min(begin + step, len(examples)), 0)
        owners = text.documents[text.sentences[text.centres]]
        np.add.at(totals, owners, _centre_scores(text, vectors, nodes, tree, settings))
    return totals.astype(np.float32)


def _centre_scores(
    text: Windows, vectors: np.ndarray, nodes: np.ndarray, tree: Tree, settings: Word2VecSettings
) -> np.ndarray:
    """Each centre's log-likelihood given its window. As in gensim, CBOW scores a lone word too."""
    first, words = text.centres[:1].sum(), text.words[text.centres]
    centres, contexts = text.pairs()
    inputs = vectors[text.words[contexts]]
    if settings.sg:
        pairs = _log_likelihoods(inputs, text.words[centres], nodes, tree)
        return np.bincount(centres - first, pairs, len(words))
    hidden = np.zeros((len(words), vectors.shape[1]), np.float32)
    np.add.at(hidden, centres - first, inputs)
    if settings.cbow_mean:
        hidden /= np.maximum(np.bincount(centres - first, minlength=len(words)), 1)[:, None]
    return _log_likelihoods(hidden, words, nodes, tree)


def _log_likelihoods(
    hidden: np.ndarray, words: np.ndarray, nodes: np.ndarray, tree: Tree
) -> np.ndarray:
    """For each row of `hidden`, the log of its word's probability."""
    links, owners = members_of(*tree.paths, words), np.repeat(range(len(words)), tree.depths[words])
    owners = owners.astype(np.intp)
    # A link is 2 * node + branch, and branch 1 negates the score.
    scores = np.einsum("ij,ij->i", hidden[owners], nodes[links >> 1]) * (1 - 2 * (links & 1))
    return np.bincount(owners, _log_sigmoid(scores), len(words))
