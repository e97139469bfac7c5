"""Open files as bytes, compressed or in a zip archive according to their suffix."""

import bz2
import io
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any
from urllib.parse import urlsplit

from fastvec.storage.atomic import PathName, atomic_path, check_writable, descriptor_of
from fastvec.storage.whole import AllStreams, waiting

Source = PathName | IO[bytes]

# These are smart_open's suffixes. Importing it takes as long as a query, so plain files avoid it.
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".lz4")


class TruncatedFileError(ValueError, EOFError):
    """A file ends early. gensim raises `EOFError` for that."""


def name_of(source: Source) -> str:
    """The path, or the open file's name."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "name", "the stream"))


def _file_name(source: Source) -> str:
    """The name whose suffix tells the format. For a web address, it leaves out the query."""
    name = name_of(source)
    return urlsplit(name).path if name.lower().startswith(("http://", "https://")) else name


def is_compressed(source: Source) -> bool:
    return _file_name(source).lower().endswith(COMPRESSION_SUFFIXES)


def plain_name(source: Source) -> str:
    """The name without its compression suffix."""
    name = _file_name(source)
    return os.path.splitext(name)[0] if is_compressed(source) else name


def plain_file(source: Source) -> str | None:
    """The path of `source` if it is an ordinary uncompressed file, which can be mapped."""
    if not isinstance(source, str | os.PathLike) or is_compressed(source):
        return None
    path = os.path.expanduser(source)
    return path if os.path.isfile(path) and not zip_member(path) else None


def zip_member(source: PathName) -> tuple[str, str] | None:
    """Split `a.zip/b.txt` into the archive and the member. For `a.zip`, the member is empty."""
    name = name_of(source)
    if "://" in name:
        found = re.match(r"(\w+://[^/]*/[^?#]*?\.zip)(?:/([^?#]*))?([?#].*)?$", name, re.IGNORECASE)
        return (found[1] + (found[3] or ""), found[2] or "") if found else None
    for suffix in re.finditer(r"\.zip(?=$|[/\\])", name, re.IGNORECASE):
        if os.path.isfile(archive := os.path.expanduser(name[: suffix.end()])):
            with open(archive, "rb") as file:
                if file.read(4) == b"PK\x03\x04":
                    return archive, name[suffix.end() + 1 :].replace("\\", "/")
    return None


@contextmanager
def reading(source: Source) -> Iterator[IO[bytes]]:
    """Open the decompressed bytes of a path, of a URI that smart_open knows, or of an open file."""
    name, compressed = name_of(source), is_compressed(source)
    with ExitStack() as stack:
        if not isinstance(source, str | os.PathLike):
            # An open gzip file has a name that ends in .gz too, but needs no more decompressing.
            raw, compressed = stack.enter_context(waiting(source)), compressed and _is_raw(source)
        elif zipped := zip_member(source):
            archive = stack.enter_context(_open(zipped[0]))
            raw = stack.enter_context(_open_member(archive, *zipped))
        else:
            raw = stack.enter_context(waiting(stack.enter_context(_open(name))))
        try:
            yield stack.enter_context(_codec(raw, "rb", _file_name(name))) if compressed else raw
        except Exception as error:
            if not compressed or not _is_damage(error):
                raise
            if isinstance(error, EOFError):
                raise TruncatedFileError(f"{name} is truncated: {error}") from None
            raise ValueError(f"{name} cannot be decompressed: {error}") from None


def _open(name: str) -> IO[bytes]:
    if "://" not in name:
        return open(os.path.expanduser(name), "rb")
    import smart_open

    return smart_open.open(name, "rb", compression="disable")


@contextmanager
def _open_member(file: IO[bytes], name: str, member: str) -> Iterator[IO[bytes]]:
    """Open the named `member` of the archive `file`. An empty name means its only member."""
    with ExitStack() as stack:
        if "://" in name:  # The index is at the end, and a server may only send from the start.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
            names = [each.filename for each in archive.infolist() if not _is_hidden(each)]
            if not member and names and all(each.endswith(".npy") for each in names):
                file.seek(0)  # NumPy's .npz is a zip too, and has its own reader.
                yield file
                return
            if member not in names and (member or len(names) != 1):
                listed = ", ".join(f"{each!r:.80}" for each in names[:20]) or "no file"
                example = f": name one, as in {name}/{names[0]:.80}" if names else ""
                raise ValueError(f"{name} holds {listed}{example}")
            try:
                stream = stack.enter_context(archive.open(member or names[0]))
            except RuntimeError as error:  # It has a password, or an unknown kind of compression.
                raise ValueError(f"{name} cannot be unpacked: {error}") from None
            yield stream
        except (zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{name} is truncated or damaged: {error}") from None


def _is_hidden(entry: zipfile.ZipInfo) -> bool:
    """Whether this entry is a folder, a dot file, or one that macOS adds to an archive."""
    parts = entry.filename.split("/")
    return entry.is_dir() or parts[0] == "__MACOSX" or parts[-1].startswith(".")


@contextmanager
def writing(target: Source, append: bool = False) -> Iterator[IO[bytes]]:
    """Open a stream whose bytes replace or follow those of `target`, if the block succeeds."""
    name = name_of(target)
    with ExitStack() as stack:
        if isinstance(target, str | os.PathLike):
            path = stack.enter_context(atomic_path(target, append))
            # Reopened by name, a file that stdout was redirected to would lose its position.
            descriptor = descriptor_of(path)
            opened = path if descriptor is None else os.dup(descriptor)
            mode = "ab" if append or descriptor is not None else "wb"
            raw: IO[bytes] = stack.enter_context(open(opened, mode))
        else:
            raw = target
        if is_compressed(name) and _is_raw(raw):
            raw = stack.enter_context(_codec(raw, "wb", name))
        yield raw


def check_target(path: PathName) -> None:
    """Raise now what `writing` would raise after the work is done."""
    check_writable(path)
    if is_compressed(path):
        _codec(io.BytesIO(), "wb", name_of(path)).close()


def _is_damage(error: Exception) -> bool:
    """Whether a decompressor raised this. The errors of optional codecs are recognized by name."""
    if isinstance(error, ValueError) or getattr(error, "errno", None):
        return False
    is_optional = type(error).__name__ == "ZstdError" or str(error).startswith("LZ4F_")
    return is_optional or isinstance(error, EOFError | OSError | lzma.LZMAError | zlib.error)


def _is_raw(stream: IO[bytes]) -> bool:
    """Whether a stream gives a file's own bytes, with no codec in between."""
    return isinstance(getattr(stream, "raw", stream), io.FileIO)


def _codec(raw: IO[bytes], mode: str, name: str) -> Any:
    if mode == "wb" and name.lower().endswith(".gz"):
        import gzip

        # Without the time and the temporary name, the same content gives the same bytes.
        return gzip.GzipFile("", mode, compresslevel=6, fileobj=raw, mtime=0)
    if mode == "rb" and name.lower().endswith(".bz2"):
        return io.BufferedReader(AllStreams(raw, bz2.BZ2Decompressor, padding=b""))
    if mode == "rb" and name.lower().endswith(".xz"):
        return io.BufferedReader(AllStreams(raw, lzma.LZMADecompressor, padding=b"\0"))
    from smart_open.compression import compression_wrapper

    try:
        return compression_wrapper(raw, mode, filename=name)
    except ImportError as error:
        extra = name.rpartition(".")[2].lower()
        raise ImportError(f"{name} needs a codec: pip install 'smart_open[{extra}]'") from error
