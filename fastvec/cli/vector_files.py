"""The arguments that commands on a file of vectors share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastvec.vectors import KeyedVectors


def add_vectors_argument(parser: ArgumentParser) -> None:
    """Add VECTORS and the options for reading it, which `load_vectors` takes."""
    parser.add_argument("vectors", metavar="VECTORS", help="vectors or a model, in any format")
    add_decoding_arguments(parser)
    parser.add_argument(
        "--limit", type=positive_integer, metavar="N", help="take only the first N vectors"
    )


def add_decoding_arguments(parser: ArgumentParser) -> None:
    """Add the options that say how a file's bytes become keys."""
    parser.add_argument("--encoding", default="utf-8", help="of the keys (default: %(default)s)")
    parser.add_argument(
        "--unicode-errors",
        choices=("strict", "replace", "ignore", "backslashreplace"),
        default="strict",
        help="what to do with bytes that are not in that encoding (default: strict, an error)",
    )


def add_format_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("text", "binary", "glove", "fastvec"),
        help="default: fastvec if OUT ends in .fastvec, binary if in .bin, otherwise text",
    )


def load_vectors(arguments: Namespace) -> "KeyedVectors":
    """Open the file that the arguments of `add_vectors_argument` name."""
    from fastvec.vectors import KeyedVectors, loading

    decoding = arguments.encoding, arguments.unicode_errors
    return loading.load(KeyedVectors, arguments.vectors, None, *decoding, arguments.limit)


def key_for(wv: "KeyedVectors", word: str) -> str | int:
    """The key that a typed word means: itself, or else an integer key that is spelled so."""
    if word in wv.key_to_index or not word.removeprefix("-").isdecimal():
        return word
    return int(word) if int(word) in wv.key_to_index else word


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
