"""Tables: the matrices that train, and private copies of some of their rows."""

from functools import cached_property

import numpy as np

from fastvec.kernels.layout import Layout, aligned_zeros, whole_lines
from fastvec.kernels.merge import DIRECTIONS, Damping, claim_slots, copy_rows, merge_kernel
from fastvec.kernels.tile import Rows

UNLOCKED, FROZEN = np.ones(1, np.float32), np.zeros(1, np.float32)
_NO_SLOTS, _NO_COPIES = np.full(1, -1, np.int32), np.zeros((1, 1), np.float32)


def can_train_in_place(matrix: np.ndarray) -> bool:
    """Whether kernels can take this matrix as it lies: float32 rows, with any gap between them."""
    is_float32 = matrix.dtype == np.float32 and matrix.flags.aligned
    has_rows = matrix.shape[1] == 1 or matrix.strides[1] == 4
    return is_float32 and has_rows and (len(matrix) < 2 or matrix.strides[0] >= 4 * matrix.shape[1])


class Table:
    """A matrix that kernels train where it lies. Each row's step is scaled by its lock."""

    def __init__(self, matrix: np.ndarray, locks: np.ndarray = UNLOCKED) -> None:
        """The matrix passes `can_train_in_place`, and is writable unless the locks are `FROZEN`."""
        self.matrix, self.locks = np.asarray(matrix), locks
        self.size, self.trains = self.matrix.shape[1], locks is not FROZEN

    def __reduce__(self) -> tuple:
        return type(self), (np.ascontiguousarray(self.matrix), self.locks)

    @cached_property
    def rows(self) -> Rows:
        (count, size), stride = self.matrix.shape, self.matrix.strides[0] // 4
        span = max(0, (count - 1) * stride + size) if count else 0
        # Read-only for every table, since each other flag would compile the kernels again.
        flat = np.lib.stride_tricks.as_strided(self.matrix, (span,), (4,), writeable=False)
        return Rows(flat, stride, np.require(self.locks, requirements="W"), _NO_SLOTS, _NO_COPIES)

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self.matrix[rows]

    def add(
        self,
        rows: np.ndarray,
        changes: np.ndarray,
        slots: np.ndarray,
        visits: np.ndarray,
        damping: Damping,
    ) -> None:
        """Add `changes[slots]` to `rows`, damped by their `visits`. The new rows replace those."""
        along = np.empty(DIRECTIONS + 1, np.float32)
        merge = merge_kernel(Layout.of(self.size))
        merge(self.rows, rows, slots, changes, visits, damping, along)


class PrivateRows:
    """One thread's or one lane's copies of some rows of a table. Kernels train them in its place.

    Copy k stands in for the row `held[k]`. Room that no copy fills is never touched.
    """

    def __init__(self, table: Table, room: int, span: int) -> None:
        """At most `room` rows will be held, all among the first `span`."""
        self.table, self.size, self.trains = table, table.size, table.trains
        self._copies = aligned_zeros(max(room, 1), whole_lines(self.size))
        self._slots, self._held = np.full(span + 1, -1, np.int32), np.empty(room, np.int32)
        self._count = 0

    @classmethod
    def of(cls, table: Table, rows: np.ndarray) -> "PrivateRows":
        """These distinct rows, in this order, and no room for more."""
        private = cls(table, len(rows), int(rows.max(initial=0)) + 1)
        private._count, private._held[:], private._slots[rows] = (
            len(rows),
            rows,
            np.arange(len(rows)),
        )
        private.copies[:, : table.size] = table.read(rows)
        return private

    @property
    def rows(self) -> Rows:
        return self.table.rows._replace(slots=self._slots, private=self._copies)

    @property
    def held(self) -> np.ndarray:
        return self._held[: self._count]

    @property
    def copies(self) -> np.ndarray:
        """With their padding, which stays zero."""
        return self._copies[: self._count]

    def borrow(self, rows: np.ndarray) -> np.ndarray:
        """Copy those of `rows` that are not held yet, and return them."""
        first, self._count = self._count, claim_slots(rows, self._slots, self._held, self._count)
        copy_rows(self.table.rows, self.held[first:], self._copies[first:], self.size, False)
        return self.held[first:]

    def read(self, rows: np.ndarray) -> np.ndarray:
        slots, values = self._slots.take(rows, mode="clip"), self.table.read(rows)
        values[slots >= 0] = self._copies[slots[slots >= 0], : self.size]
        return values

    def subtract_table(self) -> None:
        """Turn each copy into its change, for a table that has not moved since it was lent."""
        copy_rows(self.table.rows, self.held, self._copies, self.size, True)

    def release(self) -> None:
        self._slots[self.held], self._count = -1, 0


Tables = dict[str, Table]
"""By name: "vectors", "ngrams" and "documents" are inputs, "syn1" and "syn1neg" outputs."""
