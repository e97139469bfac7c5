"""`fastvec convert`."""

import os
from argparse import Namespace
from typing import Any

from fastvec.cli.vector_files import add_vectors_argument, load_vectors


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("convert", help="write vectors in another format")
    add_vectors_argument(parser)
    output = parser.add_mutually_exclusive_group(required=True)
    output.add_argument("out", nargs="?", metavar="OUT", help="add .gz, .bz2 or .xz to compress")
    output.add_argument("-o", "--output", metavar="OUT", help="the same as OUT")
    parser.add_argument(
        "--format",
        choices=("text", "binary", "glove", "fastvec"),
        help="default: fastvec if OUT ends in .fastvec, binary if in .bin, otherwise text",
    )
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from fastvec.storage.atomic import check_writable
    from fastvec.vectors.formats import save_vectors

    output = arguments.output or arguments.out
    check_writable(output)
    if os.path.isfile(output) and os.path.samefile(output, arguments.vectors):
        # The input may be a whole model, or hold counts, which the output would not.
        raise ValueError(f"{output} is the input too; give the output another name")
    save_vectors(load_vectors(arguments), output, arguments.format)
