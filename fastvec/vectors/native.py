"""Vectors as the named arrays of a container."""

from typing import TypeVar

import numpy as np

from fastvec.storage.container import Container
from fastvec.storage.keys import pack_keys, unpack_keys
from fastvec.vectors.table import VectorTable

KINDS = ("vectors", "word2vec", "glove")
Table = TypeVar("Table", bound=VectorTable)


def to_arrays(table: VectorTable) -> dict[str, np.ndarray]:
    keys, vectors = filled_rows(table)
    if table.key_to_index != dict(zip(keys, range(len(keys)), strict=True)):
        raise ValueError(
            "cannot save a key_to_index that disagrees with index_to_key: "
            "rename a key in both, and add an alias with add_vector"
        )
    locks = np.asarray(table.vectors_lockf)
    arrays = pack_keys(keys) | {"vectors": vectors, "vectors_lockf": locks}
    table.allocate_vecattrs()
    for name, values in table.expandos.items():
        column = np.asarray(values)[: len(keys)]
        if column.dtype.kind in "OU":
            try:
                arrays |= pack_keys(column.tolist(), f"text_attribute:{name}:")
            except ValueError:
                message = f"cannot save the attribute {name!r}: it holds neither numbers nor text"
                raise ValueError(message) from None
        else:
            arrays[f"attribute:{name}"] = column
    return arrays


def from_container(cls: type[Table], container: Container) -> Table:
    arrays = container.arrays
    with container.checked():
        if arrays["vectors"].dtype.kind != "f":
            raise ValueError("its vectors are not floats")
        table = cls.from_arrays(unpack_keys(arrays), arrays["vectors"])
        table.vectors_lockf = np.array(arrays["vectors_lockf"])
        for name, array in arrays.items():
            group, _, attribute = name.partition(":")
            if group == "attribute":
                table.expandos[attribute] = np.array(array)
            elif group == "text_attribute" and attribute.endswith(":"):
                table.expandos[attribute[:-1]] = np.array(unpack_keys(arrays, name), object)
        if any(len(column) != len(table) for column in table.expandos.values()):
            raise ValueError("an attribute does not have one value for each key")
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
