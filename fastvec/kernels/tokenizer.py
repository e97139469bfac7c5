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
_PACKED_BYTES = 11
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_HALF = np.uint64(32)

PADDING = b" " * 16
"""Must end the text, since words are loaded eight bytes at a time."""


class WordTable(NamedTuple):
    """An open-addressed hash table of words."""

    slots: np.ndarray  # uint64 (power of two, 2): a word's key; its tag, above its id. 0 when free.
    spellings: np.ndarray  # uint8: every word, followed by a space.
    starts: np.ndarray  # int64: where each word's spelling starts, and the last one's ends.


@inline
def _wide_space_length(text: np.ndarray, at: int) -> int:
    """The bytes of the non-ASCII white space that starts here, or 0."""
    code = np.int64(text[at]) << 8 | text[at + 1]
    if (code == 0xC285) | (code == 0xC2A0):
        return 2
    code = code << 8 | text[at + 2]
    typographic = (code >= 0xE28080) & (code <= 0xE2808A) | (code == 0xE280AF) | (code == 0xE2819F)
    others = (code == 0xE19A80) | (code == 0xE280A8) | (code == 0xE280A9) | (code == 0xE38080)
    return 3 if typographic | others else 0


@kernel
def find_tokens(text: np.ndarray, bounds: np.ndarray, line_ends: np.ndarray) -> tuple[int, int]:
    """Write where token t starts and ends to `bounds[2t]` and `bounds[2t + 1]`.

    `line_ends` gets the number of tokens before each line break, of which CR LF is one. Returns the
    numbers of tokens and of line breaks.
    """
    edges = lines = 0
    at = np.int64(0)  # A literal 0 would compile the helper twice.
    while at < len(text):
        kind = _KINDS[text[np.uint64(at)]]
        is_letter, step = kind == _LETTER, 1
        if kind == _MAYBE_SPACE:
            length = _wide_space_length(text, at)
            is_letter, step = length == 0, length + (length == 0)
        elif kind == _LINE_END:
            line_ends[lines] = (edges + 1) >> 1
            lines += 1
            step += (text[at] == 0x0D) & (text[at + 1] == 0x0A)
        # An odd number of edges means inside a token. No branch depends on where one ends.
        bounds[np.uint64(edges)] = at
        edges += (edges & 1) ^ is_letter
        at += step
    return edges >> 1, lines


@inline
def _load(text: np.ndarray, at: int, count: int) -> np.uint64:
    """`count` bytes, or the first eight of them, as one number. The loop compiles to one load."""
    number = np.uint64(0)
    for k in range(8):
        number |= np.uint64(text[np.uint64(at + k)]) << np.uint64(8 * k)
    return number & _LOW_BYTES[np.uint64(count if count < 8 else 8)]


@kernel
def scan(
    text: np.ndarray, bounds: np.ndarray, table: WordTable, size: int, ids: np.ndarray
) -> tuple[int, int]:
    """Fill `ids` for the tokens in `bounds`, adding to a table that holds `size` words.

    Stops early at a word that does not fit. Returns the tokens done, and the table's new size.
    """
    slots, spellings, starts = table
    for token in range(len(ids)):
        begin = np.int64(bounds[2 * token])
        length = bounds[2 * token + 1] - begin
        # A short word is all in its key and tag. A longer one's key is a hash.
        key, rest = _load(text, begin, length), _load(text, begin + 8, (length - 8) * (length > 8))
        tag = rest & _LOW_BYTES[3] | np.uint64((length if length < 255 else 255) << 24)
        at = 8 if length > _PACKED_BYTES else length
        while at < length:
            key = (key ^ key >> _HALF) * _MIXER ^ _load(text, begin + at, length - at)
            at += 8
        slot = np.int64(((key ^ key >> _HALF) * _MIXER ^ tag) * _MIXER >> _HALF)
        while True:
            slot &= len(slots) - 1
            entry = slots[slot, 1]
            word = np.int64(entry & _LOW_BYTES[4])
            if entry == 0:
                word, start = np.int64(size), starts[size]
                if size + 1 == len(starts) or start + length >= len(spellings):
                    return token, size
                for k in range(length):
                    spellings[start + k] = text[begin + k]
                spellings[start + length] = 0x20
                slots[slot, 0], slots[slot, 1] = key, tag << _HALF | np.uint64(word)
                size += 1
                starts[size] = start + length + 1
                break
            if (slots[slot, 0] == key) & (entry >> _HALF == tag):
                if length <= _PACKED_BYTES:
                    break
                start, same = starts[word], 0
                if starts[word + 1] - start == length + 1:
                    while same < length and spellings[start + same] == text[begin + same]:
                        same += 1
                if same == length:
                    break
            slot += 1
        ids[token] = word
    return len(ids), size
