import numpy as np
import pytest

from fastvec.kernels.glove import glove_kernel
from fastvec.kernels.layout import Layout
from fastvec.reference import glove as twin


@pytest.mark.parametrize(("size", "lanes"), [(3, 8), (37, 16), (211, 8)])
def test_kernel_matches_twin(size, lanes):
    random, layout = np.random.default_rng(size), Layout.of(size, lanes)
    state = np.zeros((2, 12, 2, layout.stride), np.float32)
    state[:, :, 0, :size] = random.normal(0, size**-0.5, (2, 12, size))
    state[:, :, 1] = random.uniform(1, 50, (2, 12, layout.stride))
    cells = random.integers(1, 11, (300, 2), np.int32)  # The first and last rows are guards.
    targets = random.uniform(0, 1, (300, 2)).astype(np.float32) * np.float32([5, 1])
    start, expected = state.copy(), state.astype(float)

    loss = glove_kernel(layout)(*state.reshape(2, 12, -1), cells, targets, 0.05)

    assert loss == pytest.approx(twin.train_cells(*expected, cells, targets, 0.05), rel=1e-3)
    # The kernel's inverse root is good to one part in a thousand.
    np.testing.assert_allclose(
        state[:, :, 0], expected[:, :, 0], atol=2e-3 * np.abs(expected - start)[:, :, 0].max()
    )
    np.testing.assert_allclose(state[:, :, 1], expected[:, :, 1], rtol=1e-4)
    np.testing.assert_array_equal(state[:, [0, -1]], start[:, [0, -1]])
    assert not state[:, :, 0, size:].any()
