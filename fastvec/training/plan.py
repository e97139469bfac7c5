"""What a run trains, and the workers that do it. Every back end comes down to these."""

import itertools
import math
from abc import ABC, abstractmethod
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
from fastvec.kernels.worker import ChunkQueue, Worker
from fastvec.settings import SgdSettings
from fastvec.training.examples import Examples
from fastvec.training.inputs import WordInput, skipgram_weights
from fastvec.training.objectives import Form, Objective
from fastvec.training.pace import Pacing
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Run, Tally

LONGEST_CHUNK = 2048
# The calling thread returns to Python after about this many multiplications. That takes some
# hundredths of a second, so Ctrl-C is answered quickly.
PAUSE_WORK = 1 << 29
_LEAST_REGIONS = 61  # An epoch reads the corpus at about this many places at once.


class Workload(ABC):
    """What threads need in order to train: a queue of chunks, and workers that take them."""

    token_size = 1.0
    """A token of the queue takes about as long to train as so many words do in word2vec."""

    @abstractmethod
    def quick_tokens(self, reach: int) -> int:
        """As many tokens as one core trains in some hundredths of a second."""

    @abstractmethod
    def new_worker(self, examples: Examples, queue: ChunkQueue, rows: Mapping[str, Rows]) -> Worker:
        """One thread's buffers and routines."""

    def new_queue(self, examples: Examples, run: Run, longest: int = LONGEST_CHUNK) -> ChunkQueue:
        """A queue of chunks of at most `longest` tokens, which `assign` points at an epoch."""
        longest = min(longest, self.quick_tokens(examples.reach) // 8 + 1)
        # A chunk trains at one rate, and the rate falls after each batch of `batch_words`. So
        # chunks divide a batch evenly, unless batches are tiny.
        batch = max(round(run.batch * len(examples)), min(longest, len(examples) // 16), 1)
        batch = batch if run.fall else longest
        chunk = batch // -(-batch // longest)
        chunks = max(1, len(examples) // chunk)
        return ChunkQueue(cursor=Room(1), chunk=chunk, shuffled=chunks, stride=_stride(chunks))


class Plan(Workload):
    """What a run on words trains: each of its inputs against each of its objectives, in turn."""

    def __init__(
        self,
        settings: SgdSettings,
        sampling: Sampling,
        inputs: Sequence[WordInput],
        objectives: Sequence[Objective],
        sentence_length: float,
        highest_rate: float,
    ) -> None:
        """`sampling` describes the words, which are both the inputs and the targets."""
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
        outputs, rows = sum(each.rows_per_target for each in self.objectives), 0
        for pacing in self.pacings:
            input, examples = pacing.input, pacing.paces[-1].examples
            rows += (reach + 1) * outputs if input.is_skipgram else outputs
            rows += input.most_rows(reach) // examples
        return max(1, PAUSE_WORK // (rows * max(self.settings.hidden_size, 50)))

    def new_worker(
        self, examples: Examples, queue: ChunkQueue, rows: Mapping[str, Rows], learns: bool = True
    ) -> Worker:
        """One thread's buffers and routines. Unless it `learns`, the outputs are only read."""
        text = examples.new_text(queue.chunk)
        methods = [
            self._new_method(text, rows, pacing, stream, learns)
            for stream, pacing in enumerate(self.pacings, 1)
        ]
        return Worker(queue=queue, text=text, methods=methods)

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
        shape = settings.vector_size, max(input.parts, 1), most_pairs
        work = new_work(*shape, learns, settings.compute_loss)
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
            inputs.both_reaches = least + window
            inputs.dense_reach = objective.dense_reach or window
            inputs.weights = skipgram_weights(least, window, text.margin, inputs.dense_reach)
        elif input.is_skipgram:
            inputs.window_sizes = sizes = window + 1 - least
            chances = np.minimum(window - np.arange(text.margin, dtype=np.int64), sizes)
            inputs.all_chances = 2 * int(chances.sum())
        input.connect(method, inputs, rows, Layout.of(settings.vector_size))
        method.list_outputs = objective.lister(method, form, rows[objective.table], stream)
        hidden = Layout.of(settings.hidden_size)
        if form is Form.OWN:
            method.step = partial(phases.own_outputs(hidden, learns), work)
        else:
            method.step = partial(phases.shared_outputs(hidden, form is Form.QUADS), work)
        return method


def _stride(chunks: int) -> int:
    """The stride that visits every chunk once, taking turns among some sixty regions.

    A corpus is often sorted by topic or language. Read in order, its end undoes what its start has
    taught, and merges overshoot, since they are damped by each word's share of the whole corpus.
    """
    regions = next(n for n in itertools.count(_LEAST_REGIONS) if math.gcd(n, chunks) == 1)
    # Each region is then read from front to back, which suits a corpus on disk.
    return pow(regions, -1, chunks)


def assign(queue: ChunkQueue, run: Run, tokens: int, begin: int, end: int, stream: int = 0) -> None:
    """Point a queue at the tokens `begin:end` of the run's current epoch, which has `tokens`."""
    queue.cursor[0], queue.begin, queue.end = begin - begin % queue.chunk, begin, end
    queue.key = np.uint64(run.key(stream))
    queue.rate, queue.fall, queue.floor = run.rate, run.fall / max(tokens, 1), run.end_alpha
    queue.batch = max(run.batch * tokens, 1)


def halt(*queues: ChunkQueue) -> None:
    """Make the queues' workers return after the chunks that they have."""
    for queue in queues:
        queue.cursor[0] = queue.end


def collect(workers: Iterable[Worker]) -> Tally:
    """Add up and reset the workers' counts of words, predictions and loss."""
    words, predictions, loss = 0, 0.0, 0.0
    for worker in workers:
        words, worker.words = words + worker.words, 0
        for work in (method.work for method in worker.methods if method.work.with_loss):
            predictions, loss = predictions + work.predictions, loss + float(work.loss.sum())
            work.predictions = work.loss[:] = 0
    return Tally(words, predictions, loss)
