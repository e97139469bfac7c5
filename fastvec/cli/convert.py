"""`fastvec convert`."""

import os
from argparse import Namespace
from typing import Any

from fastvec.cli.vector_files import add_format_argument, add_vectors_argument, load_vectors


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("convert", help="write vectors in another format")
    add_vectors_argument(parser)
    parser.add_argument("output", metavar="OUT", help="add .gz, .bz2 or .xz to compress")
    add_format_argument(parser)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from fastvec.storage.atomic import check_writable
    from fastvec.vectors.formats import save_vectors

    output = arguments.output
    check_writable(output)
    if os.path.isfile(output) and os.path.samefile(output, arguments.vectors):
        # The input may be a whole model, or hold counts, which the output would not.
        raise ValueError(f"{output} is the input too; give the output another name")
    save_vectors(load_vectors(arguments), output, arguments.format)
