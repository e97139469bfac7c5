"""The twins of `kernels.merge`."""

import numpy as np

from fastvec.kernels.merge import NEGLIGIBLE_PULL


def borrow_rows(
    rows: np.ndarray, held: np.ndarray, shared: np.ndarray, copy: np.ndarray
) -> np.ndarray:
    fresh = np.unique(rows[held[rows] == 0])
    copy[fresh], held[fresh] = shared[fresh], 1
    return fresh


def collect_changes(
    shared: np.ndarray, copies: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`copies` and `held` have a first axis for the lanes."""
    rows = np.flatnonzero(held.any(axis=0))
    return rows, np.where(held[:, rows, None], copies[:, rows] - shared[rows], 0).sum(axis=0)


def add_changes(matrix: np.ndarray, rows: np.ndarray, changes: np.ndarray) -> None:
    matrix[rows] += changes


def in_series(pull: np.ndarray, lanes: int) -> np.ndarray:
    """What the lanes close of an error one after another, over what they close side by side."""
    pull = np.maximum(pull, 1e-4)
    return np.expm1(-lanes * pull) / (lanes * np.expm1(-pull))


def damp(
    changes: np.ndarray,
    visits: np.ndarray,
    directions: np.ndarray,
    along: np.ndarray,
    elsewhere: float,
    lanes: int,
) -> np.ndarray:
    pulls, rest = np.outer(visits, along), in_series(visits * elsewhere, lanes)[:, None]
    extra = np.where(pulls * lanes > NEGLIGIBLE_PULL, in_series(pulls, lanes) - rest, 0)
    return rest * changes + (changes @ directions.T * extra) @ directions
