"""The curvature of the loss, by which private copies of rows are merged.

Copies that start from the same row all correct the same error, so their plain sum overshoots a
row that is trained often. One visit at rate r multiplies a row's error by 1 - r * H, where H is
the Hessian: the sigmoid's slope times the mean of v vᵀ over the vectors v that the row is trained
against. Those share a few strong directions. So each change is damped along those by their own
curvature, and elsewhere only a little. Rare rows end up summed, and the hottest averaged.
"""

import threading
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastvec._support.machine import blas_threads
from fastvec.kernels.layout import whole_lines
from fastvec.kernels.merge import DIRECTIONS, Damping
from fastvec.kernels.structs import Room
from fastvec.training.inputs import Readable
from fastvec.training.plan import Plan

_SAMPLED_ROWS = 384
# All other directions are given this share of the largest eigenvalue among them.
_REST = 0.6
# The number of BLAS threads is global, and overlapping changes would not restore it.
_ONE_AT_A_TIME = threading.Lock()


def least_rounds(copies: int) -> float:
    """The number of merges in a run that `copies` copies need to learn as well as one would."""
    return 24 * copies**0.55


class Curvature(NamedTuple):
    """The Hessian's leading eigenvectors and their eigenvalues.

    `values` has one more entry, which stands for all other directions.
    """

    directions: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Curvature":
        """Estimate the curvature of `rows.T @ rows` by two steps of subspace iteration."""
        basis = np.random.default_rng(0).standard_normal((rows.shape[1], DIRECTIONS + 5))
        with _ONE_AT_A_TIME, blas_threads(1):  # More threads could round differently.
            for _ in range(2):
                basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
            projected = rows @ basis
            values, vectors = np.linalg.eigh(projected.T @ projected)
            directions = (basis @ vectors).T[::-1][:DIRECTIONS]
        values = np.pad(np.maximum(values[::-1], 0), (0, DIRECTIONS + 1))[: DIRECTIONS + 1]
        values[DIRECTIONS] *= _REST
        return cls(directions, values)

    def times(self, factor: float) -> "Curvature":
        return Curvature(self.directions, np.float32(factor) * self.values)

    def write_to(self, damping: Damping) -> None:
        count, size = self.directions.shape
        damping.directions[:count, :size] = self.directions
        damping.columns[:size, :count] = self.directions.T
        damping.curvatures[:] = self.values


def new_damping(visits: np.ndarray, size: int) -> Damping:
    """A damping with no curvature yet, for rows of `size` floats with these visits per token."""
    padded = whole_lines(size)
    return Damping(
        visits=visits,
        directions=Room(DIRECTIONS + 1, padded),
        columns=Room(padded, DIRECTIONS + 1),
        curvatures=Room(DIRECTIONS + 1),
    )


class Curvatures:
    """Measures each table's curvature on a fixed sample of the rows that it is trained against."""

    def __init__(self, plan: Plan, *, for_replicas: bool) -> None:
        self._plan, self._input = plan, plan.inputs[-1]
        self._output_share = self._input.output_curvature if for_replicas else 1
        names = self._input.sampled_table, *(each.table for each in plan.objectives)
        self._samples = {name: _spread(plan.visits[name]) for name in names}
        predictions = plan.predictions * plan.sampling.kept_share
        self._weights = {
            each.table: each.slope * float(plan.visits[each.table].sum()) / predictions
            for each in plan.objectives
        }

    def measure(self, tables: Mapping[str, Readable]) -> dict[str, Curvature]:
        """Each table's curvature at a learning rate of 1, from the rows as they are now."""
        plan, input = self._plan, self._input
        rows, roots = self._samples[input.sampled_table]
        inputs = _bounded(input.typical_vectors(tables, rows)) * roots
        outputs = []
        for name, weight in self._weights.items():
            output_rows, output_roots = self._samples[name]
            outputs.append(_bounded(tables[name].read(output_rows)) * output_roots * weight**0.5)
        hidden = inputs
        if input.is_skipgram:
            # In skip-gram, input rows also pull each other along their own strong directions. The
            # output rows counter that, but are damped there, so the inputs must be damped too.
            outputs.append(inputs * sum(self._weights.values()) ** 0.5)
        elif input.has_contexts:
            # Averaging contexts keeps the rows' common mean, but only a third of their variance.
            hidden = np.vstack([inputs / 3**0.5, (roots * inputs).sum(axis=0) * (2 / 3) ** 0.5])
            hidden *= 1 if plan.settings.cbow_mean or input.parts else plan.contexts
        of_outputs = Curvature.of(np.tile(hidden, max(1, input.parts)))
        of_outputs = of_outputs.times(self._output_share)
        # All contexts of an example take its step, so their curvature counts double.
        of_inputs = Curvature.of(np.vstack(outputs).reshape(-1, inputs.shape[1]))
        found = dict.fromkeys(plan.visits, of_inputs.times(2 if input.has_contexts else 1))
        return found | {each.table: of_outputs.times(each.slope) for each in plan.objectives}


def _bounded(rows: np.ndarray) -> np.ndarray:
    """Keep diverging rows finite until the kernel reports the divergence."""
    return np.nan_to_num(rows).clip(-1e6, 1e6)


def _spread(visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sample rows in proportion to their visits.

    Returns the distinct rows, and a column with the square root of each one's share of the sample.
    """
    total = np.cumsum(visits, dtype=np.float64)
    marks = (np.arange(_SAMPLED_ROWS) + 0.5) / _SAMPLED_ROWS * total[-1]
    rows, counts = np.unique(total.searchsorted(marks), return_counts=True)
    return rows, np.sqrt(counts / _SAMPLED_ROWS)[:, None]
