"""Cycles per centre word on one core, beside the limit that its multiply-adds set."""

import os
import time
from typing import Any
from unittest import mock

import numpy as np
from numba import njit

from benchmarks.shared import VARIANTS, Setup
from benchmarks.timing import Table, in_new_process
from fastvec import Corpus, Word2Vec
from fastvec.kernels.layout import native_lanes
from fastvec.kernels.tile import EXAMPLES, new_records

MULTIPLY_ADDS = 2  # Registers per cycle, on the x86 cores of the last decade.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
_MULTIPLY_LATENCY = 3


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


def rows_per_tile(model: Any, corpus: Corpus) -> tuple[float, float]:
    """The mean input and output rows, in the tiles that an epoch's chunks leave behind."""
    records = []

    def kept(*sizes: int) -> Any:
        records.append(new_records(*sizes))
        return records[-1]

    with mock.patch("fastvec.training.objectives.new_records", kept):
        model.train(corpus, epochs=1)
    tiles = np.concatenate([tiles[["input_count", "output_count"]] for tiles, _ in records])
    return tiles["input_count"].mean(), tiles["output_count"].mean()


def seconds_per_centre(model: Any, corpus: Corpus) -> float:
    began = time.perf_counter()
    centres, _ = model.train(corpus, epochs=1)
    return (time.perf_counter() - began) / centres


def _rows(path: str) -> Table:
    """The best of several epochs, since the limit too assumes a core to itself."""
    corpus, lanes, rows = Corpus.from_file(path), native_lanes(), []
    for name, variant in VARIANTS.items():
        model: Any = Word2Vec(workers=1, **variant)
        model.build_vocab(corpus)
        inputs, outputs = rows_per_tile(model, corpus)
        seconds, rate = min(seconds_per_centre(model, corpus) for _ in range(3)), clock_rate()
        # A pair is a dot product and two updates. An input row is gathered and scattered.
        pairs = outputs * (1 if model.hs and not model.sg else EXAMPLES)
        registers = (3 * pairs + 2 * EXAMPLES * inputs) * -(-model.vector_size // lanes)
        cycles, limit = seconds * rate, registers / MULTIPLY_ADDS / EXAMPLES
        figures = f"{cycles:,.0f}", f"{limit:,.0f}", f"{limit / cycles:.0%}"
        rows.append(
            (name, lanes, f"{rate / 1e9:.1f}", *figures, f"{(inputs + outputs) / EXAMPLES:.1f}")
        )
    return rows


def measure(setup: Setup) -> Table:
    """On an AVX-512 machine, also as compiled for AVX2."""
    headings = "variant", "floats a register", "GHz", "cycles", "limit", "share", "rows"
    table = [headings, *_rows(setup.corpus)]
    if native_lanes() == 16:
        with mock.patch.dict(os.environ, AVX2):
            table += in_new_process(_rows, setup.corpus)
    return table
