"""The ten nearest of every word, for vectors of all the corpus's words, beside faiss and gensim."""

import time

import faiss
import numpy as np

from benchmarks.shared import Setup
from benchmarks.timing import RACE_HEADINGS, Table, race
from fastvec import Index, KeyedVectors

_QUERIES = 200


def recall(true: np.ndarray, found: np.ndarray) -> str:
    return f"recall {(true[:, :, None] == found[:, None]).any(axis=2).mean():.3f}"


def measure(setup: Setup) -> Table:
    wv = setup.train(min_count=1, sg=1).wv
    theirs, queries = wv.to_gensim(), wv.index_to_key[:: len(wv) // _QUERIES][:_QUERIES]
    halves = KeyedVectors.from_arrays(wv.index_to_key, wv.vectors.astype(np.float16))
    exact: list[np.ndarray] = []

    def by_faiss() -> np.ndarray:
        flat, units = faiss.IndexFlatIP(wv.vector_size), wv.get_normed_vectors()
        flat.add(units)
        return flat.search(units, 11)[1]

    def by_us() -> np.ndarray:
        exact.append(wv.neighbours()[0])
        return exact[-1]

    def each(vectors: KeyedVectors, **options: object) -> list[object]:
        return [vectors.most_similar(query, **options) for query in queries]

    for vectors in wv, halves:  # This loads the kernels.
        vectors.neighbours(queries), each(vectors)
    all_keys, single = f"all {len(wv):,} keys", f"{_QUERIES} single queries"
    rows = [
        race(
            f"{all_keys}, exact",
            "faiss's IndexFlatIP",
            by_faiss,
            by_us,
            1,
            lambda a, b: recall(b, a),
        )
    ]
    began, index = time.perf_counter(), Index(wv)
    built = time.perf_counter() - began
    found = index.neighbours()[0]
    searched = time.perf_counter() - began - built
    note = f"{recall(exact[-1], found)}; {built:.1f} s to build"
    return [
        RACE_HEADINGS,
        *rows,
        (f"{all_keys}, by an index", "", "", f"{searched:.3g}", "", note),
        race(
            f"{single}, by an index",
            "gensim",
            lambda: each(theirs),
            lambda: each(wv, indexer=index),
            3,
        ),
        race(f"{single}, in float16", "float32", lambda: each(wv), lambda: each(halves), 3),
    ]
