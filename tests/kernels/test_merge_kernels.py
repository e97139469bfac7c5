"""Private copies of rows, and merging them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec.kernels.merge import (
    DIRECTIONS,
    NEGLIGIBLE,
    Copies,
    CopyList,
    copies_to_changes,
    merge_part,
)
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import ChunkQueue
from fastvec.training.curvature import Curvature, new_damping
from fastvec.training.replicas import PrivateTable
from fastvec.training.tables import Table
from tests.problems import Case, Guarded, Problem, named, train_chunk
from tests.twins import merge as twin

SPACINGS = ["unpadded", "padded", "strided"]


@given(st.integers(0, 2**32), st.integers(2, 300), st.integers(1, 4), st.sampled_from(SPACINGS))
def test_a_replica_that_merges_alone_gives_what_training_in_place_does(seed, words, parts, spacing):
    problem = Problem.random(Case("cbow", "shared", 8, 8), seed, words, [30, 30])
    matrices = *np.split(problem.inputs, [words]), problem.outputs
    (plan, examples), guarded = problem.plan(), [Guarded(each, spacing) for each in matrices]
    direct, visits = [Table(each.copy()) for each in matrices], np.ones(words + 6, np.float32)
    lent = [PrivateTable(Table(each.matrix), new_damping(visits, 8), parts) for each in guarded]
    listed = CopyList(copies=[each.copies for each in lent])
    with problem.case.layouts():
        workers = [
            plan.new_worker(examples, ChunkQueue(cursor=Room(1), chunk=7), named(rows))
            for rows in ([each.rows() for each in direct], [each.rows for each in lent])
        ]
    for begin in 0, 30:  # The second round finds the first one's copies in its room.
        for worker in workers:
            train_chunk(worker, begin, begin + 30, seed, 0.02)
        copies_to_changes(listed)
        for part in range(parts):
            merge_part(listed, part, 1.0, 1.0)
        for found, expected, table in zip(guarded, direct, lent, strict=True):
            np.testing.assert_allclose(found.checked(), expected.matrix, atol=1e-6)
            assert not table.rows.detours.any() and not table.copies.counts.any()


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("overlap", [1, 2.5, 8])
@pytest.mark.parametrize("size", [5, 32, 61])
def test_merging_matches_its_twin(size, overlap, spacing):
    random, count = np.random.default_rng(0), min(size, DIRECTIONS)
    directions = np.zeros((DIRECTIONS, size))
    directions[:count] = np.linalg.qr(random.normal(size=(size, count)))[0].T
    curvature = Curvature(directions, 0.6 ** np.arange(DIRECTIONS + 1))
    start, changes = np.float32(random.normal(size=(2, 60, size)))
    rows = random.permutation(60)[:50].astype(np.int32)
    visits = np.float32([0, *np.geomspace(1e-4, 1e8, 59)])
    curvature.write_to(damping := new_damping(visits, size))
    table, copy = Guarded(start, spacing), Guarded(np.pad(changes, [(0, 0), (0, -size % 16)]))
    copies = Copies(
        size=size,
        shared=table.matrix,
        private=copy.matrix,
        held=rows,
        detours=Room(60),
        counts=np.int64([50]),
        damping=damping,
    )

    merge_part(CopyList(copies=[copies]), 0, 0.5, float(overlap))

    start[rows] += twin.damp(changes[:50], 0.5 * visits[rows], *curvature, overlap, NEGLIGIBLE)
    np.testing.assert_allclose(table.checked(), start, atol=3e-3)
    assert not copy.checked()[:, size:].any()


@pytest.mark.parametrize("visits", [0.01, 0.5, 30])
def test_damped_copies_end_where_copies_in_series_do(visits):
    """On a quadratic loss with its minimum at 0, where the rule is exact."""
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    curvatures, row = np.array([3, 1, 0.1, 0.1]), np.array([[1.0, -2, 3, 4]])
    one_copy = directions.T @ np.diag(np.exp(-visits * curvatures)) @ directions
    change = twin.damp(row @ one_copy - row, [visits], directions[:2], curvatures[:3], 8)
    in_series = row @ np.linalg.matrix_power(one_copy, 8)
    np.testing.assert_allclose(row + 8 * change, in_series, atol=1e-12)
