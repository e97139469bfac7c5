"""Count-based word vectors: co-occurrence, PPMI, then a truncated SVD."""

from typing import Any

import numpy as np

from fastvec.checks import real_number, whole_number
from fastvec.corpus import as_corpus
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import frequent_words, rows_of
from fastvec.counts.cooccurrence import count_pairs
from fastvec.counts.ppmi import check_weighting, ppmi
from fastvec.counts.svd import truncated_svd
from fastvec.machine import worker_count
from fastvec.progress import progress_bar
from fastvec.vectors import KeyedVectors


class PpmiSvd:
    """`wv` holds U·S^power of the corpus's PPMI matrix, with the most frequent word first.

    Words rarer than `min_count` are dropped before windowing. `smoothing` and `shift` are those of
    `ppmi`. A seed gives the same bytes at any number of workers.
    """

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 5,
        smoothing: float = 0.75,
        shift: float = 1,
        power: float = 0.5,
        seed: int = 1,
        workers: int | None = None,
        progress: bool = False,
    ) -> None:
        self.vector_size = whole_number("vector_size", vector_size, 1)
        self.window = whole_number("window", window, 1)
        self.min_count = whole_number("min_count", min_count, 0)
        self.smoothing, self.shift = check_weighting(smoothing, shift)
        self.power = real_number("power", power, 0, 1)
        self.seed = whole_number("seed", seed, 0)
        self.workers = worker_count(workers)

        corpus = as_corpus(sentences, corpus_file, self.workers)
        self.corpus_count, self.corpus_total_words = len(corpus), corpus.total_words
        words = frequent_words(corpus.index_to_key, corpus.counts, self.min_count)
        rows = rows_of(words, len(corpus.counts))
        matrix = count_pairs(
            corpus, rows, len(words), self.window, workers=self.workers, progress=progress
        )
        matrix = self._weighted(matrix, progress)
        with progress_bar(1, "factoring", "matrices", progress):
            u, self.singular_values, _ = truncated_svd(
                matrix, self.vector_size, seed=self.seed, workers=self.workers
            )
        u *= self.singular_values**self.power
        u[np.diff(matrix.indptr) == 0] = 0  # Rounding noise would give such words neighbours.
        keys = [corpus.index_to_key[word] for word in words.tolist()]
        self.wv = KeyedVectors.from_arrays(keys, u, corpus.counts[words])

    def _weighted(self, counts: Any, progress: bool) -> Any:
        if not counts.nnz:
            raise ValueError(
                "there is no pair of words to count: no sentence has two words that occur "
                f"min_count={self.min_count} times or more"
            )
        if self.vector_size > (size := counts.shape[0]):
            raise ValueError(
                f"vector_size={self.vector_size} is above the vocabulary's {size} words at "
                f"min_count={self.min_count}: lower one of the two"
            )
        scores = ppmi(
            counts, progress, 0, smoothing=self.smoothing, shift=self.shift, workers=self.workers
        )
        if not scores.nnz:
            raise ValueError(
                f"every PPMI is zero: no pair occurs more than shift={self.shift:g} times as "
                "often as by chance"
            )
        return scores

    def __repr__(self) -> str:
        return f"PpmiSvd<vocab={len(self.wv)}, vector_size={self.vector_size}>"
