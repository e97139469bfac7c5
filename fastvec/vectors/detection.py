"""Tell what a file is from its first bytes."""

import codecs
import contextlib
import re
import struct
import zlib

import numpy as np

from fastvec.storage.container import is_container
from fastvec.vectors.binary_format import looks_binary

FASTTEXT_MAGIC = struct.pack("<i", 793712314)

# The formats that only `KeyedVectors.load` opens, as messages call them.
DESCRIPTIONS = {
    "fastvec": "in fastvec's own format",
    "fasttext": "a fastText model",
    "gensim": "a pickle, as gensim saves",
    "parquet": "a Parquet file",
    "npz": "a .npz archive",
}
_SIGNATURES = {
    "gensim": rb"\x80[\x02-\x05]|c(copy_?reg|gensim\.[\w.]+)\r?\n",
    "parquet": rb"PAR1\x15",
    "npz": rb"PK\x03\x04.{26}[^\0/]{1,200}\.npy",
}
_OTHER_FILES = {
    rb"PK\x03\x04": "a zip archive; its name must end in .zip",
    rb".{257}ustar(\x0000|  \0)": "a tar archive; unpack it first",
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07": "an archive; unpack it first",
    rb"\x1f\x8b\x08": "compressed with gzip; its name must end in .gz",
    rb"BZh[1-9]1AY&SY": "compressed with bzip2; its name must end in .bz2",
    rb"\xfd7zXZ\0": "compressed with xz; its name must end in .xz",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard; its name must end in .zst",
    rb"\x04\x22\x4d\x18": "compressed with LZ4; its name must end in .lz4",
    rb"\x93NUMPY": "a NumPy array (.npy), which has no keys; use KeyedVectors.from_arrays",
    rb"\x89HDF\r\n": "an HDF5 file; read its arrays, and use KeyedVectors.from_arrays",
    rb"SQLite format 3\0": "an SQLite database, which fastvec does not read",
}


def detect_format(name: str, start: bytes) -> str:
    """Tell a file's format.

    Args:
        name: The file's name, for errors.
        start: Its first bytes.

    Returns:
        A key of `DESCRIPTIONS`, "binary" for word2vec binary, or else "text".

    Raises:
        ValueError: It is empty, or some other kind of file.
    """
    if isinstance(start, str):
        raise TypeError(f'{name} is open as text: open it with "rb"')
    if not start:
        raise ValueError(f"{name} is empty")
    if is_container(start):
        return "fastvec"
    if is_fasttext(start):
        return "fasttext"
    for format, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return format
    refuse_joblib(name, start)
    for signature, description in _OTHER_FILES.items():
        if re.match(signature, start, re.DOTALL):
            raise ValueError(f"{name} is {description}")
    return "binary" if looks_binary(start) else "text"


def refuse_joblib(name: str, start: bytes) -> None:
    """Raise if a file with this `start` is a pickle in zlib's format, as joblib compresses it."""
    with contextlib.suppress(zlib.error):
        if is_pickle(zlib.decompressobj().decompress(start, 64)):
            raise ValueError(f"{name} is a compressed file of joblib's: use joblib.load")


def is_pickle(start: bytes) -> bool:
    """Whether a file with this `start` is a pickle, as gensim saves."""
    # The length of our own format's header can begin with the same two bytes.
    return not is_container(start) and bool(re.match(_SIGNATURES["gensim"], start))


def is_fasttext(start: bytes) -> bool:
    """Whether a file with this `start` is a fastText model."""
    if start.startswith(FASTTEXT_MAGIC) or len(start) < 68:
        return start.startswith(FASTTEXT_MAGIC)
    # The first models had no signature. They begin with their settings and their counts.
    size, loss, model, entries, words, labels = struct.unpack_from("<i20x2i24x3i", start)
    is_sound = 0 < size < 1 << 16 and 0 < words == entries - labels
    return is_sound and loss in (1, 2, 3) and model in (1, 2, 3)


def describe_binary_data(start: bytes) -> str | None:
    """What a file with this `start` seems to be, or None if it could be text in some encoding."""
    sample = start[:4096]
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return None
    # UTF-16 and UTF-32 are full of control bytes too, but their other bytes mostly spell numbers.
    controls = len(re.findall(rb"[\0-\x08\x0e-\x1f]", sample))
    numerals = len(re.findall(rb"[-0-9.\s]", sample))
    if 50 * controls <= len(sample) or 3 * numerals > len(sample) - sample.count(0):
        return None
    sizes = np.abs(np.frombuffer(sample[: len(sample) // 8 * 8], "<f8"))
    with np.errstate(invalid="ignore"):
        are_doubles = sizes.any() and ((sizes == 0) | ((sizes > 1e-15) & (sizes < 1e3))).all()
    if are_doubles:
        return (
            "raw numbers without keys, as Stanford GloVe's .bin is; "
            "load the .txt that GloVe writes with -binary 0 or 2"
        )
    return "binary data, and not in any format of vectors that fastvec reads"
