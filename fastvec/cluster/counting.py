"""Counting on a Dask cluster: each worker counts its shard, and the integers add up exactly."""

import operator
from collections.abc import Callable
from typing import Any

from scipy import sparse

from fastvec.cluster.shards import ShardedCorpus


def sum_over_shards(
    corpus: ShardedCorpus, count: Callable[..., sparse.csr_array], *settings: Any
) -> sparse.csr_array:
    """Add up `count(shard, rows, size, *settings, threads)` in a tree, on the workers."""
    on, size = corpus.placement, len(corpus.counts)
    on.refresh()
    parts = [
        on.submit(k, count, shard, on.send(k, corpus.numberings[k]), size, *settings, on.threads(k))
        for k, shard in enumerate(corpus.shards)
    ]
    gap = 1
    while gap < len(parts):
        for k in range(0, len(parts) - gap, 2 * gap):
            parts[k] = on.submit(k, operator.add, parts[k], parts[k + gap])
        gap *= 2
    return parts[0].result()
