"""Timing rivals fairly: in turns, so that a change in the machine's mood reaches all of them."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

THREADS = 2
Table = list[Sequence[object]]
"""Rows of cells, the headings first."""


def take_turns(jobs: Sequence[Callable[[], Any]], rounds: int) -> tuple[list[float], list[Any]]:
    """Each job's median seconds and last result. A job listed twice has all its runs pooled."""
    times: dict[Callable[[], Any], list[float]] = {job: [] for job in jobs}
    results: dict[Callable[[], Any], Any] = {}
    for job in [*jobs] * rounds:
        results[job] = None  # Freeing the last result is no part of the job.
        began = time.perf_counter()
        results[job] = job()
        times[job].append(time.perf_counter() - began)
    return [statistics.median(each) for each in times.values()], list(results.values())


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


RACE_HEADINGS = "job", "baseline", "its seconds", "our seconds", "ratio", "note"


def race(
    job: str,
    name: str,
    baseline: Callable[[], Any],
    ours: Callable[[], Any],
    rounds: int,
    note: Callable[[Any, Any], str] = lambda *_: "",
) -> Sequence[object]:
    """A row under `RACE_HEADINGS`. `note` compares the two results."""
    (theirs, mine), results = take_turns([baseline, ours], rounds)
    return job, name, f"{theirs:.3g}", f"{mine:.3g}", f"{theirs / mine:.1f}×", note(*results)
