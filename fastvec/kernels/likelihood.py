"""The log-likelihood of sentences under hierarchical softmax. `reference.word2vec` has its twin."""

import math
from functools import cache
from typing import Any

import numpy as np

from fastvec.kernels.addresses import Address, address
from fastvec.kernels.dots import dot_all
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.merge import combine
from fastvec.kernels.simd import OCTET, lane, maximum, minimum
from fastvec.kernels.structs import Float32s, Int32s, Int64s, Matrix, Struct


class Scoring(Struct):
    """A model, and the sentences `words[offsets[s] : offsets[s + 1]]` as its rows."""

    vectors: Matrix
    nodes: Matrix
    starts: Int64s  # `starts` and `links` are as in `Tree.paths`.
    links: Int32s
    window: int
    is_skipgram: bool
    average: bool
    words: Int32s
    offsets: Int64s
    hidden: Float32s  # CBOW sums a window's rows here.
    scores: Float32s  # This receives each sentence's log-likelihood.


@inline
def _node(job: Scoring, place: int, last: int) -> Address:
    return address(job.nodes, job.links[minimum(place, last)] >> 1)


@inline
def _log_probability(job: Scoring, hidden: Address, word: int, layout: Any) -> float:
    """The sum of log σ(s) = min(s, 0) - log(1 + exp(-|s|)) along the word's path.

    The logarithms' arguments are multiplied, so that a path takes only one logarithm.
    """
    total, product, last = 0.0, 1.0, job.starts[word + 1] - 1
    for at in range(job.starts[word], last + 1, OCTET):
        nodes = (
            _node(job, at, last),
            _node(job, at + 1, last),
            _node(job, at + 2, last),
            _node(job, at + 3, last),
            _node(job, at + 4, last),
            _node(job, at + 5, last),
            _node(job, at + 6, last),
            _node(job, at + 7, last),
        )
        dots = dot_all((hidden,), nodes, layout)
        for k in range(minimum(OCTET, last + 1 - at)):
            size = abs(lane(dots, k))
            score = np.float64(lane(dots, k)) * (1 - 2 * (job.links[at + k] & 1))
            total += (score - size) / 2
            product *= 1.0 + math.exp(-size)
    return total - math.log(product)


@cache
def sentence_scorer(layout: Layout) -> Any:
    """The kernel that fills in `scores`, for vectors of this layout."""

    def score_sentences(job: Scoring) -> None:
        hidden, size = address(job.hidden, 0), len(job.hidden)
        for sentence in range(len(job.scores)):
            begin, end, total = job.offsets[sentence], job.offsets[sentence + 1], 0.0
            for centre in range(begin, end):
                word = np.int64(job.words[centre])
                low, high = (
                    maximum(begin, centre - job.window),
                    minimum(end, centre + job.window + 1),
                )
                weight = np.float32(1 / maximum(high - low - 1, 1) if job.average else 1)
                for column in range(0 if job.is_skipgram else size):
                    job.hidden[column] = 0
                for place in range(low, high):
                    context = address(job.vectors, job.words[place])
                    if place != centre and job.is_skipgram:
                        total += _log_probability(job, context, word, layout)
                    elif place != centre:
                        combine(hidden, True, context, weight, size)
                if not job.is_skipgram:
                    total += _log_probability(job, hidden, word, layout)
            job.scores[sentence] = total

    return kernel(score_sentences)
