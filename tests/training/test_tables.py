import pickle

import numpy as np
import pytest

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


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_kernels_get_each_row_where_it_lies_and_no_more(view):
    assert can_train_in_place(view)
    rows, size = Table(view).rows, view.shape[1]
    assert len(rows.shared) == ((len(view) - 1) * rows.stride + size if len(view) else 0)
    for number, row in enumerate(view):
        found = rows.shared[number * rows.stride :][:size]
        assert found.ctypes.data == row.ctypes.data and (found == row).all()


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
    assert table.rows.locks.tolist() == [1, 0, 0.5] and table.rows.stride == 5
