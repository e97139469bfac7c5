"""From raw text to tokens, and to one vector for each text."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, product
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
_KEPT_PIECES = 1 << 18
_MARKS_IN_KEY = 3  # The most punctuation marks that a key is taken to have at one end.


def tokenize(wv: VectorTable, text: str | None) -> list[str]:
    """Split a text into these vectors' words, and join their `phrases`.

    The text is split at white space. A piece that is no key is tried without its outer punctuation,
    and then in lower case. If it is still unknown, it is split as "words", unless `tokenizer` is
    "whitespace". With the tokenizer "words", the whole text is first put in lower case.

    Args:
        text: The text. A missing value has no tokens.

    Returns:
        Its tokens, known or not.
    """
    return _Splitter(wv).tokens(raw_text.as_text(text))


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
    if raw_text.is_table(texts := raw_text.one_column(texts)):
        raise TypeError("texts must be a list or one column, not a dict or a whole table")
    shares = _shares(wv, one_of("weighting", weighting, WEIGHTINGS))
    waiting = iter([texts] if isinstance(plain_key(texts), str) else texts)
    blocks, splitter = [_means(wv, [], shares)], _Splitter(wv)
    while block := list(islice(waiting, _BLOCK_TEXTS)):
        blocks.append(_means(wv, [_tokens(splitter, text) for text in block], shares))
    return np.concatenate(blocks)


class _Splitter(dict[str, Sequence[str]]):
    """The tokens of each piece of text between white space, worked out once."""

    def __init__(self, wv: VectorTable) -> None:
        self.wv, self._method = wv, one_of("tokenizer", wv.tokenizer, (*raw_text.TOKENIZERS, None))

    def tokens(self, text: str) -> list[str]:
        if len(self) > _KEPT_PIECES:
            self.clear()
        pieces = (raw_text.folded(text) if self._method == "words" else text).split()
        tokens = list(chain.from_iterable(map(self.__getitem__, pieces)))
        return apply_tables(self.wv.phrases, tokens)

    def __missing__(self, piece: str) -> Sequence[str]:
        tokens = self[piece] = [piece] if self._is_known(piece) else self._split(piece)
        return tokens

    def _is_known(self, word: str) -> bool:
        """A word that only occurs inside phrases is no key, but they need it as it is."""
        return word in self.wv.key_to_index or any(word in each.words for each in self.wv.phrases)

    def _split(self, piece: str) -> list[str]:
        if piece.isalnum():  # Most unknown pieces have no marks to look for.
            word = raw_text.folded(piece)
            return [word if self._method != "whitespace" or self._is_known(word) else piece]
        before, core, after = raw_text.outer_marks(piece)
        # A key may have marks of its own, as in `U.S.,` or `(C++)`, so the longest is tried first.
        kept = product(*(range(min(len(marks), _MARKS_IN_KEY) + 1) for marks in (before, after)))
        cuts = [(len(before) - left, right) for left, right in sorted(kept, key=sum, reverse=True)]
        words = ["".join([*before[first:], core, *after[:stop]]) for first, stop in cuts]
        for word, (first, stop) in zip(
            [*words, *map(raw_text.folded, words)], cuts * 2, strict=True
        ):
            if self._is_known(word):
                return [*before[:first], word, *after[stop:]]
        return [piece] if self._method == "whitespace" else raw_text.tokenize(piece, "words")


def _tokens(splitter: _Splitter, text: Any) -> list[Key]:
    text, wv = plain_key(text), splitter.wv
    if isinstance(text, str | bytes | Mapping) or not isinstance(text, Iterable):
        return splitter.tokens(raw_text.as_text(text))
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
