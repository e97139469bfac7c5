"""The rule by which lanes' changes are merged.

Lanes that start from the same row all correct the same error, so their plain sum overshoots a
row that is trained often. How soon it does depends on the direction: the rows that it is trained
against share a few strong ones. So each change is damped along those by their own stiffness,
and elsewhere only a little. Rare rows end up summed, and the hottest averaged.
"""

from typing import NamedTuple

import numpy as np

from fastvec.kernels.block import new_block
from fastvec.kernels.layout import Layout
from fastvec.kernels.merge import damping_kernel
from fastvec.kernels.simd import OCTET
from fastvec.machine import blas_threads
from fastvec.training.plan import Matrices, Plan

DIRECTIONS = 15
_SAMPLED_ROWS = 512
# The sigmoid's typical slope, with a margin: too little damping harms far more than too much.
_SLOPE = {"syn1": 0.28, "syn1neg": 0.17}
# The directions that are not tracked are taken to be this stiff, relative to the stiffest of them.
_REST = 0.6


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
    if not np.isfinite(rows).all():  # Divergence is reported at the end of the epoch.
        return Stiffness(rows[:0], np.zeros(0), 0.0)
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], DIRECTIONS + 5))
    for _ in range(3):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    projected = rows @ basis
    values, vectors = np.linalg.eigh(projected.T @ projected)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1][:, :DIRECTIONS]
    elsewhere = _REST * values[DIRECTIONS] if len(values) > DIRECTIONS else 0.0
    return Stiffness((basis @ vectors).T, values[:DIRECTIONS], elsewhere)


class MergeRule:
    def __init__(self, plan: Plan) -> None:
        self._plan, settings = plan, plan.settings
        self._samples = {name: _spread(visits) for name, visits in plan.visits.items()}
        totals = {name: float(visits.sum()) for name, visits in plan.visits.items()}
        self._outputs = {name: totals[name] / totals["vectors"] for name in settings.outputs}

    def stiffness(
        self, shared: Matrices, lane: Matrices, held: dict[str, np.ndarray], exposure: float
    ) -> dict[str, Stiffness]:
        """From the rows as one lane has left them. `exposure` is its tokens times their rate."""
        size, samples = self._plan.settings.vector_size, {}
        for name, (rows, shares) in self._samples.items():
            latest = np.where(
                held[name][rows, None], lane[name][rows, :size], shared[name][rows, :size]
            )
            samples[name] = latest * np.sqrt(shares)[:, None]
        inputs, crowding = samples["vectors"], 1.0
        with blas_threads(1), np.errstate(all="ignore"):  # More threads could round differently.
            if not self._plan.settings.sg:
                # CBOW's input keeps the contexts' mean, but only part of their spread.
                # Its contexts also move together, each on top of the others.
                mean = np.sqrt(self._samples["vectors"][1]) @ inputs
                inputs, crowding = np.vstack([inputs / 3**0.5, mean * (2 / 3) ** 0.5]), 2.0
                if not self._plan.settings.cbow_mean:
                    inputs = inputs * self._plan.contexts_per_word
            weights = {name: _SLOPE[name] * count for name, count in self._outputs.items()}
            outputs = np.vstack([samples[name] * weight**0.5 for name, weight in weights.items()])
            by_inputs = _principal(inputs)
            result = {name: by_inputs.times(_SLOPE[name] * exposure) for name in self._outputs}
            return result | {"vectors": _principal(outputs).times(crowding * exposure)}


def _spread(visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that stand for all visits, and the share of each."""
    total = np.cumsum(visits, dtype=np.float64)
    marks = (np.arange(_SAMPLED_ROWS) + 0.5) / _SAMPLED_ROWS * total[-1]
    rows, counts = np.unique(total.searchsorted(marks), return_counts=True)
    return rows, counts / _SAMPLED_ROWS
