"""Writing GloVe's text, which is word2vec's without the header. `text` reads both."""

from fastvec.contents import Contents, Key
from fastvec.formats import text
from fastvec.formats.word2vec import SaveOptions, are_values
from fastvec.storage.streams import Source


def check(target: Source, keys: list[Key]) -> None:
    text.check(target, keys)
    _refuse_numbers(keys)


def write(target: Source, contents: Contents) -> None:
    _refuse_numbers(contents.keys)
    text.write(target, contents, SaveOptions(write_header=False))


def _refuse_numbers(keys: list[Key]) -> None:
    if keys and all(key == " " or are_values([str(key)]) for key in keys):
        raise ValueError("without a header these keys would be read as numbers: save them as text")
