"""From raw text to tokens, and to one vector for each text."""

import warnings
from collections.abc import Sequence
from itertools import chain, product

import numpy as np

from fastvec import text as raw_text
from fastvec._support.ragged import group_sums
from fastvec.contents import Key
from fastvec.phrases.table import apply_tables
from fastvec.unspaced import has_unspaced_script, is_unspaced
from fastvec.vectors.table import COMPOSED, MISSING, VectorTable

WEIGHTINGS = "mean", "sif", "zipf"
_SMOOTHING = 1e-3  # The `a` of Arora et al.
_KEPT_PIECES = 1 << 18
_MARKS_IN_KEY = 3  # The most punctuation marks that a key is taken to have at one end.


class Splitter(dict[str, Sequence[str]]):
    """The tokens of each piece of text between white space, worked out once."""

    def __init__(self, wv: VectorTable) -> None:
        self._keys, self._phrases = wv.key_to_index, wv.phrases
        self._method = wv.tokenizer
        self._unspaced: set[str] = set()  # The unknown tokens in scripts that have no spaces.

    def tokens(self, text: str) -> list[str]:
        if self._method not in (*raw_text.TOKENIZERS, None):
            return apply_tables(self._phrases, raw_text.tokenize(text, self._method))
        if len(self) > _KEPT_PIECES:
            self.clear()
            self._unspaced.clear()
        pieces = (raw_text.folded(text) if self._method in ("words", "icu") else text).split()
        tokens = list(chain.from_iterable(map(self.__getitem__, pieces)))
        return apply_tables(self._phrases, tokens)

    def words_to_embed(self, text: str) -> list[str]:
        """`tokens`, but never only the punctuation of a text whose words could not be found."""
        tokens = self.tokens(text)
        if not self._unspaced or self._unspaced.isdisjoint(tokens):
            return tokens
        words = [token for token in tokens if any(map(str.isalnum, token))]
        is_lost = not any(map(self._keys.__contains__, words))
        if self._method != "icu" and (is_lost or is_unspaced(text)):
            warnings.warn(
                "a text has no spaces between its words, and these vectors cannot find them: set "
                '`wv.tokenizer` to "icu" or to your own function, or pass lists of tokens',
                stacklevel=1,
            )
        return words if is_lost else tokens

    def __missing__(self, piece: str) -> Sequence[str]:
        tokens = self[piece] = [piece] if self._is_known(piece) else self._split(piece)
        if not piece.isascii():
            self._unspaced.update(
                t for t in tokens if t not in self._keys and has_unspaced_script(t)
            )
        return tokens

    def _is_known(self, word: str) -> bool:
        """A word that occurs only inside phrases is no key, but must be kept for them to match."""
        return word in self._keys or any(word in each.words for each in self._phrases)

    def _split(self, piece: str) -> list[str]:
        if self._method == "icu" and has_unspaced_script(piece):
            return raw_text.tokenize(piece, "icu")
        if piece.isalnum():  # Most unknown pieces have no marks to look for.
            word = raw_text.folded(piece)
            return [word if self._method != "whitespace" or self._is_known(word) else piece]
        before, core, after = raw_text.outer_marks(piece)
        # A key may have marks of its own, as in `U.S.,` or `(C++)`, so the longest is tried first.
        kept = product(*(range(min(len(marks), _MARKS_IN_KEY) + 1) for marks in (before, after)))
        cuts = [(len(before) - left, right) for left, right in sorted(kept, key=sum, reverse=True)]
        words = ["".join([*before[first:], core, *after[:stop]]) for first, stop in cuts]
        words += [raw_text.folded(word) for word in words]
        for word, (first, stop) in zip(words, cuts * 2, strict=True):
            if self._is_known(word):
                return [*before[:first], word, *after[stop:]]
        return [piece] if self._method == "whitespace" else raw_text.tokenize(piece, "words")


def corpus_shares(wv: VectorTable, weighting: str) -> np.ndarray | None:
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


def mean_vectors(
    wv: VectorTable, documents: list[list[Key]], shares: np.ndarray | None
) -> np.ndarray:
    """The mean of each document's known words, weighted by SIF if their `shares` are given."""
    tokens = list(chain.from_iterable(documents))
    numbers = {word: number for number, word in enumerate(dict.fromkeys(tokens))}
    ids = np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens))
    vectors, found = wv.resolve(list(numbers), ignore_missing=True)
    rows = np.array(found, np.int64)
    # A word that has a vector only from subwords was never seen, so its share is 0.
    weights = (rows != MISSING).astype(np.float32)
    composed = np.flatnonzero(rows == COMPOSED)
    weights[composed] = vectors[composed].any(axis=1)  # With no known n-gram, a word is unknown.
    if shares is not None:
        weights[rows >= 0] = _SMOOTHING / (_SMOOTHING + shares[rows[rows >= 0]])
    sizes = np.array([len(document) for document in documents], np.int64)
    totals = np.bincount(np.repeat(np.arange(len(sizes)), sizes), weights[ids], len(sizes))
    sums = group_sums(vectors * weights[:, None], sizes, ids)
    return sums / np.where(totals == 0, 1, totals).astype(sums.dtype)[:, None]
