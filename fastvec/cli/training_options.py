"""The arguments that `train` and `compare` share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

WORD2VEC = "skipgram", "cbow"
METHODS = *WORD2VEC, "glove", "ppmi-svd"
ITERATIVE = *WORD2VEC, "glove"


class Option(NamedTuple):
    """A model's setting. One that is not given keeps the model's default."""

    name: str
    kind: type
    methods: tuple[str, ...]
    help: str

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


SHARED_OPTIONS = (
    Option("vector_size", int, METHODS, "dimensions (default: 100)"),
    Option("window", int, METHODS, "context words on each side (default: 5, and 10 for glove)"),
    Option("min_count", int, METHODS, "drop rarer words (default: 5)"),
    Option("epochs", int, ITERATIVE, "default: 5, and 15 for glove"),
    Option("alpha", float, ITERATIVE, "learning rate (default: 0.025, and 0.05 for glove)"),
    Option("seed", int, METHODS, "default: 1"),
    Option("workers", int, METHODS, "threads (default: every usable core)"),
)


def add_training_arguments(parser: ArgumentParser, options: tuple[Option, ...]) -> None:
    parser.add_argument(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="text with one sentence a line: files, a folder, or - for standard input",
    )
    parser.add_argument("--encoding", default="utf-8", help="of CORPUS (default: %(default)s)")
    parser.add_argument(
        "--tokenize",
        choices=("whitespace", "words"),
        default="whitespace",
        help="words lower-cases and splits off punctuation, for raw prose (default: %(default)s)",
    )
    for option in options:
        metavar = "N" if option.kind is int else "X"
        parser.add_argument(option.flag, type=option.kind, metavar=metavar, help=option.help)


def given_settings(
    arguments: Namespace, options: tuple[Option, ...], method: str
) -> dict[str, Any]:
    """The settings on the command line that `method` has."""
    values = {
        option.name: getattr(arguments, option.name)
        for option in options
        if method in option.methods
    }
    return {name: value for name, value in values.items() if value is not None}


def read_corpus(arguments: Namespace, client: Any = None) -> Any:
    from fastvec.corpus import Corpus
    from fastvec.corpus.shards import ShardedCorpus

    options = {"encoding": arguments.encoding, "tokenize": arguments.tokenize}
    if client is not None:
        return ShardedCorpus.from_file(arguments.corpus, client, **options)
    return Corpus.from_file(arguments.corpus, workers=arguments.workers, progress=True, **options)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain, on a terminal, the pause of a first run."""
    from numba.core import event
    from tqdm import tqdm

    class Announcer(event.Listener):
        is_due = sys.stderr.isatty()

        def on_start(self, _: Any) -> None:
            if self.is_due:
                self.is_due = False
                tqdm.write("Compiling for this CPU. Later runs start at once.", sys.stderr)

        def on_end(self, _: Any) -> None:
            """Nothing more to say."""

    with event.install_listener("numba:compile", Announcer()):
        yield
