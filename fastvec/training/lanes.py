"""Repeatable training: lanes train private copies for a round, and merge in a fixed order."""

import itertools
import math
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError

import numpy as np

from fastvec.kernels.merge import add_changes, borrow_rows, collect_changes
from fastvec.machine import thread_map, usable_cores
from fastvec.training.merge import MergeRule, Stiffness
from fastvec.training.plan import Borrow, Matrices, Plan
from fastvec.training.reading import Reading
from fastvec.training.schedule import Run, Tally
from fastvec.training.threads import Report, Stretch, train_stretch

DEFAULT_LANES = 4
"""A fixed number, so that the default gives the same bytes on any number of cores."""

_MERGED_PER_TASK = 2048
_RAMP = 1.7


def round_bounds(
    run: Run, tokens: int, words: int, lanes: int, threads: int = 1
) -> list[tuple[float, float]]:
    """Each round of the current epoch, as two fractions of the epoch.

    More lanes need more rounds. So do the first epochs, where vectors grow exponentially, and a
    sum of lanes cannot compound. Once each of a lane's threads has fifty tokens a word, merging
    is cheap, so no round is longer.
    """
    in_run = 24 * lanes**0.55
    first, last = ((epoch / run.epochs) ** (1 / _RAMP) for epoch in (run.done, run.done + 1))
    marks = np.linspace(first, last, math.ceil(in_run * (last - first)) + 1) ** _RAMP
    marks = (marks - marks[0]) / (marks[-1] - marks[0])
    longest = lanes * threads * max(50 * words, 4_000_000) / tokens
    cuts = [
        np.linspace(a, b, math.ceil((b - a) / longest) + 1)[1:]
        for a, b in itertools.pairwise(marks)
    ]
    return list(itertools.pairwise([0.0, *np.concatenate(cuts).tolist()]))


class Copies:
    """Each lane's private rows. A row is copied when its lane first needs it in a round."""

    def __init__(self, plan: Plan, lanes: int) -> None:
        self.plan, self._size = plan, len(plan.counts)
        names = "vectors", *plan.settings.outputs
        self._rows = {name: plan.layout.zeros(lanes * self._size) for name in names}
        self._held = {name: np.zeros(lanes * self._size, np.uint8) for name in names}
        self._lending = [threading.Lock() for _ in range(lanes)]

    def lend(self, lane: int, shared: Matrices) -> tuple[Matrices, Borrow]:
        """A lane's matrices, and the function that fills in their rows from `shared`."""
        own = slice(lane * self._size, (lane + 1) * self._size)
        copies = {name: rows[own] for name, rows in self._rows.items()}

        def copy(name: str, rows: np.ndarray) -> np.ndarray:
            fresh = np.empty(min(len(rows), self._size) + 1, np.int32)
            return fresh[
                : borrow_rows(rows, self._held[name][own], shared[name], copies[name], fresh)
            ]

        def borrow(name: str, rows: np.ndarray) -> None:
            with self._lending[lane]:
                fresh = copy(name, rows)
                if name == "vectors" and "syn1" in copies:
                    copy("syn1", self.plan.paths.nodes_above(fresh))

        return copies, borrow

    def collect(self, name: str, shared: np.ndarray, among: range) -> tuple[np.ndarray, np.ndarray]:
        """Take back the rows `among` these that any lane holds, with their summed changes."""
        rows = np.empty(len(among), np.int32)
        changes = self.plan.layout.empty(len(rows))
        size = collect_changes(
            shared, self._rows[name], self._held[name], among.start, among.step, rows, changes
        )
        return rows[:size], changes[:size]


class Lanes:
    """Trains epochs on lanes. The result depends on their number, and not on threads or timing."""

    def __init__(self, plan: Plan, reading: Reading, lanes: int) -> None:
        self.plan, self._reading, self._lanes = plan, reading, lanes
        self._rule, self._copies = MergeRule(plan), Copies(plan, lanes)
        self._threads = min(lanes, usable_cores())

    def epoch(self, matrices: Matrices, locks: np.ndarray, run: Run, report: Report) -> Tally:
        total, tokens = Tally(), len(self._reading)
        for start, stop in round_bounds(run, tokens, len(self.plan.counts), self._lanes):
            whole = Stretch.of(self._reading, run, start, stop)
            for tally in self._train_round(matrices, locks, whole, report):
                total = total.plus(tally)
            exposure = sum(whole.rates) / 2 * (whole.end - whole.begin) / self._lanes
            stiffness = self._rule.stiffness(*self._copies.lend(0, matrices))
            self._merge(matrices, {name: each.times(exposure) for name, each in stiffness.items()})
        return total

    def _train_round(
        self, matrices: Matrices, locks: np.ndarray, whole: Stretch, report: Report
    ) -> Iterator[Tally]:
        cuts = np.linspace(whole.begin, whole.end, self._lanes + 1).astype(np.int64).tolist()
        stopped = threading.Event()

        def report_or_stop(tokens: int) -> None:
            if stopped.is_set():
                raise CancelledError
            report(tokens)

        def train_lane(lane: int) -> Tally:
            stretch = whole._replace(begin=cuts[lane], end=cuts[lane + 1])
            copies, borrow = self._copies.lend(lane, matrices)
            return train_stretch(self.plan, copies, locks, stretch, 1, report_or_stop, borrow)

        return thread_map(train_lane, range(self._lanes), self._threads, stopped)

    def _merge(self, matrices: Matrices, stiffness: dict[str, Stiffness]) -> None:
        def merge_part(part: tuple[str, int]) -> None:
            name, first = part
            rows, changes = self._copies.collect(
                name, matrices[name], range(first, first + _MERGED_PER_TASK)
            )
            stiffness[name].damp(
                self.plan.layout, changes, rows, self.plan.visits[name], self._lanes
            )
            add_changes(matrices[name], rows, changes)

        firsts = range(0, len(self.plan.counts), _MERGED_PER_TASK)
        for _ in thread_map(merge_part, itertools.product(matrices, firsts), self._threads):
            pass
