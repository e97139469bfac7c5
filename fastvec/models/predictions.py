"""What a trained word2vec model says about words and sentences."""

import numpy as np

from fastvec.kernels.word2vec import Text
from fastvec.training.tables import Paths, ragged_range

_BATCH_FLOATS = 1 << 22


def _log_sigmoid(scores: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -scores.astype(np.float64))


def softmax_probabilities(hidden: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    scores = (outputs @ hidden).astype(np.float64)
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def leaf_probabilities(hidden: np.ndarray, nodes: np.ndarray, paths: Paths) -> np.ndarray:
    scores = nodes @ hidden
    branches = _log_sigmoid(np.stack([scores, -scores], axis=1).ravel())
    words = np.repeat(np.arange(len(nodes)), np.diff(paths.starts))
    return np.exp(np.bincount(words, branches[paths.links], len(nodes)))


def log_likelihoods(
    hidden: np.ndarray, words: np.ndarray, nodes: np.ndarray, paths: Paths
) -> np.ndarray:
    """For each row of `hidden`, the log of its word's probability under the tree."""
    starts, stops = paths.starts[words], paths.starts[words + 1]
    links, owners = (
        paths.links[ragged_range(starts, stops)],
        np.repeat(np.arange(len(words)), stops - starts),
    )
    scores = np.einsum("ij,ij->i", hidden[owners], nodes[links >> 1]) * (1 - 2 * (links & 1))
    return np.bincount(owners, _log_sigmoid(scores), len(words))


def centre_scores(
    text: Text, vectors: np.ndarray, nodes: np.ndarray, paths: Paths, skipgram: bool, average: bool
) -> np.ndarray:
    """Each centre's log-likelihood given its window. As in gensim, CBOW scores a lone word too."""
    centres = np.arange(text.first, text.last)
    sizes = text.stops[centres] - text.starts[centres]
    places, owners = (
        ragged_range(text.starts[centres], text.stops[centres]),
        np.repeat(centres, sizes),
    )
    places, owners = places[places != owners], owners[places != owners]
    inputs = vectors[text.words[places]]
    if skipgram:
        pairs = log_likelihoods(inputs, text.words[owners], nodes, paths)
        return np.bincount(owners - text.first, pairs, len(centres))
    hidden = np.zeros((len(centres), vectors.shape[1]), np.float32)
    np.add.at(hidden, owners - text.first, inputs)
    if average:
        hidden /= np.maximum(sizes - 1, 1)[:, None]
    return log_likelihoods(hidden, text.words[centres], nodes, paths)


def batch_tokens(window: int, width: int) -> int:
    """How many centres `centre_scores` can take in bounded memory."""
    return max(1, _BATCH_FLOATS // (32 * window * width))
