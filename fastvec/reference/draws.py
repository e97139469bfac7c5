"""The twins of `kernels.draws`."""

import numpy as np


def random_bits(key: int, positions: np.ndarray) -> np.ndarray:
    bits = np.uint64(key) + positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def _halves(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (bits >> np.uint64(32)).astype(np.int64), bits.astype(np.uint32).astype(np.int64)


def draw_windows(
    ids: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    keep: np.ndarray,
    window: int,
    shrink: bool,
    key: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a whole corpus: the survivors, and where each one's window starts and stops."""
    high, low = _halves(random_bits(key, np.arange(len(ids))))
    survivors = np.flatnonzero(high // 2 < keep[ids])
    reach = window - shrink * (low[survivors] * window >> 32)
    bounds, places = survivors.searchsorted(offsets), np.arange(len(survivors))
    sentence = np.repeat(np.arange(len(offsets) - 1), np.diff(bounds))
    starts = np.maximum(places - reach, bounds[sentence])
    stops = np.minimum(places + reach + 1, bounds[sentence + 1])
    return rows[ids[survivors]], starts, stops


def draw_noise(table: np.ndarray, key: int, count: int) -> np.ndarray:
    high, low = _halves(random_bits(key, np.arange(count)))
    slots = high * len(table) >> 32
    return np.where(low // 2 < table[slots, 0], slots, table[slots, 1])
