"""Saving vectors in any format."""

from fastvec.formats.files import write_file
from fastvec.storage.streams import Source
from fastvec.vectors.table import VectorTable


def save_vectors(wv: VectorTable, path: Source, format: str | None = None) -> None:
    """Save atomically, in the `format` that `--format` would name, or else by the suffix."""
    write_file(path, wv.to_contents(), format)
