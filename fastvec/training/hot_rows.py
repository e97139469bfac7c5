"""Rows that every thread trains all the time, of which each thread keeps its own copy.

A row that another core wrote last takes many times as long to fetch. So a thread trains its own
copies of the hot rows, and merges them after each chunk.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastvec.training.curvature import Curvature, Curvatures
from fastvec.training.plan import Plan
from fastvec.training.tables import PrivateRows, Tables

_USES_PER_CHUNK = 48  # Below this, merging a row costs more than sharing it.
_MOST_BYTES = 1 << 20  # Of one table's copies in one thread.
# The curvature is measured again once a run has grown by this factor.
_MEASURE_AFTER = 1.5


class HotRows:
    """Which rows are hot in a run, and the curvature by which all its threads merge them."""

    def __init__(self, plan: Plan, threads: int, chunk: int) -> None:
        self.threads, self._curvatures, self._next_measure = threads, Curvatures(plan), 0.0
        self.curvature: dict[str, Curvature] = {}
        self.rows, self.visits = {}, {}
        most = _MOST_BYTES // (4 * plan.settings.hidden_size)
        for name, visits in plan.visits.items():
            rows = np.flatnonzero(visits * chunk >= _USES_PER_CHUNK * plan.predictions)
            rows = np.sort(rows[np.argsort(-visits[rows], kind="stable")[:most]])
            if len(rows):
                self.rows[name], self.visits[name] = rows, visits[rows]

    def measure(self, tables: Mapping[str, Any], tokens: int) -> None:
        """Measure the curvature, if that is due after so many tokens of the run."""
        if tokens >= self._next_measure or not self.curvature:
            self._next_measure = tokens * _MEASURE_AFTER
            self.curvature = self._curvatures.measure(tables)


class HotCopies:
    """One thread's copies of the hot rows. `tables` has them in place of the shared ones."""

    def __init__(self, hot: HotRows, shared: Tables) -> None:
        self._hot = hot
        self._private = {
            name: PrivateRows.of(shared[name], rows) for name, rows in hot.rows.items()
        }
        self._before = {name: private.copies.copy() for name, private in self._private.items()}
        self._slots = np.arange(max(map(len, hot.rows.values()), default=0), dtype=np.int32)
        self.tables = shared | self._private

    def merge(self, exposure: float) -> None:
        """Add the changes to the shared rows, and go on from those. `exposure` sums the rates."""
        for name, private in self._private.items():
            copies, before = private.copies, self._before[name]
            curvature = self._hot.curvature[name].times(exposure)
            with np.errstate(all="ignore"):  # The kernel reports divergence.
                copies -= before
            damping = curvature.damping(self._hot.threads)
            private.table.add(private.held, copies, self._slots, self._hot.visits[name], damping)
            before[:] = copies
