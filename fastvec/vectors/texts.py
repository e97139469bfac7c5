"""From raw text to tokens, and to one vector for each text."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from fastvec import text as raw_text
from fastvec.checks import one_of
from fastvec.phrase_table import apply_tables
from fastvec.vectors.keys import Key, plain_key
from fastvec.vectors.lookup import unpadded
from fastvec.vectors.search import group_sums
from fastvec.vectors.table import MISSING, VectorTable

WEIGHTINGS = "mean", "sif", "zipf"
_SMOOTHING = 1e-3  # The `a` of Arora et al.
_BLOCK_TEXTS = 2048


def tokenize(wv: VectorTable, text: str | None) -> list[str]:
    """Treat a text as the training text was treated: by `tokenizer`, and then by `phrases`.

    Where `tokenizer` is None, as after training on lists or reading a word2vec file, the text is
    split at white space, and each piece that is no key is then split as "words".

    Args:
        text: The text. A missing value has no tokens.

    Returns:
        Its tokens, known or not.
    """
    tokens = raw_text.tokenize(text, wv.tokenizer or "whitespace")
    if wv.tokenizer is None:
        keys = wv.key_to_index
        tokens = [word for piece in tokens for word in _split_unknown(piece, keys)]
    return apply_tables(wv.phrases, tokens)


def embed(wv: VectorTable, texts: Iterable[Any], weighting: str = "mean") -> np.ndarray:
    """Give each text the weighted mean of its known words' vectors.

    Args:
        texts: Strings or lists of tokens, in any iterable or column. A string goes through
            `tokenize`, and a list through `phrases` alone. A missing value is an empty text.
        weighting: "mean" weighs all words alike. "sif" weighs a word that makes up the share p of
            the corpus by a / (a + p), with a = 0.001 (Arora et al., 2017). "zipf" does the same
            with p from the word's row, by Zipf's law, for vectors that have no counts and are in
            order of frequency.

    Returns:
        A row for each text. It is zeros if the text has no known word.
    """
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise TypeError("texts must be a list or one column, not a dict or a whole table")
    shares = _shares(wv, one_of("weighting", weighting, WEIGHTINGS))
    waiting = iter([texts] if isinstance(plain_key(texts), str) else texts)
    blocks = [_means(wv, [], shares)]
    while block := list(islice(waiting, _BLOCK_TEXTS)):
        blocks.append(_means(wv, [_tokens(wv, text) for text in block], shares))
    return np.concatenate(blocks)


def _split_unknown(piece: str, keys: Mapping[Key, int]) -> list[str]:
    if piece in keys or (piece.isascii() and piece.isalpha() and piece.islower()):
        return [piece]
    return raw_text.tokenize(piece, "words")


def _tokens(wv: VectorTable, text: Any) -> list[Key]:
    text = plain_key(text)
    if isinstance(text, str | bytes | Mapping) or not isinstance(text, Iterable):
        return tokenize(wv, raw_text.as_text(text))
    tokens = unpadded(wv, text)
    return apply_tables(wv.phrases, tokens) if wv.phrases else tokens


def _shares(wv: VectorTable, weighting: str) -> np.ndarray | None:
    """Each row's share of the corpus, or None where words weigh alike."""
    if weighting == "mean" or not len(wv):
        return None
    if weighting == "zipf":
        counts = 1 / np.arange(1, len(wv) + 1)
    elif (known := corpus_counts(wv)) is not None:
        counts = known
    else:
        raise ValueError(
            'weighting="sif" needs the words\' counts, which word2vec and GloVe files lack. If '
            'the rows are in order of frequency, as most such files are, pass weighting="zipf"'
        )
    return counts / counts.sum()


def corpus_counts(wv: VectorTable) -> np.ndarray | None:
    """How often each key occurred, unless the counts only stand in for the order of the rows."""
    wv.allocate_vecattrs()
    counts = np.asarray(wv.expandos.get("count", ()), np.float64)
    is_countdown = len(counts) > 10 and (np.diff(counts[counts > 0]) == -1).all()
    return counts if counts.any() and not is_countdown else None


def _means(wv: VectorTable, documents: list[list[Key]], shares: np.ndarray | None) -> np.ndarray:
    tokens = list(chain.from_iterable(documents))
    numbers = {word: number for number, word in enumerate(dict.fromkeys(tokens))}
    ids = np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens))
    vectors, found = wv.resolve(list(numbers), ignore_missing=True)
    rows = np.array(found, np.int64)
    # A word that has a vector only from subwords was never seen, so its share is 0.
    weights = (rows != MISSING).astype(np.float32)
    if shares is not None:
        weights[rows >= 0] = _SMOOTHING / (_SMOOTHING + shares[rows[rows >= 0]])
    sizes = np.array([len(document) for document in documents], np.int64)
    totals = np.bincount(np.repeat(np.arange(len(sizes)), sizes), weights[ids], len(sizes))
    sums = group_sums(vectors * weights[:, None], sizes, ids)
    return sums / np.where(totals == 0, 1, totals).astype(sums.dtype)[:, None]
