"""A table of neighbours, as Parquet or TSV. Its columns are key, rank, neighbour and cosine."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from fastvec.contents import Key
from fastvec.formats import parquet
from fastvec.formats.cells import as_cell
from fastvec.storage.streams import Source, name_of, plain_name, writing

_COLUMNS = "key", "rank", "neighbour", "cosine"
_BLOCK_PAIRS = 1 << 20

Block = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def check(target: Source, keys: list[Key]) -> None:
    """Raise what `write` would raise, before the search."""
    suffix = plain_name(target).lower().rpartition(".")[2]
    if _is_parquet(target):
        parquet.check(target, keys)
    elif suffix in ("csv", "json", "jsonl", "xlsx", "npz", "npy"):
        raise ValueError(f"cannot write neighbours to {name_of(target)}: use .tsv or .parquet")


def write(
    target: Source, queries: list[Key], keys: list[Key], rows: np.ndarray, cosines: np.ndarray
) -> None:
    """`rows` has a line for each of the `queries`. Its entries are places in `keys`."""
    with writing(target) as stream:
        writer = _write_parquet if _is_parquet(target) else _write_tsv
        writer(stream, queries, keys, _blocks(rows, cosines))


def _is_parquet(target: Source) -> bool:
    return plain_name(target).lower().endswith((".parquet", ".pq"))


def _blocks(rows: np.ndarray, cosines: np.ndarray) -> Iterator[Block]:
    """The four columns, with numbers for the queries and the keys."""
    step = max(1, _BLOCK_PAIRS // max(1, rows.shape[1]))
    for first in range(0, len(rows), step):
        lines, places = np.nonzero(rows[first : first + step] >= 0)
        lines += first
        yield lines, places + 1, rows[lines, places], cosines[lines, places]


def _write_parquet(
    stream: IO[bytes], queries: list[Key], keys: list[Key], blocks: Iterator[Block]
) -> None:
    arrow = parquet.import_arrow()
    text = arrow.large_string()
    asked, known = (arrow.array(map(str, each), text) for each in (queries, keys))
    schema = arrow.schema(zip(_COLUMNS, (text, arrow.int32(), text, arrow.float32()), strict=True))
    with arrow.parquet.ParquetWriter(stream, schema) as writer:
        for lines, ranks, rows, cosines in blocks:
            columns = [asked.take(lines), np.int32(ranks), known.take(rows), np.float32(cosines)]
            writer.write_table(arrow.table(columns, schema=schema))


def _write_tsv(
    stream: IO[bytes], queries: list[Key], keys: list[Key], blocks: Iterator[Block]
) -> None:
    asked, known = list(map(as_cell, queries)), list(map(as_cell, keys))
    stream.write("\t".join(_COLUMNS).encode() + b"\n")
    for block in blocks:
        pairs = zip(*(column.tolist() for column in block), strict=True)
        lines = [f"{asked[a]}\t{rank}\t{known[b]}\t{cosine:.6f}\n" for a, rank, b, cosine in pairs]
        stream.write("".join(lines).encode())
