"""The twin of `kernels.tokenizer`."""

import io

import numpy as np


def encode(text: bytes, keep_blank: bool = False) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The words as first seen, each token's id, and where each sentence starts and ends."""
    lines = [line.split() for line in io.TextIOWrapper(io.BytesIO(text), "utf-8")]
    index: dict[str, int] = {}
    ids = [index.setdefault(word, len(index)) for line in lines for word in line]
    lengths = [len(line) for line in lines if line or keep_blank]
    return list(index), np.array(ids, np.int32), np.cumsum([0, *lengths], dtype=np.int64)
