"""Write the two TSV files of TensorFlow's Embedding Projector: vectors, and their labels."""

import os
import re

from fastvec.contents import Contents, Key
from fastvec.formats.columns import check_keys, check_values
from fastvec.formats.decimals import BLOCK_VALUES, format_rows
from fastvec.storage.atomic import is_stream
from fastvec.storage.streams import Source, name_of, plain_name, writing

_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")
# A spreadsheet would run a formula, read on to a closing quote, or rewrite a number or a date.
# The projector would skip a blank line, and so give each later vector the wrong label.
_NOT_TEXT = re.compile(r'\s*([-+=@"＝＋－＠].*)?|(?!(0|[1-9][0-9]{0,10})$)\.?[0-9][-+0-9.,:/%eE]*')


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
        labels.writelines(f"{_label(key)}\n".encode() for key in contents.keys)
        for first in range(0, len(contents.keys), step):
            texts = format_rows(contents.vectors[first : first + step])
            stream.write(b"".join([text[1:] + b"\n" for text in texts]).replace(b" ", b"\t"))


def _label(key: Key) -> str:
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(key))
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text
