"""GloVe, one cell of the co-occurrence matrix at a time.

It follows Pennington, Socher and Manning (2014), "GloVe: Global vectors for word representation".
"""

import numpy as np


def squared_error(
    word: np.ndarray, context: np.ndarray, target: float, weight: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """One term of the paper's equation 8, halved: L = weight * (w·c + a + b - target)² / 2.

    `word` is the vector w and its bias a, and `context` is c and b. The target is log(count), and
    the weight is min(1, (count / x_max) ** 0.75). Returns L and its gradients by both rows.
    """
    error = word[:-1] @ context[:-1] + word[-1] + context[-1] - target
    by_word, by_context = np.append(context[:-1], 1), np.append(word[:-1], 1)
    return float(weight * error**2 / 2), weight * error * by_word, weight * error * by_context


def train_cells(
    words: np.ndarray,
    word_squares: np.ndarray,
    contexts: np.ndarray,
    context_squares: np.ndarray,
    cells: np.ndarray,
    targets: np.ndarray,
    rate: float,
) -> float:
    """AdaGrad: each number's step is divided by the root of its earlier steps' summed squares.

    Those sums start at 1. A row of `cells` is a word and a context, and a row of `targets` is that
    cell's target and weight. Returns the total loss.
    """
    total = 0.0
    for (i, j), (target, weight) in zip(cells, targets, strict=True):
        loss, *gradients = squared_error(words[i], contexts[j], target, weight)
        sides = (words[i], word_squares[i]), (contexts[j], context_squares[j])
        for (row, squares), gradient in zip(sides, gradients, strict=True):
            row -= rate * gradient / np.sqrt(squares)
            squares += (rate * gradient) ** 2
        total += loss
    return total
