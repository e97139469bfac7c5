"""The arguments that `train` and `compare` share."""

import sys
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from fastvec.models.methods import METHODS
from fastvec.settings import ClassifierSettings, Declaration, FastTextSettings
from fastvec.text import TOKENIZERS

_LABELLED = {"subwords": FastTextSettings} | {name: each.settings for name, each in METHODS.items()}
_LABELLED["--label"] = ClassifierSettings
_TOKENIZER_NOTICES: dict[object, str] = {
    "words": "tokenized as words, in lower case and without punctuation on them; "
    "to keep tokens as they are, pass --tokenize whitespace",
    "icu": "tokenized by ICU's dictionaries, since the text has no spaces between its words; "
    "to keep tokens as they are, pass --tokenize whitespace",
    "whitespace": "split at white space, since the text seems tokenized; "
    "for raw prose, pass --tokenize words",
}


def _options() -> dict[str, dict[str, Declaration]]:
    """Map each setting that the command offers to its declaration in each method that has it."""
    found: dict[str, dict[str, Declaration]] = {}
    for label, settings in _LABELLED.items():
        for name, declaration in settings.declarations().items():
            if declaration.option:
                found.setdefault(name, {})[label] = declaration
    return found


OPTIONS = _options()


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_training_arguments(parser: ArgumentParser, settings: Iterable[str]) -> None:
    add = parser.add_argument
    add(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="text with one sentence a line, or tables: files, a folder, or - for standard input",
    )
    add("--encoding", default="utf-8", help="of CORPUS (default: %(default)s)")
    add("--column", metavar="NAME", help="the texts in a CSV, TSV, JSON lines or Parquet file")
    add(
        "--tokenize",
        choices=TOKENIZERS,
        help="words lower-cases and splits off punctuation, for raw prose; icu also splits text "
        "without spaces, such as Chinese (default: whichever suits the text)",
    )
    add("--phrases", action="store_true", help="join frequent pairs, such as new_york")
    for name in settings:
        kinds = [each.option for each in OPTIONS[name].values()]
        kind = kinds[0]
        how: dict[str, Any] = {"type": kind, "metavar": "X" if kind is float else "N"}
        if kind is bool:
            how = {"action": BooleanOptionalAction}
        elif isinstance(kind, tuple):
            how = {"choices": kinds[-1]}  # A classifier has the most.
        # An option that is not given is left out, so that the model's default holds.
        add(flag(name), default=SUPPRESS, help=_help(OPTIONS[name]), **how)


def _help(declared: dict[str, Declaration]) -> str:
    """Describe an option: its method if only one has it, and each default that differs."""
    (label, first), *others = declared.items()
    shown = {None: "", True: "yes", False: "no"} if first.option is bool else {None: ""}
    defaults = [shown.get(first.default, str(first.default))]
    defaults += [
        f"{'chosen' if each.default is None else each.default} for {name}"
        for name, each in others
        if each.default != first.default
    ]
    text = first.help[0].lower() + first.help[1:].rstrip(".").replace("`", "")
    if not others:
        text = f"{label}: {text}"
    return f"{text} (default: {', '.join(defaults)})" if any(defaults) else text


def given_settings(arguments: Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in OPTIONS}


def read_corpus(arguments: Namespace, client: Any = None, tokenizer: str | None = None) -> Any:
    """Read the corpus, and say which tokenizer was chosen unless `--tokenize` named one.

    `tokenizer` is that of a run which is being resumed.
    """
    from fastvec.cluster.shards import ShardedCorpus
    from fastvec.corpus import Corpus
    from fastvec.corpus.any_source import read_detecting_prose

    options = {"encoding": arguments.encoding, "column": arguments.column}
    read: Callable[..., Corpus | ShardedCorpus]
    if client is None:
        options |= {"workers": getattr(arguments, "workers", None), "progress": True}
        read = partial(Corpus.from_file, arguments.corpus, **options)
    else:
        read = partial(ShardedCorpus.from_file, arguments.corpus, client, **options)
    corpus = read_detecting_prose(read, arguments.tokenize, tokenizer)
    if not arguments.tokenize and corpus.tokenizer in TOKENIZERS:
        print(f"fastvec: {_TOKENIZER_NOTICES[corpus.tokenizer]}", file=sys.stderr)
    if not arguments.phrases:
        return corpus
    from fastvec.recipes import with_phrases

    assert isinstance(corpus, Corpus), "--phrases is refused with --scheduler"
    return with_phrases(corpus)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain, on a terminal, the pause of a first run."""
    from numba.core import event
    from tqdm import tqdm

    class Announcer(event.Listener):
        is_due = sys.stderr.isatty()

        def on_start(self, _: object) -> None:
            if self.is_due:
                self.is_due = False
                tqdm.write("Compiling for this CPU. Later runs start at once.", sys.stderr)

        def on_end(self, _: object) -> None:
            """Numba requires this method."""

    with event.install_listener("numba:compile", Announcer()):
        yield
