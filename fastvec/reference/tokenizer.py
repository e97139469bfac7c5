"""The twin of `kernels.tokenizer`."""

import io

import numpy as np


def encode(text: bytes) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The words as first seen, each token's id, and where each sentence starts and ends."""
    lines = [line.split() for line in io.TextIOWrapper(io.BytesIO(text), "utf-8")]
    index: dict[str, int] = {}
    ids = [index.setdefault(word, len(index)) for line in lines for word in line]
    return list(index), np.array(ids, np.int32), np.cumsum([0, *map(len, filter(None, lines))])
