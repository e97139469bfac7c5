import numpy as np
import pytest

from fastvec.kernels.glove import Blocks, Cells, glove_kernel
from fastvec.kernels.layout import Layout
from fastvec.kernels.structs import Room
from fastvec.reference import glove as twin
from tests.problems import Guarded


def by_kernel(layout, matrices, spacing, cells, targets):
    guarded = [Guarded(matrix, spacing) for matrix in matrices]
    names = "words", "word_squares", "contexts", "context_squares"
    blocks = Blocks(
        **{name: each.matrix for name, each in zip(names, guarded, strict=True)},
        cells=Cells(places=cells, targets=targets),
        rate=0.05,
        claimed=Room(1),
        begins=np.int64([0, len(cells) // 2]),
        ends=np.int64([len(cells) // 2, len(cells)]),
        losses=Room(2),
    )
    glove_kernel(layout)(blocks)
    loss = blocks.losses.sum()
    return loss, np.array([each.checked() for each in guarded])


@pytest.mark.parametrize("spacing", ["unpadded", "padded", "strided"])
@pytest.mark.parametrize(
    "layout", [Layout(3, 16, 32), Layout(61, 8, 16), Layout(14, 4, 32)], ids=str
)
def test_kernel_matches_twin(layout, spacing):
    random, shape = np.random.default_rng(layout.size), (2, 12, layout.size + 1)
    start = np.empty((4, *shape[1:]), np.float32)
    start[::2], start[1::2] = (
        random.normal(0, shape[2] ** -0.5, shape),
        random.uniform(1, 50, shape),
    )
    cells = random.integers(12, size=(300, 2), dtype=np.int32)
    targets, expected = np.float32(random.uniform(0, [5, 1], (300, 2))), start.astype(float)

    loss, found = by_kernel(layout, start, spacing, cells, targets)

    assert loss == pytest.approx(twin.train_cells(*expected, cells, targets, 0.05), rel=1e-3)
    # The kernel's inverse root is good to one part in a thousand.
    for matrix, wanted, before in zip(found, expected, start, strict=True):
        np.testing.assert_allclose(matrix, wanted, 1e-6, 2e-3 * np.abs(wanted - before).max())


@pytest.mark.parametrize("value", [np.nan, 1e6])
def test_divergence_stops_before_any_row_moves(value):
    start, cells = np.full((4, 1, 4), value, np.float32), np.zeros((1, 2), np.int32)
    loss, found = by_kernel(
        Layout(3, 16, 32), start, "unpadded", cells, np.ones((1, 2), np.float32)
    )
    assert loss < 0
    np.testing.assert_array_equal(found, start)
