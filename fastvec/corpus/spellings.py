"""A corpus's words as UTF-8. Most are too rare for a model, and need never become strings."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastvec._support.ragged import ragged_range


def listed(words: list[Any] | bytes) -> list[Any]:
    """Words as a list, given either that or their UTF-8 with a space after each."""
    if isinstance(words, bytes):
        return words.decode(errors="surrogatepass").split(" ")[:-1]
    return words


class Spellings(Sequence[str]):
    """Word w, with a space after it, is `text[starts[w] : starts[w + 1]]`."""

    def __init__(self, text: bytes, starts: np.ndarray) -> None:
        self._text, self._starts = text, starts

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[str]:
        return iter(listed(self._text))

    def __getitem__(self, word: int) -> str:  # type: ignore[override]
        return self.take(np.array([range(len(self))[word]]))[0]

    def take(self, words: np.ndarray) -> list[str]:
        # Each byte needs an index. In int32, those take about as much memory as the strings will.
        dtype = np.int32 if len(self._text) < 2**31 else np.int64
        places = ragged_range(self._starts[words], self._starts[words + 1], dtype)
        return listed(np.frombuffer(self._text, np.uint8)[places].tobytes())


def keys_at(keys: Sequence[Any], words: np.ndarray) -> list[Any]:
    """The keys of these ids."""
    if isinstance(keys, Spellings):
        return keys.take(words)
    return [keys[word] for word in words.tolist()]
