"""The twin of `kernels.softmax`, with the products between them."""

import numpy as np


def cross_entropy(
    hidden: np.ndarray, outputs: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """`objectives.full_softmax` for a batch.

    Args:
        hidden: A vector for each row of the batch.
        outputs: A vector for each word.
        targets: `[b, w]` counts how often row b is to predict word w.

    Returns:
        The loss, and the directions in which `hidden` and `outputs` lower it.
    """
    scores = hidden @ outputs.T
    scores -= scores.max(axis=1, keepdims=True)
    weights = np.exp(scores)
    totals = weights.sum(axis=1, keepdims=True)
    steps = targets - weights * (targets.sum(axis=1, keepdims=True) / totals)
    loss = (targets * (np.log(totals) - scores)).sum(dtype=np.float64)
    return float(loss), steps @ outputs, steps.T @ hidden


def train_batch(
    vectors: np.ndarray,
    outputs: np.ndarray,
    locks: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
    average: bool,
    rate: float,
) -> float:
    """One step for a whole batch, with the shares of `word2vec.cbow`.

    Args:
        vectors: Each word's input row. It is changed in place.
        outputs: Each word's output row. It is changed in place.
        locks: Each input row's step is scaled by its lock.
        inputs: `[b, w]` counts how often word w is among the inputs of row b.
        targets: `[b, w]` counts how often row b is to predict word w.
        average: Whether a hidden vector is the mean of its inputs, or else their sum.
        rate: The learning rate.

    Returns:
        The loss before the step.
    """
    used = np.flatnonzero(inputs.any(axis=0))
    counts = inputs[:, used]
    shares = counts / counts.sum(axis=1, keepdims=True)
    forward, backward = (shares, counts) if average else (counts, shares)
    loss, to_hidden, to_outputs = cross_entropy(forward @ vectors[used], outputs, targets)
    vectors[used] += rate * np.resize(locks, len(vectors))[used, None] * (backward.T @ to_hidden)
    outputs += rate * to_outputs
    return loss
