"""Files and texts as blocks of UTF-8, with one sentence a line. No block cuts a token in two."""

import codecs
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from fastvec.corpus import sources
from fastvec.corpus.columns import cells
from fastvec.corpus.decoding import utf8_chunks
from fastvec.corpus.sources import Source, read_chunks
from fastvec.corpus.tables import refuse_parquet, refuse_table
from fastvec.text import as_text

_BREAKS = b" ", b"\n", b"\t"


def read_blocks(
    source: Source, encoding: str, limit: int | None = None, is_text: bool | None = True
) -> Iterator[bytes]:
    """Read the first `limit` lines of plain text, or all of them, without byte-order marks.

    The last line gets an LF too. `is_text` is as for `refuse_table`, or None to refuse none.
    """
    chunks = utf8_chunks(source, _not_parquet(source), encoding, is_table=False)
    start = next(chunks)
    if is_text is not None:
        refuse_table(source, start, is_text)
    chunks = itertools.chain([start], chunks)
    for block in _whole_tokens(chunks if limit is None else _first_lines(chunks, limit)):
        # Files that were joined with `cat` have byte-order marks in the middle.
        yield block.replace(b"\n" + codecs.BOM_UTF8, b"\n") if b"\xef" in block else block


def text_blocks(texts: Iterable[Any]) -> Iterator[bytes]:
    """Make one line of each text. A lone surrogate, which JSON can hold, passes through."""
    held = io.BytesIO()
    for text in cells(texts):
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
    """Move the chunks' boundaries to white space, and end the last line."""
    held = io.BytesIO()
    for chunk in chunks:
        cut = max(chunk.rfind(gap) for gap in _BREAKS)
        if cut >= 0:
            yield held.getvalue() + memoryview(chunk)[:cut]
            held = io.BytesIO()
        held.write(chunk[max(cut, 0) :])
    if last := held.getvalue():
        yield last if last.endswith(b"\n") else last + b"\n"
