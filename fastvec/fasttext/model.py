"""A model with fastText's methods."""

import contextlib
import dataclasses
import enum
import operator
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from fastvec._support.garbage import collection_paused
from fastvec.classifier import labelled
from fastvec.classifier.model import Classifier, has_native_name, read_model_file, write_model_file
from fastvec.classifier.reading import Pool, new_network
from fastvec.classifier.scores import Meter
from fastvec.contents import Contents
from fastvec.formats.fasttext_layout import FastTextFile
from fastvec.storage.streams import Source
from fastvec.subwords.ngrams import compute_ngrams_bytes, ft_hash_bytes
from fastvec.subwords.table import END_OF_SENTENCE, NgramTable
from fastvec.vectors import KeyedVectors
from fastvec.vectors.norms import unit

EOS, BOW, EOW = END_OF_SENTENCE, "<", ">"

loss_name = enum.Enum("loss_name", "hs ns softmax ova")

ARGUMENT_NAMES = {
    "dim": "vector_size",
    "ws": "window",
    "epoch": "epochs",
    "minCount": "min_count",
    "neg": "negative",
    "wordNgrams": "word_ngrams",
    "bucket": "bucket",
    "minn": "min_n",
    "maxn": "max_n",
    "lrUpdateRate": "lr_update_rate",
    "t": "sample",
}
"""Our name for each of fastText's arguments that a file holds."""

_TOKEN = re.compile(r"[^ \n\r\t\v\f\0]+|\n")
_ONE_LINE = "{} processes one line at a time (remove '\\n')"


class MissingFileError(FileNotFoundError, ValueError):
    """fastText raises ValueError for a file that is not there."""


@contextlib.contextmanager
def opening() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError(error.errno, error.strerror, error.filename) from None


def load_model(path: Source) -> "_FastText":
    """Open a model.

    Args:
        path: A `.bin` or `.ftz` file, or a classifier in fastvec's format.

    Returns:
        The model.
    """
    return _FastText(path)


def tokenize(text: str) -> list[str]:
    """Split a text as fastText does.

    Args:
        text: One line or several.

    Returns:
        The tokens, with `</s>` for each line feed.
    """
    return [EOS if token == "\n" else token for token in _TOKEN.findall(text)]


class _FastText:
    """A classifier or word vectors. Its arguments, such as `dim` and `epoch`, are attributes.

    Args:
        model_path: As for `load_model`. Training passes what it has made.
    """

    @opening()
    def __init__(self, model_path: Source | FastTextFile) -> None:
        file = model_path if isinstance(model_path, FastTextFile) else read_model_file(model_path)
        arguments = file.arguments
        vars(self).update({name: getattr(arguments, own) for name, own in ARGUMENT_NAMES.items()})
        self.loss, self.label = loss_name(arguments.loss), file.label_prefix
        self._file = file

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return type(self), (self._file,), state

    @cached_property
    def _classifier(self) -> Classifier:
        if not (self._file.is_classifier and self._file.labels):
            raise ValueError("Model needs to be supervised for prediction!")
        return Classifier(self._file)

    def predict(
        self,
        text: str | list[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = "strict",
    ) -> tuple[Any, Any]:
        """Find the likeliest labels. Any thread may call this, and a list uses all cores.

        Args:
            text: A line, or a list of lines.
            k: The most labels to give, or -1 for all.
            threshold: The least probability.
            on_unicode_error: What `bytes.decode` does with a label that is not UTF-8.

        Returns:
            A tuple of labels and an array of their probabilities. For a list, a list of each.
        """
        model = self._classifier
        k, threshold = k if k == 1 and type(k) is int else self._checked_k(k), float(threshold)
        names = (
            self.labels
            if on_unicode_error == "strict"
            else self.get_labels(False, on_unicode_error)
        )
        if isinstance(text, str):
            if "\n" in text:
                raise ValueError(_ONE_LINE.format("predict"))
            if model.as_fasttext:
                found, chances = model.predict_line(
                    text.encode("utf-8", "surrogatepass"), k, threshold
                )
                return tuple([names[label] for label in found]), chances
            (labels,), (chances,) = self.predict([text], k, threshold, on_unicode_error)
            return tuple(labels), chances.astype(float)
        numbers, chances, counts = model.predict(list(text), k, threshold)
        with collection_paused():
            labels, rows = np.array(names, object)[numbers].tolist(), list(chances)
        for line in np.flatnonzero(counts < k).tolist():
            labels[line], rows[line] = labels[line][: counts[line]], rows[line][: counts[line]]
        return labels, rows

    def _checked_k(self, k: int) -> int:
        if (k := operator.index(k)) < 1 and k != -1:
            raise ValueError("k needs to be 1 or higher!")
        return len(self._file.labels) if k == -1 else min(k, len(self._file.labels))

    def test(self, path: Source, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Score the predictions for a file. Lines with none of the model's labels are skipped.

        Args:
            path: Lines with their labels.
            k: As for `predict`.
            threshold: As for `predict`.

        Returns:
            The number of lines, the precision and the recall.
        """
        meter = self._meter(path, k, threshold)
        return meter.texts, meter.scores()["precision"], meter.scores()["recall"]

    def test_label(
        self, path: Source, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        """Score each label by itself.

        Args:
            path: Lines with their labels.
            k: As for `predict`.
            threshold: As for `predict`.

        Returns:
            Each label's "precision", "recall" and "f1score".
        """
        meter = self._meter(path, k, threshold)
        return {label: meter.scores(label) for label in self._classifier.labels}

    def get_meter(self, path: Source, k: int = -1) -> Meter:
        """Score the predictions for a file at every threshold.

        Args:
            path: Lines with their labels.
            k: As for `predict`.

        Returns:
            An object with `score_vs_true`, `precision_recall_curve`, `precision_at_recall` and
            `recall_at_precision`.
        """
        return self._meter(path, k, 0.0)

    def _meter(self, path: Source, k: int, threshold: float) -> Meter:
        with opening():
            model, corpus = self._classifier, labelled.fasttext_corpus(path, "utf-8", None)
        data = labelled.from_lines(corpus, model.prefix, self._file.tokenizer)
        return Meter(model, data, self._checked_k(k), float(threshold), counts_unknown=False)

    def save_model(self, path: Source) -> None:
        """Save the model atomically. A quantized one stays quantized.

        Args:
            path: The file. A classifier gets fastvec's smaller format if it ends in `.fastvec`.
        """
        write_model_file(path, self._file, self._file.is_classifier and has_native_name(path))

    def quantize(self, *args: object, **kwargs: object) -> NoReturn:
        """Always raises `NotImplementedError`.

        Args:
            *args: Have no effect.
            **kwargs: Have no effect.

        Returns:
            Nothing.
        """
        raise NotImplementedError(
            "fastvec does not quantize: save the model, and run `fasttext quantize`"
        )

    # The dictionary

    @cached_property
    def words(self) -> list[str]:
        """The words, with the most frequent first."""
        return self.get_words()

    @cached_property
    def labels(self) -> list[str]:
        """The labels, with the most frequent first."""
        return self.get_labels()

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """List the words.

        Args:
            include_freq: Whether to give their counts too.
            on_unicode_error: What `bytes.decode` does with one that is not UTF-8.

        Returns:
            A list, or a list and an array.
        """
        words = [word.decode(errors=on_unicode_error) for word in self._file.words]
        return (words, self._file.word_counts.copy()) if include_freq else words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """List the labels, which without supervision are the words.

        Args:
            include_freq: Whether to give their counts too.
            on_unicode_error: What `bytes.decode` does with one that is not UTF-8.

        Returns:
            A list, or a list and an array.
        """
        if not self._file.is_classifier:
            return self.get_words(include_freq, on_unicode_error)
        labels = [label.decode(errors=on_unicode_error) for label in self._file.labels]
        return (labels, self._file.label_counts.copy()) if include_freq else labels

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        """A label's id follows those of the words, unless a word is spelled the same."""
        entries = self._file.words + self._file.labels
        return dict(zip(reversed(entries), reversed(range(len(entries))), strict=True))

    def get_word_id(self, word: str) -> int:
        """Find a word's place in the dictionary.

        Args:
            word: A word or a label.

        Returns:
            Its id, or -1.
        """
        return self._ids.get(word.encode("utf-8", "surrogatepass"), -1)

    def get_label_id(self, label: str) -> int:
        """Find a label's place in `labels`.

        Args:
            label: The label, with its prefix.

        Returns:
            Its id, or -1.
        """
        labels, spelled = self._file.labels, label.encode("utf-8", "surrogatepass")
        return labels.index(spelled) if spelled in labels else -1

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and 0 <= self.get_word_id(word) < len(self._file.words)

    def get_subword_id(self, subword: str) -> int:
        """Hash an n-gram.

        Args:
            subword: Its characters.

        Returns:
            Its row of the input matrix.
        """
        if not (bucket := self._file.ngrams.bucket):
            raise ValueError("the model has no n-grams")
        return len(self._file.words) + ft_hash_bytes(subword.encode()) % bucket

    def get_subwords(
        self, word: str, on_unicode_error: str = "strict"
    ) -> tuple[list[str], np.ndarray]:
        """List what a word is made of: itself if it is known, and its n-grams.

        Args:
            word: Any word.
            on_unicode_error: Has no effect, since n-grams are whole characters.

        Returns:
            Those parts, and their rows of the input matrix. A pruned n-gram has no row.
        """
        ngrams, own = self._file.ngrams, [word] * (word in self)
        parts = (
            compute_ngrams_bytes(word, ngrams.min_n, ngrams.max_n)
            if ngrams.bucket and ngrams.max_n
            else []
        )
        rows = np.array([ft_hash_bytes(part) % ngrams.bucket for part in parts], np.int32)
        rows = ngrams.rows_of_buckets(rows) if ngrams.is_pruned else rows
        ids = [
            *map(self.get_word_id, own),
            *(len(self._file.words) + int(row) for row in rows if row >= 0),
        ]
        return own + [part.decode() for part in parts], np.array(ids, np.int64)

    def get_line(
        self, text: str | list[str], on_unicode_error: str = "strict"
    ) -> tuple[list[Any], list[Any]]:
        """Split a line into words and labels.

        Args:
            text: A line, or a list of lines.
            on_unicode_error: Has no effect, since tokens are whole characters.

        Returns:
            The words, with `</s>`, and the model's labels. For a list, a list of each.
        """
        if not isinstance(text, str):
            lines = [self.get_line(line) for line in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        if "\n" in text:
            raise ValueError(_ONE_LINE.format("get_line"))
        tokens, count = tokenize(text + "\n"), len(self._file.words)
        tokens = tokens[: tokens.index(EOS) + 1]
        labels = [token for token in tokens if self.get_word_id(token) >= count]
        words = [
            token
            for token in tokens
            if token in self or not (token in labels or token.startswith(self.label))
        ]
        return words, labels

    # Vectors

    def get_dimension(self) -> int:
        """The length of a vector."""
        return self._file.arguments.vector_size

    def is_quantized(self) -> bool:
        """Whether the model came from a quantized file."""
        return bool(self._file.quantized)

    def get_word_vector(self, word: str) -> np.ndarray:
        """Average a word's own row and those of its n-grams.

        Args:
            word: Any word.

        Returns:
            The mean, or zeros if it has no row.
        """
        return self._composer.compose(word, False)

    __getitem__ = get_word_vector

    def get_sentence_vector(self, text: str) -> np.ndarray:
        """Embed a line.

        Args:
            text: The line.

        Returns:
            A classifier's hidden vector, or else the mean of the words' vectors at length 1.
        """
        if "\n" in text:
            raise ValueError(_ONE_LINE.format("predict"))
        if self._file.is_classifier:
            return self._classifier.text_vector(text)
        return self._composer.compose(text, True)

    @cached_property
    def _composer(self) -> Pool:
        return Pool(new_network(self._file, for_labels=False))

    @cached_property
    def _vectors(self) -> KeyedVectors:
        """The words' vectors, under their ids."""
        file = self._file
        vectors = file.ngrams.means(file.words, file.word_rows)
        return KeyedVectors.from_contents(Contents(list(range(len(vectors))), vectors).indexed())

    def _nearest(
        self, query: np.ndarray, k: int, given: list[str], errors: str
    ) -> list[tuple[float, str]]:
        banned = [self.get_word_id(word) for word in given if word in self]
        rows, cosines = self._vectors.neighbours(query[None], k, exclude=[banned])
        found = zip(cosines[0].tolist(), rows[0].tolist(), strict=True)
        return [
            (cosine, self._file.words[row].decode(errors=errors))
            for cosine, row in found
            if row >= 0
        ]

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Find the words that are most like one.

        Args:
            word: Any word.
            k: How many to find.
            on_unicode_error: What `bytes.decode` does with one that is not UTF-8.

        Returns:
            Each one's cosine and itself, with the nearest first.
        """
        return self._nearest(self[word], k, [word], on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Find the words that are nearest to A - B + C.

        Args:
            wordA: Such as "berlin".
            wordB: Such as "germany".
            wordC: Such as "france".
            k: How many to find.
            on_unicode_error: What `bytes.decode` does with one that is not UTF-8.

        Returns:
            As for `get_nearest_neighbors`.
        """
        a, b, c = unit(np.array([self[wordA], self[wordB], self[wordC]]))
        return self._nearest(a - b + c, k, [wordA, wordB, wordC], on_unicode_error)

    def get_input_vector(self, ind: int) -> np.ndarray:
        """Copy one row of the input matrix.

        Args:
            ind: Its number.

        Returns:
            The row. A bucket that training never used has zeros.
        """
        words, ngrams = self._file.word_rows, self._file.ngrams
        if not 0 <= ind < len(words) + (len(ngrams.used) if ngrams.is_pruned else ngrams.bucket):
            raise IndexError(f"the input matrix has no row {ind}")
        if (row := ind - len(words)) < 0:
            return words[ind].copy()
        row = row if ngrams.is_pruned else ngrams.rows_of_buckets(np.array([row], np.int32))[0]
        return ngrams.vectors[row].copy() if row >= 0 else np.zeros(words.shape[1], np.float32)

    def get_input_matrix(self) -> np.ndarray:
        """A copy of the words' rows, followed by a row for every bucket."""
        self._require_dense()
        return np.vstack([self._file.word_rows, self._file.ngrams.for_every_bucket()])

    def get_output_matrix(self) -> np.ndarray:
        """A copy of the output rows."""
        self._require_dense()
        return np.array(self._file.outputs, np.float32)

    def set_matrices(self, input_matrix: np.ndarray, output_matrix: np.ndarray) -> None:
        """Replace both matrices by copies of others, which may have another width.

        Args:
            input_matrix: As `get_input_matrix` gives it.
            output_matrix: As `get_output_matrix` gives it.
        """
        self._require_dense()
        file, words, bucket = self._file, len(self._file.words), self._file.ngrams.bucket
        inputs, outputs = (
            np.array(each, np.float32, order="C", ndmin=2) for each in (input_matrix, output_matrix)
        )
        shapes = (words + bucket, size := max(inputs.shape[1], 1)), (len(file.outputs), size)
        if (inputs.shape, outputs.shape) != shapes:
            raise ValueError("the matrices must have the shapes {} and {}".format(*shapes))
        used = np.arange(bucket, dtype=np.int32)
        self.dim, self._file = (
            size,
            dataclasses.replace(
                file,
                arguments=file.arguments._replace(vector_size=size),
                word_rows=inputs[:words],
                ngrams=NgramTable.of(**file.ngrams.sizes, used=used, vectors=inputs[words:]),
                outputs=outputs,
            ),
        )
        for name in "_classifier", "_composer", "_vectors":
            vars(self).pop(name, None)

    def _require_dense(self) -> None:
        if self.is_quantized():
            raise ValueError("Can't get quantized Matrix")
