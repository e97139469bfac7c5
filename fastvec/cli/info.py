"""`fastvec info`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from fastvec.cli import Commands
from fastvec.cli.output import print_json, printable


def add_commands(commands: Commands) -> None:
    summary = "print a file's kind, size and settings"
    parser = commands.add_parser("info", help=summary, description=summary)
    parser.add_argument("file", metavar="FILE", help="vectors, a model or a saved corpus")
    parser.add_argument("--encoding", default="utf-8", help="of a text file (default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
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
