"""The most that many cores could gain, as estimated on two."""

import time
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from numba.core.registry import CPUDispatcher

from benchmarks.shared import VARIANTS, Setup
from benchmarks.timing import THREADS, Table
from fastvec import Doc2Vec, FastText, GloVe, Word2Vec, train

CORES = 16, 64


def _profile(job: Any, workers: int) -> tuple[float, float, float]:
    """A run's seconds by the clock, on all cores together, and on them outside the kernels."""
    compiled, call = [], CPUDispatcher.__call__

    def timed(kernel: Any, *arguments: Any) -> Any:
        began = time.thread_time()
        result = call(kernel, *arguments)
        compiled.append(time.thread_time() - began)
        return result

    with mock.patch.object(CPUDispatcher, "__call__", timed):
        began = np.array([time.perf_counter(), time.process_time()])
        job(workers=workers)
        clock, busy = [time.perf_counter(), time.process_time()] - began
    return clock, busy, busy - sum(compiled)


def measure(setup: Setup) -> Table:
    """An upper bound for many cores, by Amdahl's law and by the time that may hold the GIL.

    The serial time is that in which two workers leave one of two cores idle.
    """
    file = {"corpus_file": setup.corpus}
    jobs = {name: partial(Word2Vec, **file, **variant) for name, variant in VARIANTS.items()} | {
        "FastText, skip-gram": partial(FastText, **file, sg=1),
        "Doc2Vec, dm=0": partial(Doc2Vec, **file, dm=0),
        "GloVe": partial(GloVe, **file),
        "fastvec.train": partial(train, setup.corpus),
    }
    headings = "job", "one worker, s", "serial, s", "outside kernels, s"
    table: Table = [(*headings, *(f"bound, {count} cores" for count in CORES))]
    for name, job in jobs.items():
        job(workers=THREADS)
        turns = [[_profile(job, count) for count in (1, 2, *CORES)] for _ in range(3)]
        (one, _, _), (two, busy_on_two, _), *many = np.median(turns, axis=0)
        serial = max(0, 2 * two - busy_on_two)
        bounds = [
            one / max(python, serial + (busy - serial) / count)
            for count, (_, busy, python) in zip(CORES, many, strict=True)
        ]
        figures = f"{one:.2f}", f"{serial:.2f}", f"{many[-1][2]:.2f}"
        table.append((name, *figures, *(f"{each:.0f}×" for each in bounds)))
    return table
