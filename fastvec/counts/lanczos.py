"""Block Lanczos on AᵀA: the right singular vectors of the largest singular values."""

from functools import partial

import numpy as np
from scipy import linalg

from fastvec._support.machine import require_memory
from fastvec.counts.products import Operator, accumulate, gram, overlaps
from fastvec.kernels.layout import aligned_zeros

TOLERANCE = 0.025
"""The limit on |AᵀAv - λv| / λ. The relative error of λ is about its square."""


def leading_vectors(
    forward: Operator, backward: Operator, k: int, width: int, seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Find the `k` largest singular values, and their right vectors as columns.

    `forward` is the matrix A, scaled to a largest entry of 1, and `backward` is its transpose. Each
    step adds `width` vectors to the basis. The result is None if the basis runs out of room
    before it converges.
    """
    krylov = _Krylov(forward, backward, width, seed, 6 * k)
    next_check = max(3.5 * k, 8 * width)  # Convergence is checked once the basis is this large.
    # A step also builds the block after its own, so it needs room for two.
    last_start = forward.shape[1] - 2 * width
    while krylov.used <= last_start:
        coupling = krylov.step()
        if (used := krylov.used) < next_check and used <= last_start:
            continue
        values, vectors = linalg.eigh(krylov.projected[:used, :used], lower=True, driver="evd")
        values, vectors = values[::-1][:k].clip(0), vectors[:, ::-1][:, :k]
        noise = 10 * np.finfo(forward.dtype).eps * max(1, values[0])
        residuals = np.linalg.norm(coupling @ vectors[-width:], axis=0)
        allowed = np.maximum(TOLERANCE * values, noise)
        if (residuals <= allowed).all():
            return np.sqrt(values), krylov.combine(vectors)
        # A check costs several steps, so the next one waits longer if the residuals are large.
        next_check = used * min(1.5, 1 + 0.35 * np.log((residuals / allowed).max()))
    return None


class _Krylov:
    """An orthonormal basis, in blocks, and the lower half of `basis.T @ A.T @ A @ basis`."""

    def __init__(
        self, forward: Operator, backward: Operator, width: int, seed: int, room: int
    ) -> None:
        self._forward, self._backward, self._width = forward, backward, width
        self._random = np.random.default_rng(seed)
        self._steps = 0
        self._blocks = np.empty((0, forward.shape[1], width), forward.dtype)
        self.projected = np.zeros((0, 0), forward.dtype)
        self._make_room(room // width + 2)
        self._left, self._image = forward.empty(width), backward.empty(width)
        self._image[:] = self._random.standard_normal(self._image.shape, forward.dtype)
        self._orthonormalize(np.zeros((0, width)))

    @property
    def used(self) -> int:
        return self._steps * self._width

    def step(self) -> np.ndarray:
        """Add the next block B to the basis. Return the coupling of AᵀAB to the block after B."""
        if self._steps + 2 > len(self._blocks):
            self._make_room(2 * len(self._blocks))
        self._steps += 1
        basis, left, image = self._blocks[: self._steps], self._left, self._image
        width, used = self._width, self.used
        newest, recent = slice(used - width, used), slice(max(0, used - 2 * width), used)

        def apply_forward(run: slice) -> np.ndarray:
            self._forward.multiply(run, basis[-1], left[run])
            return overlaps(left[None], run, left[run])

        def apply_backward(run: slice) -> np.ndarray:
            self._backward.multiply(run, left, image[run])
            accumulate(basis[-2:], run, -self.projected[newest, recent].T, image[run])
            return overlaps(basis, run, image[run])

        self.projected[newest, newest] = self._forward.each(apply_forward)
        coupling = self._orthonormalize(self._backward.each(apply_backward))
        self.projected[used : used + width, newest] = coupling
        return coupling

    def combine(self, factors: np.ndarray) -> np.ndarray:
        """Compute `basis @ factors`."""
        width, count = self._width, factors.shape[1]
        padded = np.pad(factors, ((0, 0), (0, -count % width)))
        out = self._backward.empty(padded.shape[1])

        def fill(run: slice) -> None:
            for first in range(0, count, width):
                part = np.zeros_like(self._image[run])
                accumulate(self._blocks[: self._steps], run, padded[:, first : first + width], part)
                out[run, first : first + width] = part

        self._backward.each(fill)
        return out[:, :count]

    def _orthonormalize(self, overlap: np.ndarray) -> np.ndarray:
        """Make the next block from the image AᵀAB, and return C such that `block @ C` is the image.

        `overlap` is the image's component along the basis, which rounding leaves. It is removed
        first.
        """
        basis, block, image = self._blocks[: self._steps], self._blocks[self._steps], self._image
        coupling = np.eye(self._width)

        def subtract(run: slice) -> np.ndarray:
            accumulate(basis, run, -overlap, image[run])
            return gram(image[run])

        def scale(factors: np.ndarray, run: slice) -> None:
            block[run] = 0
            accumulate(image[None], run, factors, block[run])

        while True:
            squares, rotation = np.linalg.eigh(self._backward.each(subtract))
            floor = max(1e-13 * squares[-1], 1e-40)
            faint, lengths = squares < floor, np.sqrt(squares.clip(floor))
            self._backward.each(partial(scale, rotation / lengths))
            coupling = (rotation * lengths).T @ coupling
            # A direction that has vanished gets noise, which later passes scale up.
            if faint.any():
                noise = self._random.standard_normal((len(block), faint.sum()))
                block[:, faint] += noise * 1e-9 / np.sqrt(len(block))
            elif squares[0] > max(np.square(overlap, dtype=float).sum(), 1e-3 * squares[-1]):
                return coupling  # Little cancelled, so one pass was enough.
            image[:] = block
            overlap = self._backward.each(lambda run: overlaps(basis, run, image[run]))

    def _make_room(self, count: int) -> None:
        old, (_, size, width) = self._blocks, self._blocks.shape
        needed = old.nbytes + count * size * width * old.itemsize
        require_memory(needed, "the SVD", "ask for fewer dimensions")
        floats = aligned_zeros(count, size * width * old.itemsize // 4)
        self._blocks = floats.view(old.dtype).reshape(count, size, width)
        self._blocks[: len(old)] = old
        self.projected = np.pad(self.projected, (0, count * width - len(self.projected)))
