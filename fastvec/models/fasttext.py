"""`FastText`: word2vec whose words are also made of their character n-grams."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastvec.corpus.sources import Sources
from fastvec.formats.fasttext import FastTextModel, read_model, write_model
from fastvec.formats.files import warn_of_phrases
from fastvec.models import outputs, saving, vocabulary
from fastvec.models.arguments import takes_settings
from fastvec.models.subword_rows import SubwordRows, set_ngram_sizes
from fastvec.models.word2vec import Word2Vec
from fastvec.settings import FastTextSettings
from fastvec.storage.streams import Source, name_of
from fastvec.subwords.ngrams import compute_ngrams as compute_ngrams
from fastvec.subwords.ngrams import compute_ngrams_bytes as compute_ngrams_bytes
from fastvec.subwords.ngrams import ft_hash_bytes as ft_hash_bytes
from fastvec.subwords.ngrams import ft_ngram_hashes as ft_ngram_hashes
from fastvec.training.tree import Tree
from fastvec.vectors import FastTextKeyedVectors as FastTextKeyedVectors
from fastvec.vectors import KeyedVectors as KeyedVectors
from fastvec.vectors.subwords import load_facebook_vectors as load_facebook_vectors

# Distinct n-grams that a word brings, in English.
_NGRAMS_PER_WORD = 6


class FastText(Word2Vec):
    """Word vectors with subwords, which give a vector to any string.

    It follows Bojanowski et al. (2017), "Enriching Word Vectors with Subword Information". A word
    is the mean of its own row and those of its n-grams. `wv` is a `FastTextKeyedVectors`, and
    only the buckets that the vocabulary uses have a row.
    """

    KIND = "fasttext"
    SETTINGS = FastTextSettings
    INPUT = SubwordRows

    @takes_settings(
        FastTextSettings,
        """sentences corpus_file sg hs vector_size alpha window min_count max_vocab_size word_ngrams
        sample seed workers min_alpha negative ns_exponent cbow_mean hashfxn epochs null_word min_n
        max_n sorted_vocab bucket trim_rule batch_words callbacks max_final_vocab shrink_windows""",
        Word2Vec,
    )
    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Sources | None = None,
        *,
        word_ngrams: int = 1,
        **arguments: Any,
    ) -> None:
        """Make a model and, given a corpus, train it.

        Args:
            sentences: Lists of tokens, or a `Corpus`.
            corpus_file: In place of those, text with one sentence a line, in files or a folder.
            word_ngrams: Must be 1: n-grams of words are for fastText's classifier.
        """
        if word_ngrams != 1:
            raise NotImplementedError("word_ngrams must be 1: only fastText's classifier uses more")
        Word2Vec.__init__.__wrapped__(self, sentences, corpus_file, **arguments)  # type: ignore[attr-defined]

    @classmethod
    def load_fasttext_format(cls, model_file: Source, encoding: str = "utf-8") -> "FastText":
        """gensim's older name for `load_facebook_model`.

        Args:
            model_file: fastText's `.bin` file.
            encoding: Of its words.

        Returns:
            The model.
        """
        return load_facebook_model(model_file, encoding)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Work out the model's size.

        Args:
            vocab_size: The number of words, by default that of the vocabulary.
            report: Further parts to count.

        Returns:
            The bytes of each part, and their "total". For another vocabulary, a guess.
        """
        wv, row_bytes = self.wv, 4 * self.vector_size
        ngrams = (
            min(wv.bucket, _NGRAMS_PER_WORD * vocab_size) if vocab_size else len(wv.used_buckets)
        )
        own = {"syn0_vocab": (vocab_size or len(wv)) * row_bytes, "syn0_ngrams": ngrams * row_bytes}
        return super().estimate_memory(vocab_size, own | (report or {}))

    def _start(self, settings: Mapping[str, Any]) -> None:
        super()._start(settings)
        self.word_ngrams, self.wv = 1, FastTextKeyedVectors(self.vector_size, 0, 0, 0)
        set_ngram_sizes(self)


def load_facebook_model(path: Source, encoding: str = "utf-8") -> FastText:
    """Open a model in fastText's `.bin` format, to query or to train on.

    Args:
        path: The file, compressed or not.
        encoding: Of its words.

    Returns:
        The model. `load_facebook_vectors` takes less memory, and opens a classifier too.
    """
    saved = read_model(path, with_outputs=True, encoding=encoding)
    if saved.outputs is None:
        raise NotImplementedError(
            f"{name_of(path)} is a classifier, which cannot train on: use load_facebook_vectors"
        )
    counters = {"corpus_total_words": saved.total_words, "epochs_trained": saved.settings["epochs"]}
    model = saving.new_model(FastText, saved.settings, counters)
    # From 1 up, fastText thins no word, where `sample` would be a count.
    model.sample = model.sample if model.sample < 1 else 0
    model.wv = FastTextKeyedVectors.from_contents(saved.contents)
    if model.hs:
        model.tree = _fasttext_tree(vocabulary.word_counts(model.wv))
        model.syn1 = -outputs.root_first(saved.outputs)
    else:
        model.syn1neg = saved.outputs
    return model


def save_facebook_model(
    model: FastText,
    path: Source,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Save a model in fastText's `.bin` format, which has a row for every bucket.

    fastText makes its tree anew from the counts. After a vocabulary update or a sort that is
    another tree, so a hierarchical model then loses its output rows, with a warning. Its word
    vectors are always kept.

    Args:
        model: The model.
        path: The file, or one that is open for bytes.
        encoding: For its words.
        lr_update_rate: A setting of fastText's, which is only written.
        word_ngrams: The same.
    """
    vocabulary.require_vocabulary(model.wv)
    settings, rows = model.settings, getattr(model, "syn1neg", None)
    if not settings.negative:
        theirs, ours, rows = _fasttext_tree(vocabulary.word_counts(model.wv)), model.tree, None
        if ours and hasattr(model, "syn1") and np.array_equal(ours.paths[1], theirs.paths[1]):
            rows = -outputs.root_first(model.syn1)
        elif np.any(getattr(model, "syn1", 0)):
            warnings.warn(
                f"{name_of(path)} gets the vectors but not syn1, since fastText builds another "
                "tree from these counts: to train on later, use model.save",
                stacklevel=2,
            )
    written = vars(settings) | {"lr_update_rate": lr_update_rate, "word_ngrams": word_ngrams}
    written |= {"hs": not settings.negative, "window": settings.reaches[1]}
    if settings.sample >= 1:
        written["sample"] = settings.sample / max(1, vocabulary.word_counts(model.wv).sum())
    warn_of_phrases(path, contents := model.wv.to_contents())
    write_model(path, FastTextModel(contents, written, rows, model.corpus_total_words), encoding)


def _fasttext_tree(counts: np.ndarray) -> Tree:
    """It takes the words from the last to the first, and in a tie a node before a word."""
    return Tree.joined(counts, np.arange(len(counts))[::-1], leaves_first=False)
