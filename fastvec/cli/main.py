"""The `fastvec` command."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from fastvec import __version__
from fastvec._support.warmth import brief_process
from fastvec.cli import compare, evaluate, files, predict, queries, train
from fastvec.cli.output import printable

# Each module's `add_commands` declares its arguments. It imports the library only when a command
# runs, so that `--help` is quick.
COMMANDS = [train, queries, predict, evaluate, files, compare]

_LONGEST_COMPARED = 100  # A longer unknown key gets no suggestions.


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
        complain(_with_suggestions(error))
        return 1
    except Exception as error:
        complain(str(error) or type(error).__name__)
        return 1
    return 0


def _with_suggestions(error: KeyError) -> str:
    """The error's message, and for an unknown key the known ones that are spelled most like it."""
    key, known = getattr(error, "key", ""), getattr(error, "known", ())
    near = ", ".join(map(repr, _near_spellings(key, known)))
    return f"{error.args[0]}; did you mean {near}?" if near else str(error.args[0])


def _near_spellings(key: Any, known: Iterable[Any]) -> list[Any]:
    from difflib import get_close_matches

    wanted = str(key).casefold()
    if not 0 < len(wanted) <= _LONGEST_COMPARED:
        return []
    # difflib is slow, and a slip rarely changes both ends of a word, or its length by much.
    candidates: dict[str, Any] = {}
    for other in known:
        text = str(other).casefold()
        if abs(len(text) - len(wanted)) <= 2 and (text[:1] == wanted[0] or text[-1:] == wanted[-1]):
            candidates.setdefault(text, other)
    return [candidates[text] for text in get_close_matches(wanted, candidates, cutoff=0.65)]
