"""What the module of a format provides."""

from typing import Any, NamedTuple, Protocol

from fastvec.contents import Contents, Key
from fastvec.storage.bounded import OpenFile
from fastvec.storage.streams import Source

Facts = dict[str, Any]
"""What `fastvec info` prints, by name. A value of None is left out."""


class ReadOptions(NamedTuple):
    """The first four are the arguments of `KeyedVectors.load`."""

    mmap: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    limit: int | None = None
    documents: bool = False  # Take a Doc2Vec model's document vectors, in place of its words.


class FormatModule(Protocol):
    """A format that is read has the first three functions, and one that is written the others."""

    def recognizes(self, start: bytes) -> bool:
        """Whether a file that begins with these bytes is in this format."""

    def read(self, file: OpenFile, options: ReadOptions) -> Contents:
        """The vectors, with their index. Damage raises a `ValueError` that names the file."""

    def describe(self, file: OpenFile, encoding: str) -> Facts:
        """The file's sizes and settings, from as little of it as the format allows."""

    def check(self, target: Source, keys: list[Key]) -> object:
        """Raise what `write` would raise for these keys, before their vectors are trained."""

    def write(self, target: Source, contents: Contents) -> None:
        """Save atomically, with the rows in their order."""
