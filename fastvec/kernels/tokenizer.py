"""Splitting UTF-8 bytes into the tokens of `str.split()`, and numbering them as first seen."""

import numpy as np

from fastvec.kernels.addresses import address, load_bytes
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.simd import maximum, minimum, prefetch, zeros
from fastvec.kernels.structs import Int32s, Int64s, Struct, UInt8s, UInt64s

_LETTER, _SPACE, _LINE_END, _MAYBE_SPACE = range(4)
KINDS = np.zeros(256, np.uint8)
KINDS[[0x09, 0x0B, 0x0C, 0x0D, 0x1C, 0x1D, 0x1E, 0x1F, 0x20]] = _SPACE
KINDS[0x0A] = _LINE_END
KINDS[[0xC2, 0xE1, 0xE2, 0xE3]] = _MAYBE_SPACE
FASTTEXT_KINDS = np.zeros(256, np.uint8)
FASTTEXT_KINDS[[0x00, 0x09, 0x0B, 0x0C, 0x0D, 0x20]] = _SPACE
FASTTEXT_KINDS[0x0A] = _LINE_END

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_PACKED_BYTES = 11

PADDING = b" " * 16
"""These bytes must end the text, since words are loaded eight bytes at a time."""

BATCH = 32
"""So many tokens are hashed, and their slots fetched, before the first is looked up."""


class Tokens(Struct):
    """Token t is the bytes `text[bounds[2t] : bounds[2t + 1]]`."""

    text: UInt8s
    length: int  # `find_tokens` reads so many bytes, of which the last is white space.
    kinds: UInt8s  # `KINDS`, or `FASTTEXT_KINDS` to split as fastText does.
    count: int
    bounds: Int32s
    lines: int
    line_ends: Int32s  # The number of tokens before each line feed.
    done: int  # The number of tokens that have their id.
    ids: Int32s
    hashes: UInt64s  # For each token of a batch: its key, its tag and its first slot.


class WordIndex(Struct):
    """An open-addressed hash table of words."""

    size: int
    # A slot is two numbers: a word's key, and `tag << 32 | id`. A free slot is zeros. The number of
    # slots is a power of two.
    slots: UInt64s
    spellings: UInt8s  # Every word, followed by a space.
    starts: Int64s  # Where each word's spelling starts, and the last one's ends.


@inline
def _wide_space_length(text: UInt8s, at: int) -> int:
    """The bytes of the non-ASCII white space that starts here, or 0."""
    code = np.int64(text[at]) << 8 | text[at + 1]
    if (code == 0xC285) | (code == 0xC2A0):
        return 2
    code = code << 8 | text[at + 2]
    typographic = (code >= 0xE28080) & (code <= 0xE2808A) | (code == 0xE280AF) | (code == 0xE2819F)
    others = (code == 0xE19A80) | (code == 0xE280A8) | (code == 0xE280A9) | (code == 0xE38080)
    return 3 if typographic | others else 0


@kernel
def find_tokens(tokens: Tokens) -> None:
    """Fill in `bounds` and `line_ends`, and their numbers."""
    text, edges, lines, at = tokens.text, 0, 0, 0
    while at < tokens.length:
        kind = tokens.kinds[text[at]]
        is_letter, step = kind == _LETTER, 1
        if kind == _MAYBE_SPACE:
            length = _wide_space_length(text, at)
            is_letter, step = length == 0, maximum(length, 1)
        elif kind == _LINE_END:
            tokens.line_ends[lines] = (edges + 1) >> 1
            lines += 1
        # An odd number of edges means inside a token. No branch depends on where one ends.
        tokens.bounds[edges] = at
        edges += (edges & 1) ^ is_letter
        at += step
    tokens.count, tokens.lines = edges >> 1, lines


@kernel
def scan(tokens: Tokens, index: WordIndex) -> None:
    """Give the tokens their ids, adding new words to the table. Stops at one that does not fit."""
    text, hashes, slots, spellings = tokens.text, tokens.hashes, index.slots, index.spellings
    starts, first, mask = index.starts, tokens.done, len(slots) - 2
    for token in range(first, tokens.count):
        at = 3 * (token - first & BATCH - 1)
        for k in range(0 if at else minimum(BATCH, tokens.count - token)):
            begin, end = tokens.bounds[2 * (token + k)], tokens.bounds[2 * (token + k) + 1]
            # A short word is all in its key and tag. A longer one's key is a hash.
            key = load_bytes(text, begin, end)
            rest = load_bytes(text, begin + 8, minimum(end, begin + _PACKED_BYTES))
            tag = rest | np.uint64(minimum(end - begin, 255) << 24)
            place = begin + 8 if end - begin > _PACKED_BYTES else np.int64(end)
            while place < end:
                key = (key ^ key >> 32) * _MIXER ^ load_bytes(text, place, end)
                place += 8
            slot = int(np.int64(((key ^ key >> 32) * _MIXER ^ tag) * _MIXER >> 31)) & mask
            hashes[3 * k], hashes[3 * k + 1], hashes[3 * k + 2] = key, tag, slot
            prefetch(address(slots, slot), zeros(1, 1), False)
        key, tag, slot = hashes[at], hashes[at + 1], int(np.int64(hashes[at + 2]))
        begin = tokens.bounds[2 * token]
        length = tokens.bounds[2 * token + 1] - begin
        while True:
            entry = slots[slot + 1]
            word = int(np.int64(entry)) & 0xFFFFFFFF
            if not entry:
                word = index.size
                start = starts[word]
                if word + 1 == len(starts) or start + length >= len(spellings):
                    tokens.done = token
                    return
                for k in range(length):
                    spellings[start + k] = text[begin + k]
                spellings[start + length], starts[word + 1] = 0x20, start + length + 1
                slots[slot], slots[slot + 1] = key, tag << 32 | np.uint64(word)
                index.size = word + 1
                break
            if (slots[slot] == key) & (entry >> 32 == tag):
                if length <= _PACKED_BYTES:
                    break
                start, same = starts[word], 0
                if starts[word + 1] - start == length + 1:
                    while same < length and spellings[start + same] == text[begin + same]:
                        same += 1
                if same == length:
                    break
            slot = slot + 2 & mask
        tokens.ids[token] = word
    tokens.done = tokens.count


@kernel
def renumber(ids: np.ndarray, numbers: np.ndarray, counts: np.ndarray) -> None:
    """Replace each id by its entry in `numbers`, and add 1 to the count of that number."""
    for token in range(len(ids)):
        ids[token] = number = numbers[ids[token]]
        counts[number] += 1
