"""Full softmax, in batches of matrix products."""

from typing import NamedTuple

import numpy as np

from fastvec.kernels.simd import OCTET
from fastvec.kernels.softmax import COLUMN_MULTIPLE, gather_rows, scatter_rows, softmax_steps
from fastvec.kernels.word2vec import Text
from fastvec.machine import blas_threads
from fastvec.training.plan import Matrices, Plan
from fastvec.training.reading import Reading
from fastvec.training.schedule import Run, Tally
from fastvec.training.tables import ragged_range
from fastvec.training.threads import Report, Stretch

_LARGEST_BATCH = 256
_MOST_SCORES = 1 << 24
_CHUNK_PAIRS = 1 << 18
# The most that one batch may move the hottest row, in units of one whole gradient at rate 1.
_BATCH_PULL = 0.15


class Groups(NamedTuple):
    """Group `b` is `members[starts[b] : starts[b + 1]]`."""

    members: np.ndarray
    starts: np.ndarray


def predictions(text: Text, skipgram: bool) -> tuple[Groups, Groups]:
    """Each prediction's input words and target words.

    In skip-gram a word has the same softmax for every centre that it predicts, so one row serves.
    """
    centres = np.arange(text.first, text.last)
    starts, stops = text.starts[centres], text.stops[centres]
    places, centres = ragged_range(starts, stops), np.repeat(centres, stops - starts)
    places, centres = places[places != centres], centres[places != centres]
    owners, others = centres, places
    if skipgram:
        order = np.argsort(places, kind="stable")
        owners, others = places[order], centres[order]
    owners, firsts = np.unique(owners, return_index=True)
    single = Groups(text.words[owners], np.arange(len(owners) + 1))
    several = Groups(text.words[others], np.append(firsts, len(others)))
    return (single, several) if skipgram else (several, single)


class Softmax:
    """Trains epochs one batch after another. The threads are those of the matrix products."""

    def __init__(self, plan: Plan, reading: Reading, threads: int, rate: float) -> None:
        self.plan, self._reading, self._threads = plan, reading, threads
        words, width = len(plan.counts), plan.settings.vector_size
        hottest = (
            plan.kept.max() / plan.kept.sum() * (plan.contexts_per_word if plan.settings.sg else 1)
        )
        stable = _BATCH_PULL / max(rate * hottest, 1e-9)
        self.batch = max(1, int(min(_LARGEST_BATCH, _MOST_SCORES // words, stable)))
        self._scores = np.empty(
            (self.batch, -(-words // COLUMN_MULTIPLE) * COLUMN_MULTIPLE), np.float32
        )
        self._hidden, self._input_steps = np.empty((2, self.batch, width), np.float32)
        self._output_steps = np.empty((words, width), np.float32)
        self._room = np.empty(COLUMN_MULTIPLE, np.float32), np.empty(OCTET)

    def epoch(self, matrices: Matrices, locks: np.ndarray, run: Run, report: Report) -> Tally:
        stretch, total = Stretch.of(self._reading, run), Tally()
        step = max(1, min(_CHUNK_PAIRS // self._reading.reach, 32 * self.batch))
        with blas_threads(self._threads), np.errstate(all="ignore"):
            for begin in range(0, stretch.end, step):
                end = min(begin + step, stretch.end)
                text = self._reading.text(begin, end, stretch.key)
                total = total.plus(
                    self.train(matrices, locks, text, stretch.rates_over(begin, end))
                )
                report(end - begin)
        return total

    def train(
        self, matrices: Matrices, locks: np.ndarray, text: Text, rates: tuple[float, float]
    ) -> Tally:
        settings = self.plan.settings
        inputs, targets = predictions(text, settings.sg)
        vectors, outputs = matrices["vectors"], matrices["syn1neg"][:, : settings.vector_size]
        count, words, loss = len(inputs.starts) - 1, len(outputs), 0.0
        for first in range(0, count, self.batch):
            size, bounds = min(self.batch, count - first), slice(first, first + self.batch + 1)
            rate = rates[0] + (rates[1] - rates[0]) * first / count
            hidden, padded, steps = (
                self._hidden[:size],
                self._scores[:size],
                self._input_steps[:size],
            )
            scores = padded[:, :words]
            gather_rows(vectors, inputs.members, inputs.starts[bounds], settings.cbow_mean, hidden)
            np.matmul(hidden, outputs.T, out=scores)
            loss += softmax_steps(
                padded, words, targets.members, targets.starts[bounds], rate, *self._room
            )
            np.matmul(scores, outputs, out=steps)
            outputs += np.matmul(scores.T, hidden, out=self._output_steps)
            scatter_rows(
                vectors, locks, inputs.members, inputs.starts[bounds], settings.cbow_mean, steps
            )
        return Tally(text.last - text.first, len(targets.members), loss)
