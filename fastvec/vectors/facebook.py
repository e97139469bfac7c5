"""Read and write the .bin models of Facebook's fastText.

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

from fastvec.storage.bounded import CHUNK_BYTES, BoundedReader, UnsupportedFileError, naming_faults
from fastvec.storage.streams import Source, name_of, reading, writing
from fastvec.vectors.detection import FASTTEXT_MAGIC, is_fasttext
from fastvec.vectors.keys import KEY_TYPES
from fastvec.vectors.native import warn_of_phrases
from fastvec.vectors.ngrams import compute_ngrams, ft_hash_bytes
from fastvec.vectors.subwords import FastTextKeyedVectors

LONGEST_NGRAM = 100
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
class FacebookModel:
    """What a fastText model file holds.

    Attributes:
        wv: The words, their counts and their input rows, with those of the n-grams.
        settings: Under the names of gensim's `FastText`: `vector_size`, `window`, `epochs`,
            `min_count`, `negative`, `hs`, `sg`, `bucket`, `min_n`, `max_n` and `sample`.
        outputs: A row for each word. With `hs`, a row for each inner node of fastText's tree, in
            the order in which they are made, so that the root is last, and then an unused row.
            None if it was not asked for, and for a supervised model, whose outputs are labels.
        total_words: How many tokens the corpus had.
        supervised: Whether the model is a classifier.
    """

    wv: FastTextKeyedVectors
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


def load_facebook_vectors(path: Source, encoding: str = "utf-8") -> FastTextKeyedVectors:
    """Open the vectors of a model that fastText saved (Bojanowski et al., 2017).

    Args:
        path: The .bin file, compressed or not.
        encoding: That of the text that the model was trained on.

    Returns:
        Vectors for any word, seen or not.
    """
    return read_facebook(path, with_outputs=False, encoding=encoding).wv


def read_facebook(source: Source, *, with_outputs: bool, encoding: str = "utf-8") -> FacebookModel:
    """Open a model that fastText saved.

    Args:
        source: The .bin file, compressed or not.
        with_outputs: Whether to keep the output matrix, which only training needs.
        encoding: That of the text that the model was trained on.

    Returns:
        The model.

    Raises:
        ValueError: The file is no such model, or is quantized, truncated or damaged.
    """
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        if not is_fasttext(start):
            problem = "is not a fastText model (.bin); KeyedVectors.load opens other formats"
            raise ValueError(f"{name_of(source)} {problem if start else 'is empty'}")
        return read_model(source, stream, start, with_outputs, encoding)


def read_model(
    source: Source,
    stream: IO[bytes],
    start: bytes,
    with_outputs: bool,
    encoding: str,
    limit: int | None = None,
) -> FacebookModel:
    """`read_facebook` for a `stream` from which `start` was read, keeping `limit` words or all."""
    with naming_faults(name_of(source)):
        reader = BoundedReader(stream, start, source)
        header = read_header(reader)
        settings, width = header.settings, header.settings["vector_size"]
        labels, counts = _read_entries(reader, header.words + header.labels)
        kept = min(limit or header.words, header.words)
        del labels[kept:]

        sizes = {name: settings[name] for name in ("min_n", "max_n", "bucket")}
        _expect_matrix(reader, header, header.words + sizes["bucket"])
        own = _finite(reader.array(np.dtype("<f4"), (kept, width)))
        reader.skip(4 * width * (header.words - kept))
        buckets, ngrams = _read_buckets(reader, sizes["bucket"], width)

        count, outputs = header.labels if header.supervised else header.words, None
        _expect_matrix(reader, header, count, is_input=False)
        if with_outputs and not header.supervised:
            outputs = _finite(reader.array(np.dtype("<f4"), (count, width)))
        elif reader.size is None:
            reader.skip(4 * width * count)
            reader.read(1)  # A compressed stream has its checksum at the end.

        keys = _decoded(labels, encoding, name_of(source))
        with np.errstate(over="ignore", invalid="ignore"):
            wv = FastTextKeyedVectors.from_subwords(
                keys, own, ngrams, **sizes, buckets=buckets, counts=counts[:kept]
            )
            _match_files_ngrams(wv, labels, header)
        _finite(wv.vectors)
    return FacebookModel(wv, settings, outputs, header.total_words, header.supervised)


def read_header(reader: BoundedReader) -> Header:
    """Read a model's settings and sizes from `reader`, which is at the start of the file."""
    version = reader.unpack("<2i")[1] if reader.peek(4).startswith(FASTTEXT_MAGIC) else 0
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
    if escaped := [
        k for k, label in pairs if "\\x" in k and label.decode(encoding, "replace") != k
    ]:
        warnings.warn(
            f"{name}: {len(escaped):,} of its words are not valid {encoding}, "
            f"and get keys such as {escaped[0][:60]!r}",
            stacklevel=5,
        )
    return keys


def _match_files_ngrams(wv: FastTextKeyedVectors, labels: list[bytes], header: Header) -> None:
    """Give their vectors to the words for which the file's writer found other n-grams than we."""
    for rows, sums, lengths in _other_ngrams(wv, labels):
        wv[[wv.index_to_key[row] for row in rows]] = (wv.vectors_vocab[rows] + sums) / (lengths + 1)
    if not header.version and (row := wv.key_to_index.get("</s>")) is not None:
        fold_in_end_of_sentence(wv)
        wv.vectors[row] = wv.vectors_vocab[row]


def write_facebook(target: Source, model: FacebookModel, encoding: str = "utf-8") -> None:
    """Save a model that fastText can open, atomically and a block at a time.

    Args:
        target: The .bin file. A suffix such as .gz compresses it.
        model: The model. The sizes of vectors and n-grams are taken from its `wv`, and gensim's
            defaults stand in for missing settings. Its settings may also hold fastText's
            `word_ngrams` and `lr_update_rate`. Buckets and outputs with no row get zeros.
        encoding: For the words.
    """
    wv, settings = model.wv, _DEFAULTS | model.settings
    keys, width = wv.index_to_key[: wv.next_index], wv.vector_size
    labels = encode_words(keys, encoding)
    warn_of_phrases(wv, target)
    outputs = np.zeros((0, width)) if model.outputs is None else model.outputs
    shapes = wv.vectors_vocab[: len(keys)].shape, wv.bucket_vectors.shape, outputs.shape[1:]
    if shapes != ((len(keys), width), (len(wv.used_buckets), width), (width,)) or len(
        outputs
    ) > len(wv):
        raise ValueError("cannot save matrices that do not fit the words and the buckets")
    if wv.max_n > LONGEST_NGRAM:
        raise ValueError(f"cannot save n-grams of more than {LONGEST_NGRAM} characters")
    counts = np.asarray(wv.expandos.get("count", np.arange(len(keys), 0, -1)))[: len(keys)].tolist()
    loss = _TREE if settings["hs"] else _NEGATIVE_SAMPLING if settings["negative"] else _SOFTMAX
    settings |= {"loss": loss, "model": _SKIP_GRAM if settings["sg"] else _CBOW}
    settings |= {"vector_size": width, "bucket": wv.bucket, "min_n": wv.min_n}
    settings["max_n"] = wv.max_n if wv.bucket else 0  # fastText would divide by the zero.
    arguments = [int(settings[name]) for name in _ARGUMENTS[:-1]]

    own = wv.vectors_vocab[: len(keys)]
    for block, (rows, sums, lengths) in enumerate(_other_ngrams(wv, labels)):
        own = own if block else np.array(own)
        own[rows] = wv[[keys[row] for row in rows]] * (lengths + 1) - sums
    with writing(target) as stream:
        stream.write(
            FASTTEXT_MAGIC + struct.pack("<13id", _VERSION, *arguments, settings["sample"] or 0)
        )
        total_words = model.total_words or int(sum(counts))
        stream.write(struct.pack("<3i2q", len(keys), len(keys), 0, total_words, -1))
        entries = zip(labels, counts, strict=True)
        stream.writelines(label + struct.pack("<xqx", int(count)) for label, count in entries)
        stream.write(struct.pack("<x2q", len(keys) + wv.bucket, width))
        _write_rows(stream, own, np.arange(len(keys)), len(keys))
        _write_rows(stream, wv.bucket_vectors, wv.used_buckets, wv.bucket)
        stream.write(struct.pack("<x2q", len(keys), width))
        _write_rows(stream, outputs, np.arange(len(outputs)), len(keys))


def encode_words(keys: list[Any], encoding: str = "utf-8") -> list[bytes]:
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


def fold_in_end_of_sentence(wv: FastTextKeyedVectors) -> None:
    """Give `</s>` in `wv` the mean of its own row and its n-grams' rows, as its own row.

    gensim and the first fastText give that word n-grams. We, like fastText today, give it none.
    """
    if (row := wv.key_to_index.get("</s>")) is None or not wv.bucket:
        return
    ngrams = compute_ngrams("</s>", max(wv.min_n, 1), wv.max_n)
    for bracket in "<>" if "<" in ngrams else "":
        ngrams.remove(bracket)
    total = np.array(wv.vectors_vocab[row])
    for ngram in ngrams:
        total += wv.bucket_vectors[
            wv.used_buckets == ft_hash_bytes(ngram.encode()) % wv.bucket
        ].sum(0)
    wv.vectors_vocab = np.require(wv.vectors_vocab, requirements="W")
    wv.vectors_vocab[row] = total / (len(ngrams) + 1)


def _other_ngrams(
    wv: FastTextKeyedVectors, labels: list[bytes]
) -> Iterator[tuple[list[int], np.ndarray, np.ndarray]]:
    """The rows of words that the file spells otherwise than in UTF-8, a block at a time.

    fastText hashes the file's bytes, and we a key's UTF-8. With the sum and the number of the
    n-grams that fastText finds, a word's own row can make up the difference.
    """
    texts = (str(key).encode("utf-8", "surrogatepass") for key in wv.index_to_key[: len(labels)])
    rows = [row for row, text in enumerate(texts) if text != labels[row]]
    for first in range(0, len(rows), 4096):
        block = rows[first : first + 4096]
        yield block, *wv._ngram_sums(*wv._rows_of([labels[row] for row in block]))


def _block_rows(width: int) -> int:
    return max(1, CHUNK_BYTES // (4 * width))


def _finite(matrix: np.ndarray) -> np.ndarray:
    # np.isfinite would take a quarter as much memory again.
    with np.errstate(invalid="ignore"):
        if not np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():
            raise ValueError("its vectors hold NaN or infinity")
    return matrix
