import pickle

import numpy as np
import pytest

from fastvec.kernels.jit import kernel
from fastvec.kernels.rows import row_address
from fastvec.kernels.simd import lane, load, zeros
from fastvec.training.tables import Table, can_train_in_place

MATRIX = np.arange(48, dtype=np.float32).reshape(6, 8)
VIEWS = {
    "whole": MATRIX,
    "padded": MATRIX[:, :5],
    "every other row": MATRIX[1::2, 2:],
    "one column": MATRIX[:, 3:4],
    "one row of reversed ones": MATRIX[::-1][:1],
    "empty": MATRIX[:0],
}


@kernel
def first_and_last(rows, last_at, found):
    for row in range(len(rows.shared)):
        found[row, 0] = lane(load(row_address(rows, row), zeros(1, 1)), 0)
        found[row, 1] = lane(load(row_address(rows, row) + last_at, zeros(1, 1)), 0)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_kernels_get_each_row_where_it_lies_and_no_more(view):
    assert can_train_in_place(view)
    found = np.full((len(view), 2), np.nan, np.float32)
    first_and_last(Table(view).rows(), 4 * (view.shape[1] - 1), found)
    np.testing.assert_array_equal(found, view[:, [0, -1]])


@pytest.mark.parametrize(
    "view",
    [
        MATRIX.astype(np.float64),
        MATRIX.astype(MATRIX.dtype.newbyteorder()),
        MATRIX.T,
        MATRIX[::-1],
        MATRIX[:, ::2],
        np.broadcast_to(MATRIX[0], (6, 8)),
        np.lib.stride_tricks.sliding_window_view(MATRIX[0], 3),
        np.zeros(49, np.uint8)[1:].view(np.float32).reshape(3, 4),
    ],
)
def test_other_layouts_cannot_train_in_place(view):
    assert not can_train_in_place(view)


def test_a_pickled_table_keeps_its_rows_and_locks():
    table = pickle.loads(pickle.dumps(Table(MATRIX[::2, :5], np.float32([1, 0, 0.5]))))
    np.testing.assert_array_equal(table.matrix, MATRIX[::2, :5])
    assert table.locks.tolist() == [1, 0, 0.5] and table.matrix.flags.c_contiguous
