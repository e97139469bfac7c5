"""The rule by which lanes' changes are merged.

Lanes that start from the same row all correct the same error, so their plain sum overshoots a
row that is trained often. How soon it does depends on the direction: the rows that it is trained
against share a few strong ones. So each change is damped along those by their own stiffness,
and elsewhere only a little. Rare rows end up summed, and the hottest averaged.
"""

import threading
from typing import NamedTuple

import numpy as np

from fastvec.kernels.block import new_block
from fastvec.kernels.layout import Layout
from fastvec.kernels.merge import damping_kernel
from fastvec.kernels.simd import OCTET
from fastvec.machine import blas_threads
from fastvec.training.plan import Borrow, Matrices, Plan

DIRECTIONS = 15
_SAMPLED_ROWS = 384
# The sigmoid's typical slope, with a margin: too little damping harms far more than too much.
_SLOPE = {"syn1": 0.28, "syn1neg": 0.17}
# The directions that are not tracked are taken to be this stiff, relative to the stiffest of them.
_REST = 0.6
# The number of BLAS threads is global, and overlapping changes would not restore it.
_ONE_AT_A_TIME = threading.Lock()


class Stiffness(NamedTuple):
    """How much of a row's error one visit closes: along some directions, and along all others."""

    directions: np.ndarray
    along: np.ndarray
    elsewhere: float

    def times(self, factor: float) -> "Stiffness":
        return Stiffness(self.directions, self.along * factor, self.elsewhere * factor)

    def damp(
        self, layout: Layout, changes: np.ndarray, rows: np.ndarray, visits: np.ndarray, lanes: int
    ) -> None:
        count = len(self.along)
        block, directions = new_block(layout, 1, count + 1), layout.pad(self.directions)
        block.outputs[0, :count] = directions.ctypes.data + directions.strides[0] * np.arange(count)
        values = np.zeros(count + 1 + OCTET, np.float32)
        values[0], values[1 : count + 1] = self.elsewhere, self.along
        damping_kernel(layout)(changes, rows, visits, values, count, lanes, block)


def _principal(rows: np.ndarray) -> Stiffness:
    """The strongest directions of `rows.T @ rows`, by a few rounds of subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], DIRECTIONS + 5))
    with _ONE_AT_A_TIME, blas_threads(1):  # More threads could round differently.
        for _ in range(2):
            basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
        projected = rows @ basis
        values, vectors = np.linalg.eigh(projected.T @ projected)
        directions = (basis @ vectors).T[::-1][:DIRECTIONS]
    values = np.maximum(values[::-1], 0)
    elsewhere = _REST * values[DIRECTIONS] if len(values) > DIRECTIONS else 0.0
    return Stiffness(directions, values[:DIRECTIONS], elsewhere)


class MergeRule:
    def __init__(self, plan: Plan) -> None:
        self._plan, settings = plan, plan.settings
        self._samples = {name: _spread(visits) for name, visits in plan.visits.items()}
        totals = {name: float(visits.sum()) for name, visits in plan.visits.items()}
        self._outputs = {name: totals[name] / totals["vectors"] for name in settings.outputs}

    def stiffness(self, matrices: Matrices, borrow: Borrow | None) -> dict[str, Stiffness]:
        """For each matrix, at a rate of 1, from the rows as they are now."""
        weights = {name: _SLOPE[name] * count for name, count in self._outputs.items()}
        outputs = [self._sample(name, matrices, borrow) * weights[name] ** 0.5 for name in weights]
        if self._plan.settings.sg:
            # Skip-gram's inputs also draw each other along their own strong directions. The
            # outputs, which hold that in check, are damped there, so the inputs must be too.
            outputs.append(self._sample("vectors", matrices, borrow) * sum(weights.values()) ** 0.5)
        # CBOW's contexts move together, each on top of the others.
        inputs = _principal(np.vstack(outputs)).times(1 if self._plan.settings.sg else 2)
        return self.output_stiffness(matrices, borrow) | {"vectors": inputs}

    def output_stiffness(self, matrices: Matrices, borrow: Borrow | None) -> dict[str, Stiffness]:
        settings, inputs = self._plan.settings, self._sample("vectors", matrices, borrow)
        if not settings.sg:
            # CBOW's input keeps the contexts' mean, but only part of their spread.
            mean = (np.sqrt(self._samples["vectors"][1])[:, None] * inputs).sum(axis=0)
            inputs = np.vstack([inputs / 3**0.5, mean * (2 / 3) ** 0.5])
            inputs *= 1 if settings.cbow_mean else self._plan.contexts_per_word
        principal = _principal(inputs)
        return {name: principal.times(_SLOPE[name]) for name in self._outputs}

    def _sample(self, name: str, matrices: Matrices, borrow: Borrow | None) -> np.ndarray:
        """Rows whose products with themselves add up to those of a typical visit."""
        rows, shares = self._samples[name]
        if borrow:
            borrow(name, rows)
        # Divergence is reported at the end of the epoch. Until then, the numbers stay in range.
        values = np.nan_to_num(matrices[name][rows, : self._plan.settings.vector_size]).clip(
            -1e6, 1e6
        )
        return values * np.sqrt(shares)[:, None]


def _spread(visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that stand for all visits, and the share of each."""
    total = np.cumsum(visits, dtype=np.float64)
    marks = (np.arange(_SAMPLED_ROWS) + 0.5) / _SAMPLED_ROWS * total[-1]
    rows, counts = np.unique(total.searchsorted(marks), return_counts=True)
    return rows.astype(np.int32), counts / _SAMPLED_ROWS
