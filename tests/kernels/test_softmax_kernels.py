import numpy as np
import pytest

from fastvec import Corpus
from fastvec.settings import SgdSettings
from fastvec.training.inputs import WordInput
from fastvec.training.plan import Plan
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Run
from fastvec.training.softmax import Softmax
from fastvec.training.tables import Table
from tests.problems import Guarded
from tests.twins import softmax as twin


@pytest.mark.parametrize("scale", [0.3, 20])  # At 20, a plain exp would overflow.
@pytest.mark.parametrize(("words", "size"), [(5, 3), (32, 37), (77, 12)])
@pytest.mark.parametrize(("skipgram", "average"), [(True, True), (False, True), (False, False)])
def test_batch_matches_twin(skipgram, average, words, size, scale):
    random = np.random.default_rng(words)
    corpus = Corpus.from_ids(random.integers(words, size=(4, 9)), range(words))
    settings = SgdSettings(size, loss="softmax", negative=0, cbow_mean=average)
    sampling, locks = Sampling(corpus.counts, 0, 1), random.choice(np.float32([0, 0.5, 1]), words)
    plan = Plan(settings, sampling, [WordInput(skipgram, 0)], [], 9, 0)
    examples = plan.examples(corpus, np.arange(words))
    text = examples.windows(0, 36, 1)
    x, y = random.normal(0, scale, (2, words, size)).astype(np.float32) / np.float32(size**0.25)
    inputs, outputs = Guarded(x, "strided"), Guarded(y, "padded")
    tables = {"vectors": Table(inputs.matrix, locks), "syn1neg": Table(outputs.matrix)}
    tally = Softmax(plan, examples, Run(1, 0, 0, 0, ""), 1).train(tables, text, 0.01)

    places, reaches = np.arange(36), text.reaches[:, None]
    distances, sentences = np.abs(places[:, None] - places), places // 9
    is_context = (distances > 0) & (distances <= reaches) & (sentences[:, None] == sentences)
    one_hot, x, y = np.eye(words)[text.words], x.astype(float), y.astype(float)
    sides = (one_hot, is_context.T @ one_hot) if skipgram else (is_context @ one_hot, one_hot)
    assert tally.loss == pytest.approx(twin.train_batch(x, y, locks, *sides, average, 0.01), 1e-4)
    assert tally.predictions == sides[1].sum()
    np.testing.assert_allclose(inputs.checked(), x, atol=1e-4 * scale)
    np.testing.assert_allclose(outputs.checked(), y, atol=1e-4 * scale)
