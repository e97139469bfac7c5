"""Co-occurrence counts and pointwise mutual information."""

import numpy as np
from scipy import sparse


def count_pairs(
    ids: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    size: int,
    weights: np.ndarray,
    side: str = "both",
) -> sparse.csr_array:
    """Count each word's neighbours in its sentence, on the "left", the "right" or "both" sides.

    `rows` gives each word its row, and words with -1 are dropped first. A neighbour at distance d
    adds `weights[d - 1]`.
    """
    sentence = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
    words = rows[ids]
    sentence, words = sentence[words >= 0], words[words >= 0]
    right = sparse.csr_array((size, size), dtype=weights.dtype)
    for distance, weight in enumerate(weights, 1):
        together = sentence[:-distance] == sentence[distance:]
        pairs = words[:-distance][together], words[distance:][together]
        right += sparse.csr_array((np.full(len(pairs[0]), weight), pairs), (size, size))
    if side == "right":
        return right
    return right.T.tocsr() if side == "left" else right + right.T


def pmi(
    counts: np.ndarray, eps: float = 1e-8, smoothing: float = 1.0, shift: float = 1.0
) -> np.ndarray:
    """PMI = log2(count / the count expected by chance + eps) - log2(shift).

    The contexts' counts are raised to the power `smoothing`. An unseen word or context scores zero.
    """
    counts = counts.astype(np.float64)
    contexts = counts.sum(axis=0) ** smoothing
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = np.outer(counts.sum(axis=1), contexts / contexts.sum())
        scores = np.log2(counts / expected + eps) - np.log2(shift)
    return np.where(expected > 0, scores, 0).astype(np.float32)


def sparse_ppmi(
    counts: sparse.csr_array, eps: float = 1e-8, smoothing: float = 1.0, shift: float = 1.0
) -> sparse.csr_array:
    """`max(0, pmi)`, worked out for the stored cells alone."""
    counts = counts.astype(np.float64)
    contexts = counts.sum(axis=0) ** smoothing
    words = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    expected = words * (contexts[counts.indices] / contexts.sum())
    scores = np.maximum(0, np.log2(counts.data / expected + eps) - np.log2(shift))
    parts = scores.astype(np.float32), counts.indices.copy(), counts.indptr.copy()
    result = sparse.csr_array(parts, counts.shape)
    result.eliminate_zeros()
    return result
