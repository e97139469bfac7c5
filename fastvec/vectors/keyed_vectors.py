from typing import Self

import numpy as np

from fastvec.storage.container import Container, load_container, save_container
from fastvec.storage.streams import Source
from fastvec.vectors import native
from fastvec.vectors.table import VectorTable


class KeyedVectors(VectorTable):
    def to_arrays(self) -> dict[str, np.ndarray]:
        return native.to_arrays(self)

    @classmethod
    def from_container(cls, container: Container) -> Self:
        return native.from_container(cls, container)

    def save(self, path: Source) -> None:
        save_container(path, "vectors", self.to_arrays(), {})

    @classmethod
    def load(cls, fname: Source, mmap: str | None = None) -> Self:
        return cls.from_container(load_container(fname, native.KINDS, mmap))
