"""The formats of vector files. Each has a module here, and a line in `FORMATS`.

`files` detects, reads, describes and writes by that table. This module imports no NumPy, so that
the command's help can list the formats at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from fastvec.formats.interface import FormatModule


class Format(NamedTuple):
    name: str  # For `--format` and `fastvec info`.
    module_name: str
    description: str  # For errors, after "the file is".
    suffixes: tuple[str, ...] = ()  # Those that choose it for saving.
    reads: bool = True
    writes: bool = True
    holds_models: bool = False  # Its files can be memory-mapped, and can have document vectors.

    @property
    def module(self) -> "FormatModule":
        return cast("FormatModule", import_module(f"{__name__}.{self.module_name}"))


# Detection asks the formats in this order, and text takes any file that no other does.
_ALL = (
    Format(
        "fastvec",
        "native",
        "in fastvec's own format",
        (".fastvec", ".safetensors"),
        holds_models=True,
    ),
    Format("fasttext", "fasttext", "a fastText model"),
    Format("gensim", "gensim", "a pickle, as gensim saves", writes=False, holds_models=True),
    Format("parquet", "parquet", "a Parquet file", (".parquet", ".pq")),
    Format("npz", "npz", "a .npz archive", (".npz",)),
    Format("binary", "binary", "in word2vec's binary format", (".bin",)),
    Format("text", "text", "text"),
    Format("glove", "glove", "text with no header", reads=False),
    Format("projector", "projector", "for the Embedding Projector", (".tsv",), reads=False),
)
FORMATS = {format.name: format for format in _ALL}
WRITABLE = tuple(format.name for format in _ALL if format.writes)
