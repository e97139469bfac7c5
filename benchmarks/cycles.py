"""Cycles per centre word on one core, beside the limits that the hardware sets."""

import time
from typing import Any

import numpy as np
from numba import njit

from benchmarks.shared import VARIANTS, Setup, warm_up
from benchmarks.timing import Table
from fastvec import Corpus, Word2Vec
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


def row_operations(model: Any, corpus: Corpus) -> tuple[float, float, float, Plan]:
    """Per centre: (input, output) pairs, and rows read and written, counted on real windows."""
    plan = Plan(model._settings(), model.wv.expandos["count"], corpus.total_words / len(corpus))
    reading = plan.read(corpus, rows_in(model.wv, corpus.index_to_key))
    text, together = (
        reading.text(0, min(len(reading), _SAMPLE_TOKENS), 1),
        plan.pace(model.hs, 0, 0).centres,
    )
    whole = slice(0, text.last // together * together)
    starts, stops = text.starts[whole], text.stops[whole]
    if model.sg:
        spans = stops.reshape(-1, together).max(axis=1) - starts.reshape(-1, together).min(axis=1)
        inputs = spans - (together == 1)
        outputs = (
            np.diff(plan.paths.starts)[text.words[whole]] if model.hs else model.negative + together
        )
        return np.mean(inputs * outputs) / together, np.mean(inputs + outputs) / together, 0, plan
    contexts = np.mean(stops - starts - 1)
    pairs = np.diff(plan.paths.starts)[text.words[whole]].mean() if model.hs else model.negative + 1
    return pairs, contexts + (pairs if model.hs else 1 + model.negative / together), contexts, plan


def measure(setup: Setup) -> Table:
    table: Table = [
        ("variant", "GHz", "cycles", "multiply-add limit", "load and store limit", "bytes of rows")
    ]
    corpus = Corpus.from_file(setup.corpus)
    for name, variant in VARIANTS.items():
        warm_up(**variant)
        model = Word2Vec(workers=1, **variant)
        model.build_vocab(corpus)
        centres, _ = model.train(corpus, epochs=2)
        rate, (pairs, rows, contexts, plan) = clock_rate(), row_operations(model, corpus)
        registers = plan.layout.registers * plan.layout.strips
        # A pair is a dot product and two updates. CBOW also sums its contexts and moves them.
        arithmetic = (3 * pairs + 2 * contexts) * registers / MULTIPLY_ADDS
        traffic = rows * registers * max(2 / LOADS, 1 / STORES)
        cycles = model.total_train_time * rate / centres
        table.append(
            (
                name,
                f"{rate / 1e9:.1f}",
                *(
                    f"{each:,.0f}"
                    for each in (cycles, arithmetic, traffic, rows * 4 * plan.layout.stride)
                ),
            )
        )
    return table
