"""Repeatable training: replicas of the model each train for a round, and merge in order."""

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
    CopyList,
    Damping,
    borrow_row,
    copies_to_changes,
    merge_part,
)
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import train_chunks
from fastvec.training.curvature import Curvatures, least_rounds, new_damping
from fastvec.training.examples import Examples
from fastvec.training.plan import Plan, assign, collect, halt
from fastvec.training.schedule import DivergenceError, Report, Run, Tally
from fastvec.training.tables import Table, Tables, same_arrays

DEFAULT_REPLICAS = 4
"""A fixed number, so that the default gives the same bytes on any number of cores."""

# Round k of n ends at the fraction (k / n) ** _RAMP of the run.
_RAMP = 1.7


def round_bounds(
    run: Run, tokens: int, words: int, replicas: int, threads: int = 1
) -> list[tuple[float, float]]:
    """The start and stop of each round of the current epoch, as fractions of that epoch.

    More replicas need more rounds. Early rounds are shorter, because vectors grow exponentially at
    first and summed changes do not compound. A round also ends once merging is cheap beside it:
    when each thread has trained 50 tokens for each word, and at least 4 million.
    """
    in_run = least_rounds(replicas)
    first, last = ((epoch / run.epochs) ** (1 / _RAMP) for epoch in (run.done, run.done + 1))
    marks = np.linspace(first, last, math.ceil(in_run * (last - first)) + 1) ** _RAMP
    marks = (marks - marks[0]) / (marks[-1] - marks[0])
    longest = replicas * threads * max(50 * words, 4_000_000) / tokens
    cuts = [
        np.linspace(a, b, math.ceil((b - a) / longest) + 1)[1:]
        for a, b in itertools.pairwise(marks)
    ]
    return list(itertools.pairwise([0.0, *np.concatenate(cuts).tolist()]))


class PrivateTable:
    """One replica's view of a table. It copies a row when it first uses it, and trains the copy.

    There is room to copy every row, but pages that no copy fills take no memory.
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
        """The rows as this replica has them: its own copies, or else the shared ones."""
        shared, private = self._table.matrix, self.copies.private
        detours, values = self.rows.detours[rows], shared[rows]
        is_copied, gap = detours != 0, shared.ctypes.data - private.ctypes.data
        offsets = gap + rows * np.int64(shared.strides[0]) + detours
        values[is_copied] = private[offsets[is_copied] // private.strides[0], : shared.shape[1]]
        return values


class _Replica:
    def __init__(
        self, plan: Plan, examples: Examples, run: Run, tables: dict[str, PrivateTable]
    ) -> None:
        self.tables, self.queue = tables, plan.new_queue(examples, run)
        rows = {name: table.rows for name, table in tables.items()}
        self.worker = plan.new_worker(examples, self.queue, rows)
        self.copies = CopyList(copies=[table.copies for table in tables.values()])


class Replicas:
    """The result depends on the number of replicas, and not on threads or timing."""

    def __init__(self, plan: Plan, examples: Examples, replicas: int) -> None:
        self._plan, self._examples, self._count = plan, examples, replicas
        self._curvatures = Curvatures(plan, for_replicas=True)
        self._crew = Crew(min(replicas, usable_cores()))
        self._tables: Tables | None = None

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        if self._tables is None or not same_arrays(self._tables, tables):
            self._make_workers(tables, run)
        total, tokens = Tally(), len(self._examples)
        for start, stop in round_bounds(run, tokens, len(tables["vectors"].matrix), self._count):
            self._train_round(run, round(start * tokens), round(stop * tokens), report)
            exposure = run.exposure(start, stop) * tokens / self._count
            self._crew.run(partial(self._merge, exposure))
            total = total.plus(collect(replica.worker for replica in self._replicas))
        return total

    def _make_workers(self, tables: Tables, run: Run) -> None:
        plan, self._tables = self._plan, tables
        visits = plan.inputs[-1].replica_visits(plan.visits, self._count)
        self._dampings = {
            name: new_damping(visits[name], table.size) for name, table in tables.items()
        }
        self._replicas: list[_Replica] = []
        for _ in range(self._count):
            views = {
                name: PrivateTable(table, self._dampings[name], self._crew.size)
                for name, table in tables.items()
            }
            self._replicas.append(_Replica(plan, self._examples, run, views))
        private = [table for replica in self._replicas for table in replica.tables.values()]
        self._all = CopyList(copies=[table.copies for table in private])

    def _train_round(self, run: Run, begin: int, end: int, report: Report) -> None:
        replicas, threads = self._replicas, self._crew.size
        cuts = np.linspace(begin, end, len(replicas) + 1).astype(np.int64).tolist()
        for replica, bounds in zip(replicas, itertools.pairwise(cuts), strict=True):
            assign(replica.queue, run, len(self._examples), *bounds)
        pause = self._plan.quick_tokens(self._examples.reach)

        def train(thread: int) -> None:
            for number in range(thread, len(replicas), threads):
                replica, done, goes_on = replicas[number], cuts[number], True
                while goes_on:
                    goes_on = train_chunks(replica.worker, done + pause)
                    if replica.queue.has_diverged:
                        raise DivergenceError
                    before, done = done, min(int(replica.queue.cursor[0]), replica.queue.end)
                    report(done - before)
                if number == 0:  # The curvature is that of the first replica, after its round.
                    for name, curvature in self._curvatures.measure(replica.tables).items():
                        curvature.write_to(self._dampings[name])
                copies_to_changes(replica.copies)

        self._crew.run(train, partial(halt, *(replica.queue for replica in replicas)))

    def _merge(self, exposure: float, thread: int) -> None:
        """Each row belongs to one thread, which adds the replicas' changes to it in order."""
        merge_part(self._all, thread, exposure, float(self._count))
