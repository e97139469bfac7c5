"""The input side of Doc2Vec."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastvec.corpus import Corpus, as_corpus
from fastvec.corpus.corpus import read_files
from fastvec.corpus.encoding import Format
from fastvec.corpus.pruning import WordCounts
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import TrimRule
from fastvec.models import matrices
from fastvec.models.documents import TaggedCorpus, has_known_word, split_documents, with_new_tags
from fastvec.models.numbering import Numbered, numbers_for
from fastvec.models.vocabulary import rows_in, set_words, word_counts
from fastvec.models.word_rows import WordRows
from fastvec.training.inputs import DocumentInput, WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import fingerprint
from fastvec.training.tables import Tables

NULL_WORD = "\0"
"""With `dm_concat`, it fills a window past its document's ends."""

_DOCUMENT_SEED = 7919  # gensim's, so that a seed gives its first vectors.


class DocumentRows(WordRows):
    """A row for each word, and one for each tag."""

    def __init__(self) -> None:
        self.scanned: TaggedCorpus | None = None
        """From `scan` until `allocate`, which gives its tags their rows."""

    def read(self, model: Any, sentences: Any, file: Sources | None, known: Any = None) -> Any:
        words, file, attach_tags = split_documents(sentences, file)
        corpus = attach_tags(self.read_words(model, words, file, known))
        # Until a second corpus has been numbered, line n is document n, as in gensim.
        if corpus.is_numbered and any(first for first, _, _ in model.numbered):
            corpus.tags, _ = _numbers(model, corpus)
        return corpus

    def read_words(self, model: Any, sentences: Any, file: Sources | None, known: Any) -> Any:
        if model.client is not None:
            raise ValueError("Doc2Vec trains on one machine, without a client")
        if file is None:
            return as_corpus(sentences, None, vars(model)["workers"], known)
        return read_files(file, Format(keep_blank=True), vars(model)["workers"], known)

    def scan(
        self,
        model: Any,
        sentences: Any,
        file: Sources | None,
        rule: TrimRule | None,
        with_corpus: bool = False,
    ) -> tuple[WordCounts, Any]:
        words, file, attach_tags = split_documents(sentences, file)
        counted, corpus = super().scan(model, words, file, rule, with_corpus=True)
        self.scanned = attach_tags(corpus)
        return counted._replace(sentences=len(corpus)), self.scanned

    def fingerprint(self, model: Any, corpus: Any, rows: np.ndarray, known_only: bool) -> str:
        tag_rows = corpus.tag_rows(model.dv)
        tags = fingerprint(tag_rows, corpus.tag_starts, corpus.tag_ids, corpus.offsets)
        return super().fingerprint(model, corpus, rows, known_only) + tags

    def allocate(self, model: Any, update: bool, seed: int, workers: int) -> None:
        wv, dv, size = model.wv, model.dv, model.vector_size
        corpus, self.scanned, old = self.scanned, None, len(dv.vectors) if update else 0
        if model.settings.parts and NULL_WORD not in wv.key_to_index:
            set_words(wv, [*wv.index_to_key, NULL_WORD], np.append(word_counts(wv), 1))
        super().allocate(model, update, seed, workers)
        if corpus is not None:
            if not update:
                model.numbered = []
            if corpus.is_numbered:
                corpus.tags, new = _numbers(model, corpus, update)
                model.numbered = [*model.numbered, *new]
            _add_tags(dv, corpus, update, size)
        matrices.draw_rows(
            dv, "vectors", "vectors_lockf", size, update, seed + _DOCUMENT_SEED, workers
        )
        if corpus is not None:  # A new tag with no known word would stay random.
            is_idle = np.arange(len(dv)) >= old
            known = has_known_word(corpus, rows_in(wv, corpus.index_to_key))
            is_idle[corpus.tag_rows(dv)[corpus.per_tag(known) > 0]] = False
            dv.vectors[is_idle] = 0

    def key_lists(self, model: Any) -> list[list[Any]]:
        return [model.wv.index_to_key, model.dv.index_to_key]

    def tables(self, model: Any, settings: Any) -> Tables:
        shape = len(model.dv), settings.vector_size
        documents = matrices.table_of(model.dv, "vectors", shape, "vectors_lockf")
        return super().tables(model, settings) | {"documents": documents}

    def inputs(self, model: Any, settings: Any, corpus: Any, sampling: Sampling) -> list[WordInput]:
        if not (settings.dm or len(model.dv)):
            raise ValueError("with dm=0 only tags predict words, and build_vocab found no tag")
        starts, ids = corpus.rows_by_document(model.dv)
        tags = np.diff(starts)
        if settings.parts and len(odd := np.flatnonzero(tags != settings.dm_tag_count)):
            raise ValueError(
                f"with dm_concat, every document needs dm_tag_count={settings.dm_tag_count} known "
                f"tags, and document {odd[0]} has {tags[odd[0]]}"
            )
        lengths = np.repeat(np.diff(corpus.offsets) / corpus.total_words, tags)
        shares, null = np.bincount(ids, lengths, len(model.dv)), null_row(model, settings)
        input = DocumentInput(
            starts, ids, shares, settings.dm, settings.parts, null, sampling.overlap
        )
        has_skipgram = settings.dbow_words and not settings.dm
        return [WordInput(True, sampling.overlap), input] if has_skipgram else [input]


def _numbers(model: Any, corpus: Corpus, goes_on: bool = True) -> tuple[Sequence[int], Numbered]:
    taken = (tag for tag in model.dv.index_to_key if isinstance(tag, int)) if goes_on else ()
    # With `max_vocab_size`, the words that a reading tells apart change from one to the next.
    by_words = not model.settings.max_vocab_size
    return numbers_for(corpus, model.numbered, max(taken, default=-1) + 1, by_words)


def null_row(model: Any, settings: Any) -> int:
    return model.wv.get_index(NULL_WORD) if settings.parts else 0


def _add_tags(dv: Any, corpus: TaggedCorpus, update: bool, size: int) -> None:
    tags = with_new_tags(dv.index_to_key if update else [], corpus.tags, 4 * size)
    dv.index_to_key, dv.key_to_index = tags, dict(zip(tags, range(len(tags)), strict=True))
    dv.expandos = dv.expandos if update else {}
    counts = {"doc_count": np.ones(len(corpus)), "word_count": np.diff(corpus.offsets)}
    dv.allocate_vecattrs(list(counts), [int, int])
    rows = corpus.tag_rows(dv)
    for name, per_document in counts.items():
        dv.expandos[name][rows] += corpus.per_tag(per_document).astype(np.int64)
