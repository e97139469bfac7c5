"""Where a run stands, and what follows from that: the learning rate and the draws."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Tally(NamedTuple):
    """What a stretch of training did."""

    words: int = 0  # That survived subsampling.
    predictions: int = 0
    loss: float = 0.0

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[arg-type]


def fingerprint(*arrays: np.ndarray) -> str:
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return f"{checksum:08x}"


@dataclass(frozen=True)
class Run:
    """One call of `train`. A model saved before its end holds this, and can resume."""

    epochs: int
    start_alpha: float
    end_alpha: float
    seed: int
    data: str  # A fingerprint of what it trains on.
    # The share of an epoch's decay that one pass over the data brings.
    coverage: float = 1.0
    earlier_epochs: int = 0
    done: int = 0

    def rate(self, fraction: float) -> float:
        """The learning rate at this fraction of the current epoch."""
        progress = (self.done + fraction * self.coverage) / self.epochs
        return max(
            self.end_alpha, self.start_alpha - (self.start_alpha - self.end_alpha) * progress
        )

    def key(self, stream: int = 0) -> int:
        """The key of the current epoch's draws. No two epochs of a model share one."""
        entropy = self.seed, self.earlier_epochs + self.done, stream
        return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])
