"""Each reference's step against finite differences of the loss that it reports."""

import itertools
from functools import partial

import numpy as np
import pytest

from fastvec.reference import classifier, doc2vec, fasttext, glove, objectives, word2vec
from fastvec.reference.huffman import huffman_paths
from tests.twins import softmax

WORDS = 6
PATHS = huffman_paths(np.array([9, 1, 4, 2, 2, 30]))
BAGS = [[0, 6, 7], [1], [2, 7, 7, 8], [3, 6], [4], [5, 8]]
OBJECTIVES = {
    "softmax": lambda y: partial(objectives.full_softmax, y),
    # The noise repeats a word, and holds the target.
    "negative": lambda y: partial(objectives.negative_sampling, y, iter([1, 3, 1, 5]), 4),
    "tree": lambda y: partial(objectives.hierarchical_softmax, y, PATHS),
    "one-vs-all": lambda y: partial(objectives.one_vs_all, y, [4]),
}
# The function, its arguments before the target, `average`, and each row's step over its gradient.
METHODS = {
    "skip-gram": (word2vec.skipgram, [2], [], 1),
    "CBOW, mean": (word2vec.cbow, [[0, 4, 0]], [True], 3),
    "CBOW, sum": (word2vec.cbow, [[0, 4, 0]], [False], 1 / 3),
    "subword skip-gram": (fasttext.skipgram, [BAGS, 2], [], 4),
    "subword CBOW, mean": (fasttext.cbow, [BAGS, [0, 1, 2]], [True], 8),
    "subword CBOW, sum": (fasttext.cbow, [BAGS, [0, 1, 2]], [False], 1 / 8),
    "classifier": (classifier.classify, [[0, 7, 0, 8]], [], 1),
    "PV-DBOW": (doc2vec.pv_dbow, [7], [], 1),
    "PV-DM, mean": (doc2vec.pv_dm, [[6, 8], [1, 2, 1]], [True], 5),
    "PV-DM, sum": (doc2vec.pv_dm, [[6, 8], [1, 2, 1]], [False], 1 / 5),
    "PV-DM, concatenation": (doc2vec.pv_dm_concatenated, [[6], [1, 1]], [], 1),
}


def gradient(loss, array):
    result = np.zeros_like(array)
    for at in np.ndindex(array.shape):
        for sign in 1, -1:
            array[at] += sign * 1e-6
            result[at] += sign * loss() / 2e-6
            array[at] -= sign * 1e-6
    return result


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("method", METHODS)
def test_a_step_follows_the_loss(method, objective):
    (train, before, after, factor), random = METHODS[method], np.random.default_rng(0)
    x, y = random.normal(size=(9, 2)), random.normal(size=(WORDS, 6 if "concat" in method else 2))

    def step(x, y, rate):
        return train(x, *before, 3, OBJECTIVES[objective](y), rate, *after)

    step(moved_x := x.copy(), moved_y := y.copy(), rate := 0.3)
    assert (moved_x != x).any() and (moved_y != y).any()
    loss = partial(step, x, y, 0)
    np.testing.assert_allclose((x - moved_x) / rate, factor * gradient(loss, x), atol=1e-6)
    np.testing.assert_allclose((y - moved_y) / rate, gradient(loss, y), atol=1e-6)


@pytest.mark.parametrize("objective", ["softmax", "tree"])
def test_the_words_probabilities_add_up_to_one(objective):
    hidden, *y = np.random.default_rng(0).normal(size=(WORDS + 1, 4))
    predict = OBJECTIVES[objective](np.array(y))
    assert sum(np.exp(-predict(hidden, word, 0)[0]) for word in range(WORDS)) == pytest.approx(1)


def test_negative_sampling_has_the_papers_loss_and_skips_the_target():
    y, noise = np.log([[3.0], [4.0], [1 / 9]]), iter([1, 0, 2, 1, 2])
    loss, _ = objectives.negative_sampling(y, noise, 4, np.ones(1), 0, 0)
    assert np.exp(-loss) == pytest.approx(3 / 4 * 1 / 5 * 9 / 10 * 1 / 5)
    assert list(noise) == [2]


def test_contexts_stop_at_the_sentences_ends_or_are_padded():
    assert word2vec.contexts([5, 6, 7, 8, 9], 1, 2) == [5, 7, 8]
    assert doc2vec.padded_contexts([5, 6, 7], 1, 2, 0) == [0, 5, 7, 0]


def test_gloves_gradients_include_the_biases():
    word, context = np.random.default_rng(1).normal(size=(2, 5))
    cell = partial(glove.squared_error, word, context, 1.7, 0.4)
    for array, found in zip((word, context), cell()[1:], strict=True):
        np.testing.assert_allclose(found, gradient(lambda: cell()[0], array), atol=1e-6)
    assert glove.squared_error(np.array([2, 3]), np.array([5, 7]), 16, 0.5)[0] == 4


@pytest.mark.parametrize("average", [False, True])
def test_a_batch_of_full_softmax_is_the_sum_of_its_examples(average):
    random, rate = np.random.default_rng(2), 1e-8
    (x, y), (inputs, targets) = (
        random.normal(size=(2, WORDS, 3)),
        random.integers(3, size=(2, 4, 6)),
    )
    batch, singly, loss = np.array([x, y]), np.array([x, y]), 0
    for b, word in itertools.product(range(4), range(WORDS)):
        contexts, predict = np.repeat(range(WORDS), inputs[b]), OBJECTIVES["softmax"](singly[1])
        for _ in range(targets[b, word]):
            loss += word2vec.cbow(singly[0], contexts, word, predict, rate, average)
    found = softmax.train_batch(*batch, np.ones(1), inputs, targets, average, rate)
    assert found == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose((batch - [x, y]) / rate, (singly - [x, y]) / rate, 1e-4, 1e-4)
