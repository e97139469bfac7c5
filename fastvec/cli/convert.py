"""`fastvec convert`."""

from argparse import Namespace

from fastvec.cli import Commands
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.vector_files import add_format_argument, add_vectors_argument, read_options


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("convert", help="write vectors in another format")
    add_vectors_argument(parser)
    parser.add_argument("output", metavar="OUT", help="add .gz, .bz2 or .xz to compress")
    add_format_argument(parser)
    parser.add_argument(
        "--documents", action="store_true", help="of a Doc2Vec model, write its documents' vectors"
    )
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from fastvec.formats.files import check_savable, output_files, read_file, write_file

    check_savable(arguments.output, arguments.format)
    check_outputs([*output_files(arguments.output, arguments.format)], [arguments.vectors])
    options = read_options(arguments)._replace(documents=arguments.documents)
    write_file(arguments.output, read_file(arguments.vectors, options), arguments.format)
