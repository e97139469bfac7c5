"""A model's matrices: making them, and handing the user's own arrays to the kernels."""

import numpy as np
from numpy.typing import ArrayLike

from fastvec._support.threads import for_each
from fastvec.kernels.layout import padded_zeros
from fastvec.kernels.structs import Room
from fastvec.kernels.uniform import Uniform, fill_uniform
from fastvec.training.tables import UNLOCKED, Table, can_train_in_place
from fastvec.vectors import KeyedVectors

_BLOCK_FLOATS = 1 << 19


def checked_matrix(name: str, matrix: object, shape: tuple[int, ...]) -> np.ndarray:
    matrix = np.asanyarray(matrix)
    if matrix.shape != shape or matrix.dtype.kind not in "fiu":
        raise ValueError(
            f"{name} must be numbers of shape {shape}, for the vocabulary and vector_size, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    return matrix


def readable(name: str, matrix: object, shape: tuple[int, int]) -> np.ndarray:
    """The matrix as a kernel can read it, which is a copy only if it must be."""
    matrix = checked_matrix(name, matrix, shape)
    return matrix if can_train_in_place(matrix) else np.array(matrix, np.float32, order="C")


def table_of(owner: object, name: str, shape: tuple[int, int], locks: str | None = None) -> Table:
    """A table that trains the owner's attribute `name` in place, scaled by its attribute `locks`.

    If the array is read-only or not float32, the attribute is replaced by a copy that can train.
    """
    matrix = checked_matrix(name, getattr(owner, name), shape)
    scales = UNLOCKED if locks is None else _checked_locks(locks, getattr(owner, locks), shape[0])
    if not (can_train_in_place(matrix) and matrix.flags.writeable):
        if getattr(matrix, "mode", "r") in ("r+", "w+"):
            raise ValueError(f"{name} is a memory map, which can train only as float32 in C order")
        matrix = np.array(matrix, np.float32, order="C")
    if matrix is not getattr(owner, name):
        setattr(owner, name, matrix)
    return Table(matrix, scales)


def _checked_locks(name: str, locks: ArrayLike, rows: int) -> np.ndarray:
    locks = np.ascontiguousarray(locks, np.float32)
    if locks.shape not in ((1,), (rows,)) or not np.isfinite(locks).all():
        raise ValueError(f"{name} must be one finite number, or {rows}, one for each row")
    return locks if len(locks) else UNLOCKED


def extended(old: np.ndarray | None, rows: int, size: int, padded: bool = True) -> np.ndarray:
    """A new matrix: the rows of `old`, and then zeros. Padded rows are quicker to train."""
    matrix = padded_zeros(rows, size) if padded else np.zeros((rows, size), np.float32)
    if old is not None:
        matrix[: len(old)] = old
    return matrix


def draw_rows(
    wv: KeyedVectors, name: str, size: int, update: bool, seed: int, workers: int
) -> None:
    """Give `wv`'s matrix `name` a random row for each key, or with `update` for each new key."""
    old = getattr(wv, name) if update else None
    matrix, first = extended(old, len(wv), size, padded=False), 0 if old is None else len(old)
    randomize(matrix, first, seed, workers)
    locks = f"{name}_lockf"
    setattr(wv, locks, extended_locks(getattr(wv, locks), first if update else None, len(wv)))
    setattr(wv, name, matrix)
    wv.vector_size = size


def randomize(matrix: np.ndarray, first: int, seed: int, workers: int, width: float = 0) -> None:
    """Fill the rows from `first` on uniformly within ±width / 2, or as gensim within ±1 / size."""
    size = matrix.shape[1]
    rows = 2 * max(1, _BLOCK_FLOATS // (2 * size))

    def fill(at: int) -> None:
        # One draw gives two floats. Skipping the earlier blocks' draws makes the values the same
        # at any number of threads.
        bits = np.random.PCG64((seed, first) if first else seed).advance((at - first) * size // 2)
        state = bits.state["state"]
        halves = [half for name in ("state", "inc") for half in divmod(state[name], 2**64)[::-1]]
        block = Uniform(rows=matrix[at : at + rows], size=size, generator=Room(4))
        block.generator[:] = np.array(halves, np.uint64)
        block.divisor = 1 / width if width else size / 2
        fill_uniform(block)

    for_each(fill, range(first, len(matrix), rows), workers)


def has_trained(matrix: np.ndarray) -> np.ndarray:
    """A column that is true for the rows that have left `randomize`'s default range."""
    return (np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) > 1 / matrix.shape[1])[:, None]


def extended_locks(locks: np.ndarray, old: int | None, rows: int) -> np.ndarray:
    """The locks after a matrix grows from `old` rows, or is new (None). New rows are unlocked."""
    if len(locks) == 1:
        return locks
    if old is None:
        return np.ones(1, np.float32)
    return np.pad(locks, (0, rows - old), constant_values=1) if len(locks) == old else locks


def with_frozen(locks: np.ndarray, size: int, rows: list[int] | np.ndarray) -> np.ndarray:
    locks = np.resize(locks, size).astype(np.float32)
    locks[rows] = 0
    return locks


def reordered(matrix: np.ndarray, order: np.ndarray) -> np.ndarray:
    """New row i is the old row `order[i]`, or zeros if the matrix has no such row."""
    result, is_old = padded_zeros(len(order), matrix.shape[1]), order < len(matrix)
    result[is_old] = matrix[order[is_old]]
    return result
