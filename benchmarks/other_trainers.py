"""GloVe beside a peer, and full softmax beside a bare matrix product."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.shared import Setup, warm_up
from benchmarks.timing import RACE_HEADINGS, THREADS, Table, race, take_turns
from benchmarks.word2vec import gensim_from_file
from fastvec import Corpus, GloVe, KeyedVectors, Word2Vec
from fastvec._support.machine import blas_threads
from fastvec.settings import GloVeSettings

_SOFTMAX_PRODUCTS = 1e9  # Tokens times words: enough for a steady rate, on any corpus.
_SIDE = 4096


def stanfords_glove(setup: Setup, programs: Path) -> KeyedVectors:
    """Its four programs in turn, at our default settings."""
    ours = GloVeSettings()
    with tempfile.TemporaryDirectory() as folder:
        steps = (
            ("vocab_count", f"-min-count {ours.min_count}", Path(setup.corpus).resolve(), "words"),
            (
                "cooccur",
                f"-vocab-file words -window-size {ours.window}",
                Path(setup.corpus).resolve(),
                "counts",
            ),
            ("shuffle", "", "counts", "shuffled"),
            (
                "glove",
                f"-input-file shuffled -vocab-file words -threads {THREADS} -iter {ours.epochs} "
                f"-vector-size {ours.vector_size} -x-max {ours.x_max} -eta {ours.alpha}",
                "words",
                "log",
            ),
        )
        for name, options, source, target in steps:
            with open(Path(folder, source), "rb") as given, open(Path(folder, target), "wb") as out:
                command = [programs / name, "-verbose", "0", *options.split()]
                subprocess.run(
                    command, stdin=given, stdout=out, stderr=subprocess.PIPE, cwd=folder, check=True
                )
        return KeyedVectors.load(Path(folder, "vectors.txt"))


def glove(setup: Setup) -> Table:
    """Beside Stanford's program if its folder is given, and otherwise beside gensim's skip-gram."""
    GloVe([["a", "b"] * 9])
    name, peer = "gensim's skip-gram", lambda: gensim_from_file(setup.corpus, sg=1).wv
    if setup.glove:
        folder = Path(setup.glove).resolve()
        programs = folder.parent if folder.is_file() else folder
        programs = programs / "build" if (programs / "build").is_dir() else programs
        name, peer = "Stanford's GloVe", partial(stanfords_glove, setup, programs)
    row = race(
        "GloVe, from the file",
        name,
        peer,
        lambda: GloVe(corpus_file=setup.corpus, workers=THREADS).wv,
        setup.rounds,
        lambda theirs, ours: f"quality {setup.quality(theirs)}, ours {setup.quality(ours)}",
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
