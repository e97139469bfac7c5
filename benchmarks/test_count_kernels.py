"""Each counting and SVD kernel against its twin, on one thread, on a Zipf-distributed corpus."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fastvec import Corpus, cooccurrence, ppmi
from fastvec.counts.products import Operator, accumulate, overlaps
from fastvec.kernels.panels import PANEL
from fastvec.reference import counts as twin

WORDS, TOKENS, WINDOW, PANELS = 10_000, 500_000, 5, 16
JOBS = (
    "count_rows",
    "score_rows",
    "multiply_rows",
    "scatter_rows",
    "add_overlaps",
    "add_combination",
)


@pytest.fixture(scope="module")
def jobs():
    random = np.random.default_rng(1)
    odds = 1 / np.arange(1, WORDS + 1)
    ids = random.choice(WORDS, (TOKENS // 20, 20), p=odds / odds.sum())
    corpus = Corpus.from_ids(ids, range(WORDS))
    rows, weights = np.arange(WORDS, dtype=np.int32), np.ones(WINDOW, np.int32)
    counts = cooccurrence(corpus, WINDOW)
    matrix = ppmi(counts)
    operator, whole = Operator(matrix, map), slice(0, WORDS)
    panels = random.standard_normal((PANELS, WORDS, PANEL), np.float32)
    factors = random.standard_normal((PANELS * PANEL, PANEL), np.float32)
    basis, panel, out = np.hstack(panels), panels[0], operator.empty(PANEL)
    with threadpool_limits(1, "blas"):
        yield {
            "count_rows": (
                lambda: cooccurrence(corpus, WINDOW, workers=1),
                lambda: twin.count_pairs(corpus.ids, corpus.offsets, rows, WORDS, weights),
            ),
            "score_rows": (lambda: ppmi(counts, workers=1), lambda: twin.sparse_ppmi(counts)),
            "multiply_rows": (
                lambda: operator.multiply(whole, panel, out),
                lambda: matrix @ panel,
            ),
            "scatter_rows": (operator.transposed, lambda: matrix.T.tocsr()),
            "add_overlaps": (
                lambda: overlaps(panels, whole, panel),
                lambda: basis.T @ panel,
            ),
            "add_combination": (
                lambda: accumulate(panels, whole, factors, out),
                lambda: basis @ factors,
            ),
        }


@pytest.mark.parametrize("side", [0, 1], ids=["kernel", "twin"])
@pytest.mark.parametrize("job", JOBS)
def test_count_kernel(benchmark, jobs, job, side):
    benchmark.group = job
    benchmark.pedantic(jobs[job][side], rounds=9, warmup_rounds=1)
