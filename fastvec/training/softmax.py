"""Full softmax, in batches of matrix products."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastvec.kernels.draws import Text
from fastvec.kernels.phases import DIVERGED_SCORE
from fastvec.kernels.simd import OCTET
from fastvec.kernels.softmax import COLUMN_MULTIPLE, gather_rows, scatter_rows, softmax_steps
from fastvec.machine import blas_threads
from fastvec.settings import SgdSettings
from fastvec.training.examples import context_pairs
from fastvec.training.inputs import WordInput
from fastvec.training.objectives import Chunk, Objective
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import DivergenceError, Tally

_LARGEST_BATCH = 256
_MOST_SCORES = 1 << 24
# The most that one batch may move the hottest row, in units of one whole gradient at rate 1.
_LARGEST_MOVE = 0.15


class Groups(NamedTuple):
    """Group `b` is `members[starts[b] : starts[b + 1]]`."""

    members: np.ndarray
    starts: np.ndarray


def predictions(text: Text, skipgram: bool) -> tuple[Groups, Groups]:
    """Each prediction's input words and target words.

    In skip-gram a word has the same softmax for every centre that it predicts, so one row serves.
    """
    centres, places = context_pairs(text)
    owners, others = centres, places
    if skipgram:
        order = np.argsort(places, kind="stable")
        owners, others = places[order], centres[order]
    owners, firsts = np.unique(owners, return_index=True)
    single = Groups(text.words[owners], np.arange(len(owners) + 1, dtype=np.int64))
    several = Groups(text.words[others], np.append(firsts, len(others)))
    return (single, several) if skipgram else (several, single)


class Softmax(Objective):
    """log softmax(Y h)[target], over the whole vocabulary. Its threads are those of BLAS."""

    table = "syn1neg"

    def __init__(
        self, settings: SgdSettings, sampling: Sampling, threads: int, rate: float
    ) -> None:
        """`rate` is the run's highest."""
        super().__init__(settings)
        self._threads, self._words = threads, len(sampling.kept)
        self._hottest_move = rate * sampling.kept.max() / sampling.kept_share

    @property
    def rows_per_target(self) -> int:
        return -(-self._words // OCTET)  # Matrix products are several times as quick as tiles.

    def train(self, tables: Mapping[str, Any], input: WordInput, chunk: Chunk) -> Tally:
        text, is_skipgram, average = chunk.text, input.variant.skipgram, self.settings.cbow_mean
        inputs, targets = predictions(text, is_skipgram)
        vectors, locks = tables["vectors"].matrix, tables["vectors"].locks
        outputs, words = tables[self.table].matrix, self._words
        stable = _LARGEST_MOVE / max(
            self._hottest_move * (chunk.contexts if is_skipgram else 1), 1e-9
        )
        batch = max(1, int(min(_LARGEST_BATCH, _MOST_SCORES // words, stable)))
        all_scores = np.empty((batch, -(-words // COLUMN_MULTIPLE) * COLUMN_MULTIPLE), np.float32)
        all_hidden, all_steps = np.empty((2, batch, outputs.shape[1]), np.float32)
        output_steps = np.empty(outputs.shape, np.float32)
        room = np.empty(COLUMN_MULTIPLE, np.float32), np.empty(OCTET)
        count, total = len(inputs.starts) - 1, 0.0
        with blas_threads(self._threads), np.errstate(all="ignore"):
            for first in range(0, count, batch):
                size, bounds = min(batch, count - first), slice(first, first + batch + 1)
                rate = float(text.rates[first * len(text.rates) // count])
                hidden, padded, steps = all_hidden[:size], all_scores[:size], all_steps[:size]
                scores, starts = padded[:, :words], targets.starts[bounds]
                gather_rows(vectors, inputs.members, inputs.starts[bounds], average, hidden)
                np.matmul(hidden, outputs.T, out=scores)
                loss = softmax_steps(padded, words, targets.members, starts, rate, *room)
                if not loss < DIVERGED_SCORE * (starts[-1] - starts[0]):
                    raise DivergenceError
                np.matmul(scores, outputs, out=steps)
                outputs += np.matmul(scores.T, hidden, out=output_steps)
                scatter_rows(vectors, locks, inputs.members, inputs.starts[bounds], average, steps)
                total += loss
        return Tally(0, len(targets.members), total)
