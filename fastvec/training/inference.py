"""Vectors for new documents: the training loop, with every table but theirs frozen."""

import hashlib
import itertools
from typing import Any

import numpy as np

from fastvec.corpus import Corpus
from fastvec.kernels.draws import GOLDEN, repeat_documents
from fastvec.kernels.tile import EXAMPLES
from fastvec.machine import thread_map
from fastvec.training.examples import empty_text, with_tiles
from fastvec.training.inputs import DocumentInput
from fastvec.training.objectives import Chunk, NegativeSampling, Objective
from fastvec.training.sampling import Sampling
from fastvec.training.tables import Table, Tables

_BLOCK_WORDS = 1 << 16  # Over all epochs: what a thread takes at a time.
_NO_NOISE = np.zeros((1, 2), np.uint32)


class Inference:
    """A document's vector follows from its own words, so any batch gives the same one."""

    def __init__(
        self,
        tables: Tables,
        sampling: Sampling,
        objectives: list[Objective],
        null_word: int,
        rates: np.ndarray,
    ) -> None:
        """`rates` has each epoch's learning rate."""
        self._tables, self._sampling, self._objectives = tables, sampling, objectives
        self._settings: Any = objectives[0].settings
        self._null_word, self._rates = null_word, rates

    def vectors(self, corpus: Corpus, rows: np.ndarray, workers: int) -> np.ndarray:
        """`rows` gives each of the corpus's words its row in the model, or -1."""
        step = max(1, _BLOCK_WORDS // len(self._rates))
        costs = corpus.offsets + np.arange(len(corpus) + 1)  # An empty document takes room too.
        cuts = np.unique([*costs.searchsorted(np.arange(0, costs[-1], step)), len(corpus)]).tolist()
        vectors = np.zeros((len(corpus), self._settings.vector_size), np.float32)
        choices = self._sampling.choices(rows)

        def infer(block: tuple[int, int]) -> None:
            offsets = corpus.offsets[block[0] : block[1] + 1]
            ids = corpus.ids[offsets[0] : offsets[-1]]
            known = np.flatnonzero(rows[ids] >= 0)
            offsets = known.searchsorted(offsets - offsets[0]).astype(np.int64)
            ids = ids[known]
            if self._settings.window is None:
                ids = ids[_fixed_order(rows[ids], offsets)]
            self._infer_block(ids, offsets, choices, vectors[block[0] : block[1]])

        for _ in thread_map(infer, itertools.pairwise(cuts), min(workers, max(1, len(cuts) - 1))):
            pass
        return vectors

    def _infer_block(
        self, ids: np.ndarray, offsets: np.ndarray, choices: np.ndarray, vectors: np.ndarray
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
        )
        tables = self._tables | {"documents": Table(vectors)}
        reach = max(1, min(settings.reaches[1], int(np.diff(offsets).max())))
        # Two objectives take turns by epoch, so their order is the same in any batch.
        at_once = max(1, _BLOCK_WORDS // (len(ids) + count)) if len(self._objectives) == 1 else 1
        for first in range(0, len(self._rates), at_once):
            rates = self._rates[first : first + at_once]
            for objective in self._objectives:
                places, sentences = len(ids) * len(rates), count * len(rates)
                text = empty_text(places, sentences, places // EXAMPLES + sentences)
                is_sampled = isinstance(objective, NegativeSampling)
                noise = np.empty(
                    (len(text.rates) + 1, objective.centre_noise * is_sampled), np.int32
                )
                alias = self._sampling.alias if is_sampled else _NO_NOISE
                tiles = repeat_documents(
                    ids, offsets, choices, keys, first, rates, *settings.reaches, text, alias, noise
                )
                # Kernels look ahead in the words, so those must end where they were filled to.
                text = text._replace(words=text.words[: text.bounds[sentences]])
                chunk = Chunk(with_tiles(text, tiles), reach, 0, 0, noise=noise.reshape(-1))
                objective.train(tables, input, chunk)


def _fixed_order(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sorts each set by a hash of its words, so that the order in which it came does not matter."""
    documents = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return np.lexsort((words.astype(np.uint64) * np.uint64(GOLDEN), documents))
