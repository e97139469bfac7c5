"""Saving vectors in any format."""

from fastvec.formats.files import write_file
from fastvec.storage.streams import Source
from fastvec.vectors.table import VectorTable


def save_vectors(wv: VectorTable, path: Source, format: str | None = None) -> None:
    """Save vectors atomically. Rows keep their order.

    Args:
        wv: The vectors.
        path: The file. A last suffix such as .gz compresses it.
        format: A value of the command's `--format`, or None to go by the suffix.
    """
    write_file(path, wv.to_contents(), format)
