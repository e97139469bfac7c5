"""Repeatable training: lanes train private copies for a round, and merge in a fixed order."""

import itertools
import math
from functools import partial

import numpy as np

from fastvec._support.machine import usable_cores
from fastvec._support.threads import Crew
from fastvec.kernels.layout import whole_lines
from fastvec.kernels.merge import (
    ROWS_TOGETHER,
    Copies,
    Damping,
    Replicas,
    borrow_row,
    merge_part,
    subtract_table,
)
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import train_chunks
from fastvec.training.curvature import Curvatures, least_rounds, new_damping
from fastvec.training.examples import Examples
from fastvec.training.plan import Plan, assign, collect, halt
from fastvec.training.schedule import DivergenceError, Report, Run, Tally
from fastvec.training.tables import Table, Tables, same_arrays

DEFAULT_LANES = 4
"""A fixed number, so that the default gives the same bytes on any number of cores."""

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


class PrivateTable:
    """One lane's view of a table. It copies a row when it first uses it, and trains the copy.

    Room that no copy fills is never touched.
    """

    def __init__(self, table: Table, damping: Damping, parts: int) -> None:
        count = len(table.matrix)
        room = -(-count // (parts * ROWS_TOGETHER)) * ROWS_TOGETHER
        self._table, self.rows = table, table.rows()
        self.copies = Copies(
            size=table.size,
            shared=table.matrix,
            private=Room(max(1, parts * room), whole_lines(table.size)),
            held=Room(parts * room),
            detours=Room(count),
            room=room,
            counts=Room(parts),
            damping=damping,
        )
        self.rows.detours, self.rows.borrows = self.copies.detours, True
        self.rows.borrow = partial(borrow_row, self.copies)

    def read(self, rows: np.ndarray) -> np.ndarray:
        shared, private = self._table.matrix, self.copies.private
        detours, values = self.rows.detours[rows], shared[rows]
        offsets = (
            rows * np.int64(shared.strides[0])
            + detours
            + (shared.ctypes.data - private.ctypes.data)
        )
        values[detours != 0] = private[
            offsets[detours != 0] // private.strides[0], : shared.shape[1]
        ]
        return values


class _Lane:
    def __init__(
        self, plan: Plan, examples: Examples, run: Run, tables: dict[str, PrivateTable]
    ) -> None:
        self.tables, self.job = tables, plan.new_job(examples, run)
        rows = {name: table.rows for name, table in tables.items()}
        self.worker = plan.new_worker(examples, self.job, rows)
        self.replicas = Replicas(copies=[table.copies for table in tables.values()])


class Lanes:
    """The result depends on the number of lanes, and not on threads or timing."""

    def __init__(self, plan: Plan, examples: Examples, lanes: int) -> None:
        self._plan, self._examples, self._count = plan, examples, lanes
        self._curvatures, self._crew = Curvatures(plan, True), Crew(min(lanes, usable_cores()))
        self._tables: Tables | None = None

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        if self._tables is None or not same_arrays(self._tables, tables):
            self._hire(tables, run)
        total, tokens = Tally(), len(self._examples)
        for start, stop in round_bounds(run, tokens, len(tables["vectors"].matrix), self._count):
            self._train_round(run, round(start * tokens), round(stop * tokens), report)
            exposure = run.exposure(start, stop) * tokens / self._count
            self._crew.run(partial(self._merge, exposure))
            total = total.plus(collect(lane.worker for lane in self._lanes))
        return total

    def _hire(self, tables: Tables, run: Run) -> None:
        plan, self._tables = self._plan, tables
        self._dampings = {
            name: new_damping(plan.visits[name], table.size) for name, table in tables.items()
        }
        self._lanes = [
            _Lane(plan, self._examples, run, self._private(tables)) for _ in range(self._count)
        ]
        self._all = Replicas(copies=[each for lane in self._lanes for each in lane.replicas.copies])

    def _private(self, tables: Tables) -> dict[str, PrivateTable]:
        parts = self._crew.size
        return {name: PrivateTable(tables[name], self._dampings[name], parts) for name in tables}

    def _train_round(self, run: Run, begin: int, end: int, report: Report) -> None:
        lanes, threads = self._lanes, self._crew.size
        cuts = np.linspace(begin, end, len(lanes) + 1).astype(np.int64).tolist()
        for lane, bounds in zip(lanes, itertools.pairwise(cuts), strict=True):
            assign(lane.job, run, len(self._examples), *bounds)
        pause = self._plan.quick_tokens(self._examples.reach)

        def train(thread: int) -> None:
            for number in range(thread, len(lanes), threads):
                lane, done, goes_on = lanes[number], cuts[number], True
                while goes_on:
                    goes_on = train_chunks(lane.worker, done + pause)
                    if lane.job.has_diverged:
                        raise DivergenceError
                    before, done = done, min(int(lane.job.cursor[0]), lane.job.end)
                    report(done - before)
                if number == 0:
                    for name, curvature in self._curvatures.measure(lane.tables).items():
                        curvature.write_to(self._dampings[name])
                subtract_table(lane.replicas)

        self._crew.run(train, partial(halt, *(lane.job for lane in lanes)))

    def _merge(self, exposure: float, thread: int) -> None:
        """Each row belongs to one thread, which adds the lanes' changes to it in order."""
        merge_part(self._all, thread, exposure, float(self._count))
