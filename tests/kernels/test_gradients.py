"""The twins' gradients against finite differences."""

import numpy as np
import pytest

from fastvec.kernels.outputs import Negatives, Tree
from fastvec.kernels.word2vec import Inputs, Pace, Text
from fastvec.reference import glove, softmax, word2vec
from fastvec.training.tables import huffman_paths

RANDOM = np.random.default_rng(0)
WEIGHTS, TARGETS = RANDOM.integers(-2, 3, (4, 4)), RANDOM.integers(0, 3, (4, 4))


def logistic(x, y):
    loss, steps = word2vec.logistic(x, y, WEIGHTS)
    return loss, steps @ y, steps.T @ x


def descent(loss, array):
    """Minus the gradient of `loss()` with respect to `array`."""
    result = np.zeros_like(array)
    for at in np.ndindex(array.shape):
        for sign in 1, -1:
            array[at] += sign * 1e-6
            result[at] -= sign * loss() / 2e-6
            array[at] -= sign * 1e-6
    return result


@pytest.mark.parametrize(
    ("objective", "shape"),
    [
        (logistic, (4, 3)),
        (lambda x, y: softmax.cross_entropy(x, y, TARGETS), (4, 3)),
        (lambda x, y: glove.squared_error(x, y, 1.7, 0.4), (5,)),
    ],
)
def test_objectives(objective, shape):
    x, y = np.random.default_rng(1).normal(size=(2, *shape))
    for array, direction in zip((x, y), objective(x, y)[1:], strict=True):
        np.testing.assert_allclose(direction, descent(lambda: objective(x, y)[0], array), atol=1e-6)


@pytest.mark.parametrize("hierarchical", [False, True])
@pytest.mark.parametrize(("train", "contexts"), [(word2vec.skipgram, 1), (word2vec.cbow, 3)])
def test_a_whole_step_follows_the_loss_it_reports(train, contexts, hierarchical):
    """CBOW gives each of its contexts the step of their mean, which is 3 times their own."""
    x, y = np.random.default_rng(2).normal(size=(2, 6, 3))
    text = Text(np.array([0, 3, 5, 3]), np.zeros(4, int), np.full(4, 4), 1, 3)

    def step(x, y, rate):
        loss = (
            Tree(y, y[:0], *huffman_paths(np.arange(1, 7)))
            if hierarchical
            else Negatives(y, np.array([[1, 3, 1]]))
        )
        return train(text, Inputs(x, np.ones(1)), loss, Pace(rate, 0, 2, 16, np.inf, True, True))

    moved_x, moved_y = x.copy(), y.copy()
    step(moved_x, moved_y, rate := 1e-8)  # So small that the order of the moves does not count.
    np.testing.assert_allclose(
        (moved_x - x) / rate, contexts * descent(lambda: step(x, y, 0), x), atol=1e-6
    )
    np.testing.assert_allclose((moved_y - y) / rate, descent(lambda: step(x, y, 0), y), atol=1e-6)
