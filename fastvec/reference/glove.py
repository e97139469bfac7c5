"""The twin of `kernels.glove`."""

import numpy as np


def squared_error(
    word: np.ndarray, context: np.ndarray, target: float, weight: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """One cell's loss, and the directions in which the two vectors lower it."""
    error = target - word @ context
    return float(weight * error**2 / 2), weight * error * context, weight * error * word


def train_cells(
    words: np.ndarray, contexts: np.ndarray, cells: np.ndarray, targets: np.ndarray, rate: float
) -> float:
    """`words[i]` and `contexts[j]` each hold a vector, and under it its sums of squared steps."""
    total = 0.0
    for (i, j), (target, weight) in zip(cells, targets, strict=True):
        loss, *directions = squared_error(words[i, 0], contexts[j, 0], target, weight)
        for (vector, squares), direction in zip((words[i], contexts[j]), directions, strict=True):
            vector += rate * direction / np.sqrt(squares)
            squares += (rate * direction) ** 2
        total += loss
    return total
