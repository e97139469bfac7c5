"""`fastvec train`."""

import contextlib
import os
import sys
import time
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from fastvec._support.extras import needing_extra
from fastvec.cli import Commands
from fastvec.cli.classifiers import LABEL_HELP, train_classifier
from fastvec.cli.output import printable
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.training_options import (
    OPTIONS,
    add_training_arguments,
    announcing_compilation,
    flag,
    given_settings,
    read_corpus,
)
from fastvec.cli.vector_files import add_format_argument
from fastvec.models.methods import METHODS, WITH_SUBWORDS, MethodSpec
from fastvec.settings import RECIPE_SETTINGS, Settings

if TYPE_CHECKING:
    from fastvec.corpus.corpus import Corpus, RemoteCorpus

# These options are not a model's settings. Each is listed with the methods that accept it.
_ACCEPTED_BY = {
    "subwords": tuple(WITH_SUBWORDS),
    "scheduler": tuple(WITH_SUBWORDS),
    "vectors": (*WITH_SUBWORDS, "glove"),
    "checkpoint": (*WITH_SUBWORDS, "glove", "doc2vec"),
}
# A resumed run may differ in these, which change no vector or are implied by other settings.
_FREE_ON_RESUME = "workers", "compute_loss", "comment", "loss"


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("train", help="train vectors on a corpus, or a classifier")
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="add .gz, .bz2 or .xz to compress")
    add_format_argument(parser)
    add(
        "--method",
        choices=METHODS,
        help="default: a recipe that suits the corpus, or skipgram if a method's option is given",
    )
    add("--subwords", action="store_true", help="add fastText's n-grams to skipgram or cbow")
    add("--label", metavar="NAME", help=f"train a classifier. NAME is {LABEL_HELP}")
    add_training_arguments(parser, OPTIONS)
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
    from fastvec.formats import files

    if arguments.label is not None:
        return train_classifier(arguments)
    given, output = given_settings(arguments), arguments.output
    method, is_documents = _method(arguments, given), arguments.method == "doc2vec"
    format = arguments.format
    if arguments.subwords and not format and files.choose_format(output).name == "binary":
        format = "fasttext"  # word2vec's .bin would drop the n-grams.
    files.check_savable(output, format)
    check_outputs([*files.output_files(output, format), arguments.checkpoint], arguments.corpus)
    model: Any = _saved_model(arguments, method, given) if method else None
    began = time.perf_counter()
    with announcing_compilation(), _client(arguments.scheduler) as client:
        tokenizer = None if model is None else model.wv.tokenizer or "whitespace"
        corpus = read_corpus(arguments, client, tokenizer)
        if not is_documents:
            _check_keys(output, format, corpus, given.get("min_count", Settings.min_count))
        if method is None:
            from fastvec.recipes import train

            if not arguments.tokenize and corpus.tokenizer == "whitespace":
                corpus.tokenizer = None  # Another program has tokenized it.
            wv = train(corpus, progress=True, **given)
        else:
            model = _trained(model, method, corpus, given, arguments.checkpoint)
            wv = model.word_vectors(arguments.vectors) if arguments.vectors else model.wv
            wv = model.dv if is_documents else wv
    seconds = time.perf_counter() - began
    if format == "fasttext" and arguments.subwords and not arguments.vectors:
        from fastvec.models.fasttext import save_facebook_model

        save_facebook_model(model, output)
    else:
        files.write_file(output, wv.to_contents(), format)
    if sys.stderr.isatty():
        summary = f"{len(wv):,} vectors from {corpus.total_words:,} words in {seconds:.1f} s"
        print(f"{printable(output)}: {summary}", file=sys.stderr)


def _method(arguments: Namespace, given: dict[str, Any]) -> MethodSpec | None:
    """Check the options, and return the chosen method, or None for `fastvec.train`'s recipe."""
    others = [name for name in _ACCEPTED_BY if getattr(arguments, name)]
    if arguments.resume and not arguments.checkpoint:
        raise ValueError("--resume needs --checkpoint, the file to go on from")
    if arguments.phrases and arguments.scheduler:
        raise ValueError("--phrases counts on one machine, so it cannot go with --scheduler")
    if not (arguments.method or others or given.keys() - set(RECIPE_SETTINGS)):
        METHODS["skipgram"].checked(given)
        return None
    name = arguments.method or "skipgram"
    method = (WITH_SUBWORDS if arguments.subwords else METHODS).get(name, METHODS[name])
    declared = method.settings.declarations()
    if "deterministic" not in declared and given.get("deterministic"):
        del given["deterministic"]  # The counting methods are always deterministic.
    refused = [each for each in given if each not in declared]
    refused += [each for each in others if name not in _ACCEPTED_BY[each]]
    takers = list(OPTIONS.get(refused[0], ())) if refused else []
    if takers in (["subwords", "--label"], ["--label"]):
        raise ValueError(f"{flag(refused[0])} needs --{takers[0].lstrip('-')}")
    if refused:
        raise ValueError(f"{flag(refused[0])} does not apply to --method {name}")
    method.checked(given)
    if given.get("loss") == "hierarchical" and arguments.vectors not in (None, "input"):
        raise ValueError("hierarchical softmax has no output vector per word: use --vectors input")
    return method


def _check_keys(
    output: str, format: str | None, corpus: "Corpus | RemoteCorpus", min_count: float
) -> None:
    """Fail before training if the output's format cannot hold one of the words."""
    from fastvec.corpus.spellings import keys_at
    from fastvec.corpus.vocabulary import retained
    from fastvec.formats.files import check_savable

    words = retained(corpus.lazy_keys, corpus.counts, min_count)
    check_savable(output, format, keys_at(corpus.lazy_keys, words))


def _saved_model(arguments: Namespace, method: MethodSpec, given: dict[str, Any]) -> Any:
    """Load the model to resume, or return None to start afresh."""
    path = arguments.checkpoint
    if path is None or not os.path.exists(local := os.path.expanduser(path)):
        return None
    if not os.path.getsize(local):  # A new temporary file is empty, and holds no run.
        return None
    model = method.model.load(path)
    if model.KIND != method.model.KIND:
        raise ValueError(f"{path} is a {model.KIND} file, where {method.model.KIND} is needed")
    if not arguments.resume:
        if model.is_unfinished:
            raise ValueError(f"{path} holds an unfinished run: add --resume, or delete it")
        return None
    wanted, saved = _as_options(method.checked(given)), _as_options(model.settings)
    for option, value in wanted.items():
        if value != saved[option]:
            raise ValueError(
                f"cannot resume with {option} {value}: {path} has {option} {saved[option]}"
            )
    model.workers = given.get("workers", vars(model)["workers"])
    return model


def _as_options(settings: Any) -> dict[str, Any]:
    """List the settings that decide the vectors, under the names that a user would type."""
    values = dict(vars(settings))
    options: dict[str, Any] = {}
    if "sg" in values:
        options["--method"] = "skipgram" if values.pop("sg") else "cbow"
    if "loss" in values:
        options["--loss"] = settings.loss or ("negative" if settings.negative else "hierarchical")
    for name, value in values.items():
        if name not in _FREE_ON_RESUME:
            is_whole = isinstance(value, float) and value.is_integer()
            options[flag(name) if name in OPTIONS else name] = int(value) if is_whole else value
    return options


def _trained(
    model: Any,
    method: MethodSpec,
    corpus: "Corpus | RemoteCorpus",
    given: dict[str, Any],
    checkpoint: str | None,
) -> Any:
    if model is None:
        return method.train(corpus, given, **{"checkpoint": checkpoint} if checkpoint else {})
    if corpus.total_words != model.corpus_total_words:
        raise ValueError(
            f"cannot resume: the corpus has {corpus.total_words:,} words, "
            f"and the run in {checkpoint} began with {model.corpus_total_words:,}"
        )
    model.progress = True
    model.resume(corpus, checkpoint=checkpoint)
    return model


def _client(address: str | None) -> contextlib.AbstractContextManager[Any]:
    if address is None:
        return contextlib.nullcontext()
    with needing_extra("dask", "--scheduler"):
        from distributed import Client
    return Client(address)
