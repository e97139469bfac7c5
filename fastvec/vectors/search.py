"""Cosines and nearest rows, on plain arrays."""

import numpy as np


def row_norms(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows, axis=-1)


def unit(rows: np.ndarray) -> np.ndarray:
    norms = row_norms(rows)
    return rows / np.where(norms > 0, norms, 1)[..., None]
