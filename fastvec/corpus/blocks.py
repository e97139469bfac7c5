"""Files and texts as blocks of UTF-8, a sentence a line, that never cut a token or a line end."""

import codecs
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from fastvec.corpus import sources
from fastvec.corpus.decoding import as_utf8, with_line_feeds
from fastvec.corpus.sources import Source, is_piece, label, read_chunks
from fastvec.corpus.tables import refuse_parquet, refuse_table
from fastvec.text import as_text

_BREAKS = b" ", b"\n", b"\t"


def read_blocks(
    source: Source, encoding: str, limit: int | None = None, is_text: bool = True
) -> Iterator[bytes]:
    """The first `limit` lines of plain text, or all, without byte-order marks. Each has its end.

    Lines end at LF, as they do for `wc` and gensim. They end at CR only in a file that has no LF
    between its first lines. `is_text` is as for `refuse_table`.
    """
    chunks = as_utf8(_not_parquet(source), label(source), encoding)
    start = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    has_returns = b"\r" in start and b"\n" not in start.rstrip() and not is_piece(source)
    chunks = with_line_feeds(itertools.chain([start], chunks), has_returns)
    refuse_table(source, start := next(chunks), is_text)
    chunks = itertools.chain([start], chunks)
    for block in _whole_tokens(chunks if limit is None else _first_lines(chunks, limit)):
        # Files joined with `cat` bring their marks along.
        yield block.replace(b"\n" + codecs.BOM_UTF8, b"\n") if b"\xef" in block else block


def text_blocks(texts: Iterable[Any]) -> Iterator[bytes]:
    """One line for each text. A lone surrogate, which JSON can hold, passes through."""
    held = io.BytesIO()
    for text in texts:
        line = (text if type(text) is str else as_text(text)).encode(errors="surrogatepass")
        held.write(line.replace(b"\n", b" ") + b"\n")
        if held.tell() >= sources.BLOCK_BYTES:
            yield held.getvalue()
            held = io.BytesIO()
    yield held.getvalue()


def _not_parquet(source: Source) -> Iterator[Any]:
    for number, chunk in enumerate(read_chunks(source)):
        if number == 0:
            refuse_parquet(source, chunk)
        yield chunk


def _first_lines(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield (lines := b"".join(chunk.splitlines(keepends=True)[:limit]))
        if not (limit := limit - lines.count(b"\n")):
            return


def _whole_tokens(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = io.BytesIO()
    for chunk in chunks:
        cut = max(chunk.rfind(gap) for gap in _BREAKS)
        if cut >= 0:
            yield held.getvalue() + chunk[:cut]
            held = io.BytesIO()
        held.write(chunk[max(cut, 0) :])
    if last := held.getvalue():
        yield last if last.endswith(b"\n") else last + b"\n"
