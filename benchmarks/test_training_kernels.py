"""Each training kernel against its twin, on one thread, at the default sizes."""

import io
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fastvec import Corpus, Word2Vec, ptb
from fastvec.kernels import draws, merge
from fastvec.kernels.glove import glove_kernel
from fastvec.kernels.outputs import Negatives, Tree
from fastvec.kernels.word2vec import Inputs
from fastvec.reference import draws as draws_twin
from fastvec.reference import glove, huffman, softmax, tokenizer, word2vec
from fastvec.reference import merge as merge_twin
from fastvec.training.merge import Stiffness
from fastvec.training.plan import Plan
from fastvec.training.softmax import Softmax, predictions
from fastvec.training.tables import CERTAIN, alias_table, huffman_paths

RANDOM, LOCKS, SIZE = np.random.default_rng(0), np.ones(1, np.float32), 100


def prepare(corpus, tokens, **settings):
    plan = Plan(Word2Vec(**settings)._settings(), corpus.counts, 21)
    reading = plan.read(corpus, np.arange(len(corpus.counts)))
    x, y = RANDOM.normal(0, 0.1, (2, len(corpus.counts), SIZE)).astype(np.float32)
    matrices = {"vectors": plan.layout.pad(x), plan.settings.outputs[0]: plan.layout.pad(y)}
    return plan, reading, reading.text(0, tokens, 1), x, y, matrices


def sgd(corpus, sg, loss):
    plan, _, text, x, y, matrices = prepare(corpus, 4000, sg=sg, loss=loss)
    pace = plan.pace(plan.settings.hs, 0.025, 0.0)
    outputs = (
        Tree(y, y[:0], *plan.paths)
        if plan.settings.hs
        else Negatives(y, plan.draw_noise(text, pace, 0, 1))
    )
    twin = word2vec.skipgram if sg else word2vec.cbow
    return partial(plan.train, matrices, LOCKS, text, (0.025, 0.025), 1), partial(
        twin, text, Inputs(x, LOCKS), outputs, pace
    )


def windows(corpus):
    plan, reading, *_ = prepare(corpus, 1)
    rows, keep = np.arange(len(plan.keep)), (plan.keep * CERTAIN).astype(np.int64)
    return partial(reading.text, 0, len(reading), 1), partial(
        draws_twin.draw_windows, corpus.ids, corpus.offsets, rows, keep, 5, True, 1
    )


def noise(corpus):
    table, out = alias_table(corpus.counts / corpus.counts.sum()), np.empty(10**6, np.int32)
    return partial(draws.draw_noise, table, np.uint64(1), out), partial(
        draws_twin.draw_noise, table, 1, len(out)
    )


def full_softmax(corpus):
    plan, reading, text, x, y, matrices = prepare(corpus, 300, loss="softmax")
    dense = []
    for members, starts in predictions(text, False):
        dense.append(np.zeros((len(starts) - 1, len(x)), np.float32))
        np.add.at(dense[-1], (np.repeat(np.arange(len(starts) - 1), np.diff(starts)), members), 1)
    engine = Softmax(plan, reading, 1, 0.025)
    return partial(engine.train, matrices, LOCKS, text, (0.025, 0.025)), partial(
        softmax.train_batch, x, y, LOCKS, *dense, True, 0.025
    )


def glove_cells(corpus):
    plan, *_, matrices = prepare(corpus, 1)
    state = np.stack([np.stack([rows, np.ones_like(rows)], axis=1) for rows in matrices.values()])
    cells = (
        RANDOM.integers(len(corpus.counts), size=(5000, 2), dtype=np.int32),
        RANDOM.random((5000, 2), np.float32),
    )
    ours = partial(
        glove_kernel(plan.layout), *state.reshape(2, len(corpus.counts), -1), *cells, 0.05
    )
    return ours, partial(glove.train_cells, *state, *cells, 0.05)


def merging(corpus):
    """A round's bookkeeping for one lane: borrow rows, collect their changes, damp and add them."""
    plan, _, text, *_, matrices = prepare(corpus, 100_000)
    shared, visits, layout = matrices["vectors"], plan.visits["vectors"] * 1e3, plan.layout
    stiffness = Stiffness(np.eye(15, layout.stride, dtype=np.float32), 0.7 ** np.arange(15), 0.003)
    copy, changes, rows = (
        layout.pad(shared),
        layout.pad(shared),
        np.empty(len(shared) + 1, np.int32),
    )

    def ours():
        held = np.zeros(len(shared), np.uint8)
        merge.borrow_rows(text.words, held, shared, copy, rows)
        found = rows[: merge.collect_changes(shared, copy, held, 0, 1, rows, changes)]
        stiffness.damp(layout, changes, found, visits, 2)
        merge.add_changes(shared, found, changes)

    def twin():
        held = np.zeros(len(shared), np.uint8)
        merge_twin.borrow_rows(text.words, held, shared, copy)
        found, summed = merge_twin.collect_changes(shared, copy[None], held[None])
        merge_twin.add_changes(shared, found, merge_twin.damp(summed, visits[found], *stiffness, 2))

    return ours, twin


def tokenizing(_):
    text = ptb.text()
    return lambda: Corpus.from_file(io.BytesIO(text), workers=1), partial(tokenizer.encode, text)


JOBS = {
    "tokenizer": tokenizing,
    "windows": windows,
    "noise": noise,
    "Huffman tree": lambda corpus: [
        partial(build, corpus.counts) for build in (huffman_paths, huffman.huffman_paths)
    ],
    "skip-gram, negative": partial(sgd, sg=1, loss="negative"),
    "CBOW, negative": partial(sgd, sg=0, loss="negative"),
    "skip-gram, hierarchical": partial(sgd, sg=1, loss="hierarchical"),
    "CBOW, hierarchical": partial(sgd, sg=0, loss="hierarchical"),
    "full softmax": full_softmax,
    "GloVe": glove_cells,
    "merging": merging,
}


@pytest.fixture(scope="module")
def corpus():
    return ptb.load_corpus()


@pytest.mark.parametrize("side", [0, 1], ids=["kernel", "twin"])
@pytest.mark.parametrize("job", JOBS)
def test_training_kernel(benchmark, corpus, job, side):
    benchmark.group = job
    with threadpool_limits(1, "blas"):
        benchmark.pedantic(JOBS[job](corpus)[side], rounds=5, warmup_rounds=1)
