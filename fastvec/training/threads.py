"""The default way to run: threads share the matrices, and write without locks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastvec.kernels.merge import add_changes
from fastvec.machine import thread_map
from fastvec.training.merge import Stiffness
from fastvec.training.plan import Borrow, Matrices, Plan, noise_key
from fastvec.training.reading import Reading
from fastvec.training.schedule import Run, Tally

Report = Callable[[int], object]
"""Told how many more tokens are done."""

_TOP_STIFFNESS = 0.2
TOP_ROWS = 256
"""Nodes of the tree that each thread keeps to itself for a chunk, since all paths cross them."""


class Stretch(NamedTuple):
    """Tokens `begin:end` of a reading, over which the rate goes from one value to the other."""

    reading: Reading
    begin: int
    end: int
    rates: tuple[float, float]
    key: int

    @classmethod
    def of(
        cls, reading: Reading, run: Run, start: float = 0, stop: float = 1, stream: int = 0
    ) -> "Stretch":
        """The part of the current epoch between two fractions."""
        begin, end = round(start * len(reading)), round(stop * len(reading))
        return cls(reading, begin, end, (run.rate(start), run.rate(stop)), run.key(stream))

    def rates_over(self, begin: int, end: int) -> tuple[float, float]:
        first, last = self.rates
        slope = (last - first) / max(1, self.end - self.begin)
        return first + slope * (begin - self.begin), first + slope * (end - self.begin)


def train_stretch(
    plan: Plan,
    matrices: Matrices,
    locks: np.ndarray,
    stretch: Stretch,
    threads: int,
    report: Report,
    borrow: Borrow | None = None,
) -> Tally:
    """Train one stretch. With `borrow`, the matrices are a lane's copies, filled in as needed."""

    def train_chunk(chunk: tuple[int, int]) -> tuple[int, Tally]:
        text, rates = stretch.reading.text(*chunk, stretch.key), stretch.rates_over(*chunk)
        key, tokens = noise_key(stretch.key, chunk[0]), chunk[1] - chunk[0]
        if borrow:
            borrow("vectors", text.words)
        if threads == 1 or not plan.settings.hs:
            return tokens, plan.train(matrices, locks, text, rates, key, None, borrow)
        rows = np.arange(min(TOP_ROWS, len(plan.counts)), dtype=np.int32)
        if borrow:
            borrow("syn1", rows)
        top = plan.layout.pad(matrices["syn1"][: len(rows)])
        before = top.copy()
        tally = plan.train(matrices, locks, text, rates, key, top, borrow)
        with np.errstate(all="ignore"):  # Divergence is reported at the end of the epoch.
            top -= before
        stiffness = Stiffness(top[:0], np.zeros(0), _TOP_STIFFNESS * rates[0] * tokens)
        stiffness.damp(plan.layout, top, rows, plan.visits["syn1"], threads)
        add_changes(matrices["syn1"], rows, top)
        return tokens, tally

    total = Tally()
    chunks = plan.chunks(stretch.begin, stretch.end, 1 if threads == 1 else 4 * threads)
    for tokens, tally in thread_map(train_chunk, chunks, threads):
        total = total.plus(tally)
        report(tokens)
    return total


class Threads:
    """Trains epochs on threads that share the matrices."""

    def __init__(self, plan: Plan, reading: Reading, threads: int) -> None:
        self.plan, self._reading, self._threads = plan, reading, threads

    def epoch(self, matrices: Matrices, locks: np.ndarray, run: Run, report: Report) -> Tally:
        stretch = Stretch.of(self._reading, run)
        return train_stretch(self.plan, matrices, locks, stretch, self._threads, report)
