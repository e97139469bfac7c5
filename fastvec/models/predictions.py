"""What a trained word2vec model says about words and sentences."""

from typing import Any

import numpy as np

from fastvec.kernels.layout import Layout
from fastvec.kernels.likelihood import Scoring, sentence_scorer
from fastvec.kernels.structs import Room
from fastvec.models import matrices
from fastvec.models.blocks import known_blocks
from fastvec.settings import WIDEST_WINDOW, Word2VecSettings
from fastvec.training.inference import Block, map_blocks
from fastvec.training.tree import Tree
from fastvec.vectors import KeyedVectors
from fastvec.vectors.search import top

_BLOCK_PATHS = 1 << 14  # A thread takes sentences with about so many predictions at a time.


def likeliest_outputs(
    hidden: np.ndarray, outputs: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a softmax finds likeliest, and their probabilities."""
    scores = outputs @ hidden
    best = top(scores, count)
    scores -= scores[best[0]] if len(best) else scores.max()
    weights = np.exp(scores[best], dtype=np.float64)
    return best, weights / np.exp(scores, out=scores).sum()


def leaf_probabilities(hidden: np.ndarray, nodes: np.ndarray, tree: Tree) -> np.ndarray:
    """Each word's probability: the product of sigmoid(±node · hidden) along its path."""
    scores = (nodes @ hidden).astype(np.float64)
    branches = -np.logaddexp(0, np.stack([-scores, scores], axis=1).ravel())
    words = np.repeat(np.arange(len(tree)), tree.depths)
    return np.exp(np.bincount(words, branches[tree.paths[1]], len(tree)))


def sentence_scores(
    sentences: Any,
    wv: KeyedVectors,
    vectors: np.ndarray,
    nodes: np.ndarray,
    tree: Tree,
    settings: Word2VecSettings,
) -> np.ndarray:
    """Each sentence's log-likelihood under the tree, over whole windows and all known words."""
    size, (starts, links) = settings.vector_size, tree.paths
    vectors = matrices.readable("wv.vectors", vectors, (len(tree), size))
    nodes = matrices.readable("syn1", nodes, (len(tree), size))
    score_sentences = sentence_scorer(Layout.of(size))

    def score(block: Block) -> np.ndarray:
        words, offsets = block
        job = Scoring(
            vectors=vectors,
            nodes=nodes,
            starts=starts,
            links=links,
            window=settings.window or WIDEST_WINDOW,
            is_skipgram=settings.sg,
            average=settings.cbow_mean,
            words=words,
            offsets=offsets,
            hidden=Room(size),
            scores=np.zeros(len(offsets) - 1, np.float32),
        )
        score_sentences(job)
        return job.scores

    paths_per_word = 2 * settings.reaches[1] if settings.sg else 1
    block_size = _BLOCK_PATHS // paths_per_word
    blocks = known_blocks(sentences, wv, len(tree), block_size, settings.workers)
    return map_blocks(score, blocks, settings.workers)
