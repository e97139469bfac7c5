"""Where a run stands, and what follows from that: the learning rate and the draws."""

import hashlib
import math
import operator
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_SAMPLED_TOKENS = 1 << 18

Report = Callable[[int], object]
"""A callback for progress, which takes the number of tokens done since its last call."""


class DivergenceError(FloatingPointError, ValueError):
    """The vectors grew without bound, usually because the learning rate is too high."""


class Tally(NamedTuple):
    """Totals of some training. Predictions and loss are counted only with `compute_loss`."""

    words: int = 0  # These are the words that survived subsampling.
    predictions: float = 0
    loss: float = 0.0

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*map(operator.add, self, other))


def fingerprint(*arrays: np.ndarray) -> str:
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return f"{checksum:08x}"


def corpus_fingerprint(corpus: Any, rows: np.ndarray, known_only: bool) -> str:
    """A checksum of a corpus's words, counts and order, which sharding does not change.

    With `known_only`, it is also the same however the words that have no row are numbered.
    """
    sample, counts = corpus.every(1 + corpus.total_words // _SAMPLED_TOKENS), corpus.counts
    if known_only:
        known = np.flatnonzero(rows >= 0)
        sample, rows, counts = rows[sample], rows[known], counts[known]
    return fingerprint(rows, counts, np.array([len(corpus)], np.int64), sample)


@dataclass(frozen=True)
class Run:
    """One call of `train`. A model saved before its end holds this, and can resume."""

    epochs: int
    start_alpha: float
    end_alpha: float
    seed: int
    data: str  # This is a fingerprint of what the run trains on.
    # In one pass over the data, the rate falls by this share of its fall for an epoch.
    coverage: float = 1.0
    earlier_epochs: int = 0
    done: int = 0
    batch: float = 0.0  # The rate stays constant for this share of an epoch, as in gensim.
    known_only: bool = False  # Whether the fingerprint treats all unknown words as one.

    @property
    def rate(self) -> float:
        """The learning rate at the start of the current epoch, unless that is below `end_alpha`."""
        return self.start_alpha - (self.start_alpha - self.end_alpha) * self.done / self.epochs

    @property
    def fall(self) -> float:
        """How far the rate falls in one pass over the data."""
        return (self.start_alpha - self.end_alpha) * self.coverage / self.epochs

    def rate_at(self, fraction: float) -> float:
        """The learning rate after a fraction of the current epoch."""
        if self.batch:
            fraction = math.floor(fraction / self.batch + 1e-9) * self.batch
        return max(self.end_alpha, self.rate - self.fall * fraction)

    def exposure(self, start: float, stop: float) -> float:
        """The integral of the rate between two fractions of the current epoch."""
        return self.rate_at((start + stop) / 2) * (stop - start)

    def key(self, stream: int = 0) -> int:
        """The key of the current epoch's draws. No two epochs of a model share one."""
        entropy = b"%d %d %d" % (self.seed, self.earlier_epochs + self.done, stream)
        return int.from_bytes(hashlib.blake2b(entropy, digest_size=8).digest(), "little")
