"""The twins of `kernels.draws`. A draw is a hash of a key and a position."""

from typing import NamedTuple

import numpy as np

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Text(NamedTuple):
    """Words that survived subsampling, and the tiles that train on them.

    Attributes:
        words: The model's row for each place.
        sentences: Each place's sentence.
        bounds: Sentence s has the places `bounds[s]:bounds[s + 1]`.
        documents: Each sentence's number in the corpus.
        tiles: Tile t has the centres `tiles[t]:tiles[t + 1]`.
        reaches: Each tile's window size.
        rates: Each tile's learning rate.
    """

    words: np.ndarray
    sentences: np.ndarray
    bounds: np.ndarray
    documents: np.ndarray
    tiles: np.ndarray
    reaches: np.ndarray
    rates: np.ndarray


def random_bits(key: int, positions: np.ndarray) -> np.ndarray:
    """SplitMix64 (Steele, Lea and Flood, 2014).

    Args:
        key: The generator's first state.
        positions: Which of its outputs to take.

    Returns:
        A uint64 for each.
    """
    bits = np.uint64(key) + positions.astype(np.uint64) * _GOLDEN
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def draw_text(
    ids: np.ndarray, offsets: np.ndarray, choices: np.ndarray, key: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Subsample a whole corpus. A sentence with no survivor is left out.

    Args:
        ids: Its tokens.
        offsets: Where each sentence starts, and where the last one ends.
        choices: For each of its words, the model's row and the chance in 2**31 to survive.
        key: Of the draws.

    Returns:
        The first four parts of a `Text`.
    """
    kept = np.flatnonzero(random_bits(key, np.arange(len(ids))) >> np.uint64(33) < choices[ids, 1])
    sizes = np.diff(kept.searchsorted(offsets))
    documents = np.flatnonzero(sizes)
    sentences = np.repeat(np.arange(len(documents)), sizes[documents])
    return choices[ids[kept], 0], sentences, np.append(0, np.cumsum(sizes[documents])), documents


def shuffle_sentences(words: np.ndarray, bounds: np.ndarray, key: int) -> np.ndarray:
    """Fisher and Yates's shuffle: each word swaps with a random one up to it in its sentence.

    Args:
        words: As in a `Text`.
        bounds: As in a `Text`.
        key: Of the draws.

    Returns:
        The shuffled words.
    """
    shuffled, firsts = words.tolist(), np.repeat(bounds[:-1], np.diff(bounds)).tolist()
    fractions = (random_bits(key, np.arange(len(words))) >> np.uint64(32)).tolist()
    for place, (first, fraction) in enumerate(zip(firsts, fractions, strict=True)):
        other = first + fraction * (place - first + 1) // 2**32
        shuffled[place], shuffled[other] = shuffled[other], shuffled[place]
    return np.array(shuffled, words.dtype)


def draw_noise(table: np.ndarray, key: int, count: int) -> np.ndarray:
    """The first `count` noise words of the sequence with this key."""
    return noise_at(table, random_bits(key, np.arange(count)))


def noise_at(table: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Walker's alias method, at points in 2**64.

    A point times the table's length has a whole part, the slot, and a fraction. Below the slot's
    threshold, that gives the slot's own word, and otherwise its alias.

    Args:
        table: Each slot's threshold in 2**31, and its alias.
        points: Where to draw.

    Returns:
        The words.
    """
    size = len(table)
    high, low = (half.astype(np.int64) for half in np.divmod(points, np.uint64(2**32)))
    slots, fractions = np.divmod(high * size + (low * size >> 32), 2**32)
    return np.where(fractions // 2 < table[slots, 0], slots, table[slots, 1])


def window_sizes(key: int, count: int, least: int, most: int) -> np.ndarray:
    """The window sizes of a text's tiles, at points in 2**64 that step by the golden ratio.

    Args:
        key: The first point.
        count: The number of tiles.
        least: The smallest size.
        most: The largest.

    Returns:
        A size for each tile.
    """
    points = np.uint64(key) + np.arange(count, dtype=np.uint64) * _GOLDEN
    return least + ((points >> np.uint64(32)).astype(np.int64) * (most - least + 1) >> 32)
