import numpy as np
import pytest

from fastvec import Corpus, Word2Vec
from fastvec.reference import softmax as twin
from fastvec.training.plan import Plan
from fastvec.training.softmax import Softmax


@pytest.mark.parametrize("scale", [0.3, 20])  # At 20, a plain exp would overflow.
@pytest.mark.parametrize(("words", "size"), [(5, 3), (32, 37), (77, 12)])
@pytest.mark.parametrize(("sg", "average"), [(1, 1), (0, 1), (0, 0)])
def test_batch_matches_twin(sg, average, words, size, scale):
    random = np.random.default_rng(words)
    corpus = Corpus.from_ids(random.integers(words, size=(4, 9)), range(words))
    settings = Word2Vec(
        vector_size=size, loss="softmax", sg=sg, cbow_mean=average, sample=0
    )._settings()
    plan = Plan(settings, corpus.counts, 9)
    reading = plan.read(corpus, np.arange(words))
    text, locks = reading.text(0, 36, 1), random.choice(np.float32([0, 0.5, 1]), words)
    x, y = random.normal(0, scale, (2, words, size)).astype(np.float32)
    matrices = {"vectors": plan.layout.pad(x), "syn1neg": plan.layout.pad(y)}
    tally = Softmax(plan, reading, 1, 0).train(matrices, locks, text, (0.01, 0.01))

    places = np.arange(36)
    is_context = (
        (text.starts[:, None] <= places) & (places < text.stops[:, None]) & ~np.eye(36, dtype=bool)
    )
    one_hot, x, y = np.eye(words)[text.words], x.astype(float), y.astype(float)
    sides = (one_hot, is_context.T @ one_hot) if sg else (is_context @ one_hot, one_hot)
    assert tally.loss == pytest.approx(
        twin.train_batch(x, y, locks, *sides, average, 0.01), rel=1e-4
    )
    assert tally.predictions == sides[1].sum()
    np.testing.assert_allclose(matrices["vectors"][:, :size], x, atol=1e-4 * scale)
    np.testing.assert_allclose(matrices["syn1neg"][:, :size], y, atol=1e-4 * scale)
