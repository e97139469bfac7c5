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
    kept = np.flatnonzero(_survives(choices[ids, 1], key, 0))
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


def draw_noise(table: np.ndarray, start: int, count: int) -> np.ndarray:
    """Walker's alias method, at points in 2**64 that step by the golden ratio.

    A point times the table's length has a whole part, the slot, and a fraction. Below the slot's
    threshold, that gives the slot's own word, and otherwise its alias.

    Args:
        table: Each slot's threshold in 2**31, and its alias.
        start: The first point.
        count: How many words to draw.

    Returns:
        The words.
    """
    points, size = np.uint64(start) + np.arange(count, dtype=np.uint64) * _GOLDEN, len(table)
    high, low = (half.astype(np.int64) for half in np.divmod(points, np.uint64(2**32)))
    slots, fractions = np.divmod(high * size + (low * size >> 32), 2**32)
    return np.where(fractions // 2 < table[slots, 0], slots, table[slots, 1])


def repeat_document(
    ids: np.ndarray,
    choices: np.ndarray,
    key: int,
    epoch: int,
    size: int,
    least: int,
    most: int,
    table: np.ndarray,
    noise: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The draws for one epoch of inference on one document.

    Args:
        ids: Its tokens.
        choices: As for `draw_text`.
        key: The document's own.
        epoch: Which epoch.
        size: The centres in a tile.
        least: The smallest window size.
        most: The largest.
        table: As for `draw_noise`.
        noise: The noise words of a tile.

    Returns:
        The rows of the survivors, each tile's window size, and a row of noise words for each tile.
    """
    key = _number(key, epoch)
    words = choices[ids[_survives(choices[ids, 1], key, 1)], 0]
    # Window sizes go round from a random start, and the noise goes on from the same number.
    start, sizes, tiles = _number(key, 0), most - least + 1, -(-len(words) // size)
    reaches = least + (start % sizes + np.arange(tiles, dtype=np.int64)) % sizes
    return words, reaches, draw_noise(table, start, 1 + tiles * noise)[1:].reshape(tiles, noise)


def _number(key: int, position: int) -> int:
    return int(random_bits(key, np.array([position]))[0])


def _survives(chances: np.ndarray, key: int, first: int) -> np.ndarray:
    return random_bits(key, first + np.arange(len(chances))) >> np.uint64(33) < chances
