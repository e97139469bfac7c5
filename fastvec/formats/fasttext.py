"""The .bin models of Facebook's fastText.

A file holds, little-endian: a signature and a version; the settings; the words and then the
labels, each with its count; the input matrix, with the words' rows and then the buckets'; and the
output matrix. The first models had no signature, and nothing to do with quantization.
"""

import struct
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from fastvec.contents import KEY_TYPES, Contents, Key, Subwords
from fastvec.formats.columns import check_values
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.storage.bounded import (
    CHUNK_BYTES,
    BoundedReader,
    OpenFile,
    UnsupportedFileError,
    naming_faults,
    open_file,
)
from fastvec.storage.streams import Source, writing
from fastvec.subwords.table import END_OF_SENTENCE, LONGEST_NGRAM, NgramTable

_MAGIC = struct.pack("<i", 793712314)
_LONGEST_WORD = 1 << 20  # bytes
_VERSION = 12
_TREE, _NEGATIVE_SAMPLING, _SOFTMAX = 1, 2, 3
_CBOW, _SKIP_GRAM, _SUPERVISED = 1, 2, 3
_ARGUMENTS = (
    *("vector_size", "window", "epochs", "min_count", "negative", "word_ngrams", "loss", "model"),
    *("bucket", "min_n", "max_n", "lr_update_rate", "sample"),
)
_DEFAULTS = {"window": 5, "epochs": 5, "min_count": 5, "negative": 5, "sample": 1e-3}
_DEFAULTS |= {"word_ngrams": 1, "lr_update_rate": 100, "hs": 0, "sg": 0}


@dataclass
class FastTextModel:
    """What a model file holds. Its `settings` have the names of gensim's `FastText`.

    `outputs` has a row for each word. With `hs`, it has a row for each inner node of fastText's
    tree, in the order in which they are made, so that the root is last, and then an unused row.
    It is None if it was not asked for, and for a classifier, whose outputs are labels.
    """

    contents: Contents
    settings: dict[str, Any] = field(default_factory=dict)
    outputs: np.ndarray | None = None
    total_words: int = 0
    supervised: bool = False


@dataclass
class Header:
    """All that comes before a model's words. `version` is 0 for a file with no signature."""

    version: int
    settings: dict[str, Any]
    supervised: bool
    words: int
    labels: int
    total_words: int
    is_pruned: bool


def recognizes(start: bytes) -> bool:
    if start.startswith(_MAGIC) or len(start) < 68:
        return start.startswith(_MAGIC)
    # The first models had no signature. They begin with their settings and their counts.
    size, loss, model, entries, words, labels = struct.unpack_from("<i20x2i24x3i", start)
    is_sound = 0 < size < 1 << 16 and 0 < words == entries - labels
    return is_sound and loss in (1, 2, 3) and model in (1, 2, 3)


def read(file: OpenFile, options: ReadOptions) -> Contents:
    return _read_model(file, False, options.encoding, options.limit).contents


def describe(file: OpenFile, encoding: str) -> Facts:
    with naming_faults(file.name):
        header = _read_header(file.reader())
    return {
        "kind": "classifier" if header.supervised else "fasttext",
        "version": header.version or None,
        "keys": header.words,
        "vector_size": header.settings["vector_size"],
        "tokens": header.total_words,
        "settings": header.settings,
    }


def check(target: Source, keys: list[Key]) -> None:
    _encode_words(keys, "utf-8")


def write(target: Source, contents: Contents) -> None:
    if not contents.subwords:
        check_values(contents)
    write_model(target, FastTextModel(contents))


def read_model(source: Source, *, with_outputs: bool, encoding: str = "utf-8") -> FastTextModel:
    """Open a file that must be a fastText model. Only training needs its outputs."""
    with open_file(source) as file:
        if not recognizes(file.start):
            problem = "is not a fastText model (.bin); KeyedVectors.load opens other formats"
            raise ValueError(f"{file.name} {problem if file.start else 'is empty'}")
        return _read_model(file, with_outputs, encoding)


def write_model(target: Source, model: FastTextModel, encoding: str = "utf-8") -> None:
    """Save a model that fastText can open, atomically and a block at a time.

    gensim's defaults stand in for missing settings, which may also hold fastText's `word_ngrams`
    and `lr_update_rate`. Buckets and outputs that have no row get zeros.
    """
    contents, settings = model.contents.checked(), _DEFAULTS | model.settings
    count, width = len(contents.keys), contents.width
    labels = _encode_words(contents.keys, encoding)
    word_rows, ngrams = contents.subwords or (contents.vectors, NgramTable.empty(width))
    outputs = np.zeros((0, width)) if model.outputs is None else model.outputs
    if outputs.shape[1:] != (width,) or len(outputs) > count:
        raise ValueError("cannot save outputs that do not fit the words")
    if ngrams.max_n > LONGEST_NGRAM:
        raise ValueError(f"cannot save n-grams of more than {LONGEST_NGRAM} characters")
    counts = contents.attributes.get("count", np.arange(count, 0, -1)).tolist()
    loss = _TREE if settings["hs"] else _NEGATIVE_SAMPLING if settings["negative"] else _SOFTMAX
    settings |= {"loss": loss, "model": _SKIP_GRAM if settings["sg"] else _CBOW}
    settings |= ngrams.sizes | {"vector_size": width}
    settings["max_n"] = ngrams.max_n if ngrams.bucket else 0  # fastText would divide by the zero.
    arguments = *(int(settings[name]) for name in _ARGUMENTS[:-1]), settings["sample"] or 0

    for block, rows in enumerate(_spelled_otherwise(contents.keys, labels)):
        word_rows = word_rows if block else np.array(word_rows)  # Edit a copy, made once.
        words = [labels[row] for row in rows]
        word_rows[rows] = ngrams.word_rows_for(words, contents.vectors[rows])
    with writing(target) as stream:
        stream.write(_MAGIC + struct.pack("<13id", _VERSION, *arguments))
        total_words = model.total_words or int(sum(counts))
        stream.write(struct.pack("<3i2q", count, count, 0, total_words, -1))
        entries = zip(labels, counts, strict=True)
        stream.writelines(label + struct.pack("<xqx", int(times)) for label, times in entries)
        stream.write(struct.pack("<x2q", count + ngrams.bucket, width))
        _write_rows(stream, word_rows, np.arange(count), count)
        _write_rows(stream, ngrams.vectors, ngrams.used, ngrams.bucket)
        stream.write(struct.pack("<x2q", count, width))
        _write_rows(stream, outputs, np.arange(len(outputs)), count)


def _read_model(
    file: OpenFile, with_outputs: bool, encoding: str, limit: int | None = None
) -> FastTextModel:
    with naming_faults(file.name):
        reader = file.reader()
        header = _read_header(reader)
        settings, width = header.settings, header.settings["vector_size"]
        labels, counts = _read_entries(reader, header.words + header.labels)
        kept = min(limit or header.words, header.words)
        del labels[kept:]

        min_n, max_n, bucket = (settings[name] for name in ("min_n", "max_n", "bucket"))
        _expect_matrix(reader, header, header.words + bucket)
        word_rows = _finite(reader.array(np.dtype("<f4"), (kept, width)))
        reader.skip(4 * width * (header.words - kept))
        ngrams = NgramTable.of(min_n, max_n, bucket, *_read_buckets(reader, bucket, width))

        count, outputs = header.labels if header.supervised else header.words, None
        _expect_matrix(reader, header, count, is_input=False)
        if with_outputs and not header.supervised:
            outputs = _finite(reader.array(np.dtype("<f4"), (count, width)))
        elif reader.size is None:
            reader.skip(4 * width * count)
            reader.read(1)  # A compressed stream has its checksum at the end.

        keys = _decoded(labels, encoding, file.name)
        with np.errstate(over="ignore", invalid="ignore"):
            contents = _composed(keys, labels, Subwords(word_rows, ngrams), header)
        contents.attributes["count"] = np.array(counts[:kept], np.int64)
        _finite(contents.vectors)
    return FastTextModel(contents, settings, outputs, header.total_words, header.supervised)


def _composed(keys: list[str], labels: list[bytes], subwords: Subwords, header: Header) -> Contents:
    """The words with the vectors that the file's writer gave them."""
    word_rows, ngrams = subwords
    contents = Contents(keys, ngrams.means(labels, word_rows), subwords=subwords).indexed()
    for rows in _spelled_otherwise(keys, labels):
        word_rows[rows] = ngrams.word_rows_for([keys[row] for row in rows], contents.vectors[rows])
    if not header.version and (row := contents.index.get(END_OF_SENTENCE)) is not None:
        contents.vectors[row] = ngrams.fold_in_end_of_sentence(word_rows, row)[row]
    return contents


def _spelled_otherwise(keys: list[Key], labels: list[bytes]) -> Iterator[list[int]]:
    """The rows of words that the file spells otherwise than in UTF-8, a block at a time.

    fastText hashes the file's bytes, and we hash a key's UTF-8, so we find other n-grams. A word's
    own row can make up the difference.
    """
    texts = (str(key).encode("utf-8", "surrogatepass") for key in keys)
    rows = [row for row, text in enumerate(texts) if text != labels[row]]
    for first in range(0, len(rows), 4096):
        yield rows[first : first + 4096]


def _read_header(reader: BoundedReader) -> Header:
    version = reader.unpack("<2i")[1] if reader.peek(4).startswith(_MAGIC) else 0
    if version > _VERSION:
        raise UnsupportedFileError(f"has version {version} of fastText's format, above {_VERSION}")
    settings = dict(zip(_ARGUMENTS, reader.unpack("<12id"), strict=True))
    entries, words, _, total_words = reader.unpack("<3iq")
    is_pruned = bool(version) and reader.unpack("<q")[0] >= 0
    loss, model = settings.pop("loss"), settings.pop("model")
    del settings["word_ngrams"], settings["lr_update_rate"]
    settings |= {"hs": int(loss == _TREE), "sg": int(model == _SKIP_GRAM)}
    if loss == _TREE:
        settings["negative"] = 0
    if model == _SUPERVISED and version < 12:  # These never used the n-grams that they name.
        settings["max_n"] = 0
    sizes = total_words, words, entries - words, settings["bucket"], settings["min_n"]
    if min(*sizes, settings["max_n"], settings["vector_size"] - 1) < 0:
        raise ValueError("its header states impossible sizes")
    if settings["max_n"] > LONGEST_NGRAM:
        raise ValueError(f"its n-grams would be longer than {LONGEST_NGRAM} characters")
    supervised = model == _SUPERVISED
    return Header(version, settings, supervised, words, entries - words, total_words, is_pruned)


def _read_entries(reader: BoundedReader, count: int) -> tuple[list[bytes], np.ndarray]:
    """The words and then the labels: each ends in a zero byte, its count and its type."""
    reader.expect(10 * count)
    labels: list[bytes] = []
    counts = bytearray()
    while len(labels) < count:
        data, position = reader.peek(), 0
        while len(labels) < count and 0 <= (end := data.find(0, position)) <= len(data) - 10:
            labels.append(data[position:end])
            counts += data[end + 1 : end + 9]
            position = end + 10
        reader.read(position)
        if not position:  # The entry lies across the end of the buffer.
            label = bytearray()
            while (byte := reader.take(1)) != b"\0":
                label += byte
                if len(label) > _LONGEST_WORD:
                    raise ValueError(f"word {len(labels) + 1} has no end")
            labels.append(bytes(label))
            counts += reader.take(9)[:8]
    if np.frombuffer(counts, "<i8").min(initial=0) < 0:
        raise ValueError("a word has a negative count")
    return labels, np.frombuffer(counts, "<i8")


def _expect_matrix(reader: BoundedReader, header: Header, rows: int, is_input: bool = True) -> None:
    # The outputs' flag only says what would be done to them if the inputs were quantized.
    if header.is_pruned or (header.version and reader.unpack("<?")[0] and is_input):
        raise UnsupportedFileError(
            "is a quantized fastText model (.ftz), which fastvec does not read; "
            "load the .bin or .vec file that it was made from"
        )
    shape, needed = reader.unpack("<2q"), (rows, header.settings["vector_size"])
    if shape != needed:
        raise ValueError(f"it has a matrix of shape {shape}, where {needed} belongs")
    reader.expect(4 * needed[0] * needed[1])


def _read_buckets(reader: BoundedReader, count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The buckets in use and their rows. A row of zeros is the same as none."""
    used, rows = bytearray(), bytearray()
    for chunk in reader.chunks(4 * width * count, 4 * width * _block_rows(width)):
        block = _finite(np.frombuffer(chunk, "<f4").reshape(-1, width))
        in_use = block.any(axis=1)
        used += in_use.data
        rows += chunk if in_use.all() else block[in_use].tobytes()
    buckets = np.flatnonzero(np.frombuffer(used, bool)).astype(np.int32)
    return buckets, np.frombuffer(rows, "<f4").reshape(len(buckets), width)


def _decoded(labels: list[bytes], encoding: str, name: str) -> list[str]:
    """Published models hold a few words that are cut off inside a character."""
    keys = [label.decode(encoding, "backslashreplace") for label in labels]
    pairs = zip(keys, labels, strict=True)
    escaped = [k for k, label in pairs if "\\x" in k and label.decode(encoding, "replace") != k]
    if escaped:
        warnings.warn(
            f"{name}: {len(escaped):,} of its words are not valid {encoding}, "
            f"and get keys such as {escaped[0][:60]!r}",
            stacklevel=5,
        )
    return keys


def _encode_words(keys: list[Key], encoding: str) -> list[bytes]:
    """The `keys` in this `encoding`. Raises `ValueError` for one that could not be read back."""
    labels: dict[bytes, None] = {}
    for key in keys:
        label = str(key).encode(encoding, "replace")
        is_lost = b"\0" in label or label.decode(encoding) != str(key) or len(label) > _LONGEST_WORD
        if is_lost or label in labels or not isinstance(key, KEY_TYPES):
            raise ValueError(
                f"cannot save the key {key!r} in a fastText model, in {encoding}: "
                "it could not be read back"
            )
        labels[label] = None
    return list(labels)


def _write_rows(stream: IO[bytes], rows: np.ndarray, places: np.ndarray, count: int) -> None:
    """Write `count` rows, of which row `places[i]` is `rows[i]` and the others are zeros."""
    order = np.argsort(places, kind="stable")
    ascending, step = places[order].astype(np.int64), _block_rows(rows.shape[1])
    for first in range(0, count, step):
        block = np.zeros((min(step, count - first), rows.shape[1]), "<f4")
        chosen = slice(*np.searchsorted(ascending, [first, first + len(block)]))
        block[ascending[chosen] - first] = rows[order[chosen]]
        if not np.isfinite(block).all():
            raise ValueError("cannot save vectors that hold NaN or infinity")
        stream.write(block.tobytes())


def _block_rows(width: int) -> int:
    return max(1, CHUNK_BYTES // (4 * width))


def _finite(matrix: np.ndarray) -> np.ndarray:
    # np.isfinite would take a quarter as much memory again.
    with np.errstate(invalid="ignore"):
        if not np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():
            raise ValueError("its vectors hold NaN or infinity")
    return matrix
