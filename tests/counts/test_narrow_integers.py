"""Sizes past 2**31, where NumPy's default integer has 32 bits."""

import numpy as np
import pytest
from scipy import sparse

from fastvec import truncated_svd
from fastvec.counts import svd
from fastvec.counts.cooccurrence import DISTANCE_UNIT, pair_weights
from fastvec.counts.products import Operator

pytestmark = pytest.mark.usefixtures("narrow_integers")


def test_a_matrix_of_four_billion_cells_is_not_taken_for_small(monkeypatch):
    monkeypatch.delattr(svd, "_exact")
    values = 1 / np.arange(1.0, 2**16 + 1)
    found = truncated_svd(sparse.diags(values), 2, workers=1)[1]
    np.testing.assert_allclose(found, [1, 0.5], rtol=1e-3)


def test_a_huge_dense_matrix_is_cut_into_even_runs():
    sizes = []
    Operator(np.broadcast_to(np.float32(1), (2**16, 2**16)), map).each(
        lambda run: sizes.append(run.stop - run.start)
    )
    assert sum(sizes) == 2**16
    assert max(sizes) <= 9


def test_the_weights_of_a_long_window_add_up():
    weights = pair_weights(20_000, "distance")
    assert weights.sum(dtype=weights.dtype) > 10 * DISTANCE_UNIT
