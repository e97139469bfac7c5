"""The tile's expected gradient is the textbook's, with every draw enumerated.

At a tiny rate, a text's change is the sum of its examples' steps. So it is enough that each tile
meets each window size, each side of the coin and each noise word equally often.
"""

import itertools

import numpy as np
import pytest

from tests.problems import Case, Problem, by_textbook, by_twin, mean_steps

RATE = 2.0**-30
NOISE = [0, 2, 0]
INPUTS = "skipgram", "cbow", "skipgram_subwords", "cbow_subwords", "dm", "dbow", "concatenated"


def check(problem):
    sizes = np.arange(1 if problem.shrinks else problem.window, problem.window + 1)
    turns = range(1 if problem.case.objective == "tree" else len(NOISE))
    coins = [[0, 1], [1, 0]] if problem.dense_reach < problem.window else [[0]]
    problem = problem.but(rate=RATE)
    tiles = [
        by_twin(problem, np.roll(sizes, size), np.roll(NOISE, turn), coin)
        for size, turn, coin in itertools.product(sizes, turns, coins)
    ]
    textbook = [
        by_textbook(problem, size, RATE, [NOISE[turn]])
        for size, turn in itertools.product(sizes, turns)
    ]
    found, expected = (mean_steps(problem, each, RATE) for each in (tiles, textbook))
    assert min(np.abs(part).max() for part in expected) > 0.1
    for part, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(part, wanted, rtol=1e-5, atol=2e-5)


@pytest.mark.parametrize("objective", ["shared", "own", "tree"])
@pytest.mark.parametrize("input", INPUTS)
def test_every_input_with_every_objective(input, objective):
    """Tiles cross sentences' ends, one sentence is a lone word, and the last tile is short."""
    case = Case(input, objective)
    check(Problem.random(case, window=3, shrinks=True, margins=(2, 1)))


@pytest.mark.parametrize("input", ["cbow", "cbow_subwords", "dm"])
def test_sums(input):
    check(Problem.random(Case(input, "shared"), seed=1, shrinks=True, average=False))


@pytest.mark.parametrize("objective", ["shared", "own", "tree"])
@pytest.mark.parametrize(("window", "shrinks"), [(1, True), (4, True), (4, False)])
@pytest.mark.parametrize("most_targets", [1, 5])
def test_skipgram_in_pieces_and_thinned(objective, window, shrinks, most_targets):
    case = Case("skipgram", objective)
    settings = {"window": window, "shrinks": shrinks, "most_targets": most_targets}
    check(Problem.random(case, lengths=(12, 3), dense_reach=1, **settings))


@pytest.mark.parametrize("input", ["skipgram", "cbow"])
def test_a_window_wider_than_every_sentence(input):
    case = Case(input, "tree")
    check(Problem.random(case, lengths=(6, 2, 5), window=9, shrinks=True))


@pytest.mark.parametrize("input", ["skipgram_subwords", "cbow_subwords"])
def test_subwords_in_several_groups(input):
    check(Problem.random(Case(input, "tree"), words=40, lengths=(100, 50), shrinks=True))
