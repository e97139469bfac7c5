"""Each kind of input as a vocabulary, its counts, token ids and sentence offsets."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastvec.checks import one_of
from fastvec.corpus.sources import (
    Source,
    read_blocks,
    split_prose,
    wrong_encoding,
)
from fastvec.corpus.spool import Spool
from fastvec.corpus.words import Words
from fastvec.machine import thread_map
from fastvec.text import TOKENIZERS

BATCH_TOKENS = 1 << 18
_MOST_READERS = 16  # Each holds a few blocks, and merging their words keeps up with no more.
_READERS_WORDS = 1 << 21  # Past this many among them, readers start afresh, to bound their memory.


class Encoded(NamedTuple):
    keys: list[Any]
    counts: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray


def count_ids(ids: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int64)
    for start in range(0, len(ids), BATCH_TOKENS):
        np.add.at(counts, ids[start : start + BATCH_TOKENS], 1)
    return counts


class _Reader:
    """One thread's own numbering of the words that it has met."""

    def __init__(self) -> None:
        self.words = Words()
        self.numbers = np.empty(0, np.int32)  # Each word's id in the whole, once that is known.


class _Block(NamedTuple):
    reader: _Reader
    new_words: bytes
    ids: np.ndarray
    line_ends: np.ndarray


def encode_files(
    sources: list[Source],
    encoding: str,
    tokenize: str,
    workers: int,
    limit: int | None = None,
    report: Callable[[int], object] = int,
) -> Encoded:
    """Threads number words by themselves. Their blocks then join in order, new words first."""
    one_of("tokenize", tokenize, TOKENIZERS)
    workers, local = min(workers, _MOST_READERS), threading.local()

    def encode_block(item: tuple[Source, bytes]) -> _Block:
        source, block = item
        if not hasattr(local, "reader") or len(local.reader.words) > _READERS_WORDS // workers:
            local.reader = _Reader()
        words, known = local.reader.words, len(local.reader.words)
        try:
            ids, line_ends = words.add_text(split_prose(block) if tokenize == "words" else block)
            (new_words := words.spellings(known)).decode()
        except UnicodeDecodeError as error:
            raise wrong_encoding(source, encoding) from error
        return _Block(local.reader, new_words, ids, line_ends)

    blocks = (
        (source, block) for source in sources for block in read_blocks(source, encoding, limit)
    )
    vocabulary, last_end = Words(), 0
    with Spool(np.int32) as ids, Spool(np.int64) as offsets:
        offsets.append([0])
        for reader, new_words, block_ids, line_ends in thread_map(encode_block, blocks, workers):
            ends = np.concatenate([[last_end], line_ends.astype(np.int64) + len(ids)])
            offsets.append(ends[1:][np.diff(ends) > 0])
            last_end = ends[-1]
            reader.numbers = np.concatenate([reader.numbers, vocabulary.add_text(new_words)[0]])
            ids.append(reader.numbers.take(block_ids))
            report(len(block_ids))
        keys, all_ids = vocabulary.spellings().decode().split(" ")[:-1], ids.array()
        return Encoded(keys, count_ids(all_ids, len(keys)), all_ids, offsets.array())


def _token_batches(sentences: Iterable[Any]) -> Iterator[tuple[list[Hashable], list[int]]]:
    """Tokens, and the number of them at each sentence's end."""
    tokens: list[Hashable] = []
    ends: list[int] = []
    for sentence in sentences:
        if type(sentence) is not list:
            if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
                raise TypeError(
                    f"each sentence must be a list of tokens, not the {type(sentence).__name__} "
                    f"{sentence!r:.40}: split strings first, as in [line.split() for line in lines]"
                )
            if isinstance(sentence, np.ndarray):
                sentence = sentence.tolist()
        tokens.extend(sentence)
        ends.append(len(tokens))
        if len(tokens) + len(ends) >= BATCH_TOKENS:
            yield tokens, ends
            tokens, ends = [], []
    yield tokens, ends


def encode_sentences(sentences: Iterable[Iterable[Hashable]]) -> Encoded:
    if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
        raise TypeError(
            f"sentences must be an iterable of lists of tokens, not a {type(sentences).__name__}: "
            "pass a file's path as corpus_file"
        )
    index: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    with Spool(np.int32) as ids, Spool(np.int64) as offsets:
        offsets.append([0])
        for tokens, ends in _token_batches(sentences):
            offsets.append(np.array(ends, np.int64) + len(ids))
            try:
                ids.append(np.fromiter(map(index.__getitem__, tokens), np.int32, len(tokens)))
            except TypeError as error:
                raise TypeError(f"a token must be a string or an integer: {error}") from error
        keys = [key.item() if isinstance(key, np.generic) else key for key in index]
        all_ids = ids.array()
        return Encoded(keys, count_ids(all_ids, len(keys)), all_ids, offsets.array())


def row_offsets(array: np.ndarray) -> np.ndarray:
    """A 1-D array is one sentence, and each row of a 2-D array is one."""
    return np.arange(len(np.atleast_2d(array)) + 1, dtype=np.int64) * array.shape[-1]


def encode_walks(walks: np.ndarray) -> Encoded:
    """Rows of any integers, numbered as first seen just as lists of them would be."""
    tokens = walks.ravel()
    batches = [tokens[at : at + BATCH_TOKENS] for at in range(0, len(tokens), BATCH_TOKENS)]
    is_dense = tokens.min() >= 0 and tokens.max() <= len(tokens)
    if is_dense:
        values = np.arange(int(tokens.max()) + 1)
    else:
        values = np.unique(np.concatenate([np.unique(batch) for batch in batches]))
    numbers = np.full(len(values), -1, np.int32)
    keys: list[int] = []
    with Spool(np.int32) as ids:
        for batch in batches if is_dense else map(values.searchsorted, batches):
            unseen, first = np.unique(batch[numbers[batch] < 0], return_index=True)
            unseen = unseen[np.argsort(first)]
            numbers[unseen] = np.arange(len(keys), len(keys) + len(unseen))
            keys += values[unseen].tolist()
            ids.append(numbers[batch])
        all_ids = ids.array()
    return Encoded(keys, count_ids(all_ids, len(keys)), all_ids, row_offsets(walks))
