"""Loading and querying 400,000 random vectors of 100 dimensions, beside gensim."""

import tempfile
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors as Gensim

from benchmarks.shared import Setup
from benchmarks.timing import RACE_HEADINGS, Table, race
from fastvec import KeyedVectors
from fastvec.vectors.formats import save_vectors

COUNT, SIZE = 400_000, 100


def measure(_: Setup) -> Table:
    vectors = np.random.default_rng(0).standard_normal((COUNT, SIZE), np.float32) / 4
    ours = KeyedVectors.from_arrays([f"word{row}" for row in range(COUNT)], vectors)
    theirs, queries = ours.to_gensim(), ours.index_to_key[:: COUNT // 1000]
    theirs.fill_norms()
    with tempfile.TemporaryDirectory() as folder:
        text, binary, own = paths = [
            str(Path(folder, f"v.{end}")) for end in ("txt", "bin", "fastvec")
        ]
        for path in paths:
            save_vectors(ours, path)
        return [
            RACE_HEADINGS,
            race(
                "load text",
                "gensim",
                lambda: Gensim.load_word2vec_format(text),
                lambda: KeyedVectors.load(text),
                1,
            ),
            race(
                "1,000 queries in one call",
                "gensim, in a loop",
                lambda: [theirs.most_similar(query) for query in queries],
                lambda: ours.most_similar_batch(queries),
                3,
            ),
            # In runs, since BLAS threads spin for a while after one side's call, and take a core
            # from the other's.
            race(
                "50 single queries",
                "gensim, norms cached",
                lambda: [theirs.most_similar(query) for query in queries[:50]],
                lambda: [ours.most_similar(query) for query in queries[:50]],
                5,
            ),
            race(
                "open our own format",
                "gensim, binary",
                lambda: Gensim.load_word2vec_format(binary, binary=True),
                lambda: KeyedVectors.load(own),
                3,
            ),
        ]
