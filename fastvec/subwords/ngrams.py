"""Character n-grams and their buckets, exactly as fastText has them (Bojanowski et al., 2017)."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fastvec._support.ragged import starts_of
from fastvec._support.warmth import wants_kernels

MOST_BUCKETS = 2**31 - 1
_END_OF_SENTENCE = b"<</s>>"
_FNV_BASIS, _FNV_PRIME = 2166136261, 16777619
_BLOCK_WORDS = 4096
_LONG_WORD_BYTES = 256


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
    if len(words) <= _BLOCK_WORDS:
        return _hash_block(words, max(min_n, 1), max_n, bucket)
    blocks = [
        _hash_block(words[first : first + _BLOCK_WORDS], max(min_n, 1), max_n, bucket)
        for first in range(0, len(words), _BLOCK_WORDS)
    ]
    sizes = np.concatenate([np.diff(starts) for starts, _ in blocks])
    return starts_of(sizes), np.concatenate([buckets for _, buckets in blocks])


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
    return ngrams_in(_bracketed([word])[0], min_n, max_n)


def ngrams_in(text: bytes, min_n: int, max_n: int) -> list[bytes]:
    """The n-grams of a word in UTF-8 that already has its brackets."""
    edges = [place for place, byte in enumerate(text) if byte & 0xC0 != 0x80] + [len(text)]
    characters = len(edges) - 1
    return [
        text[edges[start] : edges[start + n]]
        for start in range(characters)
        for n in range(max(min_n, 1), min(max_n, characters - start) + 1)
        if n > 1 or 0 < start < characters - 1
    ]


def ft_hash_bytes(bytez: bytes) -> int:
    """fastText's 32-bit hash of one n-gram in UTF-8, before it is reduced to a bucket."""
    state = _FNV_BASIS
    # fastText widens a signed char, so bytes from 0x80 up set the high bits too.
    for byte in memoryview(bytez).cast("b"):
        state = (state ^ byte) * _FNV_PRIME & 0xFFFFFFFF
    return state


def _bracketed(words: Sequence[Any]) -> list[bytes]:
    """Each word as `<word>` in UTF-8. `</s>` becomes empty, so that it has no n-grams."""
    texts = [
        b"<%b>" % word if isinstance(word, bytes) else f"<{word}>".encode("utf-8", "surrogatepass")
        for word in words
    ]
    return [b"" if text == _END_OF_SENTENCE else text for text in texts]


def _hash_block(
    words: Sequence[Any], min_n: int, max_n: int, bucket: int
) -> tuple[np.ndarray, np.ndarray]:
    texts = _bracketed(words)
    text, lengths = b"".join(texts), list(map(len, texts))
    # Python is slow on a very long word, so such a word counts as several.
    if not wants_kernels(max(len(texts), len(text) // _LONG_WORD_BYTES)):
        ngrams = [ngrams_in(each, min_n, max_n) for each in texts]
        hashes = [ft_hash_bytes(ngram) % bucket for each in ngrams for ngram in each]
        return starts_of(list(map(len, ngrams))), np.array(hashes, np.int32)

    import fastvec.kernels.ngrams as kernels

    ends, starts = np.array([0, *accumulate(lengths)], np.int64), np.empty(len(texts) + 1, np.int64)
    max_n = min(max_n, max(lengths))
    buckets = np.empty(len(text) * max(0, max_n - min_n + 1), np.int32)
    kernels.hash_ngrams(text, ends, min(min_n, max_n + 1), max_n, bucket, starts, buckets)
    return starts, buckets[: starts[-1]]
