"""Ways to predict a target word or label from a hidden vector h, with output rows y.

Each takes one step of SGD on the rows that it uses, y -= rate * ∂L/∂y, and returns the loss L and
its gradient ∂L/∂h, both from before that step. Bind the arguments before `hidden` with
`functools.partial`, and it is an `Objective` for `word2vec`, `fasttext` and `doc2vec`.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

Objective = Callable[[np.ndarray, int, float], tuple[float, np.ndarray]]
"""Takes the hidden vector, the target word and the rate. Returns L and ∂L/∂h."""


def sigmoid(scores: np.ndarray) -> np.ndarray:
    """σ(s) = 1 / (1 + exp(-s)), in a form that cannot overflow."""
    return np.exp(-np.logaddexp(0, -scores))


def full_softmax(
    outputs: np.ndarray, hidden: np.ndarray, target: int, rate: float
) -> tuple[float, np.ndarray]:
    """Score every word, which takes time in proportion to the vocabulary.

        p[w] = exp(y[w]·h) / Σ exp(y[v]·h)        L = -log p[target]

    The derivative of L by the score of w is p[w], less 1 for the target. This is equation 2 of
    Mikolov et al. (2013), "Distributed representations of words and phrases and their
    compositionality".
    """
    scores = outputs @ hidden
    logs = scores - np.logaddexp.reduce(scores)
    errors = np.exp(logs)
    errors[target] -= 1
    gradient = errors @ outputs
    outputs -= rate * np.outer(errors, hidden)
    return float(-logs[target]), gradient


def negative_sampling(
    outputs: np.ndarray,
    noise: Iterator[int],
    negatives: int,
    hidden: np.ndarray,
    target: int,
    rate: float,
) -> tuple[float, np.ndarray]:
    """Tell the target from a few noise words, by a logistic regression on each.

        L = -log σ(y[target]·h) - Σ log σ(-y[noise]·h)

    This is equation 4 of Mikolov et al. (2013), "Distributed representations of words and phrases
    and their compositionality". As in their program, a draw of the target itself is skipped. The
    paper draws the `noise` by the words' counts to the power 3/4.
    """
    others = [word for word in islice(noise, negatives) if word != target]
    return _logistic(outputs, [target, *others], [1] + [0] * len(others), hidden, rate)


def hierarchical_softmax(
    outputs: np.ndarray,
    paths: Sequence[Sequence[int]],
    hidden: np.ndarray,
    target: int,
    rate: float,
) -> tuple[float, np.ndarray]:
    """Walk down a binary tree whose leaves are the words, by a logistic regression at each node.

        L = -Σ log σ(±y[node]·h), with + for branch 0 and - for branch 1

    The chances of a node's branches add up to 1, and so do those of all words. It follows Morin
    and Bengio (2005), "Hierarchical probabilistic neural network language model". `paths` comes
    from `huffman_paths`.
    """
    nodes = [link // 2 for link in paths[target]]
    labels = [1 - link % 2 for link in paths[target]]
    return _logistic(outputs, nodes, labels, hidden, rate)


def one_vs_all(
    outputs: np.ndarray, others: Sequence[int], hidden: np.ndarray, target: int, rate: float
) -> tuple[float, np.ndarray]:
    """Ask of every label whether a text has it. It has the target, and the `others`.

    L = -Σ log σ(±y[label]·h), with + for the text's labels and - for the rest
    """
    rows = list(range(len(outputs)))
    return _logistic(outputs, rows, [int(row in (target, *others)) for row in rows], hidden, rate)


def _logistic(
    outputs: np.ndarray, rows: list[int], labels: list[int], hidden: np.ndarray, rate: float
) -> tuple[float, np.ndarray]:
    """L = -log σ(s) for the label 1, and -log σ(-s) for 0. Either way, ∂L/∂s = σ(s) - label."""
    scores = outputs[rows] @ hidden
    loss = np.logaddexp(0, np.where(labels, -scores, scores)).sum()
    errors = sigmoid(scores) - labels
    gradient = errors @ outputs[rows]
    for row, error in zip(rows, errors, strict=True):
        outputs[row] -= rate * error * hidden
    return float(loss), gradient
