"""`fastvec train`."""

import contextlib
import os
import sys
import time
from argparse import BooleanOptionalAction, Namespace
from typing import Any

from fastvec.cli.output import printable
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.training_options import (
    ITERATIVE,
    METHODS,
    SHARED_OPTIONS,
    WORD2VEC,
    Option,
    add_training_arguments,
    announcing_compilation,
    given_settings,
    read_corpus,
)
from fastvec.cli.vector_files import add_format_argument

NUMBERS = (
    *SHARED_OPTIONS,
    Option("negative", int, WORD2VEC, "noise words for each prediction (default: 5)"),
    Option("sample", float, WORD2VEC, "subsampling threshold, or 0 for none (default: 0.001)"),
    Option("min_alpha", float, WORD2VEC, "learning rate at the end (default: 0.0001)"),
    Option(
        "ns_exponent", float, WORD2VEC, "power of the counts that gives the noise (default: 0.75)"
    ),
    Option("max_final_vocab", int, WORD2VEC, "keep at most this many words"),
    Option(
        "x_max",
        float,
        ("glove",),
        "glove: the count from which a cell has full weight (default: 10)",
    ),
    Option(
        "smoothing", float, ("ppmi-svd",), "ppmi-svd: power of the context counts (default: 0.75)"
    ),
    Option(
        "shift", float, ("ppmi-svd",), "ppmi-svd: subtract its logarithm from each PMI (default: 1)"
    ),
)
SWITCHES = (
    Option(
        "share_negatives", bool, WORD2VEC, "one draw of noise for neighbouring pairs (default: yes)"
    ),
    Option("shrink_windows", bool, WORD2VEC, "draw each window's size from 1 up (default: yes)"),
    Option("deterministic", bool, WORD2VEC, "the same bytes on every run with the same --workers"),
)
SETTINGS = *NUMBERS, *SWITCHES, Option("loss", str, WORD2VEC, "")
OTHERS = (
    Option("vectors", str, ITERATIVE, ""),
    Option("checkpoint", str, ITERATIVE, ""),
    Option("scheduler", str, WORD2VEC, ""),
)


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("train", help="train word vectors on a corpus")
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="add .gz, .bz2 or .xz to compress")
    add_format_argument(parser)
    add("--method", choices=METHODS, default="skipgram", help="default: %(default)s")
    add("--loss", choices=("negative", "hierarchical", "softmax"), help="default: negative")
    add_training_arguments(parser, NUMBERS)
    for switch in SWITCHES:
        add(switch.flag, action=BooleanOptionalAction, help=switch.help)
    add(
        "--vectors",
        choices=("input", "output", "sum", "concat"),
        help="which to write (default: input, and sum for glove)",
    )
    add("--checkpoint", metavar="FILE", help="save the whole model here after each epoch")
    add("--resume", action="store_true", help="go on from the checkpoint, if there is one")
    add("--scheduler", metavar="ADDRESS", help="train on the workers of this Dask scheduler")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    method, checkpoint = arguments.method, arguments.checkpoint
    _check_options(arguments)
    check_outputs([arguments.output, checkpoint], arguments.corpus)

    from fastvec.models import methods
    from fastvec.vectors.formats import save_vectors

    settings = given_settings(arguments, SETTINGS, method)
    if method in ITERATIVE:  # Without a corpus, a model only checks its settings.
        methods.train(method, None, settings)
    model = _saved_model(arguments, methods.model_class(method), settings)
    began, epochs_before = time.perf_counter(), model.epochs_trained if model else 0
    with announcing_compilation(), _client(arguments.scheduler) as client:
        corpus = read_corpus(arguments, client)
        _check_keys(arguments, corpus, model.min_count if model else settings.get("min_count", 5))
        if model is None:
            model = methods.train(method, corpus, settings, checkpoint)
        else:
            model.progress = True
            model.resume(corpus, checkpoint=checkpoint)
    seconds = time.perf_counter() - began
    wv = model.word_vectors(arguments.vectors) if arguments.vectors else model.wv
    save_vectors(wv, arguments.output, arguments.format)
    if sys.stderr.isatty():
        words = corpus.total_words * (getattr(model, "epochs_trained", 1) - epochs_before)
        summary = f"{len(wv):,} vectors in {seconds:.1f} s, {words / seconds:,.0f} words/s"
        print(f"{printable(arguments.output)}: {summary}", file=sys.stderr)


def _check_options(arguments: Namespace) -> None:
    for option in *SETTINGS, *OTHERS:
        is_always_so = option.name == "deterministic" and arguments.deterministic
        is_given = getattr(arguments, option.name) is not None and not is_always_so
        if is_given and arguments.method not in option.methods:
            raise ValueError(f"{option.flag} does not apply to --method {arguments.method}")
    if arguments.resume and not arguments.checkpoint:
        raise ValueError("--resume needs --checkpoint, the file to go on from")
    _check_vectors(arguments.vectors, arguments.loss)


def _check_vectors(vectors: str | None, loss: str | None) -> None:
    if loss == "hierarchical" and vectors not in (None, "input"):
        raise ValueError("hierarchical softmax has no output vector per word: use --vectors input")


def _check_keys(arguments: Namespace, corpus: Any, min_count: int) -> None:
    """Find a word that the output cannot hold now, and not after training."""
    from fastvec.corpus.vocabulary import retained
    from fastvec.vectors.formats import choose_format, encode_keys

    if (format := choose_format(arguments.output, arguments.format)) != "fastvec":
        words = retained(corpus.index_to_key, corpus.counts, min_count).tolist()
        encode_keys([corpus.index_to_key[word] for word in words], format == "binary")


def _saved_model(arguments: Namespace, kind: Any, settings: dict[str, Any]) -> Any:
    """The model to resume, or None to start afresh."""
    path = arguments.checkpoint
    if path is None or not os.path.exists(os.path.expanduser(path)):
        return None
    model = kind.load(path)
    if not arguments.resume:
        if model.is_unfinished:
            raise ValueError(f"{path} holds an unfinished run: add --resume, or delete it")
        return None
    saved = {name: getattr(model, name) for name in settings}
    if arguments.method in WORD2VEC:
        loss = model.loss or ("negative" if model.negative else "hierarchical")
        saved |= {"method": "skipgram" if model.sg else "cbow", "loss": loss}
        _check_vectors(arguments.vectors, loss)
    for name, value in saved.items():
        if name != "workers" and (given := getattr(arguments, name)) not in (None, value):
            flag = "--" + name.replace("_", "-")
            raise ValueError(f"cannot resume with {flag} {given}: {path} has {flag} {value}")
    if "workers" in settings:
        model.workers = settings["workers"]
    return model


def _client(address: str | None) -> contextlib.AbstractContextManager[Any]:
    if address is None:
        return contextlib.nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("--scheduler needs Dask: install fastvec's [dask] extra") from error
    return Client(address)
