"""Write the two TSV files of TensorFlow's Embedding Projector: vectors, and their labels."""

import os

from fastvec.contents import Contents, Key
from fastvec.formats.cells import as_cell
from fastvec.formats.columns import check_keys, check_values
from fastvec.formats.decimals import BLOCK_VALUES, format_rows
from fastvec.storage.atomic import is_stream
from fastvec.storage.streams import Source, name_of, plain_name, writing


def side_file(target: Source) -> str:
    """Where the labels of `target` go: those of `v.tsv` go to `v.metadata.tsv`."""
    if not isinstance(target, str | os.PathLike) or is_stream(target):
        raise ValueError("the projector's format is two files, so it needs a file's name")
    plain = plain_name(target)
    stem = plain[:-4] if plain.lower().endswith(".tsv") else plain
    return f"{stem}.metadata.tsv{name_of(target)[len(plain) :]}"


def check(target: Source, keys: list[Key]) -> None:
    side_file(target)
    check_keys(keys, "projector")


def write(target: Source, contents: Contents) -> None:
    check(target, contents.keys)
    check_values(contents)
    step = max(1, BLOCK_VALUES // contents.vectors.shape[1])
    with writing(side_file(target)) as labels, writing(target) as stream:
        # The projector takes a single column to have no heading.
        labels.writelines(f"{as_cell(key)}\n".encode() for key in contents.keys)
        for first in range(0, len(contents.keys), step):
            texts = format_rows(contents.vectors[first : first + step])
            stream.write(b"".join([text[1:] + b"\n" for text in texts]).replace(b" ", b"\t"))
