import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec.training.sampling import (
    CERTAIN,
    Sampling,
    alias_table,
    keep_probabilities,
    noise_probabilities,
)


def test_subsampling_follows_word2vecs_formula():
    counts = np.array([200_000, 50_000, 10_000, 2_000, 100])
    share = 1e-2 * counts.sum() / counts
    expected = np.minimum(1, (np.sqrt(1 / share) + 1) * share)
    np.testing.assert_allclose(keep_probabilities(counts, 1e-2), expected)
    assert (keep_probabilities(counts, 0) == 1).all()


def test_a_sample_from_one_up_is_the_count_above_which_words_are_thinned():
    keep = keep_probabilities(np.array([100, 6000, 7000]), 1000)
    assert keep[:2].tolist() == [1, 1] and keep[2] < 1


def test_a_word_that_occurs_twice_is_never_thinned():
    assert keep_probabilities(np.array([2, 1, 1, 0]), 1e-3).tolist() == [1] * 4


def test_a_word_with_no_row_never_survives_and_a_rare_one_always_does():
    choices = Sampling(np.array([10**9, 1]), 1e-3, 0.75).choices(np.array([1, -1, 0]))
    assert choices[:2].tolist() == [[1, CERTAIN], [0, 0]]
    assert choices[2, 1] / CERTAIN == pytest.approx(1e-3**0.5 + 1e-3)


@pytest.mark.parametrize("exponent", [0.75, 0, -0.5, 500])
@given(st.lists(st.integers(0, 10**12) | st.just(5), min_size=1, max_size=60))
def test_alias_table_holds_exactly_the_probabilities(exponent, counts):
    probabilities = noise_probabilities(np.array(counts, np.int64), exponent)
    own, aliases = alias_table(probabilities).T.astype(np.int64)
    assert (own <= CERTAIN).all()
    mass = own + np.bincount(aliases, CERTAIN - own, len(counts))
    np.testing.assert_allclose(mass / CERTAIN / len(counts), probabilities, atol=1e-9)
