"""Every random choice of word2vec: subsampling, window sizes and negatives.

A draw is a hash of a key and a position, so it does not depend on which thread makes it.
"""

import numpy as np

from fastvec.kernels.jit import inline, kernel

_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


@inline
def random_bits(key: np.uint64, position: int) -> np.uint64:
    """Output number `position` of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = key + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@kernel
def draw_windows(
    ids: np.ndarray,
    offsets: np.ndarray,
    sentence: int,
    begin: int,
    end: int,
    fates: np.ndarray,
    window: int,
    shrink: bool,
    key: np.uint64,
    out: np.ndarray,
) -> tuple[int, int]:
    """Subsample `ids[begin:end]`, which starts in `sentence`, and give each survivor its window.

    `fates[i]` is the row for id `i`, and its chance in 2**31 to survive. The rows of `out` get
    the survivors, and where each one's window starts and stops among them. A sentence that runs
    past either end lends up to `window` more survivors as context.
    Returns where the survivors of `begin:end` start and stop.
    """
    words, starts, stops = out[0], out[1], out[2]
    at, lent = begin, 0
    while at > offsets[sentence] and lent < window:
        at -= 1
        lent += np.int64(random_bits(key, at) >> np.uint64(33)) < fates[ids[at], 1]
    size = last = 0
    while at < end:
        first, sentence_end = size, offsets[sentence + 1]
        most = len(words)
        while at < sentence_end and size < most:
            bits, token = random_bits(key, at), np.uint64(ids[at])
            # Always written, and overwritten if dropped: a branch here could not be predicted.
            words[np.uint64(size)] = fates[token, 0]
            shortening = np.int64((bits & _LOW) * np.uint64(window) >> _HALF)
            stops[np.uint64(size)] = window - shortening * shrink
            size += np.int64(bits >> np.uint64(33)) < fates[token, 1]
            at += 1
            if at == end:
                last, most = size, size + window * (size > lent)
        for centre in range(first, size):
            reach = stops[centre]
            starts[centre] = max(centre - reach, first)
            stops[centre] = min(centre + reach + 1, size)
        sentence += 1
    return lent, last


@kernel
def draw_noise(table: np.ndarray, key: np.uint64, out: np.ndarray) -> None:
    """Fill `out` from an alias table, whose rows hold a threshold in 2**31 and an alias."""
    for at in range(len(out)):
        bits = random_bits(key, at)
        slot = (bits >> _HALF) * np.uint64(len(table)) >> _HALF
        threshold, alias = np.int64(table[slot, 0]), np.int64(table[slot, 1])
        # A mask, since a branch here could not be predicted.
        below = np.int64((bits & _LOW) >> np.uint64(1)) - threshold >> 32
        out[at] = alias + (np.int64(slot) - alias & below)
