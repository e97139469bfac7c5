"""Say what a file holds, reading as little of it as its format allows."""

import os
from typing import IO, Any

import numpy as np

from fastvec.phrase_table import unpack_tables
from fastvec.storage.bounded import CHUNK_BYTES, BoundedReader, naming_faults
from fastvec.storage.container import read_container
from fastvec.storage.keys import unpack_keys
from fastvec.storage.npy import open_npz
from fastvec.storage.streams import Source, name_of, plain_file, reading
from fastvec.vectors import facebook, native
from fastvec.vectors.detection import detect_format
from fastvec.vectors.gensim_files import read_saved
from fastvec.vectors.keyed_vectors import KeyedVectors
from fastvec.vectors.lines import chunks_of, line_blocks
from fastvec.vectors.loading import read_rows
from fastvec.vectors.parquet_format import open_parquet, read_batches
from fastvec.vectors.text_format import Rows


def summarize(source: Source, encoding: str = "utf-8") -> dict[str, Any]:
    """Describe a file of vectors, a model or a saved corpus. This is no check for damage.

    Args:
        source: Any file that `KeyedVectors.load` opens, or a saved corpus or phrases.
        encoding: That of a text file.

    Returns:
        `format`, `kind`, and those that the file has of `bytes`, `version`, `keys`, `vector_size`,
        `tokens`, `sentences`, `documents`, `phrases`, `tokenizer`, `recipe`, `settings` and
        `counters`.
    """
    with reading(source) as stream:
        start = stream.read(CHUNK_BYTES)
        format = detect_format(name_of(source), start)
        facts = {"format": format, "kind": "vectors", "bytes": _size(source)}
        if format in _READERS:
            facts |= _READERS[format](source, stream, start)
        else:
            facts |= _word2vec(source, stream, start, format == "binary", encoding)
    return {name: value for name, value in facts.items() if value not in (None, {})}


def _size(source: Source) -> int | None:
    path = os.path.expanduser(source) if isinstance(source, str | os.PathLike) else ""
    return os.path.getsize(path) if os.path.isfile(path) else None


def _own(source: Source, stream: IO[bytes], start: bytes) -> dict[str, Any]:
    kinds, mmap = (*native.KINDS, "corpus", "phrases"), "r" if plain_file(source) else None
    container = read_container(source, stream, start, kinds, mmap, spool=not mmap)
    arrays, metadata = container.arrays, container.metadata
    facts: dict[str, Any] = {"kind": container.kind, "version": container.version}
    if container.kind == "phrases":
        with container.checked():
            return facts | {"phrases": _phrase_count(unpack_tables(arrays)), "settings": metadata}
    if container.kind == "corpus":
        with container.checked():
            facts["keys"], facts["tokens"] = len(unpack_keys(arrays)), len(arrays["ids"])
            facts["sentences"] = len(arrays["offsets"]) - 1
            facts["phrases"] = _phrase_count(unpack_tables(arrays))
        return facts | {"tokenizer": metadata.get("tokenizer")}
    wv = native.from_container(KeyedVectors, container, limit=1)
    facts |= {"keys": len(arrays["vectors"]), "vector_size": wv.vector_size}
    facts["documents"] = len(arrays["dv.vectors"]) if "dv.vectors" in arrays else None
    facts |= {"tokenizer": wv.tokenizer, "phrases": _phrase_count(wv.phrases), "recipe": wv.recipe}
    settings = metadata.get("settings") or _ngram_settings(wv)
    return facts | {"settings": settings, "counters": metadata.get("counters")}


def _phrase_count(tables: Any) -> int | None:
    return sum(len(table.scores) for table in tables) if tables else None


def _ngram_settings(wv: Any) -> dict[str, Any]:
    return {name: getattr(wv, name) for name in ("min_n", "max_n", "bucket") if hasattr(wv, name)}


def _fasttext(source: Source, stream: IO[bytes], start: bytes) -> dict[str, Any]:
    with naming_faults(name_of(source)):
        header = facebook.read_header(BoundedReader(stream, start, source))
    return {
        "kind": "classifier" if header.supervised else "fasttext",
        "version": header.version or None,
        "keys": header.words,
        "vector_size": header.settings["vector_size"],
        "tokens": header.total_words,
        "settings": header.settings,
    }


def _gensim(source: Source, stream: IO[bytes], start: bytes) -> dict[str, Any]:
    file = read_saved(source, stream, start, "r" if plain_file(source) else None)
    facts: dict[str, Any] = {"kind": file.kind}
    if file.wv is not None:
        facts |= {"keys": len(file.wv), "vector_size": file.wv.vector_size}
    for name, held in ("documents", file.dv), ("keys", file.counts), ("phrases", file.phrasegrams):
        if held is not None:
            facts[name] = len(held)
    if "connector_words" in (settings := file.settings or _ngram_settings(file.wv)):
        settings["connector_words"] = sorted(settings["connector_words"])
    return facts | {"settings": settings, "counters": file.counters}


def _parquet(source: Source, stream: IO[bytes], start: bytes) -> dict[str, Any]:
    with open_parquet(source, stream, start) as file:
        first = read_batches(file, limit=1)
        return {"keys": file.metadata.num_rows, "vector_size": first.vectors.shape[1]}


def _npz(source: Source, stream: IO[bytes], start: bytes) -> dict[str, Any]:
    with open_npz(source, stream, start) as archive, archive.opened("vectors") as (_, header):
        return dict(zip(("keys", "vector_size"), header.shape, strict=False))


def _word2vec(
    source: Source, stream: IO[bytes], start: bytes, binary: bool, encoding: str
) -> dict[str, Any]:
    rows = Rows(name_of(source), np.dtype(np.float32), limit=1)
    # Only the first row is parsed. What that took is kept, in case the lines must be counted.
    seen: Any = _Recording(stream)
    read_rows(rows, seen, start, binary, False, encoding, "replace")
    if rows.promised is not None:
        return {"keys": rows.promised, "vector_size": rows.width}
    blocks = line_blocks(chunks_of(stream, start + seen.data), rows.name, encoding, "replace")
    count = sum(bool(line.strip(" \t\r")) for _, lines in blocks for line in lines)
    return {"format": "glove", "keys": count - rows.has_heading, "vector_size": rows.width}


class _Recording:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.data = stream, bytearray()

    def read(self, size: int) -> bytes:
        self.data += (chunk := self._stream.read(size))
        return chunk


_READERS = {
    "fastvec": _own,
    "fasttext": _fasttext,
    "gensim": _gensim,
    "parquet": _parquet,
    "npz": _npz,
}
