"""Vectors for new documents: the training loop, with every table but theirs frozen."""

import hashlib
import itertools
import math
import threading

import numpy as np

from fastvec.corpus import Corpus
from fastvec.kernels.draws import GOLDEN
from fastvec.kernels.worker import Documents, Job, infer_documents
from fastvec.machine import thread_map
from fastvec.settings import Doc2VecSettings
from fastvec.training.examples import Examples
from fastvec.training.inputs import DocumentInput
from fastvec.training.objectives import Objective
from fastvec.training.plan import LONGEST_CHUNK, Plan
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import DivergenceError
from fastvec.training.tables import Table, Tables

_BLOCK_WORDS = 1 << 16  # Over all epochs: what a thread takes at a time.


class Inference:
    """A document's vector follows from its own words, so any batch gives the same one."""

    def __init__(
        self,
        settings: Doc2VecSettings,
        tables: Tables,
        sampling: Sampling,
        objectives: list[Objective],
        null_word: int,
        rates: np.ndarray,
    ) -> None:
        """`rates` has each epoch's learning rate."""
        self._settings, self._tables = settings, tables
        self._sampling, self._objectives = sampling, objectives
        self._null_word, self._rates = null_word, rates.astype(np.float32)

    def vectors(self, corpus: Corpus, rows: np.ndarray, workers: int) -> np.ndarray:
        """`rows` gives each of the corpus's words its row in the model, or -1."""
        step = max(1, _BLOCK_WORDS // len(self._rates))
        costs = corpus.offsets + np.arange(len(corpus) + 1)  # An empty document takes room too.
        cuts = np.unique([*costs.searchsorted(np.arange(0, costs[-1], step)), len(corpus)]).tolist()
        vectors = np.zeros((len(corpus), self._settings.vector_size), np.float32)
        choices, stopped = self._sampling.choices(rows), threading.Event()

        def infer(block: tuple[int, int]) -> None:
            offsets = corpus.offsets[block[0] : block[1] + 1]
            ids = corpus.ids[offsets[0] : offsets[-1]]
            known = np.flatnonzero(rows[ids] >= 0)
            offsets = known.searchsorted(offsets - offsets[0]).astype(np.int64)
            ids = ids[known]
            if self._settings.window is None:
                ids = ids[_fixed_order(rows[ids], offsets)]
            self._infer_block(ids, offsets, choices, vectors[block[0] : block[1]], stopped)

        workers = min(workers, max(1, len(cuts) - 1))
        for _ in thread_map(infer, itertools.pairwise(cuts), workers, stopped):
            pass
        return vectors

    def _infer_block(
        self,
        ids: np.ndarray,
        offsets: np.ndarray,
        choices: np.ndarray,
        vectors: np.ndarray,
        stopped: threading.Event,
    ) -> None:
        settings, count, words = self._settings, len(vectors), choices[ids, 0].astype("<u4")
        digests = (
            hashlib.blake2b(words[begin:end], digest_size=8).digest()
            for begin, end in itertools.pairwise(offsets.tolist())
        )
        keys = np.frombuffer(b"".join(digests), "<u8") ^ np.uint64((settings.seed or 0) % 2**64)
        tags = settings.dm_tag_count if settings.parts else 1
        numbers = np.arange(count + 1, dtype=np.int64)
        ids_of_tags = np.repeat(numbers[:-1], tags).astype(np.int32)
        input = DocumentInput(
            numbers * tags,
            ids_of_tags,
            vectors[:0, 0],
            settings.dm,
            settings.parts,
            self._null_word,
            self._sampling.overlap,
        )
        plan = Plan(
            settings, self._sampling, [input], self._objectives, math.inf, self._rates.max()
        )
        examples = Examples(ids, offsets, int(np.diff(offsets).max()), choices, settings)
        tables = self._tables | {"documents": Table(vectors)}
        rows = {name: table.rows() for name, table in tables.items()}
        worker = plan.new_worker(examples, Job(chunk=LONGEST_CHUNK), rows, learns=False)
        documents, epochs = Documents(keys=keys, rates=self._rates), len(self._rates)
        at_once = max(1, _BLOCK_WORDS // (len(ids) + count))
        for first in range(0, epochs, at_once):
            if stopped.is_set():
                return
            if not infer_documents(worker, documents, first, min(first + at_once, epochs)):
                raise DivergenceError


def _fixed_order(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sorts each set by a hash of its words, so that the order in which it came does not matter."""
    documents = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return np.lexsort((words.astype(np.uint64) * GOLDEN, documents))
