"""Tables: the matrices that train."""

import numpy as np

from fastvec.kernels.rows import Rows

UNLOCKED, FROZEN = np.ones(1, np.float32), np.zeros(1, np.float32)
_NO_DETOURS = np.zeros(1, np.int64)


def can_train_in_place(matrix: np.ndarray) -> bool:
    """Whether kernels can take this matrix as it lies: float32 rows, with any gap between them."""
    is_float32 = matrix.dtype == np.float32 and matrix.flags.aligned
    has_rows = matrix.shape[1] == 1 or matrix.strides[1] == 4
    return is_float32 and has_rows and (len(matrix) < 2 or matrix.strides[0] >= 4 * matrix.shape[1])


class Table:
    """A matrix that kernels train where it lies. Each row's step is scaled by its lock."""

    def __init__(self, matrix: np.ndarray, locks: np.ndarray = UNLOCKED) -> None:
        """The matrix passes `can_train_in_place`, and is writable unless all locks are 0."""
        self.matrix, self.locks = np.asarray(matrix), locks
        self.size = self.matrix.shape[1]

    def __reduce__(self) -> tuple:
        return type(self), (np.ascontiguousarray(self.matrix), self.locks)

    def rows(self) -> Rows:
        """Describe the table to a kernel, with no private copies yet."""
        return Rows(shared=self.matrix, locks=self.locks, detours=_NO_DETOURS)

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self.matrix[rows]


Tables = dict[str, Table]
"""A model's tables: the inputs "vectors", "ngrams" and "documents", and "syn1" or "syn1neg"."""


def same_arrays(first: Tables, second: Tables) -> bool:
    """Whether workers that were made for the first tables would train the second."""
    return all(
        one is other or one.__array_interface__ == other.__array_interface__
        for name, table in first.items()
        for one, other in ((table.matrix, second[name].matrix), (table.locks, second[name].locks))
    )
