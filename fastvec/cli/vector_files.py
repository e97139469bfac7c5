"""The arguments that commands on a file of vectors share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastvec.vectors import KeyedVectors


def add_vectors_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "vectors", metavar="VECTORS", help="word2vec text or binary, GloVe text, or a fastvec file"
    )
    parser.add_argument("--encoding", default="utf-8", help="of VECTORS (default: %(default)s)")


def add_format_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("text", "binary", "glove", "fastvec"),
        help="default: fastvec if OUT ends in .fastvec, binary if in .bin, otherwise text",
    )


def load_vectors(arguments: Namespace) -> "KeyedVectors":
    from fastvec.vectors import KeyedVectors

    return KeyedVectors.load(arguments.vectors, encoding=arguments.encoding)


def key_for(wv: "KeyedVectors", word: str) -> str | int:
    """The key that a typed word means: itself, or else an integer key that is spelled so."""
    if word in wv.key_to_index or not word.removeprefix("-").isdecimal():
        return word
    return int(word) if int(word) in wv.key_to_index else word


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
