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

    def __init__(self, plan: Plan, chunk: int) -> None:
        self._curvatures, self._next_measure = Curvatures(plan), 0.0
        self.curvature: dict[str, Curvature] = {}
        self.rows, self.visits, self._least = {}, {}, _USES_PER_CHUNK * plan.predictions
        most = _MOST_BYTES // (4 * plan.settings.hidden_size)
        for name, visits in plan.visits.items():
            rows = np.flatnonzero(visits * chunk >= self._least)
            rows = rows[np.argsort(-visits[rows], kind="stable")[:most]]
            self.rows[name], self.visits[name] = rows, visits[rows]

    def in_chunk(self, tokens: int) -> dict[str, np.ndarray]:
        """The rows that a chunk of so many tokens uses often enough to copy them."""
        counts = {name: (each * tokens >= self._least).sum() for name, each in self.visits.items()}
        return {name: self.rows[name][:count] for name, count in counts.items() if count}

    def measure(self, tables: Mapping[str, Any], tokens: int) -> None:
        """Measure the curvature, if that is due after so many tokens of the run."""
        if tokens >= self._next_measure or not self.curvature:
            self._next_measure = tokens * _MEASURE_AFTER
            self.curvature = self._curvatures.measure(tables)


class HotCopies:
    """One chunk's copies of the hot rows. `tables` has them in place of the shared ones."""

    def __init__(self, hot: HotRows, shared: Tables, tokens: int) -> None:
        self._hot, chosen = hot, hot.in_chunk(tokens)
        self._private = {name: PrivateRows.of(shared[name], rows) for name, rows in chosen.items()}
        self._before = {name: private.copies.copy() for name, private in self._private.items()}
        self.tables = shared | self._private

    def merge(self, exposure: float, overlap: int) -> None:
        """Add the changes to the shared rows.

        `exposure` sums the chunk's rates. `overlap` chunks, this one too, trained at the same time.
        """
        for name, private in self._private.items():
            copies, slots = private.copies, np.arange(len(private.held), dtype=np.int32)
            curvature = self._hot.curvature[name].times(exposure)
            with np.errstate(all="ignore"):  # The kernel reports divergence.
                copies -= self._before[name]
            visits = self._hot.visits[name][slots]
            private.table.add(private.held, copies, slots, visits, curvature.damping(overlap))
