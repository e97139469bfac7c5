"""A classifier as the kernels of `kernels.prediction` take it, and one thread's buffers."""

from functools import partial

import numpy as np

from fastvec._support.machine import require_memory
from fastvec.classifier.features import laid_out
from fastvec.corpus.words import empty_table
from fastvec.formats.fasttext_layout import FastTextFile
from fastvec.kernels.layout import aligned_zeros, whole_lines
from fastvec.kernels.prediction import (
    Dictionary,
    Network,
    Reading,
    classify_tokens,
    compose_words,
    fill_slots,
)
from fastvec.kernels.structs import Room
from fastvec.kernels.tokenizer import BATCH, FASTTEXT_KINDS, PADDING, Tokens, find_tokens, scan
from fastvec.models import trees
from fastvec.subwords.ngrams import ft_hash_bytes
from fastvec.subwords.table import END_OF_SENTENCE
from fastvec.text import FASTTEXT_RULES

USUAL_BYTES, _USUAL_RESULTS = 1 << 19, 1 << 16
MOST_WORDS, _MOST_SUMS_BYTES = 1 << 16, 1 << 23  # These bound what one thread remembers.
_FASTTEXT_FLOOR, _EXACT_FLOOR = 1e-5, 1e-37


def new_network(model: FastTextFile, for_labels: bool) -> Network:
    """Unless it is `for_labels`, it has no outputs, and takes every token for a word."""
    arguments, ngrams, size = model.arguments, model.ngrams, model.arguments.vector_size
    require_memory(4.0 * ngrams.bucket, f"a model with {ngrams.bucket:,} buckets", "use fewer")
    bucket_rows = np.zeros(ngrams.bucket, np.int32)
    bucket_rows[ngrams.used] = 1 + np.arange(len(ngrams.used), dtype=np.int32)
    as_fasttext = for_labels and model.tokenizer == FASTTEXT_RULES
    rows = model.outputs if for_labels else model.outputs[:0]
    network = Network(
        dictionary=_dictionary(model, as_fasttext),
        size=size,
        word_rows=np.asarray(model.word_rows, np.float32),
        ngram_rows=np.asarray(ngrams.vectors, np.float32),
        min_n=ngrams.min_n,
        max_n=ngrams.max_n if ngrams.bucket else 0,
        word_ngrams=arguments.word_ngrams if ngrams.bucket else 1,
        bucket_rows=bucket_rows,
        is_pruned=ngrams.is_pruned,
        is_softmax=arguments.loss_name == "softmax",
        as_fasttext=as_fasttext,
        floor=_FASTTEXT_FLOOR if as_fasttext else _EXACT_FLOOR,
    )
    if arguments.loss_name == "hierarchical" and len(rows):
        tree, rows = trees.as_fasttext_builds(model.label_counts), -trees.root_first(rows)
        network.children = children = np.zeros(2 * len(tree), np.int32)
        children[tree.nodes[1:]] = np.arange(1, len(tree.nodes))
        children[tree.leaves] = ~np.arange(len(tree))
    network.outputs = aligned_zeros(len(rows), whole_lines(size))
    network.outputs[:, :size] = rows
    return network


def _dictionary(model: FastTextFile, with_labels: bool) -> Dictionary:
    end = END_OF_SENTENCE.encode()
    entries = model.words + model.labels * with_labels
    text, ends = laid_out([*entries, model.label_prefix.encode("utf-8", "surrogatepass"), end])
    dictionary = Dictionary(
        spellings=text,
        ends=ends,
        slots=Room(2 << len(entries).bit_length()),
        words=len(model.words),
        end=model.words.index(end) if end in model.words else -1,
        end_hash=ft_hash_bytes(end),
    )
    fill_slots(dictionary)
    return dictionary


class Buffers:
    """Room for `size` bytes of text and for `results` labels, and the words that were met."""

    def __init__(self, network: Network, size: int, results: int) -> None:
        self.size, self.results = size, results
        room, width, labels = size + len(PADDING), whole_lines(network.size), len(network.outputs)
        words = max(1, min(MOST_WORDS, _MOST_SUMS_BYTES // (4 * width)))
        self.text, self.bounds = np.zeros(room, np.uint8), np.empty(room, np.int32)
        self.line_ends, self.counts = np.empty(room, np.int32), np.empty(room, np.int32)
        self.labels, self.chances = np.empty(results + 1, np.int32), np.empty(results + 1)
        self.tokens = Tokens(
            text=self.text,
            kinds=FASTTEXT_KINDS,
            bounds=self.bounds,
            line_ends=self.line_ends,
            ids=np.empty(room // 2, np.int32),
            hashes=Room(3 * BATCH),
        )
        ngrams = room // 2 * (network.word_ngrams - 1) + 4 * network.max_n
        self.reading = reading = Reading(
            network=network,
            tokens=self.tokens,
            find_tokens=partial(find_tokens, self.tokens),
            scan=partial(scan, self.tokens),
            met=empty_table(words, max(room, 16 * words)),
            **dict.fromkeys(["sums", "sizes", "hashes"], Room(words)),
            own_sums=Room(1 + words * bool(network.max_n), width),
            bracketed=np.empty(room, np.uint8),
            line=np.empty(room // 2, np.int32),
            buckets=np.empty(ngrams, np.int32),
            hidden=Room(2, width),
            **dict.fromkeys(["scores", "waiting"], Room(labels + 1)),
            counts=self.counts,
            labels=self.labels,
            chances=self.chances,
        )
        reading.classify = partial(classify_tokens, reading)
        self.hidden = reading.hidden[0, : network.size]


class Pool:
    """A network, with buffers that threads borrow in turn. After an error they are not returned."""

    def __init__(self, network: Network) -> None:
        self._network, self._spare = network, list[Buffers]()

    def borrow(self, size: int, results: int) -> Buffers:
        if size > USUAL_BYTES or results > _USUAL_RESULTS:
            if size >= 2**30:
                raise ValueError("a text cannot be longer than 1 GB")
            return Buffers(self._network, size, results)
        try:
            return self._spare.pop()
        except IndexError:
            return Buffers(self._network, USUAL_BYTES, _USUAL_RESULTS)

    def give_back(self, buffers: Buffers) -> None:
        if buffers.size == USUAL_BYTES and buffers.results == _USUAL_RESULTS:
            self._spare.append(buffers)

    def compose(self, text: str, is_sentence: bool) -> np.ndarray:
        """Do what `compose_words` does, with a network that is not for labels."""
        buffers = self.borrow(len(spelled := text.encode("utf-8", "surrogatepass")), 0)
        compose_words(buffers.reading, spelled, is_sentence)
        vector = buffers.hidden.copy()
        self.give_back(buffers)
        return vector
