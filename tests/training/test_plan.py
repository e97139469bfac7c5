"""From a corpus to moved rows, with the draws and the constants that real runs have."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastvec import Corpus
from fastvec.kernels.layout import Layout
from fastvec.reference.draws import random_bits
from fastvec.settings import Doc2VecSettings
from fastvec.training import inference, objectives
from fastvec.training.objectives import HierarchicalSoftmax, NegativeSampling
from fastvec.training.plan import Plan, Stretch
from fastvec.training.sampling import Sampling
from fastvec.training.tables import FROZEN, PrivateRows, Table
from fastvec.training.tree import Tree
from tests.problems import (
    CONCATENATED_TAGS,
    INFERENCE,
    TRAINING,
    Problem,
    by_textbook,
    mean_steps,
)


@pytest.fixture(autouse=True)
def kernels_of_the_cases(case, monkeypatch):
    monkeypatch.setattr(Layout, "of", lambda _: Layout(case.size, case.lanes))


def corpus_of(sentences, words):
    offsets = np.cumsum([0, *map(len, sentences)])
    return Corpus(list(range(words)), None, np.int32(np.concatenate(sentences)), offsets)


def plan_of(problem, sample=0, **given):
    case, is_tree = problem.case, problem.case.objective == "tree"
    chosen = Doc2VecSettings(
        vector_size=case.size,
        window=problem.window,
        hs=is_tree,
        negative=0 if is_tree else problem.negatives,
        share_negatives=case.objective != "own",
        cbow_mean=problem.average,
        compute_loss=True,
        dm=case.input != "dbow",
        dm_concat=bool(case.parts),
        dm_tag_count=CONCATENATED_TAGS,
        **given,
    )
    sampling = Sampling(problem.counts, sample, 0.75)
    objective = (
        HierarchicalSoftmax(chosen, Tree.huffman(problem.counts))
        if is_tree
        else NegativeSampling(chosen, sampling)
    )
    length = np.mean(list(map(len, problem.sentences)))
    plan = Plan(sampling, [problem.input], [objective], length)
    return plan, plan.examples(
        corpus_of(problem.sentences, problem.words), np.arange(problem.words)
    )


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
    """A wide window, so that skip-gram comes in pieces, and two chunks that cut a sentence."""
    counts, noise = np.array([81, 16, 16, 1, 1]), {0: 27, 1: 8, 2: 8, 3: 1, 4: 1}
    problem = Problem.random(case, 0, 5, (21, 1, 0, 5), window=8, counts=counts, average=shrinks)
    (plan, examples), runs = plan_of(problem, shrink_windows=shrinks), []
    # float32 allows no smaller rate. Its two signs cancel the terms of second order.
    rates = itertools.cycle([2.0**-14, -(2.0**-14)])
    for key, rate in zip(random_bits(1, np.arange(500)).tolist(), rates, strict=False):
        tables, whole = tables_of(problem), Stretch(examples, 0, len(examples), (rate, rate), key)
        tally = plan.train(tables, whole.part(0, 10)).plus(plan.train(tables, whole.part(10, 99)))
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


@pytest.mark.parametrize("case", TRAINING, ids=str)
def test_no_tile_has_more_rows_than_were_planned(case, monkeypatch):
    planned, new_records = [], objectives.new_records

    def noted(size, inputs, outputs):
        planned.append((inputs, outputs, *new_records(size, inputs, outputs)))
        return planned[-1][2:]

    monkeypatch.setattr(objectives, "new_records", noted)
    for window, negatives, lengths in (1, 1, [1] * 9), (3, 30, [1, 30, 2]), (40, 5, [90]):
        given = {"window": window, "negatives": negatives, "members": [[0, 1]] * 9}
        problem = Problem.random(case, lengths=lengths, **given)
        plan, examples = plan_of(problem, shrink_windows=False)
        for begin in range(len(examples)):  # The records hold a chunk's last two tiles.
            part = Stretch(examples, begin, min(begin + 8, len(examples)), (1e-3, 1e-3), begin)
            plan.train(tables_of(problem), part)
    for inputs, outputs, tiles, _ in planned:
        assert tiles["input_count"].max() <= inputs and tiles["output_count"].max() <= outputs


@pytest.mark.parametrize("case", TRAINING, ids=str)
def test_a_lane_borrows_every_row_that_it_trains(case):
    """Word 0 comes late, and it alone is below its nodes."""
    problem = Problem.random(case, words=40, lengths=(9, 0, 30, 1, 12), counts=np.arange(1, 41))
    sentences = [[2 + word % 37 for word in each] for each in problem.sentences]
    problem = problem.but(sentences=[*sentences[:-1], [*sentences[-1], 0]])
    plan, examples = plan_of(problem)
    direct, shared = tables_of(problem), tables_of(problem)
    own = {name: PrivateRows(each, *[len(each.matrix)] * 2) for name, each in shared.items()}
    for begin in range(0, len(examples), 5):
        part = Stretch(examples, 0, len(examples), (0.02, 0.02), 7).part(begin, begin + 5)
        plan.train(direct, part)
        plan.train(own, part, lambda name, rows: own[name].borrow(rows))
    for found, start in zip(rows_of(shared), (problem.inputs, problem.outputs), strict=True):
        np.testing.assert_array_equal(found, start)
    for name, table in direct.items():
        np.testing.assert_array_equal(own[name].read(np.arange(len(table.matrix))), table.matrix)


def infer(problem, documents, rates, sample):
    plan, _ = plan_of(problem, sample)
    tables = {name: Table(each.matrix, FROZEN) for name, each in tables_of(problem).items()}
    for table in tables.values():
        table.matrix.flags.writeable = False
    engine = inference.Inference(tables, plan.sampling, plan.objectives, 0, rates)
    vectors = engine.vectors(corpus_of(documents, problem.words), np.arange(problem.words), 1)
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
def test_inference_reads_nothing_past_the_words_that_survive(case, monkeypatch):
    def with_rubbish(*sizes):
        text = empty_text(*sizes)
        for part in text:
            part[:] = 2**31 - 1
        return text

    def checked(self, tables, input, chunk):
        assert chunk.text.words.max() < problem.words
        return train(self, tables, input, chunk)

    problem, empty_text, train = (
        Problem.random(case),
        inference.empty_text,
        objectives.Objective.train,
    )
    monkeypatch.setattr(inference, "empty_text", with_rubbish)
    monkeypatch.setattr(objectives.Objective, "train", checked)
    assert infer(problem, [[*range(9)] * 5], np.full(2, 0.05), 0.05).any()
