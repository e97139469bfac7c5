"""The training kernel against the NumPy tile, on the same draws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastvec.kernels.objectives import LINK_BLOCK
from fastvec.kernels.phases import DIVERGED_SCORE, SCORE_LIMIT
from fastvec.settings import WIDEST_WINDOW
from fastvec.training.inputs import HASHED_WORDS
from tests.problems import INFERENCE, TRAINING, Diverged, Problem, by_kernel, by_twin, mean_steps

each_case = pytest.mark.parametrize("case", TRAINING + INFERENCE, ids=str)


def case_of(input, objective):
    return next(case for case in TRAINING if case[:2] == (input, objective))


def check(problem, **how):
    found, expected = by_kernel(problem, **how), by_twin(problem)
    for part, wanted in zip(found[:2], expected[:2], strict=True):
        np.testing.assert_allclose(part, wanted, rtol=1e-5, atol=1e-5 * np.abs(wanted).max())
    assert found[2:] == pytest.approx(expected[2:], rel=1e-4, abs=1e-4)
    frozen = problem.locks == 0
    np.testing.assert_array_equal(found.inputs[frozen], problem.inputs[frozen])
    if not problem.case.learns:
        np.testing.assert_array_equal(found.outputs, problem.outputs)


@each_case
@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**32),
    words=st.integers(2, 40),
    lengths=st.lists(st.integers(0, 3) | st.integers(0, 45), min_size=1, max_size=7).filter(any),
    spacing=st.sampled_from(["unpadded", "padded", "strided"]),
    private=st.booleans(),
)
def test_kernel_matches_twin(case, seed, words, lengths, spacing, private):
    random = np.random.default_rng([seed, words, *lengths])

    def pick(*options):
        return options[random.integers(len(options))]

    shared = pick(1, 4, 7, 20)
    problem = Problem.random(
        case,
        seed,
        words,
        lengths,
        window=pick(1, 2, 5, 12),
        rate=0.008,
        margins=(pick(0, 1, 6), pick(0, 2)),
        shrinks=pick(False, True),
        dense_reach=pick(1, 3, 99),
        key=int(random.integers(2**64, dtype=np.uint64)),
        examples=pick(1, 4, 8, 32),
        group=pick(32, 64),
        most_targets=pick(1, 5, 16),
        average=pick(False, True),
        largest_change=pick(1e-3, 0.01, 1.0),
        at_once=pick(False, False, True),
        negatives=pick(1, 2, 5, 8, 9, 17),
        shared=shared,
        fresh=pick(1, -(-shared // 3), shared),
        block=pick(1, 3, 4),
    )
    check(problem, spacing=spacing, private=private)


@each_case
def test_a_vocabulary_of_one_word(case):
    """Its tree has no node, and its noise is always the target."""
    check(Problem.random(case, words=1))


@each_case
def test_lone_words_with_no_tags_and_no_ngrams(case):
    members = {} if case.parts else {"members": [[]] * 9}
    check(Problem.random(case, lengths=[1] * 9, **members))


@each_case
def test_the_widest_window(case):
    check(Problem.random(case, window=WIDEST_WINDOW, shrinks=True))


@each_case
def test_counting_the_loss_changes_no_row(case):
    counted, plain = (by_kernel(Problem.random(case), with_loss=each) for each in (True, False))
    np.testing.assert_array_equal(plain.inputs, counted.inputs)
    np.testing.assert_array_equal(plain.outputs, counted.outputs)


@each_case
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e3 * DIVERGED_SCORE])
def test_divergence_stops_before_any_row_moves(case, value):
    problem = Problem.random(case, lengths=[20], members=[[0, 1]] * 9)
    problem.outputs[:] = value
    with pytest.raises(Diverged) as stop:
        by_kernel(problem)
    np.testing.assert_array_equal(stop.value.args[0].inputs, problem.inputs)
    np.testing.assert_array_equal(stop.value.args[0].outputs, problem.outputs)


@each_case
def test_an_overflowing_step_stops_before_the_inputs_move(case):
    problem = Problem.random(case, lengths=[20], members=[[0, 1]] * 9, rate=1e30)
    with pytest.raises(Diverged) as stop:
        by_kernel(problem)
    np.testing.assert_array_equal(stop.value.args[0].inputs, problem.inputs)


@pytest.mark.parametrize("objective", ["shared", "own"])
def test_more_noise_than_is_kept_at_a_time(objective):
    problem = Problem.random(case_of("skipgram", objective), words=30, lengths=[300], window=9)
    check(problem.but(rate=1e-3, most_targets=2, shared=20, fresh=9))


def test_thousands_of_inputs_and_outputs():
    problem = Problem.random(case_of("cbow", "shared"), words=500, lengths=[1500], window=2000)
    check(problem.but(margins=(740, 750), rate=1e-4, negatives=600, shared=1200))


@pytest.mark.parametrize("input", ["skipgram", "skipgram_subwords"])
def test_words_with_the_same_hash_stay_apart(input):
    """A word may then get two means, which is the same as one at a small rate."""
    step, rate = HASHED_WORDS, 2.0**-12
    problem = Problem.random(case_of(input, "shared"), words=2 * step + 2, rate=rate)
    sentences = [[1 + word % 3 * step for word in each] for each in problem.sentences]
    problem = problem.but(sentences=sentences)
    problem.counts[:] = 1
    problem.counts[1::step] = 2**40  # The noise is those words too.
    problem.locks[:] = 1
    found, expected = (mean_steps(problem, [by(problem)], rate) for by in (by_kernel, by_twin))
    for part, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(part, wanted, atol=0.01 * np.abs(wanted).max())


def lone_pair(x, y, **given):
    """Word 0 predicts word 1, and its noise is that target."""
    problem = Problem.random(case_of("skipgram", "own"), words=2, sentences=[[0, 1]], **given)
    problem.inputs[:], problem.outputs[:], problem.locks[:] = x, y, 1
    problem.counts[:] = 1, 2**50
    return by_kernel(problem.but(margins=(0, 1)))


@pytest.mark.parametrize(("limit", "change"), [(100.0, 12.5), (2.0, 2), (0.25, 0.25)])
def test_a_step_moves_a_score_no_further_than_the_limit(limit, change):
    """From a score of 0, the whole step would move it by rate / 2 * y²."""
    trained = lone_pair(0, 5, rate=1, largest_change=limit)
    assert trained.inputs[0, 0] * 5 == pytest.approx(change, rel=1e-4)


def test_large_scores_give_finite_steps_and_loss():
    wrong, right = (lone_pair(sign * 30, 30, rate=1e-3) for sign in (-1, 1))
    assert wrong.loss == pytest.approx(SCORE_LIMIT, rel=1e-4)
    assert (wrong.inputs[0, 0], wrong.outputs[1, 0]) == pytest.approx((-29.97, 29.97))
    assert (right.inputs[0, 0], right.outputs[1, 0], right.loss) == pytest.approx((30, 30, 0))


@pytest.mark.parametrize("input", ["skipgram", "cbow"])
def test_paths_longer_than_a_block_of_links(input):
    # With these counts the tree is a chain, so the paths share long stretches too.
    words = LINK_BLOCK + 12
    case, counts = case_of(input, "tree"), 2 ** np.arange(words)
    check(Problem.random(case, words=words, lengths=(40, 9), counts=counts, rate=0.002))
