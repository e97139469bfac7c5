"""Pointwise mutual information: how much more often two words meet than chance would have it."""

from typing import Any

import numpy as np
from scipy import sparse

from fastvec._support.checks import real_number
from fastvec._support.machine import require_memory, worker_count
from fastvec._support.progress import progress_bar
from fastvec._support.ragged import spans
from fastvec._support.threads import thread_map
from fastvec.counts.blocks import as_matrix, sparsify, trimmed
from fastvec.kernels.pmi import add_margins, score_rows

_BLOCK_CELLS = 1 << 17


def ppmi(
    C: Any,
    verbose: bool = False,
    eps: float = 1e-8,
    *,
    smoothing: float = 1.0,
    shift: float = 1.0,
    workers: int | None = None,
) -> Any:
    """Positive pointwise mutual information: `max(0, pmi(C))`.

    Smoothing and shifting follow Levy, Goldberg and Dagan (2015), "Improving Distributional
    Similarity with Lessons Learned from Word Embeddings".

    Args:
        C: A square matrix of counts, dense or sparse.
        verbose: Whether to show a progress bar on a terminal or in a notebook.
        eps: What is added inside the logarithm.
        smoothing: The power of the column sums before they become probabilities, above 0 and at
            most 1.
        shift: `log2(shift)` is subtracted. It is 1 or more.
        workers: The number of threads. None means every core.

    Returns:
        Scores as float32. Dense gives dense, and sparse gives CSR with no stored zero.
    """
    return _scores(C, True, verbose, eps, smoothing, shift, workers)


def pmi(
    C: Any,
    verbose: bool = False,
    eps: float = 1e-8,
    *,
    smoothing: float = 1.0,
    shift: float = 1.0,
    workers: int | None = None,
) -> Any:
    """Pointwise mutual information: `log2(C[i, j] * N / (R[i] * S[j]) + eps)`.

    N is the total, R holds the row sums and S the column sums. The measure is from Church and Hanks
    (1990), "Word Association Norms, Mutual Information, and Lexicography". Smoothing and shifting
    follow Levy, Goldberg and Dagan (2015), "Improving Distributional Similarity with Lessons
    Learned from Word Embeddings".

    Args:
        C: A square matrix of counts, dense or sparse.
        verbose: Whether to show a progress bar on a terminal or in a notebook.
        eps: What is added inside the logarithm.
        smoothing: The power of the column sums before they become probabilities, above 0 and at
            most 1.
        shift: `log2(shift)` is subtracted. It is 1 or more.
        workers: The number of threads. None means every core.

    Returns:
        Scores as float32, and zeros for a word never seen. Dense gives dense, and sparse gives CSR
        with only the pairs that occur.
    """
    return _scores(C, False, verbose, eps, smoothing, shift, workers)


def _scores(
    given: Any,
    clip: bool,
    verbose: bool,
    eps: float,
    smoothing: float,
    shift: float,
    workers: int | None,
) -> Any:
    eps, workers = real_number("eps", eps, 0, 1), worker_count(workers)
    smoothing = real_number("smoothing", smoothing, above=0, most=1)
    shift = real_number("shift", shift, 1)
    counts = as_matrix(given)
    size = counts.shape[0]
    if counts.shape != (size, size):
        raise ValueError(f"the counts must be a square matrix, not of the shape {counts.shape}")
    if not sparse.issparse(given):
        require_memory(
            counts.nbytes + 4 * counts.size,
            f"a dense matrix of {size:,} words with its scores",
            "pass the sparse matrix from fastvec.cooccurrence",
        )
        counts = sparsify(counts, workers)
    runs = spans(counts.indptr, _BLOCK_CELLS)
    row_sums, rarities = _margins(counts, runs, smoothing)

    floor = 1.0 if clip else -1.0  # A ratio above 1 has a positive logarithm.
    scores = _score_cells(counts, runs, row_sums, (rarities, eps, shift, floor), workers, verbose)
    if sparse.issparse(given):
        return sparse.csr_matrix(scores) if sparse.isspmatrix(given) else scores
    if clip:
        return scores.toarray()
    with np.errstate(divide="ignore"):
        never_together = np.where(rarities > 0, np.log2(eps / shift), 0)
    dense = np.zeros((size, size), np.float32)
    dense[row_sums > 0] = never_together
    cells = scores.tocoo()
    dense[cells.row, cells.col] = cells.data
    return dense


def _score_cells(
    counts: sparse.csr_array,
    runs: list[slice],
    row_sums: np.ndarray,
    settings: tuple[np.ndarray, float, float, float],
    workers: int,
    verbose: bool,
) -> sparse.csr_array:
    """Score blocks in parallel. Each is written where its counts start, and the gaps are closed."""
    indptr = np.zeros(len(counts.indptr), np.int32 if counts.nnz < 2**31 else np.int64)
    columns, scores = np.empty(counts.nnz, np.int32), np.empty(counts.nnz, np.float32)

    def score(run: slice) -> np.ndarray:
        ends, first = np.empty(run.stop - run.start, np.int64), counts.indptr[run.start]
        out = ends, columns[first:], scores[first:]
        score_rows(*_block(counts, run), row_sums[run], *settings, *out)
        return ends

    with progress_bar(len(row_sums), "weighting", "rows", verbose) as bar:
        for run, ends in zip(runs, thread_map(score, runs, workers), strict=True):
            source, target = counts.indptr[run.start], indptr[run.start]
            for array in columns, scores:
                array[target : target + ends[-1]] = array[source : source + ends[-1]]
            indptr[run.start + 1 : run.stop + 1] = target + ends
            bar.update(len(ends))
    return trimmed(indptr, columns, scores, counts.shape[1])


def _block(counts: sparse.csr_array, run: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give some rows the types that the kernels are compiled for. The values are a copy."""
    indptr = counts.indptr[run.start : run.stop + 1]
    cells = slice(indptr[0], indptr[-1])
    columns = np.require(counts.indices[cells], np.int32, ["C", "W"])
    return (indptr - indptr[0]).astype(np.int32), columns, counts.data[cells].astype(np.float64)


def _margins(
    counts: sparse.csr_array, runs: list[slice], smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """The row sums, and 1 / P(context) for each column, which is 0 for a context never seen."""
    row_sums, column_sums = np.zeros((2, counts.shape[0]))
    for run in runs:  # One thread does this, so that floats add up in a fixed order.
        indptr, columns, values = _block(counts, run)
        if not (least := values.min(initial=0)) >= 0:
            raise ValueError(f"counts must be finite and not negative, but one is {least}")
        add_margins(indptr, columns, values, row_sums[run], column_sums)
    with np.errstate(over="ignore", invalid="ignore"):
        contexts = column_sums**smoothing
        rarities = contexts.sum() / np.where(contexts > 0, contexts, np.inf)
    if not (np.isfinite(rarities).all() and np.isfinite(row_sums).all()):
        raise ValueError("counts must be finite, and so must their sums and the ratios of those")
    return row_sums, rarities
