"""Rows that every thread trains all the time, of which each thread keeps its own copy.

A row that another core wrote last takes many times as long to fetch. So a thread merges a hot row
only once it has used it often: the hottest after every chunk, and others after 2, 4, 8 and so on.
"""

import threading
from typing import NamedTuple

import numpy as np

from fastvec.training.curvature import Curvature, Curvatures
from fastvec.training.plan import Plan
from fastvec.training.tables import PrivateRows, Tables

_USES_PER_MERGE = 64
_LONGEST_PERIOD = 16  # Chunks.
_MOST_BYTES = 8 << 20  # Of one table's copies in one thread.
# The curvature is measured again once a run has grown by this factor.
_MEASURE_AFTER = 1.5
# At the start, vectors grow faster than their curvature is measured.
_LEAST_CURVATURE = 0.005


class _Hot(NamedTuple):
    rows: np.ndarray  # Hottest first.
    visits: np.ndarray  # From one merge to the next, per token of a chunk.
    due: list[int]  # `due[k]` rows are merged every 2**k chunks, or more often.


class HotRows:
    """Which rows are hot in a run, and the curvature by which all its threads merge them."""

    def __init__(self, plan: Plan, threads: int, chunk: int, chunks_per_thread: int) -> None:
        self.threads, self._curvatures, self._lock = threads, Curvatures(plan), threading.Lock()
        self._tokens = self._next_measure = 0.0
        self.curvature: dict[str, Curvature] = {}
        periods = 2 ** np.arange(min(_LONGEST_PERIOD, max(1, chunks_per_thread // 4)).bit_length())
        self.hot: dict[str, _Hot] = {}
        for name, visits in plan.visits.items():
            least = _USES_PER_MERGE * plan.predictions / chunk / periods
            rows = np.flatnonzero(visits >= least[-1]).astype(np.int32)
            most = _MOST_BYTES // (4 * plan.settings.hidden_size)
            rows = rows[np.argsort(-visits[rows], kind="stable")[:most]]
            is_due = visits[rows] >= least[:, None]
            if len(rows):
                between = (visits[rows] * periods[is_due.argmax(axis=0)]).astype(np.float32)
                self.hot[name] = _Hot(rows, between, is_due.sum(axis=1).tolist())

    def count(self, tables: Tables, tokens: int) -> None:
        """Note a chunk that is done, and measure the curvature if that is due."""
        with self._lock:
            self._tokens += tokens
            is_due = self._tokens >= self._next_measure
            if is_due:
                self._next_measure = self._tokens * _MEASURE_AFTER
        if is_due or not self.curvature:
            self.curvature = self._curvatures.measure(tables)


class HotCopies:
    """One thread's copies of the hot rows."""

    def __init__(self, plan: HotRows, tables: Tables) -> None:
        self._plan, self._shared, self._chunks, self._exposure = plan, tables, 0, 0.0
        self._private = {
            name: PrivateRows.of(tables[name], hot.rows) for name, hot in plan.hot.items()
        }
        self._before = {name: private.copies.copy() for name, private in self._private.items()}
        self.tables = tables | self._private

    def after_chunk(self, tokens: int, exposure: float) -> None:
        self._chunks, self._exposure = self._chunks + 1, exposure
        self._plan.count(self._shared, tokens)
        self.merge((self._chunks & -self._chunks).bit_length() - 1)

    def merge(self, level: int = 64) -> None:
        """Merge the rows that are due every 2**level chunks or more often. By default, all."""
        for name, private in self._private.items() if self._chunks else ():
            hot = self._plan.hot[name]
            count = hot.due[min(level, len(hot.due) - 1)]
            copies, before = private.copies[:count], self._before[name][:count]
            curvature = self._plan.curvature[name].times(
                self._exposure, _LEAST_CURVATURE * self._exposure
            )
            with np.errstate(all="ignore"):  # The kernel reports divergence.
                copies -= before
            slots = np.arange(count, dtype=np.int32)
            damping = curvature.damping(self._plan.threads)
            private.table.add(hot.rows[:count], copies, slots, hot.visits, damping)
            before[:] = copies
