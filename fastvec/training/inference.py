"""Vectors for new documents: the training loop, with every table but theirs frozen."""

import hashlib
import itertools
import math
import threading
from collections.abc import Callable, Iterator

import numpy as np

from fastvec._support.machine import worker_count
from fastvec._support.threads import thread_map
from fastvec.kernels.draws import GOLDEN
from fastvec.kernels.structs import Room
from fastvec.kernels.worker import ChunkQueue, Documents, infer_documents
from fastvec.settings import Doc2VecSettings
from fastvec.training.examples import Examples
from fastvec.training.inputs import DocumentInput
from fastvec.training.objectives import Objective
from fastvec.training.plan import LONGEST_CHUNK, Plan
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import DivergenceError
from fastvec.training.tables import Table, Tables

_BLOCK_WORDS = 1 << 16  # A thread takes about so many tokens at a time, summed over all epochs.

Block = tuple[np.ndarray, np.ndarray]
"""In `(words, offsets)`, sentence s has the model's rows `words[offsets[s] : offsets[s + 1]]`."""


def map_blocks(
    function: Callable[[Block], np.ndarray],
    blocks: Iterator[Block],
    workers: int | None,
    stopped: threading.Event | None = None,
) -> np.ndarray:
    """Join the function's results for all blocks. Threads start only if there are several."""
    first, second = next(blocks), next(blocks, None)
    if second is None:
        return function(first)
    blocks = itertools.chain([first, second], blocks)
    return np.concatenate([*thread_map(function, blocks, worker_count(workers), stopped)])


class Inference:
    """A document's vector follows from its own words, so any batch gives the same one.

    A model keeps this between calls, since making a worker takes longer than a short document.
    """

    def __init__(
        self,
        settings: Doc2VecSettings,
        tables: Tables,
        sampling: Sampling,
        objectives: list[Objective],
        null_word: int,
    ) -> None:
        self.settings, self.tables, self.sampling = settings, tables, sampling
        self.objectives, self.null_word = objectives, null_word
        self.rates = np.linspace(settings.alpha, settings.min_alpha, settings.epochs, dtype="f4")
        self.block_size = _BLOCK_WORDS // settings.epochs
        self._idle: list[_Inferrer] = []

    def vectors(self, blocks: Iterator[Block]) -> np.ndarray:
        """A row for each document of the blocks."""
        stopped = threading.Event()

        def infer(block: Block) -> np.ndarray:
            words, offsets = block
            if self.settings.window is None:
                words = words[_fixed_order(words, offsets)]
            inferrer = self._take(len(words), len(offsets) - 1)
            vectors = inferrer.infer(words, offsets, stopped)
            if inferrer.tokens <= _BLOCK_WORDS and not stopped.is_set():
                self._idle.append(inferrer)
            return vectors

        return map_blocks(infer, blocks, self.settings.workers, stopped)

    def _take(self, tokens: int, documents: int) -> "_Inferrer":
        """Reuse an idle inferrer if it is large enough. `pop` is atomic, so no lock is needed."""
        try:
            idle = self._idle.pop()
            if tokens <= idle.tokens and documents <= idle.documents:
                return idle
        except IndexError:
            pass
        return _Inferrer(self, 1 << tokens.bit_length(), 1 << documents.bit_length())


class _Inferrer:
    """A worker with a corpus and a table of its own, for up to so many tokens and documents."""

    def __init__(self, inference: Inference, tokens: int, documents: int) -> None:
        settings, sampling = inference.settings, inference.sampling
        self.tokens, self.documents, self._seed = tokens, documents, (settings.seed or 0) % 2**64
        self._queue = Documents(keys=Room(documents), rates=inference.rates)
        self._words, self._offsets = np.zeros(tokens, np.int32), np.zeros(documents + 1, np.int64)
        self._vectors = np.zeros((documents, settings.vector_size), np.float32)
        tags = settings.dm_tag_count if settings.parts else 1
        input = DocumentInput(
            np.arange(documents + 1, dtype=np.int64) * tags,
            np.arange(documents, dtype=np.int32).repeat(tags),
            np.zeros(0),
            settings.dm,
            settings.parts,
            inference.null_word,
            sampling.overlap,
        )
        # The pace must not depend on the batch, so it assumes endless documents.
        plan = Plan(
            settings, sampling, [input], inference.objectives, math.inf, inference.rates.max()
        )
        examples = Examples(self._words, self._offsets, tokens, sampling.own_choices, settings)
        tables = inference.tables | {"documents": Table(self._vectors)}
        rows = {name: table.rows() for name, table in tables.items()}
        self._worker = plan.new_worker(
            examples, ChunkQueue(chunk=LONGEST_CHUNK), rows, learns=False
        )
        self._pause = plan.quick_tokens(examples.reach)

    def infer(self, words: np.ndarray, offsets: np.ndarray, stopped: threading.Event) -> np.ndarray:
        """Document d has the rows `words[offsets[d] : offsets[d + 1]]`."""
        # The kernel always runs to the end of its buffers, so the documents are put at that end.
        first, queue, stored = self.documents + 1 - len(offsets), self._queue, words.astype("<u4")
        self._words[: len(words)], self._vectors[first:] = words, 0
        self._offsets[:first], self._offsets[first:] = 0, offsets
        for place, (begin, end) in enumerate(itertools.pairwise(offsets.tolist()), first):
            digest = hashlib.blake2b(stored[begin:end].data, digest_size=8).digest()
            queue.keys[place] = int.from_bytes(digest, "little") ^ self._seed
        queue.document = first
        while not stopped.is_set() and queue.document < self.documents:
            if not infer_documents(self._worker, queue, self._pause):
                raise DivergenceError
        return self._vectors[first:].copy()


def _fixed_order(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The order that sorts each set by a hash of its words, so that its own order is ignored."""
    documents = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return np.lexsort((words.astype(np.uint64) * GOLDEN, documents))
