import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec.kernels.layout import Layout
from fastvec.kernels.merge import add_changes, borrow_rows, collect_changes
from fastvec.reference import merge as twin
from fastvec.training.merge import Stiffness


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(1, 5), st.sampled_from([16, 48]))
def test_borrowing_collecting_and_adding_match_their_twins(seed, size, lanes, stride):
    random = np.random.default_rng(seed)
    shared = random.random((size, stride), np.float32)
    copies, held = (
        np.full((lanes, size, stride), np.nan, np.float32),
        np.zeros((lanes, size), np.uint8),
    )
    for lane in [*range(lanes)] * 2:
        rows, fresh = random.integers(size, size=7, dtype=np.int32), np.empty(8, np.int32)
        wanted_held, wanted = held[lane].copy(), copies[lane].copy()
        expected = twin.borrow_rows(rows, wanted_held, shared, wanted)
        count = borrow_rows(rows, held[lane], shared, copies[lane], fresh)
        assert sorted(fresh[:count]) == list(expected)
        np.testing.assert_array_equal(copies[lane], wanted)
        np.testing.assert_array_equal(held[lane], wanted_held)
        copies[lane] += random.random((size, stride), np.float32)

    expected_rows, expected_changes = twin.collect_changes(shared, copies, held)
    rows, changes = np.empty(size, np.int32), np.empty_like(shared)
    count = collect_changes(shared, copies.reshape(-1, stride), held.ravel(), 0, 1, rows, changes)
    np.testing.assert_array_equal(rows[:count], expected_rows)
    np.testing.assert_allclose(changes[:count], expected_changes, atol=1e-5)
    assert not held.any()

    expected = shared.copy()
    twin.add_changes(expected, rows[:count], changes[:count])
    add_changes(shared, rows[:count], changes)
    np.testing.assert_array_equal(shared, expected)


@pytest.mark.parametrize(("size", "lanes"), [(37, 16), (211, 8)])
@pytest.mark.parametrize("count", [0, 7, 15])
def test_damping_matches_its_twin(size, lanes, count):
    random, layout = np.random.default_rng(count), Layout.of(size, lanes)
    directions = np.linalg.qr(random.normal(size=(size, 15)))[0].T[:count]
    stiffness = Stiffness(directions, 0.5 ** np.arange(count), 0.5**count)
    changes, visits = random.normal(size=(50, size)), np.geomspace(1e-4, 1e6, 50, dtype=np.float32)
    rows, padded = random.permutation(50).astype(np.int32), layout.pad(changes)
    stiffness.damp(layout, padded, rows, visits, 8)
    np.testing.assert_allclose(
        padded[:, :size], twin.damp(changes, visits[rows], *stiffness, 8), atol=3e-3
    )


@pytest.mark.parametrize("pull", [0.01, 0.5, 30])
def test_damped_lanes_end_where_lanes_in_series_do(pull):
    one_lane = 1 - np.exp(-pull)
    assert 8 * one_lane * twin.in_series(np.array(pull), 8) == pytest.approx(
        1 - (1 - one_lane) ** 8
    )
