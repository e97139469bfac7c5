"""Every random choice of word2vec: subsampling, window sizes and negatives.

A draw is a hash of a key and a position, so it does not depend on which thread makes it.
"""

from typing import NamedTuple

import numpy as np

from fastvec.kernels.addresses import address, choose
from fastvec.kernels.jit import inline, kernel
from fastvec.kernels.simd import minimum, prefetch, zeros
from fastvec.kernels.tile import EXAMPLES

GOLDEN = 0x9E3779B97F4A7C15
"""2**64 over the golden ratio. Its multiples, modulo 2**64, spread as evenly as any can."""

_AHEAD = 48
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


class Text(NamedTuple):
    """The words of a chunk that survive subsampling, and the tiles that train on them."""

    words: np.ndarray  # int32: the model's row for each place.
    sentences: np.ndarray  # int32: each place's sentence, and three spare entries.
    bounds: np.ndarray  # int32: sentence s has the places `bounds[s]:bounds[s + 1]`,
    documents: np.ndarray  # int64: and this number in the corpus.
    tiles: np.ndarray  # int32: tile t has the centres `tiles[t]:tiles[t + 1]`,
    reaches: np.ndarray  # int32: this window size,
    rates: np.ndarray  # float32: and this learning rate.


@inline
def random_bits(key: np.uint64, position: int) -> np.uint64:
    """Output number `position` of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = key + np.uint64(position) * np.uint64(GOLDEN)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@inline
def survives(choices: np.ndarray, word: int, key: np.uint64, position: int) -> bool:
    """`choices[word]` holds the word's row, and its chance in 2**31 to survive subsampling."""
    return np.int64(random_bits(key, position) >> np.uint64(33)) < choices[np.uint64(word), 1]


@kernel
def draw_text(
    ids: np.ndarray,
    offsets: np.ndarray,
    sentence: int,
    begin: int,
    end: int,
    choices: np.ndarray,
    margin: int,
    key: np.uint64,
    text: Text,
) -> tuple[int, int, int]:
    """Subsample `ids[begin:end]`, which starts in `sentence`, into the first four parts of `text`.

    A sentence that runs past either end lends up to `margin` more survivors as context.
    Returns the places where the survivors of `begin:end` start and stop, and the sentences.
    """
    at = begin
    while at < end and not survives(choices, ids[at], key, at):
        at += 1
    if at == end:  # So that each chunk of a long run of dropped words need not cross that run.
        return 0, 0, 0
    at, first = begin, 0
    while at > offsets[sentence] and first < margin:
        at -= 1
        first += survives(choices, ids[at], key, at)
    size = count = last = 0
    line = zeros(1, 1)
    while at < end:
        text.bounds[count], text.documents[count] = size, sentence
        stop, most = offsets[sentence + 1], len(text.words)
        while at < stop and size < most:
            # Always written, and overwritten if dropped: a branch here could not be predicted.
            prefetch(
                address(choices, ids[np.uint64(minimum(at + _AHEAD, len(ids) - 1))]), line, False
            )
            word = ids[np.uint64(at)]
            text.words[np.uint64(size)] = choices[np.uint64(word), 0]
            text.sentences[np.uint64(size)] = count
            size += survives(choices, word, key, at)
            at += 1
            if at == end:
                last, most = size, size + margin
        count += size > text.bounds[count]
        sentence += 1
    text.bounds[count] = size
    return first, last, count


@kernel
def shuffle_sentences(text: Text, key: np.uint64) -> None:
    """Put each sentence's words in a random order, by Fisher and Yates's method."""
    for place in range(len(text.words)):
        first = text.bounds[text.sentences[place]]
        bits = random_bits(key, place) >> _HALF
        other = first + np.int64(bits * np.uint64(place - first + 1) >> _HALF)
        text.words[place], text.words[other] = text.words[other], text.words[place]


@inline
def noise_word(table: np.ndarray, point: np.uint64) -> int:
    """The word at a `point` in 2**64, by an alias table of thresholds in 2**31 and aliases."""
    size = np.uint64(len(table))
    scaled = (point >> _HALF) * size + ((point & _LOW) * size >> _HALF)
    slot = scaled >> _HALF
    threshold, alias = np.int64(table[slot, 0]), np.int64(table[slot, 1])
    return choose(np.int64((scaled & _LOW) >> np.uint64(1)) < threshold, np.int64(slot), alias)


@kernel
def draw_noise(table: np.ndarray, start: np.uint64, out: np.ndarray) -> None:
    """Fill `out` from points that step by the golden ratio.

    Each word then comes almost exactly as often as it should, where independent draws would
    give it a count that varies by its square root.
    """
    for at in range(len(out)):
        out[at] = noise_word(table, start + np.uint64(at) * np.uint64(GOLDEN))


@kernel
def repeat_documents(
    ids: np.ndarray,
    offsets: np.ndarray,
    choices: np.ndarray,
    keys: np.ndarray,
    first_epoch: int,
    rates: np.ndarray,
    least: int,
    most: int,
    text: Text,
    table: np.ndarray,
    noise: np.ndarray,
) -> int:
    """Fill `text` with each document, subsampled anew for each of `rates`. Returns its tiles.

    No tile spans two documents, and each has its own row of `noise`. So a document's draws follow
    from its key alone, whatever others come with it.
    """
    size = count = tiles = 0
    for document in range(len(keys)):
        for epoch in range(len(rates)):
            key, first = random_bits(keys[document], first_epoch + epoch), size
            for at in range(offsets[document], offsets[document + 1]):
                text.words[np.uint64(size)] = choices[np.uint64(ids[at]), 0]
                text.sentences[np.uint64(size)] = count
                size += survives(choices, ids[at], key, at - offsets[document] + 1)
            text.bounds[count], text.documents[count] = first, document
            count, point = count + 1, random_bits(key, 0)
            reach = np.int64(point % np.uint64(most - least + 1))
            for place in range(first, size, EXAMPLES):
                tile, tiles = np.uint64(tiles), tiles + 1
                text.tiles[tile], text.rates[tile] = place, rates[epoch]
                text.reaches[tile], reach = least + reach, (reach + 1) % (most - least + 1)
                for k in range(noise.shape[1]):
                    point += np.uint64(GOLDEN)
                    noise[tile, np.uint64(k)] = noise_word(table, point)
    text.bounds[count] = text.tiles[tiles] = size
    return tiles
