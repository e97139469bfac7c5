"""Splitting UTF-8 bytes into the tokens of `str.split()`, and numbering them as first seen."""

from typing import NamedTuple

import numpy as np

from fastvec.kernels.jit import inline, kernel

_LETTER, _SPACE, _LINE_END, _MAYBE_SPACE = range(4)
_KINDS = np.zeros(256, np.uint8)
_KINDS[[0x09, 0x0B, 0x0C, 0x1C, 0x1D, 0x1E, 0x1F, 0x20]] = _SPACE
_KINDS[[0x0A, 0x0D]] = _LINE_END
_KINDS[[0xC2, 0xE1, 0xE2, 0xE3]] = _MAYBE_SPACE

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED = np.uint64(1 << 63)
_PACKED_BYTES = 7


class WordTable(NamedTuple):
    """An open-addressed hash table of words."""

    slots: np.ndarray  # uint64 (power of two, 2): a word's key, 0 when free, and its id.
    spellings: np.ndarray  # uint8: every word, followed by a space.
    starts: np.ndarray  # int64: where each word's spelling starts, and the last one's ends.


@inline
def _wide_space_length(text: np.ndarray, at: int) -> int:
    """The bytes of the non-ASCII white space that starts here, or 0."""
    if at + 1 >= len(text):
        return 0
    code = np.int64(text[at]) << 8 | text[at + 1]
    if (code == 0xC285) | (code == 0xC2A0):
        return 2
    if at + 2 >= len(text):
        return 0
    code = code << 8 | text[at + 2]
    typographic = (code >= 0xE28080) & (code <= 0xE2808A) | (code == 0xE280AF) | (code == 0xE2819F)
    others = (code == 0xE19A80) | (code == 0xE280A8) | (code == 0xE280A9) | (code == 0xE38080)
    return 3 if typographic | others else 0


@kernel
def scan(
    text: np.ndarray, table: WordTable, size: int, ids: np.ndarray, line_ends: np.ndarray
) -> tuple[int, int, int, int]:
    """Number the tokens of `text`, adding to a table that holds `size` words.

    `line_ends` gets the number of tokens before each line break, of which CR LF is one. Stops early
    at a word that does not fit. Returns the bytes read, tokens, line ends, and the new size.
    """
    slots, spellings, starts = table
    at = tokens = lines = 0
    while at < len(text):
        begin, key, kind, gap = at, np.uint64(0), _SPACE, 1
        while at < len(text):
            byte = text[np.uint64(at)]
            kind = _KINDS[byte]
            if kind != _LETTER:
                gap = _wide_space_length(text, at) if kind == _MAYBE_SPACE else 1
                if gap:
                    break
            key = (key << np.uint64(8) | np.uint64(byte)) ^ (key >> np.uint64(56)) * _MIXER
            at += 1
        length = at - begin
        if length:
            # A short word is its own key. Only a longer one needs its spelling compared.
            key |= _HASHED if length > _PACKED_BYTES else np.uint64(length << 56)
            slot = np.int64((key ^ key >> np.uint64(29)) * _MIXER >> np.uint64(32))
            while True:
                slot &= len(slots) - 1
                found, word = slots[slot, 0], np.int64(slots[slot, 1])
                if found == 0:
                    word, start = np.int64(size), starts[size]
                    if size + 1 == len(starts) or start + length >= len(spellings):
                        return begin, tokens, lines, size
                    for k in range(length):
                        spellings[start + k] = text[begin + k]
                    spellings[start + length] = 0x20
                    slots[slot, 0], slots[slot, 1] = key, word
                    size += 1
                    starts[size] = start + length + 1
                    break
                if found == key:
                    if length <= _PACKED_BYTES:
                        break
                    start, same = starts[word], 0
                    if starts[word + 1] - start == length + 1:
                        while same < length and spellings[start + same] == text[begin + same]:
                            same += 1
                    if same == length:
                        break
                slot += 1
            ids[tokens] = word
            tokens += 1
        if kind == _LINE_END and not (at > 0 and text[at] == 0x0A and text[at - 1] == 0x0D):
            line_ends[lines] = tokens
            lines += 1
        at += gap
    return len(text), tokens, lines, size
