from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from fastvec import pmi, ppmi
from fastvec.counts import ppmi as module
from fastvec.reference import counts as twin

CELLS = st.one_of(st.just(0), st.integers(0, 9), st.integers(0, 2**31 - 1))
MATRICES = st.integers(1, 12).flatmap(lambda n: arrays(np.int32, (n, n), elements=CELLS))


def assert_close(found, expected):
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, rtol=2e-7, atol=1e-12)


@given(
    counts=MATRICES,
    eps=st.sampled_from([1e-8, 0, 0.5]),
    smoothing=st.sampled_from([1, 0.75]),
    shift=st.sampled_from([1, 2.5]),
    workers=st.sampled_from([1, 2, 5]),
)
def test_equals_the_twin(counts, eps, smoothing, shift, workers):
    settings = {"eps": eps, "smoothing": smoothing, "shift": shift}
    expected, stored = twin.pmi(counts, **settings), sparse.csr_array(counts)
    with mock.patch.object(module, "_BLOCK_CELLS", 5):
        assert_close(pmi(counts, **settings, workers=workers), expected)
        assert_close(ppmi(counts, **settings, workers=workers), expected.clip(0))
        assert_close(pmi(stored, **settings).toarray(), np.where(counts, expected, 0))
        clipped = ppmi(stored, **settings, workers=workers)
    assert_close(clipped.toarray(), expected.clip(0))
    assert (clipped.data > 0).all()
    assert_close(twin.sparse_ppmi(stored, **settings).toarray(), expected.clip(0))


def test_the_textbooks_example():
    the, car, drive = 0, 1, 2
    counts = np.array([[0, 10, 0, 990], [10, 0, 5, 5], [0, 5, 0, 5], [990, 5, 5, 7970]])
    assert counts.sum() == 10_000
    assert pmi(counts)[the, car] == pytest.approx(2.32, abs=0.005)
    assert pmi(counts)[car, drive] == pytest.approx(7.97, abs=0.005)


def test_nothing_overflows_and_an_unseen_word_gives_zeros():
    for dtype in np.uint8, np.int32, np.int64, np.uint64:
        counts = np.diag(np.array([np.iinfo(dtype).max] * 2 + [0], dtype))
        assert_close(ppmi(counts), np.diag([1, 1, 0]))
        assert not pmi(counts)[2].any()


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_matrix", "lil_array"])
def test_sparse_gives_sparse_of_the_same_family(kind):
    counts = np.array([[0, 3, 1], [2, 0, 0], [5, 0, 1.5]])
    given = getattr(sparse, kind)(counts)
    found = ppmi(given)
    assert sparse.isspmatrix(found) == sparse.isspmatrix(given)
    assert_close(found.toarray(), twin.pmi(counts).clip(0))
    np.testing.assert_array_equal(given.toarray(), counts)


def test_repeated_cells_add_up_and_stored_zeros_are_no_pairs():
    values, columns = np.array([200, 200, 0, 100], np.uint8), np.array([1, 1, 0, 0])
    expected = twin.pmi(np.array([[0, 400], [100, 0]])).clip(0)
    csr = sparse.csr_array((values, columns, [0, 3, 4]), (2, 2))
    for counts in csr, sparse.coo_array((values, ([0, 0, 0, 1], columns))):
        assert_close(pmi(counts).toarray(), expected)
        assert counts.data.tolist() == [200, 200, 0, 100]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([[1, -1], [1, 5]], "negative"),
        ([[1, np.nan], [1, 1]], "finite"),
        ([[1, np.inf], [1, 1]], "finite"),
        ([[1, 2, 3], [4, 5, 6]], "square"),
    ],
)
def test_bad_counts(form, counts, message):
    with pytest.raises(ValueError, match=message):
        ppmi(form(counts))


def test_a_column_outside_the_matrix_never_reaches_a_kernel():
    with pytest.raises(ValueError, match="< 2"):
        ppmi(sparse.csr_array(([1.0], [7], [0, 1, 1]), (2, 2)))


@pytest.mark.parametrize("setting", [{"eps": -1}, {"smoothing": 0}, {"shift": 0.5}])
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ppmi(np.eye(2), **setting)


def test_a_dense_matrix_too_large_names_the_sparse_call():
    with pytest.raises(MemoryError, match="cooccurrence"):
        ppmi(np.broadcast_to(np.int32(1), (3_000_000, 3_000_000)))
