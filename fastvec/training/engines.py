"""Which way a run goes: on threads, on lanes, on a cluster, or by matrix products."""

from typing import Any, Protocol

import numpy as np

from fastvec import machine
from fastvec.corpus import Corpus
from fastvec.training.lanes import DEFAULT_LANES, Lanes
from fastvec.training.plan import Matrices, Plan
from fastvec.training.reading import NoPairError, has_pair
from fastvec.training.schedule import Run, Tally
from fastvec.training.settings import Settings
from fastvec.training.softmax import Softmax
from fastvec.training.threads import Report, Threads

# Below these, threads would mostly wait for each other's cache lines, or to be started.
_WORDS_PER_THREAD = 200
_TOKENS_PER_THREAD = 20_000
# With fewer, all lanes push the same few rows the same way, and merging loses quality.
_WORDS_PER_LANE = 32


class Engine(Protocol):
    plan: Plan

    def epoch(self, matrices: Matrices, locks: np.ndarray, run: Run, report: Report) -> Tally: ...


def worker_count(
    workers: int | None, deterministic: bool, words: int | None, tokens: int | None
) -> int:
    """`workers`, or by default as many as a vocabulary and a corpus of these sizes can use."""
    if workers not in (None, -1):
        return machine.worker_count(workers)
    most = DEFAULT_LANES if deterministic else machine.usable_cores()
    sizes = (words, _WORDS_PER_THREAD), (tokens, _TOKENS_PER_THREAD)
    return max(1, min([most] + [size // share for size, share in sizes if size is not None]))


def choose(
    settings: Settings, counts: np.ndarray, corpus: Any, rows: np.ndarray, run: Run
) -> Engine:
    """`rows` gives each of the corpus's words its row in the model, or -1."""
    words, sentence_length = len(counts), corpus.total_words / len(corpus)
    if len(rows) != len(corpus.counts):
        raise ValueError("the corpus's index_to_key no longer has a key for each of its ids")
    if words == 1 and not settings.negative:
        raise ValueError("a softmax over one word has nothing to learn: lower min_count")
    if not isinstance(corpus, Corpus):
        from fastvec.training.cluster import Cluster, common_layout

        layout = common_layout(corpus.placement.client, settings.vector_size)
        return Cluster(Plan(settings, counts, sentence_length, layout), corpus, rows)
    if not has_pair(corpus, rows):
        raise NoPairError
    plan = Plan(settings, counts, sentence_length)
    reading = plan.read(corpus, rows)
    workers = worker_count(settings.workers, settings.deterministic, words, corpus.total_words)
    if settings.softmax:
        return Softmax(plan, reading, workers, max(run.start_alpha, run.end_alpha))
    if settings.deterministic:
        workers = max(1, min(workers, words // _WORDS_PER_LANE))
    if settings.deterministic and workers > 1:
        size = 4 * words * plan.layout.stride * (1 + len(settings.outputs)) * (1 + workers)
        remedy = "lower workers, vector_size or max_final_vocab, or raise min_count"
        machine.require_memory(
            size, f"the model, with a copy for each of {workers} workers,", remedy
        )
        return Lanes(plan, reading, workers)
    return Threads(plan, reading, workers)
