"""Growing tables of words around the tokenizer kernel."""

import numpy as np

from fastvec.kernels.tokenizer import PADDING, WordTable, find_tokens, scan
from fastvec.text import separate_words

_FIRST_WORDS = 1 << 14


def _empty_table(words: int, letters: int) -> WordTable:
    slots = np.zeros((2 << (words - 1).bit_length(), 2), np.uint64)
    return WordTable(slots, np.empty(letters, np.uint8), np.zeros(words + 1, np.int64))


class Words:
    """The distinct tokens of some bytes, numbered as first seen."""

    def __init__(self) -> None:
        self._table = _empty_table(_FIRST_WORDS, 16 * _FIRST_WORDS)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def load(self) -> int:
        """The memory that the words take, in words of ordinary length."""
        return max(self._size, int(self._table.starts[self._size]) // 16)

    def spellings(self, first: int = 0) -> bytes:
        """Every word from number `first` on, followed by a space."""
        starts = self._table.starts
        return self._table.spellings[starts[first] : starts[self._size]].tobytes()

    def add_text(self, text: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Each token's id, and the number of tokens before each line break."""
        padded = np.frombuffer(text + PADDING, np.uint8)
        if len(padded) >= 2**31:
            raise ValueError("a token, a text or a vocabulary cannot be longer than 2 GB")
        bounds, line_ends = np.empty(len(padded), np.int32), np.empty(len(padded), np.int32)
        tokens, lines = find_tokens(padded, bounds, line_ends)
        ids, done = np.empty(tokens, np.int32), 0
        while True:
            more, self._size = scan(padded, bounds[2 * done :], self._table, self._size, ids[done:])
            if (done := done + more) == tokens:
                return ids, line_ends[:lines].copy()
            self._grow()

    def _grow(self) -> None:
        spellings, words = self.spellings(), len(self._table.starts) - 1
        self._table = _empty_table(
            4 * words if self._size == words else words, 4 * len(self._table.spellings)
        )
        self._size = 0
        Words.add_text(self, spellings)


class ProseWords(Words):
    """`Words` of the "words" tokenizer, which runs once on each distinct run of non-spaces.

    Args:
        errors: What `bytes.decode` does with text that is not UTF-8.
    """

    def __init__(self, errors: str) -> None:
        super().__init__()
        self._errors, self._runs = errors, Words()
        # Run r is the words `_words[_starts[r] : _starts[r + 1]]`.
        self._words, self._starts = np.empty(0, np.int32), np.zeros(1, np.intp)

    @property
    def load(self) -> int:
        """The memory that the runs and words take, in words of ordinary length."""
        return self._runs.load + super().load

    def add_text(self, text: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Each token's id, and the number of tokens before each line break."""
        known = len(self._runs)
        runs, line_ends = self._runs.add_text(text)
        new = self._runs.spellings(known).replace(b" ", b"\n").decode(errors=self._errors)
        words, ends = super().add_text(separate_words(new).encode(errors=self._errors))
        self._starts = np.concatenate([self._starts, ends.astype(np.intp) + len(self._words)])
        self._words = np.concatenate([self._words, words])

        starts = self._starts.take(runs)
        lengths = self._starts[1:].take(runs) - starts
        before = np.concatenate([[0], lengths.cumsum()], dtype=np.intp)
        places = np.repeat(starts - before[:-1], lengths) + np.arange(before[-1], dtype=np.intp)
        return self._words.take(places), before[line_ends]
