"""Vectors as the named arrays of a container."""

import json
import warnings
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from fastvec.phrase_table import pack_tables, unpack_tables
from fastvec.storage.attributes import (
    attribute_names,
    pack_attributes,
    set_attributes,
    unpack_attributes,
)
from fastvec.storage.container import Container
from fastvec.storage.keys import pack_keys, unpack_keys
from fastvec.storage.streams import Source, name_of
from fastvec.vectors.table import VectorTable

KINDS = ("vectors", "word2vec", "glove", "fasttext", "doc2vec")
STATE_NAMES = attribute_names(
    """vector_size index_to_key key_to_index vectors expandos vectors_lockf mapfile_path tokenizer
    phrases recipe min_n max_n bucket vectors_vocab used_buckets bucket_vectors bucket_locks
    norms lifecycle_events"""
)
"""The attributes of vectors that are fastvec's or gensim's, and so not a program's own."""
Table = TypeVar("Table", bound=VectorTable)


def to_arrays(
    table: VectorTable, prefix: str = "", ignore: Iterable[str] = ()
) -> dict[str, np.ndarray]:
    """Give all that the vectors hold as the arrays of our own format. A model adds its own.

    Args:
        prefix: Put before each name, so that one file can hold several sets of vectors.
        ignore: Attributes of your own to leave out.

    Returns:
        The arrays by name. The large ones are not copies.
    """
    keys, vectors = filled_rows(table)
    if table.key_to_index != dict(zip(keys, range(len(keys)), strict=True)):
        raise ValueError(
            "cannot save a key_to_index that disagrees with index_to_key: "
            "rename a key in both, and add an alias with add_vector"
        )
    locks = np.asarray(table.vectors_lockf)
    arrays = pack_keys(keys) | {"vectors": vectors, "vectors_lockf": locks}
    arrays |= _attribute_arrays(table, len(keys)) | _origin_arrays(table) | table._subword_arrays()
    arrays |= pack_attributes(table, {*STATE_NAMES, *ignore})
    return {prefix + name: array for name, array in arrays.items()}


def from_container(
    cls: type[Table], container: Container, prefix: str = "", limit: int | None = None
) -> Table:
    """Rebuild vectors from what `to_arrays` gave.

    Args:
        container: A file that has been read.
        prefix: As given to `to_arrays`.
        limit: Keep only this many keys from the top.

    Returns:
        The vectors, as `FastTextKeyedVectors` if they have subwords.
    """
    named = container.arrays.items()
    arrays = {name.removeprefix(prefix): array for name, array in named if name.startswith(prefix)}
    kind: Any = cls
    if "ngram_settings" in arrays:
        from fastvec.vectors.subwords import FastTextKeyedVectors

        kind = cls if issubclass(cls, FastTextKeyedVectors) else FastTextKeyedVectors
    with container.checked():
        keys = unpack_keys(arrays)

        def kept(name: str, rows: Any) -> Any:
            if len(rows) != len(keys):
                raise ValueError(f"{name!r} does not have one entry for each key")
            if limit is None or limit >= len(keys):
                return rows
            # A copy lets the rest be freed.
            return rows[:limit] if isinstance(rows, np.memmap) else rows[:limit].copy()

        if arrays["vectors"].dtype.kind != "f":
            raise ValueError("its vectors are not floats")
        table = kind.from_arrays(keys[:limit], kept("vectors", arrays["vectors"]))
        table.vectors_lockf = np.array(arrays["vectors_lockf"], ndmin=1)[:limit]
        for name, array in arrays.items():
            group, _, attribute = name.partition(":")
            if group == "attribute":
                table.expandos[attribute] = np.array(kept(name, array))
            elif group == "text_attribute" and attribute.endswith(":"):
                texts = kept(name, unpack_keys(arrays, name))
                table.expandos[attribute[:-1]] = np.array(texts, object)
        if "origin" in arrays:
            origin = json.loads(arrays["origin"].tobytes())
            table.tokenizer, table.recipe = origin["tokenizer"], origin["recipe"]
        table.phrases = list(unpack_tables(arrays))
        set_attributes(table, unpack_attributes(arrays), STATE_NAMES)
        if "ngram_settings" in arrays:
            own = kept("vectors_vocab", arrays["vectors_vocab"])
            table._take_subword_arrays(arrays | {"vectors_vocab": own})
    return table


def filled_rows(table: VectorTable) -> tuple[list, np.ndarray]:
    """The keys and their vectors, without rows that were reserved and never used."""
    vectors = np.asarray(table.vectors)
    if vectors.shape != (len(table), table.vector_size):
        raise ValueError(
            f"cannot save vectors of shape {vectors.shape} "
            f"for {len(table)} keys and vector_size={table.vector_size}"
        )
    if vectors.dtype.kind != "f":
        vectors = vectors.astype(np.float32)
    return list(table.index_to_key[: table.next_index]), vectors[: table.next_index]


def warn_of_phrases(table: VectorTable, target: Source) -> None:
    """Say so if vectors have phrases, before they are saved in a format that holds none."""
    if any(each.scores for each in table.phrases):
        warnings.warn(
            f"{name_of(target)} gets the phrases' vectors, but not the rules that join words into "
            "them, so embed will not find them in a text: only a .fastvec file keeps those",
            stacklevel=3,
        )


def _attribute_arrays(table: VectorTable, count: int) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    table.allocate_vecattrs()
    for name, values in table.expandos.items():
        column = np.asarray(values)[:count]
        if column.dtype.kind in "OU":
            try:
                arrays |= pack_keys(column.tolist(), f"text_attribute:{name}:")
            except ValueError:
                message = f"cannot save the attribute {name!r}: it holds neither numbers nor text"
                raise ValueError(message) from None
        else:
            arrays[f"attribute:{name}"] = column
    return arrays


def _origin_arrays(table: VectorTable) -> dict[str, np.ndarray]:
    arrays = pack_tables(table.phrases)
    if table.tokenizer is not None or table.recipe is not None:
        origin = {"tokenizer": table.tokenizer, "recipe": table.recipe}
        arrays["origin"] = np.frombuffer(json.dumps(origin, default=_plain).encode(), np.uint8)
    return arrays


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise ValueError(f"cannot save {value!r}: a recipe holds plain numbers, strings and lists")
