"""Lengths and directions of vectors. A zero vector stays zero, and has cosine 0 with everything."""

import math

import numpy as np


def row_norms(rows: np.ndarray) -> np.ndarray:
    """The length along the last axis, even where the squares leave the range of float32."""
    rows = as_floats(rows)
    flat = rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1])
    norms = np.sqrt(_squares(flat))
    if len(extreme := extreme_places(norms)):
        with np.errstate(over="ignore"):
            norms[extreme] = np.sqrt(_squares(flat[extreme].astype(np.float64)))
    return norms.reshape(rows.shape[:-1])


def extreme_places(norms: np.ndarray) -> np.ndarray:
    """The places of the rows that hold NaN, or whose squares may not fit in float32."""
    return (~((norms > 1e-15) & (norms < 1e15))).nonzero()[0]


def unit(rows: np.ndarray) -> np.ndarray:
    """A copy in which each vector has length 1, or stays zero."""
    rows = as_floats(rows)
    if rows.ndim == 1 and 1e-30 < (squares := float(np.vdot(rows, rows))) < 1e30:
        return rows / squares**0.5
    if rows.ndim == 2 and len(rows):
        each = _squares(rows)
        if each[each.argmin()] > 1e-30 and each[each.argmax()] < 1e30:
            return rows / np.sqrt(each)[:, None]
    norms = row_norms(rows)
    return rows / (norms + (norms == 0))[..., None]


def cosine(pair: np.ndarray) -> np.floating:
    """The cosine of two rows, in float64 so that a vector's with itself rounds to exactly 1."""
    wide = pair.astype(np.float64)
    (aa, ab), (_, bb) = wide.dot(wide.T).tolist()
    result = ab / lengths if (lengths := (aa * bb) ** 0.5) else 0.0
    return np.float64(result) if pair.dtype == np.float64 else np.float32(result)


def as_floats(rows: np.ndarray) -> np.ndarray:
    """The rows in float32, or in float64 if that is needed to hold the values."""
    rows = np.asarray(rows)
    if rows.dtype.char == "f" and rows.dtype.isnative:
        return rows
    return rows.astype(np.promote_types(rows.dtype, np.float32), copy=False)


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
