"""The bytes of fastText's .bin and .ftz files.

A file holds, little-endian: a signature and a version; the arguments; the words and then the
labels, each with its count; the buckets that pruning has kept; the input matrix, with the words'
rows and then the buckets'; and the output matrix. Each matrix may be quantized. The first models
had no signature, and nothing to do with pruning or quantization.
"""

import io
import struct
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from fastvec._support.machine import require_memory
from fastvec.settings import LONGEST_NGRAM
from fastvec.storage.bounded import CHUNK_BYTES, BoundedReader, UnsupportedFileError
from fastvec.storage.streams import Source, writing
from fastvec.subwords.table import NgramTable
from fastvec.text import FASTTEXT_RULES, Tokenizer

LONGEST_WORD = 1 << 20  # bytes
LABEL_PREFIX = "__label__"
LOSS_NUMBERS = {"hierarchical": 1, "negative": 2, "softmax": 3, "one-vs-all": 4}
CBOW, SKIP_GRAM, SUPERVISED = 1, 2, 3

_MAGIC = struct.pack("<i", 793712314)
_VERSION = 12
_CENTROIDS = 256


class Arguments(NamedTuple):
    """A file's settings, in its order. The defaults are those of gensim's `FastText`."""

    vector_size: int
    window: int = 5
    epochs: int = 5
    min_count: int = 5
    negative: int = 5
    word_ngrams: int = 1
    loss: int = LOSS_NUMBERS["negative"]
    model: int = CBOW
    bucket: int = 0
    min_n: int = 0
    max_n: int = 0
    lr_update_rate: int = 100
    sample: float = 1e-3

    @property
    def loss_name(self) -> str:
        return list(LOSS_NUMBERS)[self.loss - 1]

    def checked(self) -> "Arguments":
        if min(self.bucket, self.min_n, self.max_n, self.vector_size - 1) < 0:
            raise ValueError("its header states impossible sizes")
        if self.loss not in LOSS_NUMBERS.values() or not CBOW <= self.model <= SUPERVISED:
            raise ValueError("its header states an unknown loss or model")
        if max(self.max_n, self.word_ngrams) > LONGEST_NGRAM:
            raise ValueError(f"its n-grams would be longer than {LONGEST_NGRAM}")
        return self


class Header(NamedTuple):
    """All that comes before a model's words."""

    version: int  # It is 0 for a file with no signature.
    arguments: Arguments
    words: int
    labels: int
    total_words: int
    kept_buckets: int  # It is negative unless the model is pruned.


@dataclass
class FastTextFile:
    """What a file holds, with its matrices as float32.

    `outputs` has a row for each label of a classifier, or else for each word. With the hierarchical
    loss, those are the inner nodes of the tree, in the order in which they are made, so that the
    root is last, and then an unused row.
    """

    arguments: Arguments
    words: list[bytes]
    word_counts: np.ndarray
    labels: list[bytes]
    label_counts: np.ndarray
    total_words: int
    word_rows: np.ndarray
    ngrams: NgramTable
    outputs: np.ndarray
    version: int = _VERSION
    quantized: bytes = b""  # A quantized file's bytes after its labels, by which it is saved again.
    # Only our own format holds these two.
    tokenizer: Tokenizer | None = FASTTEXT_RULES
    label_prefix: str = LABEL_PREFIX

    @property
    def is_classifier(self) -> bool:
        return self.arguments.model == SUPERVISED


def recognizes(start: bytes) -> bool:
    if start.startswith(_MAGIC) or len(start) < 68:
        return start.startswith(_MAGIC)
    # The first models had no signature. They begin with their settings and their counts.
    size, loss, model, entries, words, labels = struct.unpack_from("<i20x2i24x3i", start)
    is_sound = 0 < size < 1 << 16 and 0 < words == entries - labels
    return is_sound and loss in (1, 2, 3) and model in (1, 2, 3)


def read_header(reader: BoundedReader) -> Header:
    version = reader.unpack("<2i")[1] if reader.peek(4).startswith(_MAGIC) else 0
    if version > _VERSION:
        raise UnsupportedFileError(f"has version {version} of fastText's format, above {_VERSION}")
    arguments = Arguments(*reader.unpack("<12id"))
    entries, words, _, total_words = reader.unpack("<3iq")
    kept_buckets = reader.unpack("<q")[0] if version else -1
    if arguments.model == SUPERVISED and version < 12:  # These never used the n-grams they name.
        arguments = arguments._replace(max_n=0)
    if min(total_words, words, entries - words) < 0:
        raise ValueError("its header states impossible sizes")
    return Header(version, arguments.checked(), words, entries - words, total_words, kept_buckets)


def read_parts(reader: BoundedReader, with_outputs: bool, limit: int | None = None) -> FastTextFile:
    """Read a file, with its first `limit` words or all. Unwanted outputs get no rows."""
    header = read_header(reader)
    arguments, words, width = header.arguments, header.words, header.arguments.vector_size
    entries, counts = _read_entries(reader, words + header.labels)
    kept, quantized = min(limit or words, words), b""
    output_shape = header.labels if arguments.model == SUPERVISED else words, width
    if header.kept_buckets >= 0 or (header.version and reader.peek(1).startswith(b"\1")):
        quantized = reader.read()
        reader = BoundedReader(io.BytesIO(quantized))
        used, inputs = _read_quantized_inputs(reader, header)
        word_rows, bucket_rows = inputs[:kept], inputs[words:]
    else:
        reader.skip(bool(header.version))
        _expect_dense(reader, (words + arguments.bucket, width))
        word_rows = finite(reader.array(np.dtype("<f4"), (kept, width)))
        reader.skip(4 * width * (words - kept))
        used, bucket_rows = _read_buckets(reader, arguments.bucket, width)
    # The outputs' flag only says what would be done to them if the inputs were quantized.
    if header.version and reader.unpack("<?")[0] and quantized:
        outputs = _read_quantized(reader, output_shape)
    else:
        _expect_dense(reader, output_shape)
        outputs = finite(reader.array(np.dtype("<f4"), (output_shape[0] * with_outputs, width)))
        if reader.size is None:
            reader.skip(4 * width * (output_shape[0] - len(outputs)))
            reader.read(1)  # A compressed stream has its checksum at the end.
    ngrams = NgramTable.of(arguments.min_n, arguments.max_n, arguments.bucket, used, bucket_rows)
    return FastTextFile(
        *(arguments, entries[:kept], counts[:kept], entries[words:], counts[words:]),
        header.total_words,
        word_rows,
        ngrams._replace(is_pruned=header.kept_buckets >= 0),
        outputs,
        header.version,
        quantized,
    )


def write_parts(target: Source, model: FastTextFile) -> None:
    """Save atomically, a block at a time. Buckets and outputs that have no row get zeros."""
    words, labels, ngrams = len(model.words), len(model.labels), model.ngrams
    kept_buckets = len(ngrams.used) if ngrams.is_pruned else -1
    with writing(target) as stream:
        stream.write(_MAGIC + struct.pack("<13id", _VERSION, *model.arguments))
        sizes = words + labels, words, labels, model.total_words, kept_buckets
        stream.write(struct.pack("<3i2q", *sizes))
        kinds = (model.words, model.word_counts), (model.labels, model.label_counts)
        for is_label, (entries, counts) in enumerate(kinds):
            for entry, count in zip(entries, counts.tolist(), strict=True):
                if b"\0" in entry or len(entry) > LONGEST_WORD:
                    raise ValueError(f"cannot save {entry!r:.60}: it could not be read back")
                stream.write(entry + struct.pack("<xq?", int(count), is_label))
        if model.quantized:
            stream.write(model.quantized)
            return
        width, outputs = model.arguments.vector_size, labels if model.is_classifier else words
        stream.write(struct.pack("<x2q", words + ngrams.bucket, width))
        _write_rows(stream, model.word_rows, np.arange(words), words)
        _write_rows(stream, ngrams.vectors, ngrams.used, ngrams.bucket)
        stream.write(struct.pack("<x2q", outputs, width))
        _write_rows(stream, model.outputs, np.arange(len(model.outputs)), outputs)


def _read_entries(reader: BoundedReader, count: int) -> tuple[list[bytes], np.ndarray]:
    """The words and then the labels: each ends in a zero byte, its count and its type."""
    reader.expect(10 * count)
    entries: list[bytes] = []
    counts = bytearray()
    while len(entries) < count:
        data, position = reader.peek(), 0
        while len(entries) < count and 0 <= (end := data.find(0, position)) <= len(data) - 10:
            entries.append(data[position:end])
            counts += data[end + 1 : end + 9]
            position = end + 10
        reader.read(position)
        if not position:  # The entry lies across the end of the buffer.
            entry = bytearray()
            while (byte := reader.take(1)) != b"\0":
                entry += byte
                if len(entry) > LONGEST_WORD:
                    raise ValueError(f"word {len(entries) + 1} has no end")
            entries.append(bytes(entry))
            counts += reader.take(9)[:8]
    if np.frombuffer(counts, "<i8").min(initial=0) < 0:
        raise ValueError("a word has a negative count")
    return entries, np.frombuffer(counts, "<i8")


def _expect_shape(reader: BoundedReader, needed: tuple[int, int]) -> None:
    if (shape := reader.unpack("<2q")) != needed:
        raise ValueError(f"it has a matrix of shape {shape}, where {needed} belongs")


def _expect_dense(reader: BoundedReader, shape: tuple[int, int]) -> None:
    _expect_shape(reader, shape)
    reader.expect(4 * shape[0] * shape[1])


def _read_buckets(reader: BoundedReader, count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The buckets in use and their rows. A row of zeros is the same as none."""
    used, rows = bytearray(), bytearray()
    for chunk in reader.chunks(4 * width * count, 4 * width * _block_rows(width)):
        block = finite(np.frombuffer(chunk, "<f4").reshape(-1, width))
        in_use = block.any(axis=1)
        used += in_use.data
        rows += chunk if in_use.all() else block[in_use].tobytes()
    buckets = np.flatnonzero(np.frombuffer(used, bool)).astype(np.int32)
    return buckets, np.frombuffer(rows, "<f4").reshape(len(buckets), width)


def _read_quantized_inputs(reader: BoundedReader, header: Header) -> tuple[np.ndarray, np.ndarray]:
    """The buckets that have a row, in the order of those rows, and the whole input matrix."""
    bucket, count = header.arguments.bucket, header.kept_buckets
    buckets, rows = reader.array(np.dtype("<i4"), (max(count, 0), 2)).T
    is_distinct = (np.diff(np.sort(buckets), prepend=-1, append=bucket) > 0).all()
    if not (is_distinct and np.array_equal(np.sort(rows), np.arange(len(rows)))):
        raise ValueError("its list of pruned buckets does not fit its rows")
    if not reader.unpack("<?")[0]:
        raise ValueError("it is pruned but not quantized, which fastText cannot open either")
    shape = header.words + (bucket if count < 0 else count), header.arguments.vector_size
    inputs = _read_quantized(reader, shape)
    return np.arange(bucket, dtype=np.int32) if count < 0 else buckets[np.argsort(rows)], inputs


def _read_quantized(reader: BoundedReader, shape: tuple[int, int]) -> np.ndarray:
    """Each row is cut into parts, and a byte names each part's centroid (Jégou et al., 2011)."""
    has_norms = reader.unpack("<?")[0]
    _expect_shape(reader, shape)
    matrix = _read_centroids(reader, reader.array(np.dtype("u1"), reader.unpack("<i")), shape)
    if has_norms:
        codes = reader.array(np.dtype("u1"), shape[:1])
        with np.errstate(over="ignore", invalid="ignore"):
            matrix *= _read_centroids(reader, codes, (shape[0], 1))
    return finite(matrix)


def _read_centroids(reader: BoundedReader, codes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Read a table of centroids, and return the matrix that the codes stand for."""
    (rows, width), (size, parts, step, last) = shape, reader.unpack("<4i")
    is_cut = 0 < last <= step and size == width == (parts - 1) * step + last and parts > 0
    if not is_cut or len(codes) != rows * parts:
        raise ValueError("its quantizer does not fit its matrix")
    centroids = reader.array(np.dtype("<f4"), (_CENTROIDS * width,))
    require_memory(4.0 * rows * width, "the quantized model", "prune it with fastText's -cutoff")
    codes, matrix, block = (
        codes.reshape(rows, parts),
        np.empty(shape, np.float32),
        _block_rows(width),
    )
    # The last part may be narrower, so it has a table of its own.
    split = width - last
    whole, rest = centroids[: _CENTROIDS * split], centroids[_CENTROIDS * split :]
    for first in range(0, rows, block):
        some, into = codes[first : first + block], matrix[first : first + block]
        places = some[:, :-1] + _CENTROIDS * np.arange(parts - 1, dtype=np.intp)
        into[:, :split] = whole.reshape(-1, step).take(places, axis=0).reshape(len(some), split)
        into[:, split:] = rest.reshape(-1, last)[some[:, -1]]
    return matrix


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


def finite(matrix: np.ndarray) -> np.ndarray:
    # np.isfinite would take a quarter as much memory again.
    with np.errstate(invalid="ignore"):
        if not np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():
            raise ValueError("its vectors hold NaN or infinity")
    return matrix
