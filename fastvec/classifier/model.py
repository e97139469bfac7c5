"""A trained classifier: its predictions, and its files."""

import os
from collections.abc import Callable, Iterable, Sized
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastvec._support.machine import require_memory, worker_count
from fastvec._support.ragged import spans, starts_of
from fastvec._support.threads import for_each
from fastvec.classifier.features import laid_out
from fastvec.classifier.labelled import spellings
from fastvec.classifier.reading import USUAL_BYTES, Buffers, Pool, new_network
from fastvec.corpus import Corpus
from fastvec.corpus.any_source import read_items
from fastvec.formats import FORMATS, fasttext_layout, native
from fastvec.formats.fasttext_layout import FastTextFile
from fastvec.formats.files import detect_format
from fastvec.kernels.prediction import classify_text, classify_tokens
from fastvec.kernels.tokenizer import PADDING
from fastvec.storage.bounded import naming_faults, open_file
from fastvec.storage.container import read_container
from fastvec.storage.streams import Source, name_of, plain_name
from fastvec.text import FASTTEXT_RULES, tokenizer_name

_BLOCK = USUAL_BYTES // 8  # A thread takes texts of about so many characters or tokens at a time.
_FEW_TEXTS = 64  # So many are tokenized in less time than threads take to start.


class Predictions(NamedTuple):
    """Text t has `counts[t]` labels, the likeliest first. Later places hold -1 and 0."""

    labels: np.ndarray
    chances: np.ndarray
    counts: np.ndarray


class Classifier:
    """Any number of threads may predict at once.

    `k` is the most labels to give for a text, and `threshold` the least probability.
    """

    def __init__(self, file: FastTextFile) -> None:
        self.file = file
        self.labels = [label.decode("utf-8", "surrogateescape") for label in file.labels]
        self.as_fasttext = file.tokenizer == FASTTEXT_RULES

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file,)

    @classmethod
    def load(cls, path: Source) -> "Classifier":
        if not ((file := read_model_file(path)).is_classifier and file.labels):
            raise ValueError(f"{name_of(path)} holds word vectors, and is no classifier")
        return cls(file)

    @cached_property
    def _pool(self) -> Pool:
        return Pool(new_network(self.file, for_labels=True))

    @property
    def prefix(self) -> str:
        """What starts a label in a line. fastText's files do not say, but their labels show it."""
        prefix = self.file.label_prefix
        if not self.as_fasttext or all(label.startswith(prefix) for label in self.labels):
            return prefix
        return os.path.commonprefix(self.labels) or prefix  # noqa: RUF071

    def predict_line(self, line: bytes, k: int, threshold: float) -> tuple[list[int], np.ndarray]:
        """The labels of one line without a line feed, which is split as fastText does."""
        buffers = self._pool.borrow(len(line), k)
        count = classify_text(buffers.reading, line, k, threshold)
        found = buffers.labels[:count].tolist(), buffers.chances[:count].copy()
        self._pool.give_back(buffers)
        return found

    def text_vector(self, text: str) -> np.ndarray:
        """The mean of the rows of a text without a line feed."""
        text = text if self.as_fasttext else " ".join(*self.corpus([text], 1))
        buffers = self._pool.borrow(len(line := text.encode("utf-8", "surrogatepass")), 1)
        classify_text(buffers.reading, line, 1, 0.0)
        vector = buffers.hidden.copy()
        self._pool.give_back(buffers)
        return vector

    def predict(
        self, texts: list[Any], k: int, threshold: float = 0.0, workers: int | None = None
    ) -> Predictions:
        """By fastText's rules, the texts are strings without a line feed."""
        if not self.as_fasttext:
            return self.predict_corpus(self.corpus(texts, workers), k, threshold, workers)

        def classify(first: int, stop: int) -> Buffers:
            block = "\n".join(texts[first:stop]).encode("utf-8", "surrogatepass")
            if block.count(b"\n") >= stop - first:
                raise ValueError("predict processes one line at a time (remove '\\n')")
            buffers = self._pool.borrow(len(block), k * (stop - first))
            classify_text(buffers.reading, block, k, threshold)
            return buffers

        return self._in_blocks(classify, np.fromiter(map(len, texts), np.int64), k, workers)

    def predict_corpus(
        self, corpus: Corpus, k: int, threshold: float = 0.0, workers: int | None = None
    ) -> Predictions:
        """Take each sentence as a text that is tokenized already."""
        text, ends = laid_out([*spellings(corpus.index_to_key), PADDING])
        if len(text) >= 2**31:
            raise ValueError("the texts' distinct words cannot be longer than 2 GB")
        bounds = np.stack([ends[:-1], ends[1:]], axis=1).astype(np.int32)
        longest, offsets = int(np.diff(ends).max()), corpus.offsets

        def classify(first: int, stop: int) -> Buffers:
            ids, lines = corpus.ids[offsets[first] : offsets[stop]], stop - first
            buffers = self._pool.borrow(max(2 * len(ids), lines, longest), k * lines)
            bounds.take(ids, axis=0, out=buffers.bounds[: 2 * len(ids)].reshape(-1, 2), mode="clip")
            buffers.line_ends[:lines] = offsets[first + 1 : stop + 1] - offsets[first]
            tokens = buffers.tokens
            tokens.text, tokens.count, tokens.lines = text, len(ids), lines
            classify_tokens(buffers.reading, k, threshold)
            tokens.text = buffers.text
            return buffers

        return self._in_blocks(classify, np.diff(offsets), k, workers)

    def corpus(self, texts: Iterable[Any], workers: int | None) -> Corpus:
        """Tokenize texts as the model's own were, unless it follows fastText's rules."""
        workers = 1 if isinstance(texts, Sized) and len(texts) <= _FEW_TEXTS else workers
        if self.file.tokenizer is None:  # It was trained on lists of tokens.
            return read_items(texts, None, workers)
        return Corpus.from_texts(texts, tokenize=self.file.tokenizer, workers=workers)

    def _in_blocks(
        self,
        classify: Callable[[int, int], Buffers],
        lengths: np.ndarray,
        k: int,
        workers: int | None,
    ) -> Predictions:
        """Have threads `classify` ranges of texts of these lengths, and gather the results."""
        count, shape = len(lengths), (len(lengths), k)
        require_memory(8.0 * count * k, "so many predictions", "ask for fewer labels or texts")
        found = Predictions(
            np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(count, np.int32)
        )
        # With many labels, scoring a text takes longer than reading it.
        blocks = spans(starts_of(lengths + 1 + len(self.labels) // 16 + k), _BLOCK)

        def work(part: slice) -> None:
            buffers, lines = classify(part.start, part.stop), part.stop - part.start
            found.counts[part] = buffers.counts[:lines]
            is_found = np.arange(k) < found.counts[part, None]
            found.labels[part] = np.where(is_found, buffers.labels[: lines * k].reshape(-1, k), -1)
            found.chances[part] = np.where(is_found, buffers.chances[: lines * k].reshape(-1, k), 0)
            self._pool.give_back(buffers)

        for_each(work, blocks, worker_count(workers) if len(blocks) > 1 else 1)
        return found


def read_model_file(path: Source) -> FastTextFile:
    """Open a file of fastText's, or a classifier in our own format."""
    with open_file(path) as file:
        format = detect_format(file)
        if format.name == "fastvec":
            return native.classifier_from(read_container(*file, ("classifier",), None))
        if format.name != "fasttext":
            raise ValueError(f"{file.name} has the wrong file format: it is {format.description}")
        with naming_faults(file.name):
            return fasttext_layout.read_parts(file.reader(), with_outputs=True)


def has_native_name(path: Source) -> bool:
    return os.path.splitext(plain_name(path))[1].lower() in FORMATS["fastvec"].suffixes


def write_model_file(path: Source, model: FastTextFile, is_native: bool) -> None:
    if is_native:
        native.write_classifier(path, model)
    elif model.tokenizer == FASTTEXT_RULES:
        fasttext_layout.write_parts(path, model)
    else:
        raise ValueError(
            f"cannot save {name_of(path)} for fastText, which does not split texts by "
            f"{tokenizer_name(model.tokenizer)!r}: end the name in .fastvec"
        )
