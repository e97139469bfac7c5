import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from fastvec import truncated_svd
from fastvec.counts import svd


def assert_factors(matrix, factors, values, rtol):
    u, s, vt = factors
    identity = np.eye(len(s))
    np.testing.assert_allclose(s, values, rtol=rtol, atol=1e-7 * values[0])
    assert (np.diff(s) <= 0).all()
    np.testing.assert_allclose(u.T @ u, identity, atol=1e-4)
    np.testing.assert_allclose(vt @ vt.T, identity, atol=1e-4)
    np.testing.assert_allclose(u.T @ (matrix @ vt.T), np.diag(s), atol=1e-4 * values[0])
    assert (u.max(axis=0) >= -u.min(axis=0)).all()


def with_spectrum(values):
    """A sparse matrix with these singular values: a diagonal between two layers of rotations."""
    random, size = np.random.default_rng(0), len(values)

    def rotation():
        blocks = np.linalg.qr(random.standard_normal((size // 4, 4, 4)))[0]
        return sparse.csr_array(sparse.block_diag(list(blocks)))[:, random.permutation(size)]

    return rotation() @ sparse.csr_array(sparse.diags(values)) @ rotation()


@pytest.fixture
def never_exact(monkeypatch):
    monkeypatch.setattr(svd, "_SMALL_CELLS", 0)
    monkeypatch.delattr(svd, "_exact")


@given(arrays(int, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-9, 9)), st.data())
def test_exact_on_small_matrices(matrix, data):
    k = data.draw(st.integers(1, min(matrix.shape)))
    values = np.linalg.svd(matrix, compute_uv=False)[:k]
    for given_matrix in matrix, sparse.coo_array(matrix):
        assert_factors(matrix, truncated_svd(given_matrix, k), values, 1e-12)


RANKS = np.arange(1.0, 2001)
SPECTRA = {
    "power law": RANKS**-0.5,
    "nearly flat": 1 - RANKS / 4000,
    "identity": np.ones(2000),
    "a value repeated more often than a block is wide": np.r_[[2.0] * 35, 1 / RANKS[:-35] ** 0.1],
    "one dominant value": np.r_[1e5, RANKS[1:] ** -0.3],
    "steep": RANKS**-3,
    "rank below k": np.r_[5, 4, 3, np.zeros(1997)],
    "zero": np.zeros(2000),
    "huge": 1e150 / RANKS,
    "tiny": 1e-150 / RANKS,
}


@pytest.mark.parametrize("name", SPECTRA)
def test_values_are_within_one_percent(name, never_exact):
    matrix = with_spectrum(SPECTRA[name])
    assert_factors(matrix, truncated_svd(matrix, 40), SPECTRA[name][:40], 0.01)


@pytest.mark.parametrize("k", [1, 21])
@pytest.mark.parametrize("shape", [(601, 403), (403, 601)])
@pytest.mark.parametrize("density", [0.03, 0.5])
def test_rectangular_matrices_dense_and_sparse(k, shape, density, never_exact):
    matrix = sparse.random(*shape, density, "csr", np.float32, 0)
    values = np.linalg.svd(matrix.toarray(), compute_uv=False)[:k]
    for form in matrix, matrix.toarray():
        factors = truncated_svd(form, k)
        assert {factor.dtype for factor in factors} == {np.dtype(np.float32)}
        assert_factors(matrix, factors, values, 0.01)


def test_a_seed_gives_the_same_bytes_at_any_thread_count():
    matrix = with_spectrum(np.arange(1.0, 12_001) ** -0.5)
    results = [truncated_svd(matrix, 10, workers=workers)[0].tobytes() for workers in (1, 2, 5)]
    assert len(set(results)) == 1
    assert truncated_svd(matrix, 10, seed=2)[0].tobytes() != results[0]


@pytest.mark.parametrize("k", [0, 4, 1.5])
def test_bad_k(k):
    with pytest.raises(ValueError, match=r"k, for .*\(3, 5\).* from 1 to 3"):
        truncated_svd(np.ones((3, 5)), k)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_values(value):
    with pytest.raises(ValueError, match="finite"):
        truncated_svd(sparse.csr_array([[1, value], [0, 1]]), 1)


def test_a_k_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="fewer dimensions"):
        truncated_svd(sparse.identity(1_000_000, format="csr"), 500_000)


@pytest.mark.parametrize("first", [50, 100, 115, 150, 190, 250])
def test_a_large_first_value_does_not_cost_the_others_their_accuracy(first):
    values = np.r_[first, np.linspace(1, 0, 2999)]
    found = truncated_svd(sparse.csr_array(sparse.diags(values)), 20)[1]
    np.testing.assert_allclose(found, values[:20], rtol=0.01)


@pytest.mark.parametrize("k", [150, 200])
def test_a_basis_that_runs_out_of_room_ends_with_the_right_values(k):
    values = np.repeat([3.0, 2.0, 1.0, 0.0], [40, 40, 40, 980])
    matrix = with_spectrum(values)
    assert_factors(matrix, truncated_svd(matrix, k), values[:k], 1e-3)
