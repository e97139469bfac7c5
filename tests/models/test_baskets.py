"""`window=None`: a sentence is a set."""

import numpy as np
import pytest

from fastvec import Word2Vec


@pytest.fixture(scope="module")
def baskets():
    """200 items each, from two of 8 groups. Item i is in group i % 8, and never twice."""
    random = np.random.default_rng(0)
    groups = [random.choice(8, 2, replace=False) for _ in range(250)]
    return np.array(
        [[8 * i + g for g in two for i in random.choice(120, 100, replace=False)] for two in groups]
    )


@pytest.mark.parametrize("variant", [{"sg": 1}, {"sg": 0}, {"loss": "hierarchical"}], ids=str)
@pytest.mark.parametrize("order", ["shuffled", "sorted", "sets"])
def test_planted_groups_are_found_in_any_order(baskets, purity, variant, order):
    given = {
        "shuffled": np.random.default_rng(1).permuted(baskets, axis=1),
        "sorted": np.sort(baskets),
        "sets": list(map(set, baskets.tolist())),
    }
    model = Word2Vec(given[order], window=None, vector_size=12, workers=2, epochs=10, **variant)
    assert purity(model.wv) > 0.97


def test_the_two_ends_of_a_basket_meet(purity):
    """Only the first and last items tell the group, and 60 of no group lie between them."""
    random = np.random.default_rng(0)
    ends = 8 * random.integers(4, size=(800, 2, 1)) + (np.arange(800) % 8)[:, None, None]
    baskets = np.hstack([ends[:, 0], random.integers(32, 92, (800, 60)), ends[:, 1]])

    def found(window):
        model = Word2Vec(
            baskets, window=window, vector_size=12, sg=1, sample=0, epochs=30, workers=1
        )
        return purity(model.wv.vectors_for_all(range(32)))

    assert found(None) > 0.9 > 0.4 > found(5)


@pytest.mark.parametrize("length", [20, 200, 50_000])
def test_the_cost_of_an_item_does_not_grow_with_its_basket(baskets, length):
    settings = {"sg": 1, "sample": 0, "epochs": 1, "compute_loss": True, "workers": 2}
    model = Word2Vec(baskets.reshape(-1, length), window=None, vector_size=12, **settings)
    predictions = model.running_training_loss / model.losses[0]
    assert predictions / baskets.size == pytest.approx(10 - 30 / length, rel=1e-3)
