"""A growing table of words around the tokenizer kernel."""

import numpy as np

from fastvec.kernels.tokenizer import WordTable, scan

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

    def spellings(self, first: int = 0) -> bytes:
        """Every word from number `first` on, followed by a space."""
        starts = self._table.starts
        return self._table.spellings[starts[first] : starts[self._size]].tobytes()

    def add_text(self, text: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Each token's id, and the number of tokens before each line break."""
        rest = np.frombuffer(text, np.uint8)
        ids, line_ends = np.empty((2, len(text) // 2 + 2), np.int32)
        tokens = lines = 0
        while True:
            read, more_tokens, more_lines, self._size = scan(
                rest, self._table, self._size, ids[tokens:], line_ends[lines:]
            )
            line_ends[lines : lines + more_lines] += tokens
            rest, tokens, lines = rest[read:], tokens + more_tokens, lines + more_lines
            if not len(rest):
                return ids[:tokens], line_ends[:lines]
            self._grow()

    def _grow(self) -> None:
        spellings, words = self.spellings(), len(self._table.starts) - 1
        self._table = _empty_table(
            4 * words if self._size == words else words, 4 * len(self._table.spellings)
        )
        self._size = 0
        self.add_text(spellings)
