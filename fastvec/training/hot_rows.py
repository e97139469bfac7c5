"""Rows that every thread trains all the time, of which each thread keeps its own copy.

A row that another core wrote last takes many times as long to fetch. So a thread trains its own
copies of the hot rows, and merges them after its share of some thousand tokens.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from fastvec.kernels.layout import whole_lines
from fastvec.kernels.merge import Copies
from fastvec.kernels.rows import Rows
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import RAMP, HotRun, HotTable, Worker, renew_hot_rows
from fastvec.training.curvature import Curvatures, new_damping
from fastvec.training.plan import Plan
from fastvec.training.tables import Tables

_USES_PER_MERGE = 24  # With fewer, merging a row costs more than sharing it.
_MOST_BYTES = 1 << 20  # Of one table's copies in one thread.
_FIRST_ROWS = 1 << 17  # Frequent words come early even unsorted, and each row here takes 8 bytes.
_MOST_SHARE = 1 << 16  # The most tokens that one thread trains between two merges,
_MOST_TOKENS = 1 << 20  # and that all do.
_MEASURE_AFTER = 1.7  # The curvature is measured again once the run has grown by this factor.


class HotRows:
    """Which rows are hot in a run, and the curvature by which all its threads merge them."""

    def __init__(self, plan: Plan, tables: Tables, threads: int, chunk: int) -> None:
        share = min(_MOST_SHARE, _MOST_TOKENS // threads)
        self.run = HotRun(threads=threads, least_share=chunk, most_share=share)
        self._next_measure = first_use(threads, chunk)
        self._curvatures, self._least_shares, self._common = Curvatures(plan, False), {}, {}
        least_visits = _USES_PER_MERGE * plan.predictions
        for name, visits in plan.visits.items():
            rows, size = (
                np.flatnonzero(visits[:_FIRST_ROWS] * share >= least_visits),
                tables[name].size,
            )
            rows = rows[np.argsort(-visits[rows], kind="stable")[: _MOST_BYTES // (4 * size)]]
            if len(rows):
                self._least_shares[name] = np.float32(least_visits) / visits[rows]
                self._common[name] = {
                    "size": size,
                    "held": rows.astype(np.int32),
                    "detours": Room(int(rows.max()) + 2),
                    "counts": Room(1),
                    "damping": new_damping(visits, size),
                }

    def equip(self, worker: Worker, rows: Mapping[str, Rows]) -> None:
        """Give a worker, which trains these tables, its own copies."""
        hot = []
        for name, common in self._common.items():
            own, room = rows[name], Room(len(common["held"]), whole_lines(common["size"]))
            copies = Copies(**common, shared=own.shared, private=room)
            own.detours, shares = copies.detours, self._least_shares[name]
            hot.append(HotTable(copies=copies, before=room, least_shares=shares))
        worker.has_hot_rows, worker.run, worker.hot = True, self.run, hot
        worker.renew = partial(renew_hot_rows, worker)

    def measure(self, tables: Tables, token: int) -> int:
        """Measure the curvature, if that is due at this token of the job. Returns when it next is.

        Other threads may be merging. A mix of the old and the new only damps a few rows amiss.
        """
        if (clock := self.run.earlier + token) >= self._next_measure:
            found = self._curvatures.measure(tables)
            for name, common in self._common.items():
                found[name].write_to(common["damping"])
            self._next_measure = int(clock * _MEASURE_AFTER)
            self.run.measured_until = int(clock * _MEASURE_AFTER**2)
        return self._next_measure - self.run.earlier


def first_use(threads: int, chunk: int) -> int:
    """The run's token from which threads may keep copies."""
    return int(threads * chunk / RAMP)
