"""`Doc2Vec`: a vector for each document, trained like one more word of its context."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from fastvec.corpus import Corpus, as_corpus
from fastvec.corpus.corpus import read_files
from fastvec.corpus.encoding import Format
from fastvec.corpus.pruning import WordCounts
from fastvec.corpus.sources import Sources
from fastvec.corpus.vocabulary import TrimRule
from fastvec.gensim_compat.saved_files import GensimFile
from fastvec.models import matrices
from fastvec.models.arguments import takes_settings
from fastvec.models.base import between_runs
from fastvec.models.blocks import known_blocks
from fastvec.models.documents import (
    Numbered,
    TaggedCorpus,
    add_tags,
    has_known_word,
    numbers_for,
    split_documents,
)
from fastvec.models.documents import TaggedDocument as TaggedDocument
from fastvec.models.documents import TaggedLineDocument as TaggedLineDocument
from fastvec.models.fast_version import FAST_VERSION as FAST_VERSION
from fastvec.models.sgd_model import BYTES_PER_KEY, AnyCorpus, Known, SgdModel
from fastvec.models.vocabulary import require_vocabulary, rows_in, set_words, word_counts
from fastvec.models.word2vec import Word2Vec
from fastvec.settings import Doc2VecSettings, SgdSettings
from fastvec.storage.container import Container
from fastvec.storage.streams import Source
from fastvec.training.inference import Inference
from fastvec.training.inputs import DocumentInput, WordInput
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import DivergenceError, fingerprint
from fastvec.training.tables import FROZEN, Table, Tables, same_arrays
from fastvec.vectors import KeyedVectors
from fastvec.vectors.keys import as_keys, is_key, plain_key
from fastvec.vectors.norms import unit

NULL_WORD = "\0"
"""With `dm_concat`, this word pads a window that reaches past the ends of its document."""

# gensim adds this to the seed for documents, so the same seed gives the same first vectors.
_DOCUMENT_SEED = 7919


class Doc2Vec(Word2Vec):
    """Document vectors, by PV-DM or PV-DBOW.

    It follows Le and Mikolov (2014), "Distributed Representations of Sentences and Documents", and
    has the arguments, defaults and methods of gensim 4's class.

    Attributes:
        dv: The tags and their vectors, as `KeyedVectors`.
    """

    KIND = "doc2vec"
    SETTINGS = Doc2VecSettings
    _TRANSIENT: ClassVar[dict[str, Any]] = Word2Vec._TRANSIENT | {
        "_inference": None,
        "_scanned": None,
    }
    COUNTERS = *Word2Vec.COUNTERS, "numbered"

    settings: Doc2VecSettings
    dm: int
    dv: KeyedVectors
    numbered: Numbered

    _inference: tuple[tuple[object, ...], Inference] | None
    # `_scan` keeps its corpus here until `_allocate` gives rows to the tags.
    _scanned: TaggedCorpus | None

    @takes_settings(
        Doc2VecSettings,
        """documents corpus_file vector_size dm_mean dm dbow_words dm_concat dm_tag_count dv
        dv_mapfile comment trim_rule callbacks window epochs shrink_windows""",
        SgdModel,
    )
    def __init__(
        self,
        documents: Any = None,
        corpus_file: Sources | None = None,
        *,
        dm_mean: int | None = None,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        **arguments: Any,
    ) -> None:
        """Make a model and, given documents, train it.

        Args:
            documents: An iterable of `TaggedDocument`, or a `Corpus`, whose sentences are numbered.
            corpus_file: In place of those, text with one document a line, numbered from 0.
            dm_mean: Another name for `cbow_mean`.
            dv: The `KeyedVectors` to fill, in place of new ones.
            dv_mapfile: Has no effect.
            client: Must be None: documents train on one machine.
        """
        if dm_mean is not None:
            arguments["cbow_mean"] = dm_mean
        if dv is not None:
            self.dv = dv
        SgdModel.__init__(self, documents, corpus_file, **arguments)

    @property
    def dbow(self) -> bool:
        """The opposite of `dm`."""
        return not self.dm

    sg = dbow

    @property
    def docvecs(self) -> KeyedVectors:
        """gensim 3's name for `dv`."""
        return self.dv

    def __getitem__(self, tag: Any) -> np.ndarray:
        """The vector of a word or else of a tag, or for a list of those a matrix."""
        if is_key(tag := plain_key(tag), self.dv.key_to_index):
            return self.wv[tag] if tag in self.wv.key_to_index else self.dv[tag]
        return np.vstack([self[each] for each in as_keys(tag, self.dv.key_to_index)])

    def infer_vector(
        self,
        doc_words: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Train a vector for a new document. The model is unchanged, so threads may share it.

        Args:
            doc_words: Its tokens. Unknown ones are skipped.
            alpha: The first epoch's learning rate, in place of the model's.
            min_alpha: The last epoch's rate, in place of the model's.
            epochs: In place of the model's.

        Returns:
            The same vector for the same words every time, and zeros if none is known.
        """
        return self.infer_vectors([doc_words], alpha, min_alpha, epochs)[0]

    def infer_vectors(
        self,
        documents: Any,
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """`infer_vector` for many documents, on all cores or the model's `workers`.

        Args:
            documents: Lists of tokens, `TaggedDocument`s, or a `Corpus`.
            alpha: The first epoch's learning rate, in place of the model's.
            min_alpha: The last epoch's rate, in place of the model's.
            epochs: In place of the model's.

        Returns:
            A row for each document, equal to what `infer_vector` gives it.
        """
        require_vocabulary(self.wv)
        settings = self._settings_with(
            alpha=alpha or None,
            min_alpha=min_alpha or None,
            epochs=epochs or None,
            compute_loss=False,
            comment="",  # A user's comment could be slow to compare.
        )
        if not isinstance(documents, Corpus | str):
            documents = (getattr(document, "words", document) for document in documents)
        with self._resizing:
            inference = self._inference_for(settings)
        words = len(inference.sampling.counts)
        blocks = known_blocks(documents, self.wv, words, inference.block_size, settings.workers)
        try:
            return inference.vectors(blocks)
        except DivergenceError:
            raise DivergenceError(
                f"inference diverged: use an alpha below {settings.alpha:g}"
            ) from None

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Any],
        doc_words2: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        """Compare two new documents.

        Args:
            doc_words1: The tokens of one.
            doc_words2: Those of the other.
            alpha: As for `infer_vector`.
            min_alpha: As for `infer_vector`.
            epochs: As for `infer_vector`.

        Returns:
            The cosine of their inferred vectors.
        """
        first, second = unit(self.infer_vectors([doc_words1, doc_words2], alpha, min_alpha, epochs))
        return float(first @ second)

    def save_word2vec_format(
        self,
        fname: Source,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: Source | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, the tags', or both, in word2vec's format.

        The null word of `dm_concat` is left out, since text cannot hold it.

        Args:
            fname: The file.
            doctag_vec: Write the tags.
            word_vec: Write the words, which come first.
            prefix: Goes before each tag, to tell it from a word.
            fvocab: A file for the keys and their counts.
            binary: The binary format, in place of text.
        """
        joined = KeyedVectors(self.vector_size)
        parts = (word_vec, self.wv, "", "count"), (doctag_vec, self.dv, prefix, "doc_count")
        for is_wanted, each, before, name in parts:
            keys = [key for key in each.index_to_key if key != NULL_WORD] if is_wanted else []
            vectors, rows = each.resolve(keys)
            counts, size = each.expandos.get(name, np.ones(len(each), np.int64))[rows], len(joined)
            joined.add_vectors([f"{before}{key}" for key in keys], vectors, {"count": counts})
            if len(joined) < size + len(keys):
                raise ValueError(
                    "two keys would be spelled alike: pass another prefix, or use save"
                )
        joined.save_word2vec_format(fname, fvocab, binary, sort_attr=None)

    @between_runs
    def reset_from(self, other_model: Any) -> None:
        """Take a copy of another model's words and tags, with fresh vectors.

        Args:
            other_model: A `Doc2Vec` of ours or of gensim's.
        """
        other = other_model.dv
        self.dv = KeyedVectors.from_arrays(other.index_to_key, np.zeros((len(other), 0)))
        self.dv.expandos = {name: np.array(column) for name, column in other.expandos.items()}
        self.numbered = list(getattr(other_model, "numbered", []))
        super().reset_from(other_model)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        tags = len(self._scanned.tags if self._scanned else self.dv)
        own = {"doctag_lookup": BYTES_PER_KEY * tags, "doctag_syn0": 4 * tags * self.vector_size}
        return super().estimate_memory(vocab_size, own | (report or {}))

    def _inference_for(self, settings: Doc2VecSettings) -> Inference:
        """Reuse the last call's `Inference`, unless anything that it was made from has changed."""
        self._fit_outputs(settings)
        sampling, null_word = self._sampling_for(settings, 0), self._null_row(settings)
        words, tables = len(sampling.counts), {}
        for name in "vectors", *settings.outputs:
            owner = self.wv if name == "vectors" else self
            shape = words, settings.vector_size if name == "vectors" else settings.hidden_size
            tables[name] = Table(matrices.readable(name, getattr(owner, name, None), shape), FROZEN)
        made_from, kept = (settings, sampling, self.tree, null_word), self._inference
        if kept is None or kept[0] != made_from or not same_arrays(kept[1].tables, tables):
            objectives = self._objectives(settings, sampling)
            kept = made_from, Inference(settings, tables, sampling, objectives, null_word)
            self._inference = kept
        return kept[1]

    def _start(self, settings: Mapping[str, Any]) -> None:
        super()._start({"cbow_mean": settings.get("dm_mean", 1), **settings})
        self.dv = vars(self).get("dv", KeyedVectors(self.vector_size))
        self.numbered = []

    def _arrays(self) -> dict[str, np.ndarray]:
        return super()._arrays() | self.dv.to_arrays("dv.")

    def _restore(self, container: Container) -> None:
        super()._restore(container)
        self.dv = KeyedVectors.from_container(container, "dv.")

    def restore_gensim(self, saved: GensimFile) -> None:
        super().restore_gensim(saved)
        if saved.dv is not None:
            self.dv = KeyedVectors.from_contents(saved.dv)

    # The input side has a row for each word, and one for each tag.

    def _read(self, sentences: Any, file: Sources | None, known: Known) -> TaggedCorpus:
        words, file, attach_tags = split_documents(sentences, file)
        corpus = attach_tags(self._read_words(words, file, known))
        # Until a second corpus has been numbered, line n is document n, as in gensim.
        if corpus.is_numbered and any(first for first, _, _ in self.numbered):
            corpus.tags, _ = self._numbers(corpus, update=True)
        return corpus

    def _read_words(self, sentences: Any, file: Sources | None, known: Known) -> Corpus:
        if self.client is not None:
            raise ValueError("Doc2Vec trains on one machine, without a client")
        if file is None:
            return as_corpus(sentences, None, vars(self)["workers"], known)
        return read_files(file, Format(keep_blank=True), vars(self)["workers"], known)

    def _scan(
        self, sentences: Any, file: Sources | None, rule: TrimRule | None, with_corpus: bool = False
    ) -> tuple[WordCounts, TaggedCorpus]:
        words, file, attach_tags = split_documents(sentences, file)
        counted, corpus = super()._scan(words, file, rule, with_corpus=True)
        assert isinstance(corpus, Corpus)
        self._scanned = attach_tags(corpus)
        return counted._replace(sentences=len(corpus)), self._scanned

    def _forget_scan(self) -> None:
        self._scanned = None

    def _fingerprint(self, corpus: AnyCorpus, rows: np.ndarray, known_only: bool) -> str:
        assert isinstance(corpus, TaggedCorpus)
        tags = fingerprint(
            corpus.tag_rows(self.dv), corpus.tag_starts, corpus.tag_ids, corpus.offsets
        )
        return super()._fingerprint(corpus, rows, known_only) + tags

    def _allocate(self, update: bool, seed: int, workers: int) -> None:
        wv, dv, size = self.wv, self.dv, self.vector_size
        corpus, self._scanned, old = self._scanned, None, len(dv.vectors) if update else 0
        if self.settings.parts and NULL_WORD not in wv.key_to_index:
            set_words(wv, [*wv.index_to_key, NULL_WORD], np.append(word_counts(wv), 1))
        super()._allocate(update, seed, workers)
        if corpus is not None:
            if not update:
                self.numbered = []
            if corpus.is_numbered:
                corpus.tags, new = self._numbers(corpus, update)
                self.numbered = [*self.numbered, *new]
            add_tags(dv, corpus, update, size)
        matrices.draw_rows(dv, "vectors", size, update, seed + _DOCUMENT_SEED, workers)
        if corpus is not None:  # A new tag with no known word never trains, so it gets zeros.
            is_idle = np.arange(len(dv)) >= old
            known = has_known_word(corpus, rows_in(wv, corpus.index_to_key))
            is_idle[corpus.tag_rows(dv)[corpus.per_tag(known) > 0]] = False
            dv.vectors[is_idle] = 0

    def _numbers(self, corpus: Corpus, update: bool) -> tuple[Sequence[int], Numbered]:
        """Number documents that have no tags. With `update`, new ones follow the known tags."""
        taken = (tag for tag in self.dv.index_to_key if isinstance(tag, int)) if update else ()
        # With `max_vocab_size`, each reading merges other rare words, so only lengths are compared.
        by_words = not self.settings.max_vocab_size
        return numbers_for(corpus, self.numbered, max(taken, default=-1) + 1, by_words)

    def _null_row(self, settings: Doc2VecSettings) -> int:
        return self.wv.get_index(NULL_WORD) if settings.parts else 0

    def _row_keys(self) -> list[Sequence[Any] | np.ndarray]:
        return [self.wv.index_to_key, self.dv.index_to_key]

    def _input_tables(self, settings: SgdSettings) -> Tables:
        shape = len(self.dv), settings.vector_size
        documents = matrices.table_of(self.dv, "vectors", shape, "vectors_lockf")
        return super()._input_tables(settings) | {"documents": documents}

    def _inputs(
        self, settings: SgdSettings, corpus: AnyCorpus, sampling: Sampling
    ) -> list[WordInput]:
        assert isinstance(settings, Doc2VecSettings) and isinstance(corpus, TaggedCorpus)
        if not (settings.dm or len(self.dv)):
            raise ValueError("with dm=0 only tags predict words, and build_vocab found no tag")
        starts, ids = corpus.rows_by_document(self.dv)
        tags = np.diff(starts)
        if settings.parts and len(odd := np.flatnonzero(tags != settings.dm_tag_count)):
            raise ValueError(
                f"with dm_concat, every document needs dm_tag_count={settings.dm_tag_count} known "
                f"tags, and document {odd[0]} has {tags[odd[0]]}"
            )
        # A tag trains as often as its documents have tokens, so each gets its share of all tokens.
        lengths = np.repeat(np.diff(corpus.offsets) / corpus.total_words, tags)
        shares, null = np.bincount(ids, lengths, len(self.dv)), self._null_row(settings)
        documents = DocumentInput(
            starts, ids, shares, settings.dm, settings.parts, null, sampling.overlap
        )
        has_skipgram = settings.dbow_words and not settings.dm
        return [WordInput(True, sampling.overlap), documents] if has_skipgram else [documents]
