"""The twin of `kernels.softmax`, with the products between them."""

import numpy as np


def cross_entropy(
    hidden: np.ndarray, outputs: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, and the directions in which `hidden` and `outputs` lower it.

    `targets[b, w]` counts how often row `b` is to predict word `w`.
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
    """`inputs[b, w]` counts how often word `w` is among the inputs of row `b`."""
    used = np.flatnonzero(inputs.any(axis=0))
    counts = inputs[:, used]
    shares = counts / counts.sum(axis=1, keepdims=True)
    forward, backward = (shares, counts) if average else (counts, shares)
    loss, to_hidden, to_outputs = cross_entropy(forward @ vectors[used], outputs, targets)
    vectors[used] += rate * np.resize(locks, len(vectors))[used, None] * (backward.T @ to_hidden)
    outputs += rate * to_outputs
    return loss
