"""Count-based word vectors: co-occurrence, PPMI, then a truncated SVD."""

from typing import Any

import numpy as np
from scipy import sparse

from fastvec._support.machine import worker_count
from fastvec._support.progress import progress_bar
from fastvec.corpus import as_corpus
from fastvec.corpus.sources import Sources
from fastvec.corpus.spellings import keys_at
from fastvec.corpus.vocabulary import frequent_words, rows_of
from fastvec.counts.cooccurrence import count_pairs
from fastvec.counts.ppmi import ppmi
from fastvec.counts.svd import truncated_svd
from fastvec.models.arguments import takes_settings
from fastvec.settings import PpmiSvdSettings
from fastvec.vectors import KeyedVectors
from fastvec.vectors.norms import row_norms

# A row is faint if the SVD keeps less than this share of its length. Its error can be 0.002.
_FAINT = 0.01


class NoAssociationError(ValueError):
    """No two words occur together more often than by chance."""


class PpmiSvd:
    """Word vectors from counts: U·S^power of the corpus's PPMI matrix.

    It follows Levy, Goldberg and Dagan (2015), "Improving Distributional Similarity with Lessons
    Learned from Word Embeddings". A seed gives the same bytes at any number of workers.

    Attributes:
        wv: The words and their vectors, the most frequent first.
        singular_values: S.
    """

    vector_size: int
    window: int
    min_count: float
    smoothing: float
    shift: float
    power: float
    seed: int

    @takes_settings(
        PpmiSvdSettings,
        """sentences corpus_file vector_size window min_count smoothing shift power seed workers
        progress""",
    )
    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        progress: bool = False,
        **settings: Any,
    ) -> None:
        """Count a corpus, and factor its matrix.

        Args:
            sentences: Lists of tokens, or a `Corpus`.
            corpus_file: In place of those, text with one sentence a line, in files or a folder.
            progress: Show a bar on a terminal or in a notebook.
        """
        checked = PpmiSvdSettings(**settings)
        vars(self).update(vars(checked))
        self.workers = worker_count(checked.workers)

        corpus = as_corpus(sentences, corpus_file, self.workers)
        self.corpus_count, self.corpus_total_words = len(corpus), corpus.total_words
        words = frequent_words(corpus.lazy_keys, corpus.counts, self.min_count)
        rows = rows_of(words, len(corpus.counts))
        matrix = count_pairs(
            corpus, rows, len(words), self.window, workers=self.workers, progress=progress
        )
        matrix = self._weighted(matrix, progress)
        with progress_bar(1, "factoring", "matrices", progress):
            u, self.singular_values, _ = truncated_svd(
                matrix, self.vector_size, seed=self.seed, workers=self.workers
            )
        # The vectors of these words are only noise, which would give them false neighbours.
        u[_left_out(matrix, u * self.singular_values)] = 0
        u *= self.singular_values**self.power
        keys = keys_at(corpus.lazy_keys, words)
        self.wv = KeyedVectors.from_arrays(keys, u, corpus.counts[words])
        self.wv.tokenizer, self.wv.phrases = corpus.tokenizer, list(corpus.phrases)

    def _weighted(self, counts: Any, progress: bool) -> Any:
        if not counts.nnz:
            raise NoAssociationError(
                "there is no pair of words to count: no sentence has two words that occur "
                f"min_count={self.min_count:g} times or more"
            )
        if self.vector_size > (size := counts.shape[0]):
            raise ValueError(
                f"vector_size={self.vector_size} is above the vocabulary's {size} words at "
                f"min_count={self.min_count:g}: lower one of the two"
            )
        scores = ppmi(
            counts, progress, 0, smoothing=self.smoothing, shift=self.shift, workers=self.workers
        )
        if not scores.nnz:
            raise NoAssociationError(
                f"every PPMI is zero: no pair occurs more than shift={self.shift:g} times as "
                "often as by chance"
            )
        return scores

    def __repr__(self) -> str:
        return f"PpmiSvd<vocab={len(self.wv)}, vector_size={self.vector_size}>"


def _left_out(matrix: sparse.csr_array, projected: np.ndarray) -> np.ndarray:
    """Find the words whose rows are faint, and share no context with a row that is not.

    `projected` is U·S, the part of each row that the SVD keeps.
    """
    is_filled, squares = np.diff(matrix.indptr) > 0, np.full(len(projected), np.inf)
    squares[is_filled] = np.add.reduceat(matrix.data**2, matrix.indptr[:-1][is_filled])
    is_faint = row_norms(projected) < _FAINT * np.sqrt(squares)
    faint, contexts_of_others = np.flatnonzero(is_faint), matrix.T @ ~is_faint
    return faint[matrix[faint] @ contexts_of_others == 0]
