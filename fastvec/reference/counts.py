"""The twins of `kernels.cooccurrence`, `kernels.pmi` and `kernels.panels`."""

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
    """Count each word's neighbours in its sentence.

    Args:
        ids: The tokens.
        offsets: Where each sentence starts, and where the last one ends.
        rows: Each word's row. Words whose row is -1 are dropped first.
        size: The number of rows.
        weights: A neighbour at distance d adds `weights[d - 1]`.
        side: "left", "right" or "both".

    Returns:
        A row for each word, and a column for each neighbour.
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
    """Pointwise mutual information: log2(count / the count expected by chance).

    Args:
        counts: A dense matrix of words by contexts.
        eps: Added to the ratio, so that its logarithm is finite.
        smoothing: The power of the contexts' counts.
        shift: Its logarithm is subtracted from each score.

    Returns:
        The scores. A word or a context that was never seen scores zero.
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
    """`max(0, pmi)`, worked out for the stored cells alone.

    Args:
        counts: Words by contexts.
        eps: Added to the ratio, so that its logarithm is finite.
        smoothing: The power of the contexts' counts.
        shift: Its logarithm is subtracted from each score.

    Returns:
        The positive scores.
    """
    counts = counts.astype(np.float64)
    contexts = counts.sum(axis=0) ** smoothing
    words = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    expected = words * (contexts[counts.indices] / contexts.sum())
    scores = np.maximum(0, np.log2(counts.data / expected + eps) - np.log2(shift))
    parts = scores.astype(np.float32), counts.indices.copy(), counts.indptr.copy()
    result = sparse.csr_array(parts, counts.shape)
    result.eliminate_zeros()
    return result


def multiply(matrix: sparse.csr_array, panel: np.ndarray) -> np.ndarray:
    """A sparse matrix times a dense one.

    Args:
        matrix: The sparse one.
        panel: A few dense columns.

    Returns:
        The product.
    """
    return matrix @ panel


def transpose(matrix: sparse.csr_array) -> sparse.csr_array:
    """Swap rows and columns.

    Args:
        matrix: Stored by rows.

    Returns:
        Its transpose, stored by rows too.
    """
    return matrix.T.tocsr()


def overlaps(basis: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Project some columns on a basis.

    Args:
        basis: A column for each direction.
        rows: A matrix with as many rows.

    Returns:
        Each direction's dot product with each column.
    """
    return basis.T @ rows


def combination(basis: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Add up the directions of a basis.

    Args:
        basis: A column for each direction.
        factors: A row for each direction.

    Returns:
        A column for each column of `factors`.
    """
    return basis @ factors
