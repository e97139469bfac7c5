"""`fastvec plot`."""

from argparse import Namespace

from fastvec.cli import Commands
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.vector_files import add_vectors_argument, key_for, load_vectors


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("plot", help="draw a labelled 2-D map of words")
    add_vectors_argument(parser)
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="default: the first 50 that are not punctuation"
    )
    parser.add_argument("-o", "--output", required=True, help="a .png, .svg or .pdf file")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output], [arguments.vectors])
    wv = load_vectors(arguments)
    wv.plot([key_for(wv, word) for word in arguments.words] or None, arguments.output)
