"""Each kind of input as a vocabulary, its counts, token ids and sentence offsets."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastvec.corpus.sources import (
    TOKENIZERS,
    Source,
    read_blocks,
    split_prose,
    wrong_encoding,
)
from fastvec.corpus.spool import Spool
from fastvec.corpus.words import Words
from fastvec.machine import thread_map

BATCH_TOKENS = 1 << 18
_MOST_READERS = 16  # Each holds a few blocks, and merging their words keeps up with no more.


class Encoded(NamedTuple):
    keys: list[Any]
    counts: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray


def batches(array: np.ndarray) -> Iterator[np.ndarray]:
    """Slices small enough that NumPy's int64 temporaries of them do not matter."""
    size = 16 * BATCH_TOKENS
    return (array[start : start + size] for start in range(0, len(array), size))


def count_ids(ids: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int64)
    for batch in batches(ids):
        counts += np.bincount(batch, minlength=size)
    return counts


def encode_files(
    sources: list[Source], encoding: str, tokenize: str, workers: int, limit: int | None = None
) -> Encoded:
    """Threads number each block's words by themselves; the blocks then join in order."""
    if tokenize not in TOKENIZERS:
        raise ValueError(f"tokenize must be one of {TOKENIZERS}, not {tokenize!r}")

    def encode_block(item: tuple[Source, bytes]) -> tuple[Words, np.ndarray, np.ndarray]:
        source, block = item
        words = Words(expected=16 + min(len(block) // 32, 1 << 15))
        try:
            ids, line_ends = words.add_text(split_prose(block) if tokenize == "words" else block)
            words.spellings.decode()
        except UnicodeDecodeError as error:
            raise wrong_encoding(source, encoding) from error
        return words, ids, line_ends

    blocks = (
        (source, block) for source in sources for block in read_blocks(source, encoding, limit)
    )
    vocabulary, last_end = Words(1 << 14), 0
    with Spool(np.int32) as ids, Spool(np.int64) as offsets:
        offsets.append([0])
        encoded = thread_map(encode_block, blocks, min(workers, _MOST_READERS))
        for words, block_ids, line_ends in encoded:
            ends = np.concatenate([[last_end], line_ends.astype(np.int64) + len(ids)])
            offsets.append(ends[1:][np.diff(ends) > 0])
            ids.append(vocabulary.add_words(words).take(block_ids))
            last_end = ends[-1]
        keys = vocabulary.spellings.decode().split(" ")[:-1]
        return Encoded(keys, vocabulary.counts.copy(), ids.array(), offsets.array())


def _token_batches(sentences: Iterable[Any]) -> Iterator[tuple[list[Hashable], list[int]]]:
    """Tokens, and the number of them at each sentence's end."""
    tokens: list[Hashable] = []
    ends: list[int] = []
    for sentence in sentences:
        if type(sentence) is not list:
            if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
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
    low, high = int(tokens.min()), int(tokens.max())
    if low >= 0 and high <= len(tokens):
        values, places = np.arange(high + 1), tokens
    else:
        values, places = np.unique(tokens, return_inverse=True)
    numbers = np.full(len(values), -1, np.int32)
    keys: list[int] = []
    with Spool(np.int32) as ids:
        for start in range(0, len(places), BATCH_TOKENS):
            batch = places[start : start + BATCH_TOKENS]
            unseen, first = np.unique(batch[numbers[batch] < 0], return_index=True)
            unseen = unseen[np.argsort(first)]
            numbers[unseen] = np.arange(len(keys), len(keys) + len(unseen))
            keys += values[unseen].tolist()
            ids.append(numbers[batch])
        all_ids = ids.array()
    return Encoded(keys, count_ids(all_ids, len(keys)), all_ids, row_offsets(walks))
