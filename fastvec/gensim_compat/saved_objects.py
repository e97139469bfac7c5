"""The attributes of an object that gensim saved: in its pickle, or in files beside it."""

import os
from collections.abc import Container
from typing import Any

import numpy as np

from fastvec.gensim_compat.pickles import Record
from fastvec.storage.attributes import plain_attributes
from fastvec.storage.bounded import UnsupportedFileError
from fastvec.storage.npy import load_npy, open_npz
from fastvec.storage.streams import reading, zip_member


class SavedObject:
    """Checked access to a record's attributes. One that is None counts as missing.

    `path` is the pickle's, or None for a stream. `prefix` names the attributes that lead to this
    object, as in ".wv". Both are part of the name of a side file.
    """

    def __init__(self, record: Any, path: str | None, mmap: str | None, prefix: str = "") -> None:
        is_object = type(record) is Record and type(record.state) is dict
        self.class_name: str = record.name[:100] if is_object else ""
        self._attributes: dict[str, Any] = record.state if is_object else {}
        self._path, self._mmap, self._prefix = path, mmap, prefix
        # The list can be stale: a program may have put an array back, or pickled a loaded model.
        listed = self.get("__numpys", list, [])
        self._aside = {name for name in listed if type(name) is str and self.raw(name) is None}

    def __contains__(self, name: str) -> bool:
        return self._attributes.get(name) is not None or name in self._aside

    def raw(self, name: str) -> Any:
        """The attribute of this `name`, unchecked, or None."""
        return self._attributes.get(name)

    def is_none(self, name: str) -> bool:
        """Whether the attribute of this `name` is there, and is None."""
        return name in self._attributes and name not in self

    def own_attributes(self, known: Container[str]) -> dict[str, Any]:
        """Those that are not `known` to be gensim's, as far as they are plain data."""
        names = [name for name in [*self._attributes, *sorted(self._aside)] if type(name) is str]
        own = {
            name: self._own_array(name) if name in self._aside else self.raw(name)
            for name in names
            # The name of a file beside this one must not lead to another folder.
            if name.isidentifier() and name not in known and not name.startswith("__")
            if name not in self._aside or self._side_path(name)
        }
        return plain_attributes(own, "loaded", self._path or "the stream")

    def get(self, name: str, kind: Any, default: Any = None) -> Any:
        """The attribute of this `name`, of the type `kind`. With no `default` it must be there."""
        value = self._attributes.get(name)
        value = default if value is None else value
        if not isinstance(value, kind):
            raise ValueError(f"its {name} is missing or of the wrong type")
        return value

    def part(self, name: str) -> "SavedObject":
        """The object in the attribute of this `name`. A missing one has no attributes."""
        return SavedObject(self.raw(name), self._path, self._mmap, f"{self._prefix}.{name}")

    def floats(self, name: str, *shape: int | None) -> np.ndarray:
        """The array of floats of this `name` and `shape`, in which None stands for any size."""
        array = self._side_file(name) if name in self._aside else self.get(name, np.ndarray)
        sizes = zip(shape, array.shape, strict=False)
        if array.dtype.kind != "f" or array.ndim != len(shape):
            raise ValueError(f"its {name} is not an array of floats in {len(shape)} dimensions")
        if any(needed not in (None, found) for needed, found in sizes):
            raise ValueError(f"its {name} has the shape {array.shape}, which does not fit the rest")
        return np.require(array, array.dtype.newbyteorder("="), "C")

    def _own_array(self, name: str) -> object:
        try:
            return self._side_file(name)
        except ValueError as error:  # It holds objects, say. The model is whole without it.
            return error

    def _side_name(self, name: str) -> str:
        ending = "npz" if str(self._path).endswith((".gz", ".bz2")) else "npy"
        return f"{self._path}{self._prefix}.{name}.{ending}"

    def _side_path(self, name: str) -> str | None:
        """The file beside this one that holds the array, unless it is known to be missing."""
        path = self._side_name(name)
        is_there = "://" in path or os.path.isfile(os.path.expanduser(path)) or zip_member(path)
        return path if self._path is not None and is_there else None

    def _side_file(self, name: str) -> np.ndarray:
        if self._path is None:
            raise UnsupportedFileError(f"keeps {name} in a file beside it: load it by its path")
        if (path := self._side_path(name)) is None:
            raise UnsupportedFileError(
                f"needs {os.path.basename(self._side_name(name))} beside it, where gensim saved "
                "it. Copy or rename a model's files together"
            )
        if path.endswith(".npy"):
            return load_npy(path, self._mmap)
        if self._mmap:
            raise OSError(f"cannot memory-map {path}: that needs an uncompressed file")
        with reading(path) as stream, open_npz(path, stream) as archive:
            return archive.array("val")
