"""GloVe, one cell of the co-occurrence matrix at a time. It is the twin of `kernels.glove`.

It follows Pennington, Socher and Manning (2014), "GloVe: Global vectors for word representation".
"""

import numpy as np


def squared_error(
    word: np.ndarray, context: np.ndarray, target: float, weight: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """One term of the paper's equation 8, halved: L = weight * (w·c + a + b - target)² / 2.

    Args:
        word: The vector w, and then its bias a.
        context: The vector c, and then its bias b.
        target: The logarithm of how often the two occur together.
        weight: min(1, (count / x_max) ** 0.75) in the paper.

    Returns:
        L, and its gradients by `word` and by `context`.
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

    Args:
        words: A vector and its bias for each word. All four matrices are changed in place.
        word_squares: The sums for `words`, which start at 1.
        contexts: A vector and its bias for each context.
        context_squares: The sums for `contexts`.
        cells: A word and a context in each row.
        targets: Each cell's target and weight.
        rate: The learning rate.

    Returns:
        The sum of the losses.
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
