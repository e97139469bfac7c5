"""Rows that every thread trains all the time, of which each thread keeps its own copy.

A row that another core wrote last takes many times as long to fetch. So a thread trains its own
copies of the hot rows, and merges them every few thousand tokens.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from fastvec.kernels.layout import whole_lines
from fastvec.kernels.merge import Copies, Damping
from fastvec.kernels.rows import Rows
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import RAMP, HotCopies, MergeSchedule, Worker, renew_hot_rows
from fastvec.training.curvature import Curvature, Curvatures, new_damping
from fastvec.training.plan import Plan
from fastvec.training.tables import Tables

_USES_PER_MERGE = 24  # A row that is used less often costs more to merge than to share.
_MOST_BYTES = 1 << 20  # This limits one thread's copies of one table.
# Only these rows can be hot, since each takes 8 bytes in every thread. Frequent words come early
# even in an unsorted vocabulary.
_FIRST_ROWS = 1 << 17
_MOST_INTERVAL = 1 << 16  # One thread trains at most this many tokens between two merges.
_MOST_TOKENS = 1 << 20  # All threads together train at most this many.
_MEASURE_AFTER = 1.7  # The curvature is measured again once the run has grown by this factor.


class _HotTable(NamedTuple):
    """What all threads' copies of one table have in common."""

    size: int
    rows: np.ndarray  # The hot rows, hottest first.
    least_intervals: np.ndarray  # As in `HotCopies`.
    damping: Damping


class Demand(NamedTuple):
    """How a run uses each table's rows, per token of its queue."""

    uses: Mapping[str, np.ndarray]  # How often each row is fetched. Later rows are never hot.
    visits: Mapping[str, np.ndarray]  # As in `Damping`.
    measure: Callable[[Tables], Mapping[str, Curvature]]


def demand_of(plan: Plan, tokens: int) -> Demand | None:
    """None if the vocabulary is larger than the corpus, and would take longer to go through."""
    if tokens <= len(plan.sampling.counts):
        return None
    uses = {name: rows[:_FIRST_ROWS] / plan.predictions for name, rows in plan.visits.items()}
    return Demand(uses, plan.visits, Curvatures(plan, for_replicas=False).measure)


class HotRows:
    """Which rows are hot in a run, and the curvature by which all its threads merge them."""

    def __init__(
        self, demand: Demand, tables: Tables, threads: int, chunk: int, token_size: float
    ) -> None:
        """A token of the queue takes as long to train as `token_size` words."""
        interval = max(1, int(min(_MOST_INTERVAL, _MOST_TOKENS // threads) / token_size))
        self.schedule = MergeSchedule(threads=threads, least_interval=chunk, most_interval=interval)
        self._next_measure, self._measure = first_use(threads, chunk), demand.measure
        self._tables: dict[str, _HotTable] = {}
        for name, uses in demand.uses.items():
            size, rows = tables[name].size, np.flatnonzero(uses * interval >= _USES_PER_MERGE)
            rows = rows[np.argsort(-uses[rows], kind="stable")[: _MOST_BYTES // (4 * size)]]
            if len(rows):
                intervals = (_USES_PER_MERGE / uses[rows]).astype(np.float32)
                damping = new_damping(demand.visits[name], size)
                self._tables[name] = _HotTable(size, rows.astype(np.int32), intervals, damping)

    def equip(self, worker: Worker, rows: Mapping[str, Rows]) -> None:
        """Give a worker its own copies of the hot ones among `rows`."""
        hot = []
        for name, (size, held, intervals, damping) in self._tables.items():
            room = Room(len(held), whole_lines(size))
            copies = Copies(
                size=size,
                shared=rows[name].shared,
                private=room,
                held=held,
                detours=Room(int(held.max()) + 2),  # All later rows share the last entry, a zero.
                counts=Room(1),
                damping=damping,
            )
            rows[name].detours = copies.detours
            hot.append(HotCopies(copies=copies, before=room, least_intervals=intervals))
        worker.has_hot_rows, worker.schedule, worker.hot = True, self.schedule, hot
        worker.renew = partial(renew_hot_rows, worker)

    def measure(self, tables: Tables, token: int) -> int:
        """Measure the curvature if that is due at this token, and return when it is next due.

        Other threads may be merging meanwhile. They then read a mix of old and new values, which
        only damps a few rows slightly wrongly.
        """
        if (clock := self.schedule.earlier + token) >= self._next_measure:
            found = self._measure(tables)
            for name, table in self._tables.items():
                found[name].write_to(table.damping)
            self._next_measure = int(clock * _MEASURE_AFTER)
            self.schedule.measured_until = int(clock * _MEASURE_AFTER**2)
        return self._next_measure - self.schedule.earlier


def first_use(threads: int, chunk: int) -> int:
    """The number of tokens into a run after which threads start to keep copies."""
    return int(threads * chunk / RAMP)
