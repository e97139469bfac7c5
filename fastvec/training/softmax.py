"""Full softmax, in batches of matrix products."""

from typing import NamedTuple

import numpy as np

from fastvec._support.machine import blas_threads
from fastvec.kernels.phases import DIVERGED_SCORE
from fastvec.kernels.simd import OCTET
from fastvec.kernels.softmax import COLUMN_MULTIPLE, gather_rows, softmax_steps, spread_steps
from fastvec.training.examples import Examples, Windows
from fastvec.training.plan import Plan
from fastvec.training.schedule import DivergenceError, Report, Run, Tally
from fastvec.training.tables import Tables

# A chunk's scores take this many multiplications, which last some hundredths of a second.
_CHUNK_WORK = 1 << 31
_LONGEST_CHUNK = 10_000
_LARGEST_BATCH = 256
_MOST_SCORES = 1 << 24
# In one batch, the rate times the visits of the most used row stays below this.
_LARGEST_MOVE = 0.15


class Groups(NamedTuple):
    """Group `b` is `members[starts[b] : starts[b + 1]]`."""

    members: np.ndarray
    starts: np.ndarray


def predictions(text: Windows, skipgram: bool) -> tuple[Groups, Groups]:
    """Each prediction's input words and target words.

    In skip-gram a word has the same softmax for every centre that it predicts, so one row serves.
    """
    centres, places = text.pairs()
    owners, others = centres, places
    if skipgram:
        order = np.argsort(places, kind="stable")
        owners, others = places[order], centres[order]
    owners, firsts = np.unique(owners, return_index=True)
    single, several = np.arange(len(owners) + 1, dtype=np.int64), np.append(firsts, len(others))
    if skipgram:
        return Groups(text.words[owners], single), Groups(text.words[others], several)
    return Groups(text.words[others], several), Groups(text.words[owners], single)


class Softmax:
    """The back end for log softmax(Y h)[target], over all words. Its threads are those of BLAS."""

    def __init__(self, plan: Plan, examples: Examples, run: Run, threads: int) -> None:
        sampling, self._plan, self._examples = plan.sampling, plan, examples
        self._threads = threads
        highest_rate = max(run.start_alpha, run.end_alpha)
        hottest = sampling.kept.max()
        self._hottest_move = highest_rate * hottest / sampling.kept_share

    def epoch(self, tables: Tables, run: Run, report: Report) -> Tally:
        tokens, key, total = len(self._examples), run.key(), Tally()
        quick = _CHUNK_WORK // tables["syn1neg"].matrix.size
        chunk = max(1, min(quick, _LONGEST_CHUNK))
        for begin in range(0, tokens, chunk):
            end = min(begin + chunk, tokens)
            text = self._examples.windows(begin, end, key)
            total = total.plus(self.train(tables, text, run.rate_at(begin / tokens)))
            report(end - begin)
        return total

    def train(self, tables: Tables, text: Windows, rate: float) -> Tally:
        is_skipgram, average = self._plan.inputs[0].is_skipgram, self._plan.settings.cbow_mean
        inputs, targets = predictions(text, is_skipgram)
        vectors, locks = tables["vectors"].matrix, tables["vectors"].locks
        outputs = tables["syn1neg"].matrix
        words = len(outputs)
        stable = _LARGEST_MOVE / max(self._hottest_move * self._plan.predictions, 1e-9)
        batch = max(1, int(min(_LARGEST_BATCH, _MOST_SCORES // words, stable)))
        all_scores = np.empty((batch, -(-words // COLUMN_MULTIPLE) * COLUMN_MULTIPLE), np.float32)
        all_hidden, all_steps = np.empty((2, batch, outputs.shape[1]), np.float32)
        output_steps = np.empty(outputs.shape, np.float32)
        room = np.empty(COLUMN_MULTIPLE, np.float32), np.empty(OCTET)
        count, total = len(inputs.starts) - 1, 0.0
        with blas_threads(self._threads), np.errstate(all="ignore"):
            for first in range(0, count, batch):
                size, bounds = min(batch, count - first), slice(first, first + batch + 1)
                hidden, padded, steps = all_hidden[:size], all_scores[:size], all_steps[:size]
                scores, starts = padded[:, :words], targets.starts[bounds]
                gather_rows(vectors, inputs.members, inputs.starts[bounds], average, hidden)
                np.matmul(hidden, outputs.T, out=scores)
                loss = softmax_steps(padded, words, targets.members, starts, rate, *room)
                if not loss < DIVERGED_SCORE * (starts[-1] - starts[0]):
                    raise DivergenceError
                np.matmul(scores, outputs, out=steps)
                outputs += np.matmul(scores.T, hidden, out=output_steps)
                spread_steps(vectors, locks, inputs.members, inputs.starts[bounds], average, steps)
                total += loss
        return Tally(len(text.centres), len(targets.members), total)
