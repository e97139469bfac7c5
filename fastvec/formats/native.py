"""Our own format: vectors as the named arrays of a container. A model's file adds its own."""

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fastvec.contents import Contents, Key, Subwords
from fastvec.formats import fasttext
from fastvec.formats.fasttext_layout import Arguments, FastTextFile, Header
from fastvec.formats.interface import Facts, ReadOptions
from fastvec.phrases.table import PhraseTable, pack_tables, unpack_tables
from fastvec.storage.attributes import pack_values, unpack_attributes
from fastvec.storage.bounded import OpenFile
from fastvec.storage.container import (
    Container,
    is_container,
    plain_number,
    read_container,
    save_container,
)
from fastvec.storage.keys import pack_keys, unpack_keys
from fastvec.storage.streams import Source, plain_file
from fastvec.subwords.table import NgramTable
from fastvec.text import FASTTEXT_RULES, tokenizer_name

Arrays = dict[str, np.ndarray]

_KINDS = ("vectors", "word2vec", "glove", "fasttext", "doc2vec", "index", "classifier")

recognizes = is_container


def read(file: OpenFile, options: ReadOptions) -> Contents:
    container = read_container(*file, ("doc2vec",) if options.documents else _KINDS, options.mmap)
    if container.kind == "classifier":
        model = classifier_from(container)
        contents = fasttext.contents_of(model, "utf-8", file.name).first(options.limit)
        contents.tokenizer = "whitespace" if model.tokenizer == FASTTEXT_RULES else model.tokenizer
        return contents
    if not options.documents:
        warn_if_untrained(file.name, container.kind, container.metadata.get("settings"))
    return from_container(container, "dv." if options.documents else "", options.limit)


def describe(file: OpenFile, encoding: str) -> Facts:
    kinds, mmap = (*_KINDS, "corpus", "phrases"), "r" if plain_file(file.source) else None
    container = read_container(*file, kinds, mmap, spool=not mmap)
    arrays, metadata = container.arrays, container.metadata
    facts: Facts = {"kind": container.kind, "version": container.version}
    if container.kind == "phrases":
        with container.checked():
            return facts | {"phrases": _phrase_count(unpack_tables(arrays)), "settings": metadata}
    if container.kind == "classifier":
        model = classifier_from(container)
        sizes = len(model.words), len(model.labels), model.total_words, -1
        header = Header(container.version, model.arguments, *sizes)
        return fasttext.facts_of(header) | {"tokenizer": model.tokenizer}
    if container.kind == "corpus":
        with container.checked():
            facts["keys"], facts["tokens"] = len(unpack_keys(arrays)), len(arrays["ids"])
            facts["sentences"] = len(arrays["offsets"]) - 1
            facts["phrases"] = _phrase_count(unpack_tables(arrays))
        return facts | {"tokenizer": metadata.get("tokenizer")}
    first = from_container(container, limit=1)
    facts |= {"keys": len(arrays["vectors"]), "vector_size": first.width}
    facts["documents"] = len(arrays["dv.vectors"]) if "dv.vectors" in arrays else None
    facts["tokenizer"], facts["phrases"] = first.tokenizer, _phrase_count(first.phrases)
    facts["recipe"] = first.recipe
    settings = metadata.get("settings") or (first.subwords and first.subwords.ngrams.sizes)
    return facts | {"settings": settings, "counters": metadata.get("counters")}


def check(target: Source, keys: list[Key]) -> None:
    """The format holds any string or integer."""


def write(target: Source, contents: Contents, ignore: Iterable[str] = ()) -> None:
    save_container(target, "vectors", to_arrays(contents, ignore=ignore), {})


def to_arrays(contents: Contents, prefix: str = "", ignore: Iterable[str] = ()) -> Arrays:
    """The large arrays are not copies. `ignore` names own attributes to leave out."""
    keys, ignored = contents.checked().keys, set(ignore)
    if contents.index != dict(zip(keys, range(len(keys)), strict=True)):
        raise ValueError(
            "cannot save a key_to_index that disagrees with index_to_key: "
            "rename a key in both, and add an alias with add_vector"
        )
    arrays = pack_keys(keys) | {"vectors": contents.vectors, "vectors_lockf": contents.locks}
    arrays |= _pack_columns(contents.attributes) | pack_tables(contents.phrases)
    if contents.tokenizer is not None or contents.recipe is not None:
        origin = {"tokenizer": tokenizer_name(contents.tokenizer), "recipe": contents.recipe}
        arrays["origin"] = np.frombuffer(
            json.dumps(origin, default=plain_number).encode(), np.uint8
        )
    if contents.subwords:
        arrays |= _pack_subwords(contents.subwords)
    own = {name: value for name, value in contents.own.items() if name not in ignored}
    arrays |= pack_values(own, "KeyedVectors")
    return {prefix + name: array for name, array in arrays.items()}


def from_container(container: Container, prefix: str = "", limit: int | None = None) -> Contents:
    """The reverse of `to_arrays`, for the first `limit` keys or all."""
    named = container.arrays.items()
    arrays = {name.removeprefix(prefix): array for name, array in named if name.startswith(prefix)}
    with container.checked():
        if arrays["vectors"].dtype.kind != "f":
            raise ValueError("its vectors are not floats")
        contents = Contents(
            keys=unpack_keys(arrays),
            vectors=arrays["vectors"],
            attributes=_unpack_columns(arrays),
            locks=np.array(arrays["vectors_lockf"], ndmin=1),
            subwords=_unpack_subwords(arrays) if "ngram_settings" in arrays else None,
            phrases=unpack_tables(arrays),
            own=unpack_attributes(arrays),
        )
        if "origin" in arrays:
            origin = json.loads(arrays["origin"].tobytes())
            contents.tokenizer, contents.recipe = origin["tokenizer"], origin["recipe"]
        return contents.checked().first(limit).indexed()


def write_classifier(target: Source, model: FastTextFile) -> None:
    entries = (each.decode("utf-8", "surrogateescape") for each in model.words + model.labels)
    arrays = pack_keys(entries) | _pack_subwords(Subwords(model.word_rows, model.ngrams))
    arrays["counts"] = np.concatenate([model.word_counts, model.label_counts])
    arrays |= {"outputs": model.outputs, "quantized": np.frombuffer(model.quantized, np.uint8)}
    metadata = {"settings": model.arguments._asdict(), "total_words": model.total_words}
    metadata |= {"tokenizer": tokenizer_name(model.tokenizer), "label_prefix": model.label_prefix}
    save_container(target, "classifier", arrays, metadata)


def classifier_from(container: Container) -> FastTextFile:
    """The reverse of `write_classifier`. Kernels index with these arrays, so they are checked."""
    arrays, metadata = container.arrays, container.metadata
    with container.checked():
        entries = [key.encode("utf-8", "surrogateescape") for key in unpack_keys(arrays)]
        arguments, subwords = Arguments(**metadata["settings"]).checked(), _unpack_subwords(arrays)
        (word_rows, ngrams), counts, outputs = subwords, arrays["counts"], arrays["outputs"]
        words = len(word_rows)
        Contents(entries[:words], word_rows, subwords=subwords).checked()
        fits = outputs.shape == (len(entries) - words, arguments.vector_size)
        fits &= word_rows.shape[1] == arguments.vector_size and counts.shape == (len(entries),)
        if not fits or ngrams.sizes.items() - arguments._asdict().items():
            raise ValueError("its arrays do not fit its words, labels and settings")
        return FastTextFile(
            *(arguments, entries[:words], counts[:words], entries[words:], counts[words:]),
            *(metadata["total_words"], word_rows, ngrams, outputs),
            quantized=arrays["quantized"].tobytes(),
            tokenizer=metadata["tokenizer"],
            label_prefix=metadata["label_prefix"],
        )


def warn_if_untrained(name: str, kind: str, settings: object) -> None:
    """A Doc2Vec model may have left its word vectors as they were drawn."""
    if kind != "doc2vec" or not isinstance(settings, dict):
        return
    if not (settings.get("dm", 1) or settings.get("dbow_words")):
        warnings.warn(
            f"{name} never trained its word vectors, since it has dm=0 and "
            "dbow_words=0. For its documents, use Doc2Vec.load or convert --documents",
            stacklevel=5,
        )


def _pack_columns(columns: Mapping[str, np.ndarray]) -> Arrays:
    arrays: Arrays = {}
    for name, column in columns.items():
        if column.dtype.kind in "OU":
            try:
                arrays |= pack_keys(column.tolist(), f"text_attribute:{name}:")
            except ValueError:
                message = f"cannot save the attribute {name!r}: it holds neither numbers nor text"
                raise ValueError(message) from None
        else:
            arrays[f"attribute:{name}"] = column
    return arrays


def _unpack_columns(arrays: Arrays) -> Arrays:
    columns = {}
    for name, array in arrays.items():
        group, _, attribute = name.partition(":")
        if group == "attribute":
            columns[attribute] = np.array(array)
        elif group == "text_attribute" and attribute.endswith(":"):
            columns[attribute[:-1]] = np.array(unpack_keys(arrays, name), object)
    return columns


def _pack_subwords(subwords: Subwords) -> Arrays:
    ngrams = subwords.ngrams
    used, rows, locks = np.asarray(ngrams.used, np.int32), np.asarray(ngrams.vectors), ngrams.locks
    # A row of zeros is the same as no row, so it is left out.
    if len(used) == ngrams.bucket and not ngrams.is_pruned:
        is_needed = np.any(rows, axis=1)
        if has_locks := len(locks) == len(used) > 1:
            is_needed |= locks != 1
        if not np.all(is_needed):
            used, rows = used[is_needed], rows[is_needed]
            locks = locks[is_needed] if has_locks else locks
    return {
        "ngram_settings": np.array([ngrams.min_n, ngrams.max_n, ngrams.bucket], np.int64),
        "vectors_vocab": subwords.word_rows,
        "vectors_ngrams": rows,
        "vectors_ngrams_lockf": np.asarray(locks),
        "buckets": used,
    } | ({"is_pruned": np.ones(1, bool)} if ngrams.is_pruned else {})


def _unpack_subwords(arrays: Arrays) -> Subwords:
    min_n, max_n, bucket = arrays["ngram_settings"].tolist()
    used, rows = np.array(arrays["buckets"], np.int32), arrays["vectors_ngrams"]
    ngrams = NgramTable.of(min_n, max_n, bucket, used, rows)
    locks = np.array(arrays["vectors_ngrams_lockf"])
    return Subwords(
        arrays["vectors_vocab"], ngrams._replace(locks=locks, is_pruned="is_pruned" in arrays)
    )


def _phrase_count(tables: Sequence[PhraseTable]) -> int | None:
    return sum(len(table.scores) for table in tables) if tables else None
