"""`Doc2Vec`: a vector for each document, trained like one more word of its context."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from fastvec._support.machine import worker_count
from fastvec.corpus import Corpus, as_corpus
from fastvec.corpus.sources import Sources
from fastvec.gensim_compat.saved_files import GensimFile
from fastvec.models import FAST_VERSION as FAST_VERSION
from fastvec.models import matrices, outputs
from fastvec.models.arguments import takes_settings
from fastvec.models.document_rows import NULL_WORD, DocumentRows, null_row
from fastvec.models.documents import TaggedDocument as TaggedDocument
from fastvec.models.documents import TaggedLineDocument as TaggedLineDocument
from fastvec.models.epochs import between_runs
from fastvec.models.numbering import Numbered
from fastvec.models.runs import sampling_of
from fastvec.models.vocabulary import require_vocabulary, rows_in
from fastvec.models.word2vec import BYTES_PER_KEY, Word2Vec
from fastvec.settings import Doc2VecSettings
from fastvec.storage.streams import Source
from fastvec.training.inference import Inference
from fastvec.training.schedule import DivergenceError
from fastvec.training.tables import FROZEN, Table, can_train_in_place, same_arrays
from fastvec.vectors import KeyedVectors
from fastvec.vectors.keys import key_list
from fastvec.vectors.norms import unit


class Doc2Vec(Word2Vec):
    """Document vectors, by PV-DM or PV-DBOW.

    It follows Le and Mikolov (2014), "Distributed Representations of Sentences and Documents", and
    has the arguments, defaults and methods of gensim 4's class.

    Attributes:
        dv: The tags and their vectors, as `KeyedVectors`.
    """

    KIND = "doc2vec"
    SETTINGS = Doc2VecSettings
    _TRANSIENT: ClassVar[dict[str, Any]] = Word2Vec._TRANSIENT | {"_inference": None}
    INPUT = DocumentRows
    COUNTERS = *Word2Vec.COUNTERS, "numbered"

    dm: int
    dv: KeyedVectors
    numbered: Numbered

    _inference: tuple[tuple[object, ...], Inference] | None

    @takes_settings(
        Doc2VecSettings,
        """documents corpus_file vector_size dm_mean dm dbow_words dm_concat dm_tag_count dv
        dv_mapfile comment trim_rule callbacks window epochs shrink_windows""",
        Word2Vec,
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
        Word2Vec.__init__.__wrapped__(self, documents, corpus_file, **arguments)  # type: ignore[attr-defined]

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
        if isinstance(tag, str | int | np.integer):
            return self.wv[tag] if tag in self.wv.key_to_index else self.dv[tag]
        return np.vstack([self[each] for each in key_list(tag)])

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
            min_alpha: The last epoch's.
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
            min_alpha: The last epoch's.
            epochs: In place of the model's.

        Returns:
            A row for each document, equal to what `infer_vector` gives it.
        """
        require_vocabulary(self.wv)
        given = {"alpha": alpha or None, "min_alpha": min_alpha or None, "epochs": epochs or None}
        settings = self._settings_with(**given, share_negatives=True, compute_loss=False)
        if not isinstance(documents, Corpus | str):
            documents = (getattr(document, "words", document) for document in documents)
        corpus = as_corpus(documents, None, settings.workers)
        inference = self._inference_for(settings)
        workers = worker_count(settings.workers) if len(corpus) > 1 else 1
        try:
            return inference.vectors(corpus, rows_in(self.wv, corpus.index_to_key), workers)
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
            min_alpha: The same.
            epochs: The same.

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
        """Work out the model's size.

        Args:
            vocab_size: The number of words, by default that of the vocabulary.
            report: Further parts to count.

        Returns:
            The bytes of each part, and their "total".
        """
        tags = len(self._input.scanned.tags if self._input.scanned else self.dv)
        own = {"doctag_lookup": BYTES_PER_KEY * tags, "doctag_syn0": 4 * tags * self.vector_size}
        return super().estimate_memory(vocab_size, own | (report or {}))

    def _inference_for(self, settings: Doc2VecSettings) -> Inference:
        """The last call's, unless anything that it was made from has changed."""
        outputs.fit_outputs(self, settings)
        sampling, null_word = sampling_of(self, settings, 0), null_row(self, settings)
        tables = {"vectors": _frozen(self.wv, "vectors", (len(self.wv), settings.vector_size))}
        for name in settings.outputs:
            tables[name] = _frozen(self, name, (len(self.wv), settings.hidden_size))
        made_from = vars(settings) | {"comment": None}, sampling, self.tree, null_word
        kept = self._inference
        if kept is None or kept[0] != made_from or not same_arrays(kept[1].tables, tables):
            objectives = outputs.objectives_of(settings, sampling, self.tree)
            kept = made_from, Inference(settings, tables, sampling, objectives, null_word)
            self._inference = kept
        return kept[1]

    def _start(self, settings: Mapping[str, Any]) -> None:
        super()._start({"cbow_mean": settings.get("dm_mean", 1), **settings})
        self.dv = vars(self).get("dv", KeyedVectors(self.vector_size))
        self.numbered = []

    def _arrays(self) -> dict[str, np.ndarray]:
        return super()._arrays() | self.dv.to_arrays("dv.")

    def _restore(self, container: Any) -> None:
        super()._restore(container)
        self.dv = KeyedVectors.from_container(container, "dv.")

    def _restore_gensim(self, saved: GensimFile) -> None:
        super()._restore_gensim(saved)
        if saved.dv is not None:
            self.dv = KeyedVectors.from_contents(saved.dv)


def _frozen(owner: Any, name: str, shape: tuple[int, int]) -> Table:
    """A table that is only read, so it may be a read-only memory map."""
    matrix = matrices.checked_matrix(name, getattr(owner, name, None), shape)
    return Table(
        matrix if can_train_in_place(matrix) else np.array(matrix, np.float32, order="C"), FROZEN
    )
