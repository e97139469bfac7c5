"""Private copies of rows, and merging them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec.kernels.layout import Layout
from fastvec.kernels.merge import DIRECTIONS, NEGLIGIBLE
from fastvec.reference import merge as twin
from fastvec.training.curvature import Curvature
from fastvec.training.tables import PrivateRows, Table
from tests.problems import Guarded

SPACINGS = ["unpadded", "padded", "strided"]


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(1, 50), st.sampled_from(SPACINGS))
def test_private_rows_stand_in_for_the_shared_ones(seed, count, size, spacing):
    random = np.random.default_rng(seed)
    start = random.random((count, size), np.float32)
    guarded = Guarded(start, spacing)
    private = PrivateRows(Table(guarded.matrix), count, count)
    for _ in range(2):  # The second round finds the first one's copies in its room.
        expected = start.copy()
        for length in 7, 0, 7:
            rows = random.integers(count, size=length, dtype=np.int32)
            fresh = twin.claim_rows(rows, private.held)
            np.testing.assert_array_equal(private.borrow(rows), fresh)
            private.copies[:, :size] += 1
            expected[private.held] += 1
            np.testing.assert_array_equal(private.read(np.arange(count)), expected)
        private.subtract_table()
        np.testing.assert_array_equal(private.copies[:, :size], (expected - start)[private.held])
        assert not private.copies[:, size:].any()
        private.release()
        np.testing.assert_array_equal(private.read(np.arange(count)), start)
    np.testing.assert_array_equal(guarded.checked(), start)


def test_rows_past_the_last_private_one_are_shared():
    private = PrivateRows.of(Table(np.float32([[0], [1], [2], [3], [4]])), np.int32([2, 0]))
    assert private.copies[:, 0].tolist() == [2, 0]
    private.copies[:, 0] += 10
    assert private.read(np.arange(5)).ravel().tolist() == [10, 1, 12, 3, 4]


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("copies", [1, 8])
@pytest.mark.parametrize("layout", [Layout(5, 16), Layout(61, 8)], ids=str)
def test_merging_matches_its_twin(layout, copies, spacing, monkeypatch):
    monkeypatch.setattr(Layout, "of", lambda _: layout)
    random, size, count = np.random.default_rng(0), layout.size, min(layout.size, DIRECTIONS)
    curvature = Curvature.none(size)
    curvature.directions[:count] = np.linalg.qr(random.normal(size=(size, count)))[0].T
    curvature.values[:] = 0.6 ** np.arange(DIRECTIONS + 1)
    start, changes = np.float32(random.normal(size=(2, 60, size)))
    rows, slots = (random.permutation(60)[:50].astype(np.int32) for _ in range(2))
    visits = np.float32([0, *np.geomspace(1e-4, 1e8, 49)])
    table, copy = Guarded(start, spacing), Guarded(changes, "padded")

    padded = np.lib.stride_tricks.as_strided(copy.matrix, (60, copy.matrix.strides[0] // 4))
    Table(table.matrix).add(rows, padded, slots, visits, curvature.damping(copies))

    directions = curvature.directions[:DIRECTIONS]
    start[rows] += twin.damp(
        changes[slots], visits, directions, curvature.values, copies, NEGLIGIBLE
    )
    np.testing.assert_allclose(table.checked(), start, atol=3e-3)
    changes[slots] = table.matrix[rows]
    np.testing.assert_array_equal(copy.checked(), changes)


@pytest.mark.parametrize("visits", [0.01, 0.5, 30])
def test_damped_copies_end_where_copies_in_series_do(visits):
    """On a quadratic loss with its minimum at 0, where the rule is exact."""
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    curvatures, row = np.array([3, 1, 0.1, 0.1]), np.array([[1.0, -2, 3, 4]])
    one_copy = directions.T @ np.diag(np.exp(-visits * curvatures)) @ directions
    change = twin.damp(row @ one_copy - row, [visits], directions[:2], curvatures[:3], 8)
    in_series = row @ np.linalg.matrix_power(one_copy, 8)
    np.testing.assert_allclose(row + 8 * change, in_series, atol=1e-12)
