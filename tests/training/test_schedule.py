import numpy as np
import pytest

from fastvec import Corpus, Word2Vec
from fastvec.training.schedule import Run


def test_the_rate_holds_still_for_each_of_a_few_batches():
    run = Run(2, 1.0, 0.0, 1, "", done=1, batch=0.4)
    rates = [run.rate_at(fraction) for fraction in (0, 0.39, 0.4, 0.79, 0.8, 1)]
    assert rates == pytest.approx([0.5, 0.5, 0.3, 0.3, 0.1, 0.1])


def test_it_falls_in_one_line_over_many():
    run = Run(2, 1.0, 0.0, 1, "", batch=0.001)
    assert [run.rate_at(0), run.rate_at(1)] == pytest.approx([1, 0.5], abs=1e-3)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(("tokens", "batch"), [(100, 10_000), (100, 20), (25_000, 10_000)])
def test_workers_train_each_token_at_the_rate_of_its_batch(tokens, batch, workers):
    """Each word occurs once, so its output row moves once, by the rate times half its context."""
    corpus = Corpus.from_ids(np.arange(tokens).reshape(-1, 2))
    settings = {"min_count": 1, "sample": 0, "negative": 1, "ns_exponent": 9, "sorted_vocab": 0}
    model = Word2Vec(vector_size=12, batch_words=batch, workers=workers, **settings)
    model.build_vocab_from_freq(dict.fromkeys(range(tokens), 1) | {"all noise": 10**9})
    model.wv.vectors[:], model.wv.vectors_lockf = 1e-3, np.zeros(1, np.float32)
    model.train(corpus, epochs=1, start_alpha=0.02, end_alpha=0.01)
    expected = 0.02 - 0.01 * (np.arange(tokens) // batch * batch / tokens)
    rates = np.sort(model.syn1neg[:tokens, 0] * 2e3)[::-1]  # Chunks train in a shuffled order.
    np.testing.assert_allclose(rates, expected, rtol=1e-4)
