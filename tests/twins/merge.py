"""The twins of `kernels.merge`: the damping of the changes to private copies of rows."""

import numpy as np


def in_series(decay: np.ndarray, copies: int) -> np.ndarray:
    """What the copies remove of an error one after another, over what they remove side by side.

        (1 - exp(-copies * decay)) / (copies * (1 - exp(-decay)))

    Args:
        decay: One copy's training multiplies the error by exp(-decay).
        copies: How many start from the same row.

    Returns:
        1 for a row that hardly moves, down to 1 / copies for one that each copy fully corrects.
    """
    decay = np.maximum(decay, 1e-12)
    return np.expm1(-copies * decay) / (copies * np.expm1(-decay))


def damp(
    changes: np.ndarray,
    visits: np.ndarray,
    directions: np.ndarray,
    curvatures: np.ndarray,
    copies: int,
    negligible: float = 0,
) -> np.ndarray:
    """Scale one copy's changes, so that the sum over all copies does not overshoot.

    Args:
        changes: A row for each row of the table that the copy has trained.
        visits: How often it trained each. The decay is that times the curvature.
        directions: Orthonormal rows.
        curvatures: Along each direction, largest first, and last along all others.
        copies: How many start from the same rows.
        negligible: A row whose largest decay times `copies` is at most this stays as it is.

    Returns:
        What to add to the table.
    """
    decays = np.outer(visits, curvatures)
    shares = np.where(decays[:, :1] * copies > negligible, in_series(decays, copies), 1)
    along = changes @ directions.T
    return (shares[:, :-1] * along) @ directions + shares[:, -1:] * (changes - along @ directions)
