"""Choosing the back end that runs a plan on this machine: threads, replicas or full softmax."""

from typing import Protocol

import numpy as np

from fastvec._support import machine
from fastvec.corpus import Corpus
from fastvec.training.examples import NoPairError, has_example
from fastvec.training.hot_rows import demand_of
from fastvec.training.plan import Plan
from fastvec.training.replicas import DEFAULT_REPLICAS, Replicas
from fastvec.training.schedule import Report, Run, Tally
from fastvec.training.softmax import Softmax
from fastvec.training.tables import Tables
from fastvec.training.threads import Threads

# With fewer words or tokens each, threads mostly wait for cache lines, or to be started.
_WORDS_PER_THREAD = 200
_TOKENS_PER_THREAD = 20_000
# With fewer words or tokens each, all replicas push the same few rows, and merging loses quality.
_WORDS_PER_REPLICA = 32
_TOKENS_PER_REPLICA = 256


class BackEnd(Protocol):
    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        """Train the run's next epoch. If it is cut short, `tables` keep all that was merged."""


def worker_count(
    workers: int | None, deterministic: bool, words: int | None, tokens: int | None
) -> int:
    """Return `workers`, or by default as many as this vocabulary and corpus can keep busy."""
    if workers not in (None, -1):
        return machine.worker_count(workers)
    sizes = (words, _WORDS_PER_THREAD), (tokens, _TOKENS_PER_THREAD)
    most = min([machine.MOST_WORKERS] + [size // each for size, each in sizes if size is not None])
    if most <= 1:
        return 1
    return min(most, DEFAULT_REPLICAS if deterministic else machine.usable_cores())


def choose(plan: Plan, corpus: Corpus, rows: np.ndarray, run: Run, model_bytes: int) -> BackEnd:
    """`rows` gives each of the corpus's words its row in the model, or -1."""
    settings, words, tokens = plan.settings, len(plan.sampling.counts), corpus.total_words
    if not has_example(corpus, rows, plan.needs_pair):
        raise NoPairError
    workers = worker_count(settings.workers, settings.deterministic, words, tokens)
    if settings.deterministic:
        workers = max(1, min(workers, words // _WORDS_PER_REPLICA, tokens // _TOKENS_PER_REPLICA))
    examples = plan.examples(corpus, rows)
    if settings.deterministic and workers > 1:
        machine.require_memory(
            model_bytes * (1 + workers),
            f"the model, with a copy for each of {workers} workers,",
            "lower workers, vector_size or max_final_vocab, or raise min_count",
        )
        return Replicas(plan, examples, workers)
    if settings.softmax:
        return Softmax(plan, examples, run, workers)
    return Threads(plan, examples, run, workers, lambda: demand_of(plan, tokens))
