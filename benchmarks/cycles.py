"""Cycles per centre word on one core, beside the limits that the hardware sets."""

import time
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from benchmarks.shared import VARIANTS, Setup
from benchmarks.timing import Table
from fastvec import Corpus, Word2Vec
from fastvec.kernels.layout import Layout
from fastvec.models.vocabulary import rows_in
from fastvec.training.plan import Plan

# Per cycle, on the x86 cores of the last decade.
MULTIPLY_ADDS, LOADS, STORES = 2, 2, 1
_MULTIPLY_LATENCY = 3
_SAMPLE_TOKENS = 200_000


@njit
def _square_repeatedly(value: int, times: int) -> int:
    for _ in range(times):
        value *= value
    return value


def clock_rate() -> float:
    """From a chain of integer multiplications, which wait for each other."""
    _square_repeatedly(3, 1)
    began = time.perf_counter()
    _square_repeatedly(3, 10**8)
    return _MULTIPLY_LATENCY * 10**8 / (time.perf_counter() - began)


class Work(NamedTuple):
    """Per centre word."""

    pairs: float  # Of an input and an output.
    rows: float  # Read and written.
    summed: float  # CBOW's contexts.


def count_work(model: Any, corpus: Corpus) -> Work:
    """Counted on the corpus's real windows."""
    plan = Plan(model._settings(), model.wv.expandos["count"], corpus.total_words / len(corpus))
    reading = plan.read(corpus, rows_in(model.wv, corpus.index_to_key))
    text = reading.text(0, min(len(reading), _SAMPLE_TOKENS), 1)
    together = plan.pace(model.hs, 0, 0).centres
    words, starts, stops = (each[: text.last // together * together] for each in text[:3])
    depths = np.diff(plan.paths.starts)[words] if model.hs else np.zeros(1)
    if model.sg:
        spans = stops.reshape(-1, together).max(axis=1) - starts.reshape(-1, together).min(axis=1)
        inputs = spans - (together == 1)
        outputs = depths if model.hs else model.negative + together
        return Work(np.mean(inputs * outputs) / together, np.mean(inputs + outputs) / together, 0)
    contexts = np.mean(stops - starts - 1)
    if model.hs:
        return Work(depths.mean(), contexts + depths.mean(), contexts)
    return Work(model.negative + 1, contexts + 1 + model.negative / together, contexts)


def seconds_per_centre(model: Any, corpus: Corpus) -> float:
    began = time.perf_counter()
    centres, _ = model.train(corpus, epochs=1)
    return (time.perf_counter() - began) / centres


def measure(setup: Setup) -> Table:
    """The best of several epochs, since the limits too assume a core to itself."""
    limits = "multiply-add limit", "load and store limit", "bytes of rows"
    table: Table = [("variant", "GHz", "cycles", *limits)]
    corpus = Corpus.from_file(setup.corpus)
    for name, variant in VARIANTS.items():
        model = Word2Vec(workers=1, **variant)
        model.build_vocab(corpus)
        seconds = min(seconds_per_centre(model, corpus) for _ in range(6))
        rate, work, layout = clock_rate(), count_work(model, corpus), Layout.of(model.vector_size)
        registers = layout.registers * layout.strips
        # A pair is a dot product and two updates. CBOW also sums its contexts and moves them.
        arithmetic = (3 * work.pairs + 2 * work.summed) * registers / MULTIPLY_ADDS
        traffic = work.rows * registers * max(2 / LOADS, 1 / STORES)
        figures = seconds * rate, arithmetic, traffic, work.rows * 4 * layout.stride
        table.append((name, f"{rate / 1e9:.1f}", *(f"{each:,.0f}" for each in figures)))
    return table
