"""What a run trains, and the workers that do it. Every back end comes down to these."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from fastvec.corpus import Corpus
from fastvec.kernels import phases
from fastvec.kernels.draws import Text
from fastvec.kernels.examples import Inputs
from fastvec.kernels.layout import Layout
from fastvec.kernels.rows import Rows
from fastvec.kernels.sgd import Method
from fastvec.kernels.structs import Room
from fastvec.kernels.tile import QUAD, new_tile, new_work
from fastvec.kernels.worker import Job, Worker
from fastvec.settings import SgdSettings
from fastvec.training.examples import Examples
from fastvec.training.inputs import WordInput, skipgram_weights
from fastvec.training.objectives import Form, Objective
from fastvec.training.pace import Pacing
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Run, Tally

LONGEST_CHUNK = 2048
# Rows' floats multiplied between two visits to Python: some hundredths of a second, for Ctrl-C.
_PAUSE_WORK = 1 << 29
_LEAST_STRETCHES = 61  # An epoch reads the corpus at about so many places at once.


class Plan:
    """What a run trains: each of its inputs against each of its objectives, in turn."""

    def __init__(
        self,
        settings: SgdSettings,
        sampling: Sampling,
        inputs: Sequence[WordInput],
        objectives: Sequence[Objective],
        sentence_length: float,
        highest_rate: float,
    ) -> None:
        self.settings, self.sampling = settings, sampling
        self.inputs, self.objectives = inputs, objectives
        length = max(2.0, sentence_length * sampling.kept_share)
        reach = min(sum(self.settings.reaches) / 2, length - 1)
        self.contexts = reach * (2 - (reach + 1) / length)
        """The expected number of context words for one centre word."""
        self.pacings = [
            Pacing(input, objective, self.contexts, highest_rate)
            for input, objective in itertools.product(inputs, objectives)
        ]

    @property
    def needs_pair(self) -> bool:
        return not any(input.has_tags for input in self.inputs)

    @cached_property
    def predictions(self) -> float:
        """The expected number of predictions for each word that survives subsampling."""
        return sum(self.contexts if input.is_skipgram else 1 for input in self.inputs)

    @cached_property
    def visits(self) -> dict[str, np.ndarray]:
        """The predictions that each row of each table takes part in, per token of the corpus."""
        kept = self.sampling.kept
        visits = {each.table: each.visits(kept * self.predictions) for each in self.objectives}
        for input in self.inputs:
            examples = kept * (self.contexts if input.is_skipgram else 1)
            for name, rows in input.visits(examples).items():
                visits[name] = visits.get(name, 0) + rows
        return {name: rows.astype(np.float32) for name, rows in visits.items()}

    def examples(self, corpus: Corpus, rows: np.ndarray) -> Examples:
        """`rows` gives each of the corpus's words its row in the model, or -1."""
        return Examples.of(corpus, self.sampling.choices(rows), self.settings)

    def quick_tokens(self, reach: int) -> int:
        """As many tokens as one core trains in some hundredths of a second."""
        outputs, rows = sum(each.rows_per_target for each in self.objectives), 0
        for pacing in self.pacings:
            input, examples = pacing.input, pacing.paces[-1].examples
            rows += (reach + 1) * outputs if input.is_skipgram else outputs
            rows += input.most_rows(reach) // examples
        return max(1, _PAUSE_WORK // (rows * max(self.settings.hidden_size, 50)))

    def new_job(self, examples: Examples, run: Run, longest: int = LONGEST_CHUNK) -> Job:
        """A job that `assign` can point at any part of the run, in chunks up to `longest`."""
        longest = min(longest, self.quick_tokens(examples.reach) // 8 + 1)
        # A chunk has one rate, so chunks end where a batch does, unless batches are tiny.
        batch = max(round(run.batch * len(examples)), min(longest, len(examples) // 16), 1)
        batch = batch if run.fall else longest
        chunk = batch // -(-batch // longest)
        chunks = max(1, len(examples) // chunk)
        return Job(cursor=Room(1), chunk=chunk, shuffled=chunks, stride=_stride(chunks))

    def new_worker(
        self, examples: Examples, job: Job, rows: Mapping[str, Rows], learns: bool = True
    ) -> Worker:
        """One thread's buffers and routines. Unless it `learns`, the outputs are only read."""
        text = examples.new_text(job.chunk)
        methods = [
            self._new_method(text, rows, pacing, stream, learns)
            for stream, pacing in enumerate(self.pacings, 1)
        ]
        return Worker(job=job, text=text, methods=methods)

    def _new_method(
        self,
        text: Text,
        rows: Mapping[str, Rows],
        pacing: Pacing,
        stream: int,
        learns: bool,
    ) -> Method:
        settings, (least, window) = self.settings, self.settings.reaches
        input, objective, form = pacing.input, pacing.objective, pacing.form
        most_inputs = input.most_rows(text.margin)
        most_outputs = max(objective.most_rows(pace, form) for pace in pacing.paces)
        most_pairs = most_outputs * (1 if form is Form.OWN else QUAD)
        sizes = settings.vector_size, max(input.parts, 1), most_inputs, most_pairs
        work = new_work(*sizes, learns, settings.compute_loss)
        method = Method(
            text=text,
            work=work,
            tile=new_tile(most_inputs, most_outputs, most_pairs),
            other_tile=new_tile(most_inputs, most_outputs, most_pairs),
            paces=pacing.paces,
            is_shared=form is Form.SHARED,
            least_reach=least,
            most_reach=window,
        )
        inputs = Inputs(
            text=text,
            work=work,
            totals=Room(most_inputs + 1),
            average=settings.cbow_mean,
            window=window,
        )
        if form is Form.SHARED:
            inputs.both_reaches, inputs.dense_reach = (
                least + window,
                objective.dense_reach or window,
            )
            inputs.weights = skipgram_weights(least, window, text.margin, inputs.dense_reach)
        input.connect(method, inputs, rows, Layout.of(settings.vector_size))
        method.list_outputs = objective.lister(method, form, rows[objective.table], stream)
        hidden = Layout.of(settings.hidden_size)
        if form is Form.OWN:
            method.step = partial(phases.own_outputs(hidden, learns), work)
        else:
            method.step = partial(phases.shared_outputs(hidden, form is Form.QUADS, learns), work)
        return method


def _stride(chunks: int) -> int:
    """The step that visits every chunk once, going round some tens of stretches of the corpus.

    A corpus is often sorted by topic or language. Read in order, its end undoes what its start has
    taught, and merges overshoot, since they are damped by each word's share of the whole corpus.
    """
    stretches = next(n for n in itertools.count(_LEAST_STRETCHES) if math.gcd(n, chunks) == 1)
    # Each stretch is then read from front to back, which suits a corpus on disk.
    return pow(stretches, -1, chunks)


def assign(job: Job, run: Run, tokens: int, begin: int, end: int, stream: int = 0) -> None:
    """Point a job at the tokens `begin:end` of the run's current epoch, which has so many."""
    job.cursor[0], job.begin, job.end = begin - begin % job.chunk, begin, end
    job.key = np.uint64(run.key(stream))
    job.rate, job.fall, job.floor = run.rate, run.fall / max(tokens, 1), run.end_alpha
    job.batch = max(run.batch * tokens, 1)


def halt(*jobs: Job) -> None:
    """Make the jobs' workers return after the chunks that they have."""
    for job in jobs:
        job.cursor[0] = job.end


def collect(workers: Iterable[Worker]) -> Tally:
    """What the workers have done since this was last called."""
    words, predictions, loss = 0, 0.0, 0.0
    for worker in workers:
        words, worker.words = words + worker.words, 0
        for work in (method.work for method in worker.methods if method.work.with_loss):
            predictions, loss = predictions + work.predictions, loss + float(work.loss.sum())
            work.predictions = work.loss[:] = 0
    return Tally(words, predictions, loss)
