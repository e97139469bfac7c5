"""Character n-grams and their buckets, exactly as fastText has them (Bojanowski et al., 2017)."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fastvec._support.warmth import wants_kernels

MOST_BUCKETS = 2**31 - 1
_END_OF_SENTENCE = b"<</s>>"
_FNV_BASIS, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
_BLOCK_WORDS = 4096


def ngram_buckets(
    words: Sequence[Any], min_n: int, max_n: int, bucket: int
) -> tuple[np.ndarray, np.ndarray]:
    """Hash the n-grams of each `<word>`. Word i gets `buckets[starts[i]:starts[i + 1]]`.

    N-grams are runs of whole characters, ordered by their start and then their length. The
    brackets alone are no n-grams, and `</s>` has none. The hash is FNV-1a over UTF-8 bytes taken
    as signed, modulo `bucket`. A word that is neither a string nor bytes counts as it is printed.
    """
    if not 0 <= bucket <= MOST_BUCKETS:
        raise ValueError(f"bucket must be from 0 to {MOST_BUCKETS:,}, not {bucket!r}")
    if not bucket or max(min_n, 1) > max_n or not len(words):
        return np.zeros(len(words) + 1, np.int64), np.zeros(0, np.int32)
    hash_block = _by_kernel if wants_kernels(len(words)) else _by_numpy
    if len(words) <= _BLOCK_WORDS:
        return hash_block(_bracketed(words), max(min_n, 1), max_n, bucket)
    blocks = [
        hash_block(_bracketed(words[first : first + _BLOCK_WORDS]), max(min_n, 1), max_n, bucket)
        for first in range(0, len(words), _BLOCK_WORDS)
    ]
    sizes = np.concatenate([[0], *(np.diff(starts) for starts, _ in blocks)])
    return np.cumsum(sizes, dtype=np.int64), np.concatenate([buckets for _, buckets in blocks])


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """`ngram_buckets` for one word, under gensim's name."""
    return ngram_buckets([word], minn, maxn, num_buckets)[1].tolist()


def compute_ngrams(word: str, min_n: int, max_n: int) -> list[str]:
    """List the runs of characters in `<word>`, as gensim does: shortest first, brackets too."""
    text = f"<{word}>"
    lengths = range(min_n, min(max_n, len(text)) + 1)
    return [text[start : start + n] for n in lengths for start in range(len(text) - n + 1)]


def compute_ngrams_bytes(word: str, min_n: int, max_n: int) -> list[bytes]:
    """List the n-grams that `ngram_buckets` hashes, in its order and in UTF-8."""
    shortest = max(min_n, 1)
    text, edges, _, is_ngram = _characters(_bracketed([word]), shortest, max_n)
    return [text[edges[at] : edges[at + shortest + more]] for at, more in np.argwhere(is_ngram)]


def ft_hash_bytes(bytez: bytes) -> int:
    """fastText's 32-bit hash of one n-gram in UTF-8, before it is reduced to a bucket."""
    state = np.full(1, _FNV_BASIS)
    for byte in _signed(bytez):
        state = (state ^ byte) * _FNV_PRIME
    return int(state[0])


def _bracketed(words: Sequence[Any]) -> list[bytes]:
    return [
        b"<%b>" % word if isinstance(word, bytes) else f"<{word}>".encode("utf-8", "surrogatepass")
        for word in words
    ]


def _by_kernel(
    texts: list[bytes], min_n: int, max_n: int, bucket: int
) -> tuple[np.ndarray, np.ndarray]:
    import fastvec.kernels.ngrams as kernels

    texts = [b"" if text == _END_OF_SENTENCE else text for text in texts]
    text, lengths = b"".join(texts), list(map(len, texts))
    ends, starts = np.array([0, *accumulate(lengths)], np.int64), np.empty(len(texts) + 1, np.int64)
    max_n = min(max_n, max(lengths))
    buckets = np.empty(len(text) * max(0, max_n - min_n + 1), np.int32)
    kernels.hash_ngrams(text, ends, min(min_n, max_n + 1), max_n, bucket, starts, buckets)
    return starts, buckets[: starts[-1]]


def _by_numpy(
    texts: list[bytes], min_n: int, max_n: int, bucket: int
) -> tuple[np.ndarray, np.ndarray]:
    text, edges, firsts, is_ngram = _characters(texts, min_n, max_n)
    hashes = np.empty(is_ngram.shape, np.uint32)
    longest = min_n - 1 + is_ngram.shape[1] if hashes.size else 0
    for n, state in enumerate(_run_hashes(text, edges, longest), 1):
        if n >= min_n:
            hashes[: len(state), n - min_n] = state
    starts = np.cumsum([0, *np.add.reduceat(is_ngram.sum(axis=1), firsts)], dtype=np.int64)
    return starts, (hashes[is_ngram] % np.uint32(bucket)).view(np.int32)


def _characters(
    texts: list[bytes], min_n: int, max_n: int
) -> tuple[bytes, np.ndarray, np.ndarray, np.ndarray]:
    """Lay out the words as one text.

    Returns the text; the bytes at which its characters start, and its end; each word's first
    character; and for each character and each length, whether an n-gram starts there.
    """
    text = b"".join(texts)
    edges = np.append(np.flatnonzero(np.frombuffer(text, np.uint8) & 0xC0 != 0x80), len(text))
    ends = np.searchsorted(edges, np.fromiter(map(len, texts), np.int64, len(texts)).cumsum())
    lengths = np.diff(ends, prepend=0)
    firsts = ends - lengths
    reach = np.where([each == _END_OF_SENTENCE for each in texts], firsts, ends)
    left = np.repeat(reach, lengths) - np.arange(ends[-1])
    is_ngram = left[:, None] >= np.arange(min_n, min(max_n, lengths.max()) + 1)
    if min_n == 1:
        is_ngram[firsts, :1] = is_ngram[ends - 1, :1] = False
    return text, edges, firsts, is_ngram


def _run_hashes(text: bytes, edges: np.ndarray, longest: int) -> Iterator[np.ndarray]:
    """For n from 1 to `longest`, the hash of the n characters that start at each place."""
    data, starts, widths = _signed(text), edges[:-1], np.diff(edges)
    leading, state = data[starts], np.full(len(starts), _FNV_BASIS)
    wide = [np.flatnonzero(widths > byte) for byte in range(1, widths.max())]
    for n in range(longest):
        state = (state[: len(starts) - n] ^ leading[n:]) * _FNV_PRIME
        for byte, places in enumerate(wide, 1):
            last = places[np.searchsorted(places, n) :]
            state[last - n] = (state[last - n] ^ data[starts[last] + byte]) * _FNV_PRIME
        yield state


def _signed(data: bytes) -> np.ndarray:
    # fastText widens a signed char, so bytes from 0x80 up set the high bits too.
    return np.frombuffer(data, np.int8).astype(np.uint32)
