"""The `fastvec` command."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from fastvec import __version__
from fastvec._support.warmth import brief_process
from fastvec.cli import compare, convert, evaluate, info, plot, predict, queries, train
from fastvec.cli.output import printable
from fastvec.cli.spelling import with_suggestions

# Each module's `add_commands` declares its arguments. It imports the library only when a command
# runs, so that `--help` is quick.
COMMANDS = [train, queries, predict, evaluate, convert, info, plot, compare]


class Parser(argparse.ArgumentParser):
    """A parser whose errors take one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> Parser:
    parser = Parser(prog="fastvec", description="Train, query and compare word vectors.")
    parser.add_argument("--version", action="version", version=f"fastvec {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        module.add_commands(commands)
    return parser


def complain(message: object, *_: object, **__: object) -> None:
    """Print an error or a warning on one line. It also serves as `warnings.showwarning`."""
    print(f"fastvec: {printable(message)}", file=sys.stderr)


def run_process() -> NoReturn:
    """Run the command as a process of its own, and exit."""
    # Numba makes a million objects that live to the end. Looking for garbage among them, while it
    # loads and again at exit, takes a fifth of a short run.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, or that of the process, and return the exit status."""
    arguments = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings(), brief_process():
            warnings.showwarning = complain
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyError as error:
        complain(with_suggestions(error))
        return 1
    except Exception as error:
        complain(str(error) or type(error).__name__)
        return 1
    return 0
