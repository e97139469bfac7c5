"""Hash tables of words, which the tokenizer kernel fills and which grow as needed."""

import numpy as np

from fastvec._support.ragged import starts_of
from fastvec.corpus.spellings import Spellings
from fastvec.kernels.structs import Room
from fastvec.kernels.tokenizer import (
    BATCH,
    FASTTEXT_KINDS,
    KINDS,
    PADDING,
    Tokens,
    WordIndex,
    find_tokens,
    scan,
)
from fastvec.text import FASTTEXT_RULES, separate_words

_FEWEST_WORDS, _MOST_FIRST_WORDS = 1 << 8, 1 << 16
_MOST_BYTES = 2**31 - len(PADDING)
_TOO_LONG = "a token, a text or a vocabulary cannot be longer than 2 GB"

TOKEN_END = "\0"
"""This follows each token that was split already, and so may hold white space or be empty."""


def empty_table(words: int, letters: int) -> WordIndex:
    slots = Room(4 << (words - 1).bit_length())
    return WordIndex(slots=slots, spellings=np.empty(letters, np.uint8), starts=Room(words + 1))


class Words:
    """The distinct tokens of some bytes, numbered as first seen."""

    def __init__(self, tokenizer: str = "whitespace") -> None:
        self._kinds = FASTTEXT_KINDS if tokenizer == FASTTEXT_RULES else KINDS
        self._table = empty_table(_FEWEST_WORDS, 16 * _FEWEST_WORDS)
        self._text, self._places = np.empty(0, np.uint8), np.empty((2, 0), np.int32)

    def __len__(self) -> int:
        return self._table.size

    @property
    def load(self) -> int:
        """The memory that the words take, in words of ordinary length."""
        return max(len(self), int(self._table.starts[len(self)]) // 16)

    def spellings(self, first: int = 0) -> bytes:
        """Every word from number `first` on, each followed by a space."""
        starts = self._table.starts
        return self._table.spellings[starts[first] : starts[len(self)]].tobytes()

    def as_keys(self) -> Spellings:
        """A copy of the words that `add_text` found, which does not keep the table alive."""
        return Spellings(self.spellings(), self._table.starts[: len(self) + 1].copy())

    def add_text(self, text: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Add a text's words. Return each token's id, and the number of tokens before each LF."""
        if len(text) >= _MOST_BYTES:
            raise ValueError(_TOO_LONG)
        # The buffers are reused, since new memory is slow to touch.
        if (size := len(text) + len(PADDING)) > len(self._text):
            self._text = np.empty(size + size // 8, np.uint8)
            self._places = np.empty((2, len(self._text)), np.int32)
        padded, (bounds, line_ends) = self._text[:size], self._places
        padded.data[: len(text)], padded.data[len(text) :] = text, PADDING
        tokens = Tokens(
            text=padded,
            length=size,
            kinds=self._kinds,
            bounds=bounds,
            line_ends=line_ends,
            hashes=Room(3 * BATCH),
        )
        find_tokens(tokens)
        return self._number(tokens), line_ends[: tokens.lines].copy()

    def add_tokens(self, text: bytes, count: int) -> np.ndarray | None:
        """Add `count` tokens that have `TOKEN_END` between them, and return their ids.

        None is returned, and nothing added, if a token holds `TOKEN_END` or the table is full.
        """
        if len(text) + int(self._table.starts[len(self)]) + count + 1 >= _MOST_BYTES:
            return None
        padded = np.frombuffer(text + TOKEN_END.encode() + PADDING, np.uint8)
        ends = np.flatnonzero(padded == ord(TOKEN_END))
        if len(ends) != count:
            return None
        # A token is stored with its `TOKEN_END`, since the table cannot hold an empty word.
        bounds = np.zeros(2 * count + 1, np.int32)
        bounds[1::2] = bounds[2::2] = ends + 1
        return self._number(Tokens(text=padded, count=count, bounds=bounds, hashes=Room(3 * BATCH)))

    def _number(self, tokens: Tokens) -> np.ndarray:
        tokens.ids = np.empty(tokens.count, np.int32)
        while True:
            scan(tokens, self._table)
            if tokens.done == tokens.count:
                return tokens.ids
            self._grow(min(tokens.count, _MOST_FIRST_WORDS))

    def _grow(self, least: int) -> None:
        """Move the words to a larger table, with room for at least `least` of them."""
        size, words = len(self), len(self._table.starts) - 1
        text, starts = self.spellings() + PADDING, self._table.starts[: size + 1]
        if len(text) >= 2**31:
            raise ValueError(_TOO_LONG)
        bounds = np.stack([starts[:-1], starts[1:] - 1], axis=1).astype(np.int32).ravel()
        words = max(least, 4 * words if size == words else words)
        self._table = empty_table(words, max(16 * least, 4 * len(self._table.spellings)))
        padded = np.frombuffer(text, np.uint8)
        self._number(Tokens(text=padded, count=size, bounds=bounds, hashes=Room(3 * BATCH)))


class ProseWords(Words):
    """`Words` for the method "words" or "icu", which runs once on each distinct run of non-spaces.

    `errors` says what `bytes.decode` does with text that is not UTF-8.
    """

    def __init__(self, method: str, errors: str) -> None:
        super().__init__()
        self._method, self._errors, self._runs = method, errors, Words()
        # Run r is the words `_words[_starts[r] : _starts[r + 1]]`.
        self._words, self._starts = np.empty(0, np.int32), np.zeros(1, np.intp)

    @property
    def load(self) -> int:
        return self._runs.load + super().load

    def add_text(self, text: bytes) -> tuple[np.ndarray, np.ndarray]:
        known = len(self._runs)
        runs, line_ends = self._runs.add_text(text)
        new = self._runs.spellings(known).replace(b" ", b"\n").decode(errors=self._errors)
        words, ends = super().add_text(
            separate_words(new, self._method).encode(errors=self._errors)
        )
        self._starts = np.concatenate([self._starts, ends.astype(np.intp) + len(self._words)])
        self._words = np.concatenate([self._words, words])

        starts = self._starts.take(runs)
        lengths = self._starts[1:].take(runs) - starts
        before = starts_of(lengths)
        places = np.repeat(starts - before[:-1], lengths) + np.arange(before[-1], dtype=np.intp)
        return self._words.take(places), before[line_ends]
