"""Write word2vec text, word2vec binary and GloVe text."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from fastvec.storage.streams import Source, writing
from fastvec.vectors import native
from fastvec.vectors.decimals import BLOCK_VALUES, format_rows
from fastvec.vectors.table import KEY_TYPES, VectorTable
from fastvec.vectors.text_format import is_number

_UNREADABLE_IN_TEXT = re.compile(r"[\0\t\n\r\ud800-\udfff]|^ .|. $|  |^$")
_UNREADABLE_IN_BINARY = re.compile(r"[ \n\ud800-\udfff]|^$")


def save_word2vec(
    wv: VectorTable,
    path: Source,
    fvocab: Source | None = None,
    binary: bool = False,
    total_vec: int | None = None,
    write_header: bool = True,
    prefix: str = "",
    append: bool = False,
    sort_attr: str | None = None,
) -> None:
    """Save `wv` to `path`, with the arguments of `KeyedVectors.save_word2vec_format`."""
    keys, vectors = native.filled_rows(wv)
    labels = encode_keys(keys, binary, prefix)
    if not vectors.shape[1] or not (keys or write_header or append):
        raise ValueError("there are no values to save")
    if isinstance(path, str | os.PathLike):
        if binary and not (write_header or append):
            raise ValueError("a binary file cannot be read without its header")
        if isinstance(fvocab, str | os.PathLike) and os.path.realpath(fvocab) == os.path.realpath(
            path
        ):
            raise ValueError("fvocab must be another file than the vectors'")
    if not write_header and keys and labels[0].startswith("\ufeff".encode()):
        raise ValueError(f"cannot save {keys[0]!r} first: it would be read as a byte-order mark")
    native.warn_of_phrases(wv, path)
    wv.allocate_vecattrs()
    attribute = sort_attr or "count"
    ranks = wv.expandos[attribute][: len(keys)] if attribute in wv.expandos else None
    if ranks is None and fvocab is not None:
        raise ValueError(f"cannot save a vocabulary: the keys have no attribute {attribute!r}")
    order = np.arange(len(keys))
    if ranks is not None and sort_attr:
        order = order[::-1][np.argsort(ranks[::-1], kind="stable")][::-1]

    step = max(1, BLOCK_VALUES // vectors.shape[1])
    with ExitStack() as stack:
        if ranks is not None and fvocab is not None:
            lines = (labels[row] + f" {ranks[row]}\n".encode() for row in order)
            stack.enter_context(writing(fvocab, append)).writelines(lines)
        stream = stack.enter_context(writing(path, append))
        if write_header:
            count = len(keys) if total_vec is None else total_vec
            stream.write(f"{count} {vectors.shape[1]}\n".encode())
        for start in range(0, len(keys), step):
            rows = order[start : start + step].tolist()
            with np.errstate(over="ignore"):
                block = vectors[rows].astype("<f4") if binary else vectors[rows]
            check_finite(block, keys, rows)
            texts = [b" " + row.tobytes() for row in block] if binary else format_rows(block)
            pairs = zip(rows, texts, strict=True)
            stream.write(b"".join([labels[row] + text + b"\n" for row, text in pairs]))


def encode_keys(keys: Iterable[Any], binary: bool, prefix: str = "") -> list[bytes]:
    """The `keys` after `prefix`, as text or `binary`. Refuses one that could not be read back."""
    unreadable = _UNREADABLE_IN_BINARY if binary else _UNREADABLE_IN_TEXT
    labels: dict[bytes, Any] = {}
    for key in keys:
        text = f"{prefix}{key}"
        if not isinstance(key, KEY_TYPES):
            raise ValueError(f"cannot save {key!r}: keys must be strings or integers")
        if unreadable.search(text) or (" " in text and is_number(text.rpartition(" ")[2])):
            problem = "it could not be read back"
        elif (label := text.encode()) in labels:
            problem = f"it would be written just like {labels[label]!r}"
        else:
            labels[label] = key
            continue
        raise ValueError(
            f"cannot save the key {key!r} as {'word2vec binary' if binary else 'text'}: {problem}. "
            "The .fastvec format, which save() writes, holds any key"
        )
    return list(labels)


def check_finite(block: np.ndarray, keys: list[Any], rows: Sequence[int]) -> None:
    """Refuse NaN and infinity in a `block` of vectors, those of these `rows` of `keys`."""
    if not (finite := np.isfinite(block).all(axis=1)).all():
        key = keys[rows[int(finite.argmin())]]
        raise ValueError(f"cannot save {key!r}: its vector holds NaN or infinity")
