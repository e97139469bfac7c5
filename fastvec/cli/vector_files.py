"""The arguments that commands on a file of vectors share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from fastvec.formats import FORMATS, WRITABLE

if TYPE_CHECKING:
    from fastvec.formats.interface import ReadOptions
    from fastvec.vectors import KeyedVectors


def add_vectors_argument(parser: ArgumentParser) -> None:
    """Add VECTORS and the options for reading it, which `load_vectors` takes."""
    parser.add_argument("vectors", metavar="VECTORS", help="vectors or a model, in any format")
    parser.add_argument(
        "--limit", type=positive_integer, metavar="N", help="take only the first N vectors"
    )
    parser.add_argument("--encoding", default="utf-8", help="of the keys (default: %(default)s)")
    parser.add_argument(
        "--unicode-errors",
        choices=("strict", "replace", "ignore", "backslashreplace"),
        default="strict",
        help="what to do with bytes that are not in that encoding (default: strict, an error)",
    )


def add_format_argument(parser: ArgumentParser) -> None:
    suffixes = ", ".join(each.suffixes[0] for each in FORMATS.values() if each.suffixes)
    about = f"default: by OUT's suffix ({suffixes}), otherwise text"
    parser.add_argument("--format", choices=WRITABLE, help=about)


def read_options(arguments: Namespace) -> "ReadOptions":
    from fastvec.formats.interface import ReadOptions

    return ReadOptions(None, arguments.encoding, arguments.unicode_errors, arguments.limit)


def load_vectors(arguments: Namespace) -> "KeyedVectors":
    """Open the file that the arguments of `add_vectors_argument` name."""
    from fastvec.formats.files import read_file
    from fastvec.vectors import KeyedVectors

    return KeyedVectors.from_contents(read_file(arguments.vectors, read_options(arguments)))


def key_for(wv: "KeyedVectors", word: str) -> str | int:
    """The key that a typed word means: itself, or else an integer key that is spelled so."""
    if word in wv.key_to_index or not word.removeprefix("-").isdecimal():
        return word
    return int(word) if int(word) in wv.key_to_index else word


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
