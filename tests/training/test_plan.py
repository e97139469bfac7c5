"""From a corpus to moved rows, with the draws and the constants that real runs have."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastvec import KeyedVectors
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import ChunkQueue
from fastvec.models.blocks import known_blocks
from fastvec.training import inference
from fastvec.training.tables import FROZEN, Table
from tests.problems import (
    INFERENCE,
    TRAINING,
    Problem,
    by_textbook,
    mean_steps,
    train_chunk,
)
from tests.twins.draws import random_bits


@pytest.fixture(autouse=True)
def kernels_of_the_cases(case):
    with case.layouts():
        yield


def new_worker(plan, examples, tables, chunk):
    rows = {name: table.rows() for name, table in tables.items()}
    return plan.new_worker(examples, ChunkQueue(cursor=Room(1), chunk=chunk), rows)


def tables_of(problem):
    rows, locks = (
        np.split(each, [problem.words]) for each in (problem.inputs.copy(), problem.locks)
    )
    (words, members), outputs = map(Table, rows, locks), Table(problem.outputs.copy())
    extra = "documents" if problem.case.tags else "ngrams"
    output = "syn1" if problem.case.objective == "tree" else "syn1neg"
    return {"vectors": words, extra: members, output: outputs}


def rows_of(tables):
    *inputs, outputs = (table.matrix for table in tables.values())
    return np.vstack(inputs), outputs


@pytest.mark.parametrize("shrinks", [True, False], ids=["shrunk", "fixed"])
@pytest.mark.parametrize("case", TRAINING, ids=str)
def test_the_mean_step_is_the_textbooks(case, shrinks):
    """A wide window, so that skip-gram comes in pieces, and chunks that cut a sentence."""
    counts, noise = np.array([81, 16, 16, 1, 1]), {0: 27, 1: 8, 2: 8, 3: 1, 4: 1}
    problem = Problem.random(case, 0, 5, (21, 1, 0, 5), window=8, counts=counts, average=shrinks)
    (plan, examples), runs = problem.but(shrinks=shrinks).plan(), []
    # float32 allows no smaller rate. Its two signs cancel the terms of second order.
    rates = itertools.cycle([2.0**-14, -(2.0**-14)])
    for key, rate in zip(random_bits(1, np.arange(500)).tolist(), rates, strict=False):
        worker = new_worker(plan, examples, tables := tables_of(problem), 17)
        tally = train_chunk(worker, 0, len(examples), key, rate)
        inputs, outputs = rows_of(tables)
        steps = (inputs - problem.inputs) / rate, (outputs - problem.outputs) / rate
        runs.append((*steps, tally.loss, tally.predictions))

    sizes = range(1 if shrinks else problem.window, problem.window + 1)
    noise = {0: 1} if case.objective == "tree" else noise
    textbook = [by_textbook(problem, size, 1e-9, [word]) for size in sizes for word in noise]
    expected = mean_steps(problem, textbook, 1e-9, [*noise.values()] * len(sizes))
    for found, wanted in zip(map(np.float64, zip(*runs, strict=True)), expected, strict=True):
        size, by_chance = np.linalg.norm(wanted), (found.var(axis=0).sum() / len(runs)) ** 0.5
        allowed = 3 * by_chance + 0.003 * size
        assert np.linalg.norm(found.mean(axis=0) - wanted) < allowed < 0.1 * size


@pytest.mark.parametrize("rate", [0.01, 0.07, 0.5])
@pytest.mark.parametrize("case", TRAINING, ids=str)
def test_no_tile_has_more_rows_than_were_planned(case, rate):
    """Each buffer ends in room for a register's overhang, whose last entry must stay untouched."""
    for window, negatives, lengths in (1, 1, [1] * 9), (3, 30, [1, 30, 2]), (40, 5, [190]):
        given = {"window": window, "negatives": negatives, "members": [[0, 1]] * 9, "rate": rate}
        problem = Problem.random(case, lengths=lengths, **given)
        problem.outputs[:] *= 0.1
        plan, examples = problem.plan()
        worker = new_worker(plan, examples, tables_of(problem), 100)
        for begin, share in itertools.product(range(0, len(examples), 7), [1, 0.1]):
            train_chunk(worker, begin, len(examples), begin, rate * share)
        (method,) = worker.methods
        for tile in method.tile, method.other_tile:
            assert not any(each[-1] for each in (tile.inputs, tile.outputs, tile.total))


def infer(problem, documents, rates, sample):
    plan, _ = problem.plan(sample)
    tables = {name: Table(each.matrix, FROZEN) for name, each in tables_of(problem).items()}
    for table in tables.values():
        table.matrix.flags.writeable = False
    settings = replace(plan.settings, alpha=rates[0], min_alpha=rates[-1], epochs=len(rates))
    engine = inference.Inference(settings, tables, plan.sampling, plan.objectives, 0)
    wv = KeyedVectors.from_arrays(range(problem.words), np.zeros((problem.words, 1)))
    vectors = engine.vectors(known_blocks(documents, wv, len(wv), engine.block_size, 1))
    for found, start in zip(rows_of(tables), (problem.inputs, problem.outputs), strict=True):
        np.testing.assert_array_equal(found, start)
    return vectors


@pytest.mark.parametrize("case", INFERENCE, ids=str)
def test_an_inferred_vector_does_not_depend_on_its_batch(case, monkeypatch):
    problem, rates = Problem.random(case), np.linspace(0.05, 0.01, 3)
    monkeypatch.setattr(inference, "_BLOCK_WORDS", 100)

    @settings(max_examples=20)
    @given(st.lists(st.lists(st.integers(0, 8), max_size=60), min_size=2, max_size=6))
    def check(documents):
        alone = [infer(problem, [each], rates, 0.05)[0] for each in documents]
        np.testing.assert_array_equal(infer(problem, documents, rates, 0.05), alone)

    check()


@pytest.mark.parametrize("case", INFERENCE, ids=str)
def test_a_document_of_several_chunks_does_not_depend_on_its_batch(case):
    problem, rates, book = Problem.random(case), np.full(2, 0.01), [*range(9)] * 600
    alone, together = (infer(problem, [*before, book], rates, 0.05) for before in ([], [[1, 2, 3]]))
    np.testing.assert_array_equal(together[-1], alone[0])
    assert alone.any()
