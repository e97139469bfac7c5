"""`fastvec convert`, `fastvec info` and `fastvec plot`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from fastvec.cli import Commands
from fastvec.cli.output import print_json, printable
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.vector_files import (
    add_format_argument,
    add_vectors_argument,
    key_for,
    load_vectors,
    read_options,
)


def add_commands(commands: Commands) -> None:
    convert = commands.add_parser("convert", help="write vectors in another format")
    add_vectors_argument(convert)
    convert.add_argument("output", metavar="OUT", help="add .gz, .bz2 or .xz to compress")
    add_format_argument(convert)
    convert.add_argument(
        "--documents", action="store_true", help="of a Doc2Vec model, write its documents' vectors"
    )
    convert.set_defaults(run=run_convert)

    summary = "print a file's kind, size and settings"
    info = commands.add_parser("info", help=summary, description=summary)
    info.add_argument("file", metavar="FILE", help="vectors, a model or a saved corpus")
    info.add_argument("--encoding", default="utf-8", help="of a text file (default: %(default)s)")
    info.add_argument("--json", action="store_true", help="print JSON")
    info.set_defaults(run=run_info)

    plot = commands.add_parser("plot", help="draw a labelled 2-D map of words")
    add_vectors_argument(plot)
    plot.add_argument(
        "words", nargs="*", metavar="WORD", help="default: the first 50 that are not punctuation"
    )
    plot.add_argument("-o", "--output", required=True, help="a .png, .svg or .pdf file")
    plot.set_defaults(run=run_plot)


def run_convert(arguments: Namespace) -> None:
    from fastvec.formats.files import check_savable, output_files, read_file, write_file

    check_savable(arguments.output, arguments.format)
    check_outputs([*output_files(arguments.output, arguments.format)], [arguments.vectors])
    options = read_options(arguments)._replace(documents=arguments.documents)
    write_file(arguments.output, read_file(arguments.vectors, options), arguments.format)


def run_info(arguments: Namespace) -> None:
    from fastvec.formats.files import describe_file

    facts = describe_file(arguments.file, arguments.encoding)
    if arguments.json:
        # JSON has no infinity, which a setting can be.
        print_json(json.loads(json.dumps(facts), parse_constant=str))
        return
    rows = [(printable(name), printable(value)) for name, value in _rows(facts)]
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(f"{name:{width}}  {value}".rstrip())


def _rows(facts: dict[str, Any], indent: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield indent + name, ""
            yield from _rows(value, indent + "  ")
        else:
            yield indent + name, value


def run_plot(arguments: Namespace) -> None:
    check_outputs([arguments.output], [arguments.vectors])
    wv = load_vectors(arguments)
    wv.plot([key_for(wv, word) for word in arguments.words] or None, arguments.output)
