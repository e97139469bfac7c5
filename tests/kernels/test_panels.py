import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastvec.counts.products import Operator, accumulate, overlaps
from fastvec.kernels.panels import PANEL

SIZES = st.integers(1, 300)


def whole_floats(seed, *shape):
    """Small integers, whose sums float32 gets right in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(np.float32)


def guarded(rows):
    """Zeros between two rows of guard values, and a check that those are untouched."""
    buffer = np.full((rows + 2, PANEL), 77, np.float32)
    buffer[1:-1] = 0
    return buffer[1:-1], lambda: (buffer[[0, -1]] == 77).all()


@given(SIZES, SIZES, st.integers(1, 40))
def test_sparse_products_and_the_transpose(height, width, columns):
    matrix = sparse.csr_array((whole_floats(0, height, width) - 2).clip(0))
    operator, panel = Operator(matrix, map), whole_floats(1, width, PANEL)
    out, is_intact = guarded(height)
    operator.multiply(slice(0, height), panel, out)
    np.testing.assert_array_equal(out, matrix @ panel)
    assert is_intact()
    dense = whole_floats(2, height, columns)
    expected = matrix.T.tocsr() @ dense
    np.testing.assert_array_equal(operator.transposed().times(dense), expected)


@given(st.integers(1, 3), st.integers(0, 5), SIZES)
def test_products_with_a_basis(count, first, rows):
    panels, run = whole_floats(0, count, first + rows, PANEL), slice(first, first + rows)
    basis = np.hstack(panels)[run]
    image, factors = whole_floats(1, rows, PANEL), whole_floats(2, count * PANEL, PANEL)
    np.testing.assert_array_equal(overlaps(panels, run, image), basis.T @ image)
    out, is_intact = guarded(rows)
    out += image
    accumulate(panels, run, factors, out)
    np.testing.assert_array_equal(out, image + basis @ factors)
    assert is_intact()
