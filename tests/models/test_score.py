from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastvec import Corpus, Word2Vec
from fastvec.models import predictions
from fastvec.reference.objectives import hierarchical_softmax
from fastvec.reference.word2vec import log_likelihood

RANDOM = np.random.default_rng(0)
# The words from 30 on are unknown.
TEXT = [RANDOM.integers(0, 34, length).tolist() for length in [0, 1, 2, 40, 0, *range(12), 0]]


def make(**settings):
    """A model whose paths have from 1 to 29 nodes."""
    model = Word2Vec(vector_size=12, hs=1, negative=0, min_count=1, workers=2, **settings)
    model.build_vocab_from_freq({word: 2**word for word in range(30)})
    model.wv.vectors[:], model.syn1[:] = np.random.default_rng(1).normal(0, 0.5, (2, 30, 12))
    return model


def expected(model):
    starts, links = model.tree.paths
    paths = np.split(links, starts[1:-1])
    objective = partial(hierarchical_softmax, model.syn1.astype(np.float64), paths)
    known, window = model.wv.key_to_index, model.window or 100
    sentences = [[known[word] for word in words if word in known] for words in TEXT]
    return [
        log_likelihood(model.wv.vectors, rows, window, objective, model.sg, model.cbow_mean)
        for rows in sentences
    ]


@pytest.mark.parametrize("window", [3, None])
@pytest.mark.parametrize("settings", [{"sg": 1}, {"cbow_mean": 1}, {"cbow_mean": 0}], ids=str)
def test_scores_are_the_textbooks_in_any_batch(settings, window, monkeypatch):
    model = make(window=window, **settings)
    scores = model.score(TEXT)
    assert_allclose(scores, expected(model), rtol=1e-5)
    assert_array_equal(scores, [model.score([words])[0] for words in TEXT])
    monkeypatch.setattr(predictions, "_BLOCK_PATHS", 9)
    padded = [[*map(float, words), None] for words in TEXT]
    for source in TEXT, Corpus.from_sentences(TEXT), padded, map(np.array, TEXT):
        assert_array_equal(scores, model.score(source))


def test_scores_follow_edits_and_assignments():
    model = make()
    model.score(TEXT)
    model.syn1 *= 300
    assert_allclose(model.score(TEXT), expected(model), rtol=1e-5)
    model.wv.vectors, model.window = np.asfortranarray(model.wv.vectors / 300, np.float64), 1
    assert_allclose(model.score(TEXT), expected(model), rtol=1e-5)
    model.syn1 = model.syn1[:, :5]
    with pytest.raises(ValueError, match="syn1 must be"):
        model.score(TEXT)
