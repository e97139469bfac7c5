"""Every random choice of word2vec: subsampling, the order of a set, and noise words.

A draw is a hash of a key and a position, so it does not depend on which thread makes it.
"""

from collections.abc import Callable

import numpy as np

from fastvec.kernels.addresses import address, choose
from fastvec.kernels.jit import inline, kernel, routine
from fastvec.kernels.simd import minimum, prefetch, zeros
from fastvec.kernels.structs import Int32s, Int64s, Struct, UInt32s

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio. Its multiples, modulo 2**64, spread as evenly as any can."""

_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_AHEAD = 48  # The table of choices is prefetched this many tokens ahead.
_LOW = np.uint64(0xFFFFFFFF)


class Text(Struct):
    """The words of one chunk of a corpus that survive subsampling."""

    # Python gives the corpus.
    ids: Int32s
    offsets: Int64s
    choices: UInt32s  # For each corpus word: its row, and its chance in 2**31 to survive.
    target_of: Int32s  # Each input word's target. It is empty if the words are the targets.
    margin: int  # Up to this many words beyond each end of the chunk serve as contexts.
    is_set: bool  # A set is not cut: it belongs to the chunk in which it starts.
    shuffle: Callable[[], None]  # This routine puts each set in a random order.

    restarts: bool  # Whether this text starts a new sequence of noise words.

    # `draw_text` fills these.
    key: np.uint64  # This keys the chunk's other draws.
    count: int  # The number of places.
    first: int  # The places `first:stop` are centres, and the others only contexts.
    stop: int
    words: Int32s  # The input word at each place.
    targets: Int32s  # The target at each place. Without `target_of`, this is the array `words`.
    sentences: Int32s  # Each place's sentence, and three spare entries.
    bounds: Int32s  # Sentence s has the places `bounds[s]:bounds[s + 1]`.
    documents: Int64s  # Each sentence's number in the corpus.


@inline
def random_bits(key: np.uint64, position: int) -> np.uint64:
    """Output number `position` of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = key + np.uint64(position) * GOLDEN
    bits = (bits ^ bits >> 30) * _MIXERS[0]
    bits = (bits ^ bits >> 27) * _MIXERS[1]
    return bits ^ bits >> 31


@inline
def below(point: np.uint64, size: int) -> int:
    """The whole number from 0 to `size - 1` that a `point` in 2**64 falls on."""
    return int(np.int64((point >> 32) * np.uint64(size) >> 32))


@inline
def _survives(text: Text, key: np.uint64, at: int) -> bool:
    return np.int64(random_bits(key, at) >> 33) < text.choices[2 * text.ids[at] + 1]


@inline
def _first_after(offsets: Int64s, token: int) -> int:
    """The first sentence that starts after a token, by bisection."""
    low, high = 0, len(offsets)
    while low < high:
        middle = low + high >> 1
        is_after = offsets[middle] > token
        low, high = choose(is_after, low, middle + 1), choose(is_after, middle, high)
    return low


@inline
def draw_text(text: Text, begin: int, end: int, key: np.uint64) -> None:
    """Subsample the tokens `begin:end`. A token's fate does not depend on its chunk."""
    ids, offsets, choices, margin = text.ids, text.offsets, text.choices, text.margin
    text.key = random_bits(random_bits(key, begin), 0)
    if text.is_set:
        begin = offsets[_first_after(offsets, begin - 1)]
        end = offsets[_first_after(offsets, end - 1)]
    at, text.count, text.first, text.stop = begin, 0, 0, 0
    while at < end and not _survives(text, key, at):
        at += 1
    if at == end:  # An empty chunk skips the search for contexts, which could be very long.
        return
    at, sentence = begin, _first_after(offsets, begin) - 1
    while at > offsets[sentence] and text.first < margin:
        at -= 1
        text.first += _survives(text, key, at)
    size = count = 0
    while at < end:
        text.bounds[count], text.documents[count] = size, sentence
        stop, most = offsets[sentence + 1], len(text.words)
        while at < stop and size < most:
            coming = ids[minimum(at + _AHEAD, len(ids) - 1)]
            prefetch(address(choices, 2 * coming), zeros(1, 1), False)
            # Every word is written, and a dropped one is overwritten. This avoids a branch.
            text.words[size], text.sentences[size] = choices[2 * ids[at]], count
            size += _survives(text, key, at)
            at += 1
            if at == end:
                text.stop, most = size, size + margin
        count += size > text.bounds[count]
        sentence += 1
    text.bounds[count] = text.count = size
    if text.is_set:
        text.shuffle()
    if len(text.target_of):
        for place in range(size):
            text.targets[place] = text.target_of[text.words[place]]


@kernel
def draw_chunk(text: Text, begin: int, end: int, key: np.uint64) -> None:
    """`draw_text`, for Python to call."""
    draw_text(text, begin, end, key)


@routine
def shuffle_sentences(text: Text) -> None:
    """Put each sentence's words in a random order, by Fisher and Yates's method."""
    for place in range(text.count):
        first = text.bounds[text.sentences[place]]
        other = first + below(random_bits(text.key, place), place - first + 1)
        text.words[place], text.words[other] = text.words[other], text.words[place]


@inline
def noise_word(table: UInt32s, point: np.uint64) -> int:
    """The word at a `point` in 2**64, by an alias table of thresholds in 2**31 and aliases."""
    size = np.uint64(len(table) >> 1)
    scaled = (point >> 32) * size + ((point & _LOW) * size >> 32)
    slot, fraction = np.int64(scaled >> 32), np.int64((scaled & _LOW) >> 1)
    return choose(fraction < table[2 * slot], slot, table[2 * slot + 1])
