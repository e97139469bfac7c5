"""`cooccurrence`: the one entry to counting, which runs on this machine or on a Dask cluster."""

import operator
import os
from typing import Any

import numpy as np
from scipy import sparse

from fastvec.cluster.shards import ShardedCorpus, as_shards
from fastvec.corpus import Corpus, as_corpus
from fastvec.counts.cooccurrence import DISTANCE_UNIT, check_settings, count_pairs


def cooccurrence(
    corpus: Any,
    window: int = 5,
    *,
    weighting: str = "flat",
    side: str = "both",
    workers: int | None = None,
    client: Any = None,
) -> sparse.csr_array:
    """Count word j within `window` tokens of word i, never across sentences.

    Weighting by distance follows Pennington, Socher and Manning (2014), "GloVe: Global Vectors for
    Word Representation".

    Args:
        corpus: A `Corpus`, an array of ids, or sentences or a file, numbered as first seen. With a
            `client` it may be a list of files too.
        window: The tokens on each side.
        weighting: "flat" adds 1 for a pair, and "distance" adds 1/distance.
        side: Where j stands: to the "left" or "right" of i, or on "both" sides.
        workers: The number of threads. None means every core.
        client: A Dask client, whose workers read and count.

    Returns:
        The matrix of cells (i, j): int64 when flat, and else float64.
    """
    check_settings(window, weighting, side)
    if isinstance(corpus, np.ndarray) and corpus.dtype.kind in "iu":
        corpus = Corpus.from_ids(corpus)
    is_remote = client is not None or isinstance(corpus, ShardedCorpus)
    paths = corpus if is_remote and isinstance(corpus, list) else [corpus]
    is_files = all(isinstance(each, str | os.PathLike) for each in paths)
    sentences, files = (None, corpus) if is_files else (corpus, None)
    if is_remote:
        counts = _count_shards(as_shards(client, sentences, files), window, weighting, side)
    else:
        corpus = as_corpus(sentences, files, workers)
        rows = np.arange(len(corpus.index_to_key), dtype=np.int32)
        counts = count_pairs(corpus, rows, len(rows), window, weighting, side, workers)
    if weighting == "flat":
        return counts
    parts = counts.data / DISTANCE_UNIT, counts.indices, counts.indptr
    return sparse.csr_array(parts, counts.shape)


def _count_shards(
    corpus: ShardedCorpus, window: int, weighting: str, side: str
) -> sparse.csr_array:
    """Each worker counts its shard. The integer matrices are then added exactly, two at a time."""
    on, settings = corpus.placement, (len(corpus.counts), window, weighting, side)
    on.refresh()
    parts = [
        on.submit(k, count_pairs, shard, on.send(k, corpus.numberings[k]), *settings, on.threads(k))
        for k, shard in enumerate(corpus.shards)
    ]
    gap = 1
    while gap < len(parts):
        for k in range(0, len(parts) - gap, 2 * gap):
            parts[k] = on.submit(k, operator.add, parts[k], parts[k + gap])
        gap *= 2
    return parts[0].result()
