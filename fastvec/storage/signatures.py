"""Kinds of file that users pass by mistake, known by their first bytes."""

import contextlib
import re
import zlib

from fastvec.storage.container import is_container

_PICKLE = rb"\x80[\x02-\x05]|c(copy_?reg|gensim\.[\w.]+)\r?\n"
_ARCHIVES = {
    rb"PK\x03\x04": "a zip archive; unless unpacked, its name must end in .zip",
    rb".{257}ustar(\x0000|  \0)": "a tar archive; unpack it first",
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07": "an archive; unpack it first",
    rb"\x1f\x8b\x08": "compressed with gzip; unless unpacked, its name must end in .gz",
    rb"BZh[1-9]1AY&SY": "compressed with bzip2; unless unpacked, its name must end in .bz2",
    rb"\xfd7zXZ\0": "compressed with xz; unless unpacked, its name must end in .xz",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard; unless unpacked, its name must end in .zst",
    rb"\x04\x22\x4d\x18": "compressed with LZ4; unless unpacked, its name must end in .lz4",
}
_OTHER_DATA = {
    rb"\x93NUMPY": "a NumPy array (.npy), which has no keys; use KeyedVectors.from_arrays",
    rb"\x89HDF\r\n": "an HDF5 file; read its arrays, and use KeyedVectors.from_arrays",
    rb"SQLite format 3\0": "an SQLite database, which fastvec does not read",
}


def is_pickle(start: bytes) -> bool:
    # The length of our own format's header can begin with the same two bytes.
    return not is_container(start) and bool(re.match(_PICKLE, start))


def refuse_archives(name: str, start: bytes) -> None:
    """Raise an error that says what to do, if a file is an archive or is still compressed."""
    _refuse(_ARCHIVES, name, start)


def refuse_other_files(name: str, start: bytes) -> None:
    """Raise an error that says what to do, if a file is an archive or another library's data."""
    _refuse(_ARCHIVES | _OTHER_DATA, name, start)
    with contextlib.suppress(zlib.error):
        if is_pickle(zlib.decompressobj().decompress(start, 64)):
            raise ValueError(f"{name} is a compressed file of joblib's: use joblib.load")


def _refuse(kinds: dict[bytes, str], name: str, start: bytes) -> None:
    for signature, description in kinds.items():
        if re.match(signature, start, re.DOTALL):
            raise ValueError(f"{name} is {description}")
