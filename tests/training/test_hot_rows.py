"""Each thread's copies of the hot rows. The threads take turns here, so that nothing is lost."""

import numpy as np
import pytest

from fastvec.kernels.layout import Layout
from fastvec.settings import SgdSettings
from fastvec.training.curvature import Curvature
from fastvec.training.hot_rows import HotCopies, HotRows
from fastvec.training.inputs import WordInput
from fastvec.training.objectives import NegativeSampling
from fastvec.training.plan import Plan
from fastvec.training.sampling import Sampling
from fastvec.training.tables import Table

WORDS, SIZE, THREADS, CHUNK = 2000, 5, 3, 10_000


@pytest.fixture
def start(monkeypatch):
    """The plan, the tables, and each thread's copies."""
    monkeypatch.setattr(Layout, "of", lambda _: Layout(SIZE, 16))  # As in the kernel's own tests.
    random = np.random.default_rng(0)
    sampling = Sampling(random.permutation(10**6 // np.arange(1, WORDS + 1)), 0, 0.75)
    plan = Plan(sampling, [WordInput(True)], [NegativeSampling(SgdSettings(SIZE), sampling)], 20)
    tables = {name: Table(np.float32(random.normal(size=(WORDS, SIZE)))) for name in plan.visits}
    hot = HotRows(plan, CHUNK)
    hot.measure(tables, CHUNK)
    return plan, tables, [HotCopies(hot, tables, CHUNK) for _ in range(THREADS)]


def test_the_most_visited_rows_are_private(start):
    plan, _, threads = start
    for name, visits in plan.visits.items():
        held = threads[0].tables[name].held
        assert visits[held].min() >= np.delete(visits, held).max()


def test_at_a_low_rate_every_change_reaches_the_table_once(start):
    _, tables, threads = start
    expected = {name: table.matrix.copy() for name, table in tables.items()}
    for number, thread in enumerate(threads):
        for name, private in thread.tables.items():
            changes = np.random.default_rng(number).normal(size=(len(private.held), SIZE))
            private.copies[:, :SIZE] += changes
            expected[name][private.held] += changes
        thread.merge(1e-9, THREADS)
        for name, table in tables.items():
            np.testing.assert_allclose(table.matrix, expected[name], atol=1e-4)


def test_threads_that_all_correct_a_row_fully_do_not_overshoot(start):
    _, tables, threads = start
    held = threads[0].tables["vectors"].held
    expected = tables["vectors"].matrix[held] + 1
    for thread in threads:
        thread.tables["vectors"].copies[:, :SIZE] += 1
        thread.merge(1e9, THREADS)
    np.testing.assert_allclose(tables["vectors"].matrix[held], expected, atol=1e-4)


@pytest.mark.parametrize("overlap", [1, 1000])
def test_a_change_counts_by_how_many_chunks_trained_meanwhile(start, overlap):
    _, tables, (thread, *_) = start
    held = thread.tables["vectors"].held
    expected = tables["vectors"].matrix[held] + 1 / overlap
    thread.tables["vectors"].copies[:, :SIZE] += 1
    thread.merge(1e9, overlap)
    np.testing.assert_allclose(tables["vectors"].matrix[held], expected, atol=1e-4)


def test_a_thread_that_trained_nothing_changes_nothing(start):
    _, tables, (idle, *_) = start
    tables["vectors"].matrix[:] = 3
    idle.merge(1.0, THREADS)
    assert (tables["vectors"].matrix == 3).all()


def test_curvature_finds_the_strong_directions():
    random = np.random.default_rng(0)
    basis, roots = np.linalg.qr(random.normal(size=(40, 40)))[0], 0.7 ** np.arange(40)
    found = Curvature.of(roots[:, None] * basis)
    np.testing.assert_allclose(found.values[:10], roots[:10] ** 2, rtol=1e-3)
    np.testing.assert_allclose(np.abs(found.directions[:10] @ basis[:10].T), np.eye(10), atol=1e-2)
