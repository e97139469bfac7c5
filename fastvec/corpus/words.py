"""A growing table of words around the tokenizer kernel."""

import numpy as np

from fastvec.kernels.tokenizer import WordTable, scan


def _empty_table(words: int, letters: int) -> WordTable:
    slots = np.zeros((2 << (words - 1).bit_length(), 2), np.uint64)
    starts, counts = np.zeros(words + 1, np.int64), np.zeros(words, np.int64)
    return WordTable(slots, np.empty(letters, np.uint8), starts, counts)


class Words:
    """The distinct tokens of some bytes, numbered as first seen, with their counts."""

    def __init__(self, expected: int = 16) -> None:
        self._table = _empty_table(expected, 16 * expected)
        self._size = 0

    @property
    def spellings(self) -> bytes:
        """Every word, followed by a space."""
        return self._table.spellings[: self._table.starts[self._size]].tobytes()

    @property
    def counts(self) -> np.ndarray:
        return self._table.counts[: self._size]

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

    def add_words(self, other: "Words") -> np.ndarray:
        """Add another table's words and counts. Returns their ids here."""
        ids, _ = self.add_text(other.spellings)
        self.counts[ids] += other.counts - 1
        return ids

    def _grow(self) -> None:
        spellings, counts = self.spellings, self.counts
        words, letters = len(self._table.counts), len(self._table.spellings)
        self._table = _empty_table(2 * words if self._size == words else words, 2 * letters)
        self._size = 0
        self.add_text(spellings)
        self.counts[:] = counts
