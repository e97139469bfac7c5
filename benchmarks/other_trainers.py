"""GloVe beside gensim's skip-gram, and full softmax beside a bare matrix product."""

from functools import partial

import numpy as np

from benchmarks.shared import Setup, warm_up
from benchmarks.timing import RACE_HEADINGS, THREADS, Table, race, take_turns
from benchmarks.word2vec import gensim_from_file
from fastvec import Corpus, GloVe, Word2Vec
from fastvec._support.machine import blas_threads

_SOFTMAX_PRODUCTS = 1e9  # Tokens times words: enough for a steady rate, on any corpus.
_SIDE = 4096


def glove(setup: Setup) -> Table:
    GloVe([["a", "b"] * 9])
    row = race(
        "GloVe, from the file",
        "gensim's skip-gram",
        partial(gensim_from_file, setup.corpus, sg=1),
        partial(GloVe, corpus_file=setup.corpus, workers=THREADS),
        setup.rounds,
        lambda _, model: f"quality {setup.quality(model.wv)}",
    )
    return [RACE_HEADINGS, row]


def softmax(setup: Setup) -> Table:
    """On the corpus's whole vocabulary, and as many of its first sentences as make a short run."""
    corpus, square = Corpus.from_file(setup.corpus), np.ones((_SIDE, _SIDE), np.float32)
    table: Table = [("variant", "words/s", "GFLOP/s", "square product's", "share", "losses")]
    for name, sg in ("CBOW", 0), ("skip-gram", 1):
        warm_up(loss="softmax", sg=sg)
        model = Word2Vec(loss="softmax", sg=sg, workers=THREADS, compute_loss=True, epochs=1)
        model.build_vocab(corpus)
        sentences = corpus.offsets.searchsorted(_SOFTMAX_PRODUCTS / len(model.wv))
        offsets = corpus.offsets[: sentences + 1]
        part = Corpus(corpus.index_to_key, corpus.counts, corpus.ids[: offsets[-1]], offsets)
        with blas_threads(THREADS):
            (product, seconds), (_, (rows, words)) = take_turns(
                [lambda: square @ square, partial(model.train, part)], 3
            )
        ours, peak = 6 * rows * model.wv.vectors.size / seconds / 1e9, 2 * _SIDE**3 / product / 1e9
        losses = ", ".join(f"{loss:.2f}" for loss in model.losses)
        rates = f"{words / seconds:,.0f}", f"{ours:.0f}", f"{peak:.0f}", f"{ours / peak:.0%}"
        table.append((name, *rates, losses))
    return table
