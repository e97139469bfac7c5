"""Each training kernel against its twin, on one thread, at the default sizes.

The twin of a step of SGD is the textbook's loop, one example at a time, on the same text. It moves
the outputs even where the kernel's are frozen.
"""

import io
import itertools
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fastvec import Corpus, ptb
from fastvec.kernels import draws
from fastvec.kernels.glove import glove_kernel
from fastvec.kernels.layout import Layout, padded_zeros
from fastvec.kernels.merge import DIRECTIONS
from fastvec.kernels.tile import EXAMPLES
from fastvec.reference import (
    doc2vec,
    fasttext,
    glove,
    huffman,
    merge,
    objectives,
    softmax,
    tokenizer,
    word2vec,
)
from fastvec.reference import draws as draws_twin
from fastvec.settings import Doc2VecSettings
from fastvec.training.curvature import Curvature
from fastvec.training.examples import Examples, empty_text
from fastvec.training.inputs import DocumentInput, SubwordInput, WordInput
from fastvec.training.objectives import Chunk, HierarchicalSoftmax, NegativeSampling
from fastvec.training.plan import Plan
from fastvec.training.sampling import Sampling
from fastvec.training.softmax import Softmax, predictions
from fastvec.training.tables import FROZEN, PrivateRows, Table
from fastvec.training.tree import Tree

RANDOM, SIZE, RATE = np.random.default_rng(0), 100, 0.025
NGRAMS, NGRAMS_PER_WORD = 70_000, 16


def random_rows(rows, size=SIZE):
    matrix = padded_zeros(rows, size)
    matrix[:] = RANDOM.normal(0, 0.1, matrix.shape)
    return matrix


def prepare(corpus, tokens, **given):
    settings = Doc2VecSettings(**given)
    sampling = Sampling(corpus.counts, settings.sample, settings.ns_exponent)
    choices = sampling.choices(np.arange(len(corpus.counts)))
    examples = Examples(corpus, choices, settings)
    return settings, sampling, choices, examples, examples.text(0, tokens, 1, (RATE, RATE))


def centres(text):
    """Each centre's document, sentence, place in it and window size."""
    reaches = np.repeat(text.reaches, np.diff(text.tiles)).tolist()
    for place, reach in enumerate(reaches, int(text.tiles[0])):
        number = text.sentences[place]
        begin, end = text.bounds[number : number + 2].tolist()
        yield int(text.documents[number]), text.words[begin:end].tolist(), place - begin, reach


def sgd(corpus, method, learns=True, **given):
    settings, sampling, _, examples, text = prepare(
        corpus, 4000, dm=method != "PV-DBOW", dm_concat=method == "concatenation", **given
    )
    words, is_skipgram = len(corpus.counts), method.endswith("skip-gram")
    x, y = random_rows(words + max(NGRAMS, len(corpus))), random_rows(words, settings.hidden_size)
    tables = {"vectors": Table(x[:words]), "ngrams": Table(x[words:])}
    tables["documents"] = tables["ngrams"]

    ngrams = RANDOM.integers(NGRAMS, size=(words, NGRAMS_PER_WORD), dtype=np.int32)
    bags = np.column_stack([np.arange(words), words + ngrams]).tolist()
    if method.startswith("subword"):
        starts = NGRAMS_PER_WORD * np.arange(words + 1, dtype=np.int64)
        input = SubwordInput(is_skipgram, starts, ngrams.ravel(), NGRAMS)
    elif method in ("skip-gram", "CBOW"):
        input = WordInput(is_skipgram)
    else:
        starts = np.arange(len(corpus) + 1, dtype=np.int64)
        tags, shares = starts[:-1].astype(np.int32), np.diff(corpus.offsets) / corpus.total_words
        input = DocumentInput(starts, tags, shares, settings.dm, settings.parts, 0)

    if settings.hs:
        objective = HierarchicalSoftmax(settings, Tree.huffman(corpus.counts))
        predict = partial(objectives.hierarchical_softmax, y, huffman.huffman_paths(corpus.counts))
    else:
        objective = NegativeSampling(settings, sampling)
        noise = itertools.cycle(draws_twin.draw_noise(sampling.alias, 1, 10**5).tolist())
        predict = partial(objectives.negative_sampling, y, noise, settings.negative)
    tables[objective.table] = Table(y) if learns else Table(y, FROZEN)
    plan = Plan(sampling, [input], [objective], corpus.total_words / len(corpus))
    places = list(centres(text))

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

    chunk = Chunk(text, examples.reach, plan.contexts, 1)
    return partial(objective.train, tables, input, chunk), twin


def subsampling(corpus):
    _, _, choices, examples, _ = prepare(corpus, 1)
    ours = partial(examples.text, 0, len(examples), 1, (RATE, RATE))
    return ours, partial(draws_twin.draw_text, corpus.ids, corpus.offsets, choices, 1)


def shuffling(corpus):
    text = prepare(corpus, 100_000)[-1]
    bounds = text.bounds[: text.sentences[len(text.words) - 1] + 2]
    ours = partial(draws.shuffle_sentences, text, np.uint64(1))
    return ours, partial(draws_twin.shuffle_sentences, text.words, bounds, 1)


def noise(corpus):
    table, out = prepare(corpus, 1)[1].alias, np.empty(10**6, np.int32)
    ours = partial(draws.draw_noise, table, np.uint64(1), out)
    return ours, partial(draws_twin.draw_noise, table, 1, len(out))


def inference_draws(corpus, documents=200, epochs=10, width=10):
    _, sampling, choices, *_ = prepare(corpus, 1)
    offsets, keys = corpus.offsets[: documents + 1], np.arange(documents, dtype=np.uint64)
    places, sentences = int(offsets[-1]) * epochs, documents * epochs
    text, table = empty_text(places, sentences, places // EXAMPLES + sentences), sampling.alias
    out, rates = np.empty((len(text.rates), width), np.int32), np.full(epochs, RATE)

    def twin():
        for key, epoch in np.ndindex(documents, epochs):
            ids = corpus.ids[offsets[key] : offsets[key + 1]]
            draws_twin.repeat_document(ids, choices, key, epoch, EXAMPLES, 1, 5, table, width)

    arguments = corpus.ids, offsets, choices, keys, 0, rates, 1, 5, text, table, out
    return partial(draws.repeat_documents, *arguments), twin


def full_softmax(corpus):
    settings, sampling, _, examples, text = prepare(corpus, 300)
    x, y, dense = random_rows(len(corpus.counts)), random_rows(len(corpus.counts)), []
    for members, starts in predictions(text, False):
        dense.append(np.zeros((len(starts) - 1, len(x)), np.float32))
        np.add.at(dense[-1], (np.repeat(np.arange(len(starts) - 1), np.diff(starts)), members), 1)
    tables, chunk = {"vectors": Table(x), "syn1neg": Table(y)}, Chunk(text, examples.reach, 1, 1)
    ours = partial(Softmax(settings, sampling, 1, RATE).train, tables, WordInput(False), chunk)
    return ours, partial(softmax.train_batch, x, y, np.ones(1, np.float32), *dense, True, RATE)


def glove_cells(corpus):
    matrices = [random_rows(len(corpus.counts), SIZE + 1) for _ in range(4)]
    for squares in matrices[1::2]:
        squares[:] = 1
    cells = RANDOM.integers(len(corpus.counts), size=(5000, 2), dtype=np.int32)
    arguments = cells, RANDOM.random((5000, 2), np.float32), 0.05
    rows = [Table(matrix).rows for matrix in matrices]
    ours = partial(glove_kernel(Layout.of(SIZE)), *rows, *arguments)
    return ours, partial(glove.train_cells, *matrices, *arguments)


def merging(corpus):
    """A round's bookkeeping for one lane: borrow rows, find their changes, damp and add them."""
    _, sampling, *_, text = prepare(corpus, 100_000)
    table, visits = Table(random_rows(len(corpus.counts))), np.float32(sampling.kept * 1e3)
    private = PrivateRows(table, len(visits), len(visits))
    curvature = Curvature.of(table.matrix[:300])
    directions, shared = curvature.directions[:DIRECTIONS], table.matrix

    def ours():
        rows = private.borrow(text.words)
        private.subtract_table()
        slots = np.arange(len(rows), dtype=np.int32)
        table.add(rows, private.copies, slots, visits[rows], curvature.damping(2))
        private.release()

    def twin():
        rows = merge.claim_rows(text.words, text.words[:0])
        copies = shared[rows]
        changes = copies - shared[rows]
        shared[rows] += merge.damp(changes, visits[rows], directions, curvature.values, 2)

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
    "shuffling sets": shuffling,
    "noise": noise,
    "draws for inference": inference_draws,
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
@pytest.mark.parametrize("job", JOBS)
def test_training_kernel(benchmark, corpus, job, side):
    benchmark.group = job
    with threadpool_limits(1, "blas"):
        benchmark.pedantic(JOBS[job](corpus)[side], rounds=5, warmup_rounds=1)
