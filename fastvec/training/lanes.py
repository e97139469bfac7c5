"""Repeatable training: lanes train private copies for a round, and merge in a fixed order."""

import itertools
import math
import threading

import numpy as np

from fastvec.machine import usable_cores
from fastvec.training.curvature import Curvatures, least_rounds
from fastvec.training.examples import Examples
from fastvec.training.plan import Plan, Stretch
from fastvec.training.schedule import Report, Run, Tally
from fastvec.training.tables import PrivateRows, Tables
from fastvec.training.threads import on_threads

DEFAULT_LANES = 4
"""A fixed number, so that the default gives the same bytes on any number of cores."""

_ROWS_TOGETHER = 64  # So that two threads seldom write to one cache line.
_RAMP = 1.7


def round_bounds(
    run: Run, tokens: int, words: int, lanes: int, threads: int = 1
) -> list[tuple[float, float]]:
    """Each round of the current epoch, as two fractions of the epoch.

    More lanes need more rounds. So do the first epochs, where vectors grow exponentially, and a
    sum of lanes cannot compound. Once each of a lane's threads has fifty tokens a word, merging
    is cheap, so no round is longer.
    """
    in_run = least_rounds(lanes)
    first, last = ((epoch / run.epochs) ** (1 / _RAMP) for epoch in (run.done, run.done + 1))
    marks = np.linspace(first, last, math.ceil(in_run * (last - first)) + 1) ** _RAMP
    marks = (marks - marks[0]) / (marks[-1] - marks[0])
    longest = lanes * threads * max(50 * words, 4_000_000) / tokens
    cuts = [
        np.linspace(a, b, math.ceil((b - a) / longest) + 1)[1:]
        for a, b in itertools.pairwise(marks)
    ]
    return list(itertools.pairwise([0.0, *np.concatenate(cuts).tolist()]))


class Lanes:
    """The result depends on the number of lanes, and not on threads or timing."""

    def __init__(self, plan: Plan, examples: Examples, lanes: int) -> None:
        self._plan, self._examples, self._lanes = plan, examples, lanes
        self._curvatures, self._threads = Curvatures(plan), min(lanes, usable_cores())

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        sizes = {name: len(table.matrix) for name, table in tables.items()}
        lanes = [
            {name: PrivateRows(tables[name], size, size) for name, size in sizes.items()}
            for _ in range(self._lanes)
        ]
        total = Tally()
        for bounds in round_bounds(run, len(self._examples), sizes["vectors"], self._lanes):
            whole = Stretch.of(self._examples, run, *bounds)
            total = total.plus(self._train_round(lanes, whole, report))
        return total

    def _train_round(
        self, lanes: list[dict[str, PrivateRows]], whole: Stretch, report: Report
    ) -> Tally:
        plan, count, threads = self._plan, len(lanes), self._threads
        cuts = np.linspace(whole.begin, whole.end, count + 1).astype(np.int64).tolist()
        chunk, tallies, curvatures = plan.chunk_tokens(self._examples.reach), [Tally()] * count, {}

        def train_lane(lane: int, stopped: threading.Event) -> None:
            own, stretch = lanes[lane], whole._replace(begin=cuts[lane], end=cuts[lane + 1])
            for begin in range(stretch.begin, stretch.end, chunk):
                if stopped.is_set():
                    return
                part = stretch.part(begin, begin + chunk)
                tally = plan.train(own, part, lambda name, rows: own[name].borrow(rows))
                tallies[lane] = tallies[lane].plus(tally)
                report(part.tokens)
            if lane == 0:
                for name, each in self._curvatures.measure(own).items():
                    curvatures[name] = each.times(whole.exposure / count)
            for private in own.values():
                private.subtract_table()

        def train(thread: int, stopped: threading.Event) -> None:
            for lane in range(thread, count, threads):
                train_lane(lane, stopped)

        def merge(thread: int, _: threading.Event) -> None:
            """Each row belongs to one thread, which adds the lanes' changes to it in order."""
            for name, private in itertools.chain.from_iterable(own.items() for own in lanes):
                slots = np.flatnonzero(private.held // _ROWS_TOGETHER % threads == thread)
                rows, damping = private.held[slots], curvatures[name].damping(count)
                visits = plan.visits[name][rows]
                private.table.add(rows, private.copies, slots.astype(np.int32), visits, damping)

        on_threads(train, threads)
        on_threads(merge, threads)
        for own in lanes:
            for private in own.values():
                private.release()
        return Tally.total(tallies)
