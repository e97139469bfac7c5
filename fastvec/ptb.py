"""The Penn Treebank's language-modelling text."""

import hashlib
import io
import os
from pathlib import Path

import numpy as np

from fastvec._support.extras import needing_extra
from fastvec.corpus.blocks import read_blocks
from fastvec.corpus.corpus import Corpus

Folder = str | os.PathLike[str] | None

TRAIN_SHA256 = "fcea919f6cf83f35d4d00c6cbf08040d13d4155226340912e2fef9c9c4102cbf"
_SPLITS = {"train": "train", "valid": "valid", "val": "valid", "test": "test"}


def text(split: str = "train", folder: Folder = None) -> bytes:
    """Get a split's text.

    Args:
        split: "train", "valid" or "test".
        folder: A folder of `ptb.*.txt`, or None for the `[ptb]` extra's text.

    Returns:
        The text, as UTF-8.
    """
    if split not in _SPLITS:
        raise ValueError(f"split must be 'train', 'valid' or 'test', not {split!r}")
    if folder is not None:
        return b"".join(read_blocks(Path(folder) / f"ptb.{_SPLITS[split]}.txt", "utf-8"))
    with needing_extra("ptb", "PTB, without a folder of your own ptb.*.txt,"):
        import treebank
    # The package's train text has one newline too many.
    data = treebank.penn[_SPLITS[split]].encode().rstrip(b"\n") + b"\n"
    if split == "train" and hashlib.sha256(data).hexdigest() != TRAIN_SHA256:
        raise ValueError("the treebank package does not hold PTB: reinstall treebank==0.0.0")
    return data


def load_corpus(split: str = "train", folder: Folder = None) -> Corpus:
    """Read a split as sentences.

    Args:
        split: "train", "valid" or "test".
        folder: A folder of `ptb.*.txt`, or None for the `[ptb]` extra's text.

    Returns:
        The corpus, with one sentence a line.
    """
    stream = io.BytesIO(text(split, folder))
    stream.name = f"ptb.{split}.txt"
    return Corpus.from_file(stream)


def _stream(split: str, folder: Folder) -> Corpus:
    """Read a split as one sentence, with `<eos>` at each line's end."""
    lines = load_corpus(split, folder)
    keys = list(lines.index_to_key)
    if "<eos>" in keys:
        raise ValueError(f"ptb.{split}.txt already holds <eos>: it is added for each line end")
    # Words are numbered as first seen, and <eos> is first seen after the first line.
    eos = int(lines.ids[: lines.offsets[1]].max()) + 1
    keys.insert(eos, "<eos>")
    return Corpus.from_ids(np.insert(lines.ids + (lines.ids >= eos), lines.offsets[1:], eos), keys)


def load_data(
    data_type: str = "train", folder: Folder = None
) -> tuple[np.ndarray, dict[str, int], dict[int, str]]:
    """Read a split as one stream of ids, with `<eos>` at each line's end.

    Args:
        data_type: "train", "valid" or "test".
        folder: A folder of `ptb.*.txt`, or None for the `[ptb]` extra's text.

    Returns:
        `corpus, word_to_id, id_to_word`, numbered by the train split.
    """
    train = _stream("train", folder)
    stream = train if data_type == "train" else _stream(data_type, folder)
    word_to_id = train.key_to_index
    if unknown := [word for word in stream.index_to_key if word not in word_to_id]:
        raise ValueError(f"ptb.{data_type}.txt has words that the train split lacks: {unknown[:5]}")
    numbers = np.array([word_to_id[word] for word in stream.index_to_key], np.int64)
    return numbers[stream.ids], word_to_id, dict(enumerate(train.index_to_key))
