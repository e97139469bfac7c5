"""Each training kernel against its twin, on one thread, at the default sizes.

The twin of a step of SGD is the textbook's loop, one example at a time, on the same text. It moves
the outputs even where the kernel's are frozen, and the kernel's time includes its draws.
"""

import io
import itertools
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fastvec import Corpus, ptb
from fastvec.kernels.draws import draw_chunk
from fastvec.kernels.glove import Blocks, Cells, glove_kernel
from fastvec.kernels.layout import Layout, padded_zeros, whole_lines
from fastvec.kernels.merge import Copies, CopyList, merge_part
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import train_chunks
from fastvec.models.matrices import randomize
from fastvec.reference import doc2vec, fasttext, glove, huffman, objectives, word2vec
from fastvec.settings import Doc2VecSettings
from fastvec.training.curvature import Curvature, new_damping
from fastvec.training.inputs import DocumentInput, SubwordInput, WordInput
from fastvec.training.objectives import HierarchicalSoftmax, NegativeSampling
from fastvec.training.plan import Plan, assign
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Run
from fastvec.training.softmax import Softmax, predictions
from fastvec.training.tables import Table
from fastvec.training.tree import Tree
from tests.twins import draws as draws_twin
from tests.twins import merge, softmax, tokenizer

RANDOM, SIZE, RATE = np.random.default_rng(0), 100, 0.025
RUN, TOKENS = Run(1, RATE, RATE, 1, ""), 4000
NGRAMS, NGRAMS_PER_WORD = 70_000, 16


def random_rows(rows, size=SIZE):
    matrix = padded_zeros(rows, size)
    matrix[:] = RANDOM.normal(0, 0.1, matrix.shape)
    return matrix


def prepare(corpus, **given):
    """A plan for CBOW with no objective, and its examples."""
    settings = Doc2VecSettings(**given)
    sampling = Sampling(corpus.counts, settings.sample, settings.ns_exponent)
    plan = Plan(settings, sampling, [WordInput(False, sampling.overlap)], [], 1, RATE)
    return plan, plan.examples(corpus, np.arange(len(corpus.counts)))


def centres(text):
    """Each centre's document, sentence, place in it and window size."""
    for place, reach in zip(text.centres.tolist(), text.reaches.tolist(), strict=True):
        number = text.sentences[place]
        begin, end = text.bounds[number : number + 2].tolist()
        yield int(text.documents[number]), text.words[begin:end].tolist(), place - begin, reach


def sgd(corpus, method, learns=True, **given):
    plan, examples = prepare(
        corpus, dm=method != "PV-DBOW", dm_concat=method == "concatenation", **given
    )
    settings, sampling = plan.settings, plan.sampling
    words, is_skipgram = len(corpus.counts), method.endswith("skip-gram")
    x, y = random_rows(words + max(NGRAMS, len(corpus))), random_rows(words, settings.hidden_size)
    tables = {"vectors": Table(x[:words]), "ngrams": Table(x[words:])}
    tables["documents"] = tables["ngrams"]

    ngrams = RANDOM.integers(NGRAMS, size=(words, NGRAMS_PER_WORD), dtype=np.int32)
    bags = np.column_stack([np.arange(words), words + ngrams]).tolist()
    if method.startswith("subword"):
        starts = NGRAMS_PER_WORD * np.arange(words + 1, dtype=np.int64)
        input = SubwordInput(is_skipgram, starts, ngrams.ravel(), NGRAMS, sampling.centres)
    elif method in ("skip-gram", "CBOW"):
        input = WordInput(is_skipgram, sampling.overlap)
    else:
        starts = np.arange(len(corpus) + 1, dtype=np.int64)
        tags, shares = starts[:-1].astype(np.int32), np.diff(corpus.offsets) / corpus.total_words
        input = DocumentInput(
            starts, tags, shares, settings.dm, settings.parts, 0, sampling.overlap
        )

    if settings.hs:
        objective = HierarchicalSoftmax(Tree.huffman(corpus.counts))
        predict = partial(objectives.hierarchical_softmax, y, huffman.huffman_paths(corpus.counts))
    else:
        objective = NegativeSampling(settings, sampling)
        noise = itertools.cycle(draws_twin.draw_noise(sampling.alias, 1, 10**5).tolist())
        predict = partial(objectives.negative_sampling, y, noise, settings.negative)
    tables[objective.table] = Table(y)
    plan = Plan(settings, sampling, [input], [objective], corpus.total_words / len(corpus), RATE)
    places, queue = (
        list(centres(examples.windows(0, TOKENS, RUN.key()))),
        plan.new_queue(examples, RUN),
    )
    worker = plan.new_worker(
        examples, queue, {name: each.rows() for name, each in tables.items()}, learns
    )

    def ours():
        assign(queue, RUN, len(examples), 0, TOKENS)
        train_chunks(worker, TOKENS)
        assert not queue.has_diverged

    def twin():
        for document, sentence, place, reach in places:
            word, around = sentence[place], word2vec.contexts(sentence, place, reach)
            match method:
                case "skip-gram":
                    for context in around:
                        word2vec.skipgram(x, word, context, predict, RATE)
                case "subword skip-gram":
                    for context in around:
                        fasttext.skipgram(x, bags, word, context, predict, RATE)
                case "CBOW":
                    word2vec.cbow(x, around, word, predict, RATE)
                case "subword CBOW":
                    fasttext.cbow(x, bags, around, word, predict, RATE)
                case "PV-DBOW":
                    doc2vec.pv_dbow(x, words + document, word, predict, RATE)
                case "PV-DM":
                    doc2vec.pv_dm(x, [words + document], around, word, predict, RATE)
                case "concatenation":
                    around = doc2vec.padded_contexts(sentence, place, settings.window, 0)
                    doc2vec.pv_dm_concatenated(x, [words + document], around, word, predict, RATE)

    return ours, twin


def subsampling(corpus, window=5):
    plan, examples = prepare(corpus, window=window)
    choices = plan.sampling.choices(np.arange(len(corpus.counts)))

    def twin():
        words, _, bounds, _ = draws_twin.draw_text(corpus.ids, corpus.offsets, choices, 1)
        return words if window else draws_twin.shuffle_sentences(words, bounds, 1)

    text = examples.new_text(len(examples))
    return partial(draw_chunk, text, 0, len(examples), np.uint64(1)), twin


def first_weights(corpus):
    matrix = random_rows(len(corpus.counts))
    return (
        partial(randomize, matrix, 0, 1, 1),
        lambda: np.divide(RANDOM.random(matrix.shape, np.float32) - 0.5, SIZE / 2, out=matrix),
    )


def full_softmax(corpus):
    plan, examples = prepare(corpus)
    text = examples.windows(0, 300, 1)
    x, y, dense = random_rows(len(corpus.counts)), random_rows(len(corpus.counts)), []
    for members, starts in predictions(text, False):
        dense.append(np.zeros((len(starts) - 1, len(x)), np.float32))
        np.add.at(dense[-1], (np.repeat(np.arange(len(starts) - 1), np.diff(starts)), members), 1)
    tables = {"vectors": Table(x), "syn1neg": Table(y)}
    ours = partial(Softmax(plan, examples, RUN, 1).train, tables, text, RATE)
    return ours, partial(softmax.train_batch, x, y, np.ones(1, np.float32), *dense, True, RATE)


def glove_cells(corpus):
    matrices = [random_rows(len(corpus.counts), SIZE + 1) for _ in range(4)]
    for squares in matrices[1::2]:
        squares[:] = 1
    cells = RANDOM.integers(len(corpus.counts), size=(5000, 2), dtype=np.int32)
    targets, names = (
        RANDOM.random((5000, 2), np.float32),
        ["words", "word_squares", "contexts", "context_squares"],
    )
    blocks = Blocks(
        **dict(zip(names, matrices, strict=True)),
        **dict.fromkeys(["claimed", "begins", "losses"], Room(1)),
        cells=Cells(places=cells, targets=targets),
        ends=np.int64([len(cells)]),
        rate=0.05,
    )

    def ours():
        blocks.claimed[0] = 0
        glove_kernel(Layout.of(SIZE))(blocks)

    return ours, partial(glove.train_cells, *matrices, cells, targets, 0.05)


def merging(corpus):
    """One replica's changes to every row: damp them, and add them."""
    visits = np.float32(prepare(corpus)[0].sampling.kept * 1e3)
    shared, rows = random_rows(len(visits)), np.arange(len(visits), dtype=np.int32)
    curvature, changes = Curvature.of(shared[:300]), random_rows(len(rows), whole_lines(SIZE))
    curvature.write_to(damping := new_damping(visits, SIZE))
    given = {"size": SIZE, "shared": shared, "private": changes, "held": rows, "damping": damping}
    copies = Copies(**given, detours=Room(len(rows)), counts=Room(1))

    def ours():
        copies.counts[0] = len(rows)
        merge_part(CopyList(copies=[copies]), 0, 1.0, 2.0)

    def twin():
        shared[rows] += merge.damp(changes[:, :SIZE], visits, *curvature, 2)

    return ours, twin


def tokenizing(_):
    text = ptb.text()
    return lambda: Corpus.from_file(io.BytesIO(text), workers=1), partial(tokenizer.encode, text)


def tree(corpus):
    return lambda: Tree.huffman(corpus.counts).paths, partial(huffman.huffman_paths, corpus.counts)


LOSSES = {"negative": {}, "hierarchical": {"hs": 1, "negative": 0}}
METHODS = "skip-gram", "CBOW", "subword skip-gram", "subword CBOW", "PV-DBOW", "PV-DM"
JOBS = {
    "tokenizer": tokenizing,
    "subsampling": subsampling,
    "subsampling and shuffling sets": partial(subsampling, window=None),
    "first weights": first_weights,
    "Huffman tree": tree,
    **{
        f"{method}, {loss}": partial(sgd, method=method, **given)
        for method in (*METHODS, "concatenation")
        for loss, given in LOSSES.items()
    },
    **{
        f"{method}, unshared negative": partial(sgd, method=method, share_negatives=False)
        for method in ("skip-gram", "CBOW")
    },
    **{
        f"{method}, frozen outputs": partial(sgd, method=method, learns=False)
        for method in ("PV-DBOW", "PV-DM")
    },
    "full softmax": full_softmax,
    "GloVe": glove_cells,
    "merging": merging,
}


@pytest.fixture(scope="module")
def corpus():
    return ptb.load_corpus()


@pytest.mark.parametrize("side", [0, 1], ids=["kernel", "twin"])
@pytest.mark.parametrize("queue", JOBS)
def test_training_kernel(benchmark, corpus, queue, side):
    benchmark.group = queue
    with threadpool_limits(1, "blas"):
        benchmark.pedantic(JOBS[queue](corpus)[side], rounds=5, warmup_rounds=1)
