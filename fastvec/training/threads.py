"""The default way to run: threads share the matrices, and write without locks."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from fastvec.machine import thread_map
from fastvec.training.merge import MergeRule, Stiffness
from fastvec.training.plan import Borrow, Matrices, Plan, noise_key
from fastvec.training.reading import Reading
from fastvec.training.schedule import Run, Tally

Report = Callable[[int], object]
"""Told how many more tokens are done."""

TOP_ROWS = 256
# A larger share of the tree would hold most of what is learned, and many threads would lose it.
_WORDS_PER_TOP_ROW = 32
_LONGEST_PRIVATE_CHUNK = 1 << 14
_MEASURE_EVERY = 16
# At the start, vectors grow faster than their stiffness is measured.
_LEAST_STIFFNESS = 0.005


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
        return cls(reading, begin, end, run.rates(start, stop), run.key(stream))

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

    top = _TreeTop(plan, matrices, borrow) if plan.settings.hs and threads > 1 else None

    def train_chunk(chunk: tuple[int, int]) -> tuple[int, Tally]:
        text, rates = stretch.reading.text(*chunk, stretch.key), stretch.rates_over(*chunk)
        key, tokens = noise_key(stretch.key, chunk[0]), chunk[1] - chunk[0]
        if borrow:
            borrow("vectors", text.words)
        with top.private(rates[0] * tokens) if top else nullcontext() as rows:
            return tokens, plan.train(matrices, locks, text, rates, key, rows, borrow)

    total, size = Tally(), stretch.end - stretch.begin
    longest = size if threads == 1 else -(-size // (4 * threads))
    if top:
        longest = min(longest, _LONGEST_PRIVATE_CHUNK)
    chunks = plan.chunks(stretch.begin, stretch.end, stretch.reading.reach, longest)
    for number, (tokens, tally) in enumerate(thread_map(train_chunk, chunks, threads), 1):
        total = total.plus(tally)
        report(tokens)
        if top and (number < _MEASURE_EVERY or number % _MEASURE_EVERY == 0):
            top.measure()
    return total


class _TreeTop:
    """All paths cross the top of the tree, so each thread has its own for a chunk at a time.

    Meanwhile the others move the shared rows. Had the chunk come after them, it would have undone
    part of that drift, so only the rest is kept: none in the hottest rows, and all in cold ones.
    """

    def __init__(self, plan: Plan, matrices: Matrices, borrow: Borrow | None) -> None:
        self._plan, self._matrices, self._borrow = plan, matrices, borrow
        self._rule, self._lock = MergeRule(plan), threading.Lock()
        self._rows = np.arange(
            min(TOP_ROWS, -(-len(plan.counts) // _WORDS_PER_TOP_ROW)), dtype=np.int32
        )
        if borrow:
            borrow("syn1", self._rows)
        self.measure()

    def measure(self) -> None:
        found = self._rule.output_stiffness(self._matrices, self._borrow)["syn1"]
        self._stiffness = Stiffness(
            found.directions, found.along + _LEAST_STIFFNESS, found.elsewhere + _LEAST_STIFFNESS
        )

    @contextmanager
    def private(self, exposure: float) -> Iterator[np.ndarray]:
        layout, shared = self._plan.layout, self._matrices["syn1"][: len(self._rows)]
        rows = layout.pad(shared)
        before = rows.copy()
        yield rows
        stiffness, visits = self._stiffness.times(exposure), self._plan.visits["syn1"]
        with self._lock, np.errstate(all="ignore"):  # Divergence is reported after the epoch.
            drift = np.subtract(shared, before, out=before)
            rows -= drift
            # Damping for two lanes scales by (1 + exp(-pull)) / 2, and exp(-pull) is what is kept.
            stiffness.damp(layout, drift, self._rows, visits, 2)
            shared[:] = rows + 2 * drift


class Threads:
    """Trains epochs on threads that share the matrices."""

    def __init__(self, plan: Plan, reading: Reading, threads: int) -> None:
        self.plan, self._reading, self._threads = plan, reading, threads

    def epoch(self, matrices: Matrices, locks: np.ndarray, run: Run, report: Report) -> Tally:
        total = Tally()
        for part in run.steady_parts():
            stretch = Stretch.of(self._reading, run, *part)
            total = total.plus(
                train_stretch(self.plan, matrices, locks, stretch, self._threads, report)
            )
        return total
