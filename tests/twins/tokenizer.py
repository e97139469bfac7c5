"""Tokenizing with Python's own `str.split`."""

import io

import numpy as np


def encode(text: bytes, keep_blank: bool = False) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Split UTF-8 text into lines, and those at whitespace.

    Returns the words as first seen, each token's id, and the sentences' offsets.
    """
    newline = "\n" if b"\n" in text.rstrip() else None  # Otherwise a CR ends a line too.
    lines = [line.split() for line in io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=newline)]
    index: dict[str, int] = {}
    ids = [index.setdefault(word, len(index)) for line in lines for word in line]
    lengths = [len(line) for line in lines if line or keep_blank]
    return list(index), np.array(ids, np.int32), np.cumsum([0, *lengths], dtype=np.int64)
