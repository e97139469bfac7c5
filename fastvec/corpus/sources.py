"""Files, folders and streams as blocks of UTF-8 that never cut a token."""

import codecs
import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from fastvec.corpus.vocabulary import EmptyVocabularyError
from fastvec.storage.container import SIGNATURE_BYTES, is_container
from fastvec.storage.streams import name_of, reading
from fastvec.text import separate_words

Source = str | os.PathLike[str] | IO[Any]
Sources = Source | Iterable[Source]

BLOCK_BYTES = 1 << 20
_ARCHIVES = b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ"
_BREAKS = b" ", b"\n", b"\r", b"\t"


class MissingCorpusError(FileNotFoundError, TypeError):
    """gensim raises TypeError for a corpus file that is not there."""


def list_sources(sources: Sources) -> list[Source]:
    """One entry per file. A folder gives its files in name order, without the hidden ones."""
    if hasattr(sources, "read"):
        return [sources]  # type: ignore[list-item]
    if isinstance(sources, str | os.PathLike):
        local = Path(sources).expanduser()
        if sources != "-" and "://" not in os.fspath(sources) and not local.exists():
            raise MissingCorpusError(errno.ENOENT, "no such corpus file", os.fspath(sources))
        if sources == "" or not local.is_dir():
            return [sources]
        sources = sorted(path for path in local.iterdir() if not path.name.startswith("."))
    elif isinstance(sources, bytes) or not isinstance(sources, Iterable):
        raise TypeError(
            f"a corpus file must be a path or an open file, not {type(sources).__name__}"
        )
    return [source for each in sources for source in list_sources(each)]


def is_saved(source: Source) -> bool:
    """Whether this is a file in our own format, as `Corpus.save` writes, and not text."""
    if (
        source == "-"
        or not isinstance(source, str | os.PathLike)
        or not Path(source).expanduser().is_file()
    ):
        return False
    with reading(source) as file:
        return is_container(file.read(SIGNATURE_BYTES))


def _label(source: Source) -> str:
    return "standard input" if source == "-" else name_of(source)


def no_words(sources: Sources) -> ValueError:
    names = map(_label, sources[:5]) if isinstance(sources, list | tuple) else [_label(sources)]  # type: ignore[arg-type]
    return EmptyVocabularyError(f"{', '.join(names) or 'the list of files'} has no words")


def wrong_encoding(source: Source, encoding: str) -> ValueError:
    return ValueError(
        f"{_label(source)} is not {encoding} text: name its encoding, "
        "as in encoding='cp1252' or --encoding utf-16"
    )


def _utf8_pieces(source: Source, encoding: str) -> Iterator[bytes]:
    # UTF-8 is checked later, on the distinct words alone.
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder(encoding)()
    with reading(sys.stdin.buffer if source == "-" else source) as stream:
        try:
            while piece := stream.read(BLOCK_BYTES):
                if isinstance(piece, str):
                    yield piece.encode()
                else:
                    yield piece if is_utf8 else decoder.decode(piece).encode()
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            raise wrong_encoding(source, getattr(stream, "encoding", encoding)) from error


def _first_lines(pieces: Iterable[bytes], limit: int) -> Iterator[bytes]:
    after_return = False
    for piece in pieces:
        lines = piece.removeprefix(b"\n" if after_return else b"").splitlines(keepends=True)[:limit]
        yield b"".join(lines)
        limit -= sum(line.endswith((b"\n", b"\r")) for line in lines)
        after_return = piece.endswith(b"\r")
        if not limit:
            return


def read_blocks(source: Source, encoding: str, limit: int | None = None) -> Iterator[bytes]:
    """The source's first `limit` lines, or all, without byte order marks and with a line end."""
    pieces = _utf8_pieces(source, encoding)
    for number, block in enumerate(
        _whole_tokens(pieces if limit is None else _first_lines(pieces, limit))
    ):
        if number == 0:
            if block.startswith(_ARCHIVES):
                raise ValueError(
                    f"{_label(source)} is compressed: unpack it, or end its name in .gz or .xz"
                )
            if block[257:263] in (b"ustar\0", b"ustar ") and b"\0" in block[:257]:
                raise ValueError(f"{_label(source)} is a tar archive: unpack it first")
            if is_container(block):
                raise ValueError(
                    f"{_label(source)} is a fastvec file, not text: a saved corpus is given "
                    "alone, by its path, and cannot be tokenized again"
                )
            # UTF-16 without a mark can be valid UTF-8, with a NUL beside every space.
            if block[:4096].count(0) > max(4, len(block[:4096]) // 16):
                raise wrong_encoding(source, encoding)
            block = block.removeprefix(codecs.BOM_UTF8)
        # Files joined with `cat` bring their marks along.
        yield block.replace(b"\n" + codecs.BOM_UTF8, b"\n") if b"\xef" in block else block


def _whole_tokens(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = io.BytesIO()
    for piece in pieces:
        cut = max(piece.rfind(gap) for gap in _BREAKS)
        if cut >= 0:
            yield held.getvalue() + piece[:cut]
            held = io.BytesIO()
        held.write(piece[max(cut, 0) :])
    yield held.getvalue() + b"\n"


def split_prose(block: bytes) -> bytes:
    return separate_words(block.decode()).encode()
