"""The input side of a model: what it reads, which tables it has, and how those make an input."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from fastvec.cluster.shards import ShardedCorpus, as_shards
from fastvec.corpus import as_corpus
from fastvec.corpus.pruning import WordCounts, count_words, rereadable
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import TrimRule
from fastvec.models import matrices
from fastvec.training.inputs import WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import corpus_fingerprint
from fastvec.training.tables import Tables
from fastvec.training.tree import Tree


class WordRows:
    """Word2vec: a row for each word. Subwords and documents are its subclasses.

    The arrays are the model's, where users read and assign them. This holds only what can be
    worked out again, so a copy or a file leaves it out.
    """

    def read(self, model: Any, sentences: Any, file: Sources | None, known: Any = None) -> Any:
        """All words that are not among the `known`, if those are given, may become one."""
        return self.read_words(model, sentences, file, known)

    def read_words(self, model: Any, sentences: Any, file: Sources | None, known: Any) -> Any:
        if model.client is None and not isinstance(sentences, ShardedCorpus):
            return as_corpus(sentences, file, vars(model)["workers"], known)
        return as_shards(model.client, sentences, file)

    def scan(
        self,
        model: Any,
        sentences: Any,
        file: Sources | None,
        rule: TrimRule | None,
        with_corpus: bool = False,
    ) -> tuple[WordCounts, Any]:
        """The counts, and the corpus if it is asked for or had to be read anyway."""
        most, rule = model.settings.max_vocab_size, rule or model._trim_rule
        if not most or model.client is not None:
            corpus = self.read_words(model, sentences, file, None)
            return count_words(corpus, None, most, rule), corpus
        if not with_corpus:
            return count_words(sentences, file, most, rule), None
        with rereadable(sentences, file) as source:
            counted = count_words(*source, most, rule)
            return counted, self.read_words(model, *source, set(counted.keys))

    def fingerprint(self, model: Any, corpus: Any, rows: np.ndarray, known_only: bool) -> str:
        return corpus_fingerprint(corpus, rows, known_only)

    def allocate(self, model: Any, update: bool, seed: int, workers: int) -> None:
        """Give every key its first vector, or with `update` those that have none."""
        matrices.draw_rows(
            model.wv, "vectors", "vectors_lockf", model.vector_size, update, seed, workers
        )

    def new_tree(self, counts: np.ndarray) -> Tree:
        return Tree.huffman(counts)

    def key_lists(self, model: Any) -> list[list[Any]]:
        """Those whose order gives the rows their numbers."""
        return [model.wv.index_to_key]

    def tables(self, model: Any, settings: Any) -> Tables:
        shape = len(model.wv), settings.vector_size
        return {"vectors": matrices.table_of(model.wv, "vectors", shape, "vectors_lockf")}

    def inputs(self, model: Any, settings: Any, corpus: Any, sampling: Sampling) -> list[WordInput]:
        return [WordInput(settings.sg, sampling.overlap)]

    def while_training(self, model: Any) -> AbstractContextManager[None]:
        return nullcontext()

    def freeze(self, model: Any, rows: list[int]) -> None:
        model.wv.vectors_lockf = matrices.with_frozen(model.wv.vectors_lockf, len(model.wv), rows)
