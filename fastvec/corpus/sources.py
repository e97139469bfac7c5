"""Files, folders and streams as bytes. This is the only place where a corpus's text is opened."""

import errno
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.storage.container import SIGNATURE_BYTES, is_container
from fastvec.storage.signatures import refuse_archives
from fastvec.storage.streams import name_of, plain_file, plain_name, reading, zip_member
from fastvec.text import is_table

Source = str | os.PathLike[str] | IO[Any]
Sources = Source | Iterable[Source]

BLOCK_BYTES = 1 << 20
# This matches dot files, and the notes that Dask, Spark and Arrow put beside a table's parts.
_HIDDEN = re.compile(r"\.|_(common_)?metadata$|_SUCCESS$|_(started|committed)_\d+$")


class MissingCorpusError(FileNotFoundError, TypeError):
    """gensim raises TypeError for a corpus file that is not there."""


def list_sources(sources: Sources) -> list[Source]:
    """List the single files. A folder gives its files in natural order, without the hidden ones."""
    if is_open_file(sources):
        return [sources]  # type: ignore[list-item]
    if isinstance(sources, str | os.PathLike):
        local = Path(sources).expanduser()
        if sources != "-" and "://" not in os.fspath(sources) and not _exists(local):
            raise MissingCorpusError(errno.ENOENT, "no such corpus file", os.fspath(sources))
        if sources == "" or not local.is_dir():
            return [sources]
        sources = sorted((path for path in local.iterdir() if not _is_hidden(path)), key=_natural)
    elif isinstance(sources, bytes) or not isinstance(sources, Iterable):
        raise TypeError(
            f"a corpus file must be a path or an open file, not {type(sources).__name__}"
        )
    return [source for each in sources for source in list_sources(each)]


def is_open_file(source: object) -> bool:
    """Whether this is an open file, and not a pandas column that has a label "read"."""
    return callable(getattr(source, "read", None))


def is_piece(source: Source) -> bool:
    """Whether this is a cluster worker's part of a file, which may lack the file's start."""
    return getattr(source, "is_piece", False)


def _exists(path: Path) -> bool:
    return path.exists() or zip_member(path) is not None


def _natural(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts `part.2` before `part.10`, and is case-sensitive on every system."""
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], path.name


def _is_hidden(path: Path) -> bool:
    """Whether a file is hidden by its name or, as `desktop.ini` is on Windows, by an attribute."""
    attributes = getattr(path.lstat(), "st_file_attributes", 0)
    return bool(_HIDDEN.match(path.name) or attributes & stat.FILE_ATTRIBUTE_HIDDEN)


def label(source: Source) -> str:
    """The source's name in a message."""
    return "standard input" if source == "-" else name_of(source)


def suffix(source: Source) -> str:
    """The suffix that tells the format, in lower case: `.csv` for `A.CSV.gz`."""
    return os.path.splitext(plain_name(source))[1].lower()


def no_words(sources: Sources) -> ValueError:
    """The error for sources that hold no token."""
    listed: Any = sources[:5] if isinstance(sources, list | tuple) else [sources]
    names = ", ".join(map(label, listed))
    return EmptyVocabularyError(f"{names or 'the list of files'} has no words")


def is_file(source: Source) -> bool:
    """Whether this is the path of an ordinary file, which can be read more than once."""
    is_path = source != "-" and isinstance(source, str | os.PathLike)
    name = name_of(source)
    return is_path and (
        Path(name).expanduser().is_file() or ("://" not in name and bool(zip_member(name)))
    )


def can_split(source: Source) -> bool:
    """Whether this is an uncompressed file, which can be read from any byte on."""
    return source != "-" and plain_file(source) is not None


def is_saved(source: Source) -> bool:
    """Whether this is a file in our own format, as `Corpus.save` writes, and not text."""
    if not is_file(source):
        return False
    with reading(source) as file:
        return is_container(file.read(SIGNATURE_BYTES))


def read_chunks(source: Source) -> Iterator[Any]:
    """Yield the decompressed bytes in chunks, or strings if the source is open as text."""
    with reading(sys.stdin.buffer if source == "-" else source) as stream:
        chunk = stream.read(BLOCK_BYTES)
        if isinstance(chunk, bytes):
            _refuse_other_files(label(source), chunk)
        elif is_table(chunk):
            raise TypeError("a reader of several tables is no file: pass the file's path")
        while chunk:
            yield chunk
            chunk = stream.read(BLOCK_BYTES)


@contextmanager
def seekable(source: Source, chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """The source's own file if it is a plain one, or else a temporary file of its `chunks`."""
    if can_split(source):
        with reading(source) as file:
            yield file
    else:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(chunks)
            yield copy


def _refuse_other_files(name: str, start: bytes) -> None:
    refuse_archives(name, start)
    if is_container(start):
        raise ValueError(
            f"{name} is a fastvec file, not text: a saved corpus is given "
            "alone, by its path, and cannot be tokenized again"
        )
