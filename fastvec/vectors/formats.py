"""Choose the format in which to save vectors, and save them in it."""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastvec.storage.container import save_container
from fastvec.storage.streams import Source, name_of, plain_name
from fastvec.vectors import native
from fastvec.vectors.columns import Columns
from fastvec.vectors.decimals import BLOCK_VALUES
from fastvec.vectors.parquet_format import import_arrow, write_parquet
from fastvec.vectors.projector_format import labels_path, write_projector
from fastvec.vectors.table import KEY_TYPES, VectorTable
from fastvec.vectors.text_format import are_values
from fastvec.vectors.word2vec_writer import check_finite
from fastvec.vectors.word2vec_writer import encode_keys as encode_keys
from fastvec.vectors.word2vec_writer import save_word2vec as save_word2vec

FORMATS = ("text", "binary", "glove", "fastvec", "fasttext", "parquet", "npz", "projector")
_BY_SUFFIX = {
    ".fastvec": "fastvec",
    ".safetensors": "fastvec",
    ".bin": "binary",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".npz": "npz",
    ".tsv": "projector",
}
# Suffixes that promise a format that we do not write, and what comes nearest.
_REFUSED = {
    ".npy": "one array, with no keys: use .npz",
    ".kv .model .wv .wordvectors .gensim": "gensim's pickle: use .fastvec, or .bin for gensim",
    ".pkl .pickle .joblib": "a pickle: use .fastvec",
    ".csv .xls .xlsx .ods": "a spreadsheet: use .tsv or .parquet",
    ".json .jsonl .ndjson .xml .yaml .yml": "structured text: use .parquet or .txt",
    ".arrow .feather .ipc .avro .orc .db .sqlite .magnitude": "another kind of table: use .parquet",
    ".h5 .hdf5 .mat .pt .pth .ckpt .onnx .pb .keras": "another library's arrays: use .npz",
    ".ftz": "a quantized fastText model: use .bin with the format fasttext",
    ".zip .tar .tgz .7z .rar": "an archive: add .gz, .bz2 or .xz to a name to compress",
    ".png .jpg .jpeg .svg .pdf .html": "a picture or a page: see fastvec plot",
}
# Parquet holds valid UTF-8, and NumPy drops the zeros at the end of a string.
_UNREADABLE = {"parquet": r"[\ud800-\udfff]", "npz": r"\0\Z"}


def choose_format(path: Source, format: str | None = None) -> str:
    """Choose the format in which to save.

    Args:
        path: The file. Its suffix decides, and one with no meaning gets word2vec text.
        format: One of `FORMATS`, which overrides the suffix.

    Returns:
        One of `FORMATS`.

    Raises:
        ValueError: The suffix means a format that fastvec does not write.
    """
    if format is not None:
        if format not in FORMATS:
            raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
        return format
    suffix = os.path.splitext(plain_name(path))[1].lower()
    for suffixes, meaning in _REFUSED.items():
        if suffix in suffixes.split():
            raise ValueError(
                f"cannot write {name_of(path)}: {suffix} means {meaning}. "
                "To keep the name, give the format (--format)"
            )
    return _BY_SUFFIX.get(suffix, "text")


def output_files(path: str, format: str | None = None) -> list[str]:
    """List the files that `save_vectors` writes for this `path` and `format`."""
    return [path, labels_path(path)] if choose_format(path, format) == "projector" else [path]


def check_savable(path: Source, format: str | None = None, keys: Iterable[Any] = ()) -> None:
    """Raise now what `save_vectors` would raise after the work is done.

    Args:
        path: The file.
        format: One of `FORMATS`, or None to go by the suffix.
        keys: The keys that will be saved, where they are known yet.
    """
    format, keys = choose_format(path, format), list(keys)
    if format in ("text", "glove", "binary"):
        encode_keys(keys, format == "binary")
    elif format == "fasttext":
        from fastvec.vectors.facebook import encode_words

        encode_words(keys)
    elif format == "parquet":
        import_arrow()
    elif format == "projector":
        labels_path(path)
    _check_keys(keys, format)


def save_vectors(wv: VectorTable, path: Source, format: str | None = None) -> None:
    """Save vectors atomically. Rows keep their order.

    Args:
        wv: The vectors.
        path: The file. A last suffix such as .gz compresses it.
        format: One of `FORMATS`, or None to go by the suffix.
    """
    format = choose_format(path, format)
    if format in ("parquet", "npz", "projector"):
        native.warn_of_phrases(wv, path)
    if format == "fastvec":
        save_container(path, "vectors", native.to_arrays(wv), {})
    elif format in ("text", "glove", "binary"):
        _check_keys(wv.index_to_key, format)
        save_word2vec(wv, path, binary=format == "binary", write_header=format != "glove")
    elif format == "fasttext":
        _save_fasttext(wv, path)
    elif format == "npz":
        from fastvec.vectors.npz_format import write_npz

        write_npz(path, _columns(wv, format))
    else:
        (write_parquet if format == "parquet" else write_projector)(path, _columns(wv, format))


def _check_keys(keys: list[Any], format: str) -> None:
    if format == "glove" and keys and all(key == " " or are_values([str(key)]) for key in keys):
        raise ValueError("without a header these keys would be read as numbers: save them as text")
    if format in ("parquet", "npz", "projector"):
        unreadable = re.compile(_UNREADABLE.get(format, "(?!)"))
        for key in keys:
            if not isinstance(key, KEY_TYPES) or isinstance(key, bool):
                raise ValueError(f"cannot save {key!r}: keys must be strings or integers")
            if unreadable.search(str(key)):
                raise ValueError(f"cannot save the key {key!r} as {format}: use .fastvec")


def _columns(wv: VectorTable, format: str) -> Columns:
    keys, vectors = native.filled_rows(wv)
    _check_keys(keys, format)
    if not vectors.shape[1]:
        raise ValueError("there are no values to save")
    step = max(1, BLOCK_VALUES // vectors.shape[1])
    for first in range(0, len(keys), step):
        check_finite(vectors[first : first + step], keys, range(first, first + step))
    wv.allocate_vecattrs()
    counts = wv.expandos.get("count")
    return Columns(keys, vectors, None if counts is None else counts[: len(keys)].astype(np.int64))


def _save_fasttext(wv: VectorTable, path: Source) -> None:
    from fastvec.vectors.facebook import FacebookModel, write_facebook
    from fastvec.vectors.subwords import FastTextKeyedVectors

    if not isinstance(wv, FastTextKeyedVectors):
        native.warn_of_phrases(wv, path)
        wv = FastTextKeyedVectors.from_arrays(*_columns(wv, "fasttext"))
    write_facebook(path, FacebookModel(wv))
