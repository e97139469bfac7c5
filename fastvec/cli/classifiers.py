"""What `fastvec train` and `fastvec evaluate` do with labelled texts."""

import math
import os
import sys
import time
import warnings
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from fastvec.cli.output import print_json, print_table, printable
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.training_options import announcing_compilation, flag, given_settings
from fastvec.settings import ClassifierSettings
from fastvec.text import FASTTEXT_RULES, Tokenizer

if TYPE_CHECKING:
    from fastvec.classifier.labelled import Labelled
    from fastvec.classifier.model import Classifier

LABEL_HELP = "the column of labels or, without --column, their prefix in a line, as __label__"
_ONLY_FOR_VECTORS = "method", "subwords", "phrases", "vectors", "checkpoint", "resume", "scheduler"
_SCORES = "precision", "recall", "f1score"


def train_classifier(arguments: Namespace) -> None:
    from fastvec.classifier import training
    from fastvec.classifier.model import write_model_file
    from fastvec.corpus.any_source import split_if_unspaced

    given, output = given_settings(arguments), arguments.output
    declared = ClassifierSettings.declarations()
    if given.pop("deterministic", False):
        given["workers"] = 1
    refused = [name for name in given if name not in declared or not declared[name].option]
    if refused := refused + [name for name in _ONLY_FOR_VECTORS if getattr(arguments, name)]:
        raise ValueError(f"{flag(refused[0])} does not apply to a classifier")
    settings, is_native = ClassifierSettings.of(given), _saves_natively(arguments)
    check_outputs([output], arguments.corpus)
    # fastText's program could not split a text in any other way.
    default = "words" if is_native and arguments.column is not None else FASTTEXT_RULES
    tokenizer = arguments.tokenize if is_native and arguments.tokenize else default
    began, how = time.perf_counter(), (arguments.column, arguments.label, arguments.encoding)
    with announcing_compilation():
        data = _read(arguments.corpus, *how, tokenizer, settings.workers)
        if tokenizer == "words" and not arguments.tokenize:
            data = data._replace(corpus=split_if_unspaced(data.corpus))
        if skipped := len(data.corpus) - len(data.with_labels):
            warnings.warn(
                f"{skipped:,} of {len(data.corpus):,} texts have no label, and are skipped",
                stacklevel=1,
            )
        model = training.train_classifier(data, settings, progress=True)
    seconds = time.perf_counter() - began
    write_model_file(output, model.file, is_native)
    if sys.stderr.isatty():
        summary = (
            f"{len(model.labels):,} labels from {len(data.with_labels):,} texts in {seconds:.1f} s"
        )
        print(f"{printable(output)}: {summary}", file=sys.stderr)


def _saves_natively(arguments: Namespace) -> bool:
    from fastvec.formats.files import choose_format

    name = choose_format(arguments.output, arguments.format).name
    if name not in ("fastvec", "fasttext" if arguments.format else "binary"):
        raise ValueError("a classifier is saved as .fastvec, or as .bin for fastText")
    if name != "fastvec" and arguments.tokenize not in (None, "whitespace"):
        raise ValueError(f"a .bin file cannot hold --tokenize {arguments.tokenize}: use .fastvec")
    return name == "fastvec"


def _read(
    paths: list[str],
    column: str | None,
    label: str,
    encoding: str,
    tokenizer: Tokenizer | None,
    workers: int | None,
) -> "Labelled":
    from fastvec.classifier import labelled

    name = ", ".join(paths[:5])
    if column is not None:
        data = labelled.from_table(
            paths, (column, label), encoding, tokenizer or "whitespace", workers
        )
        if not data.names:
            raise ValueError(f"{name} has no labels: its column {label!r} is empty")
        return data
    corpus = labelled.fasttext_corpus(paths, encoding, workers, progress=True)
    data = labelled.from_lines(corpus, label, tokenizer)
    # In a table, the heading of the labels and a few words could pass for labels with a prefix.
    found, lines = len(data.with_labels), int((corpus.offsets[1:] > corpus.offsets[:-1]).sum())
    if 2 * found <= lines:
        raise ValueError(
            f"{name}: only {found:,} of {lines:,} lines have a word that starts with {label!r}. "
            "For a table, give --column and --label"
        )
    return data


def classifier_to_score(arguments: Namespace) -> "Classifier | None":
    """The model of `evaluate`, unless that holds vectors, or the sets are for a `.bin`'s words."""
    from fastvec.formats.files import detect_format
    from fastvec.storage.bounded import open_file

    is_for_labels = arguments.label is not None
    if not is_for_labels:
        if not os.path.isfile(os.path.expanduser(arguments.vectors)):  # A pipe opens only once.
            return None
        with open_file(arguments.vectors) as file:
            format = detect_format(file)
            facts = (
                format.module.describe(file, "utf-8")
                if format.name in ("fastvec", "fasttext")
                else {}
            )
        if facts.get("kind") != "classifier":
            return None
        is_for_labels = format.name == "fastvec" or arguments.column is not None
    from fastvec.classifier.model import Classifier
    from fastvec.corpus.sources import is_file, read_chunks

    model, first = Classifier.load(arguments.vectors), arguments.sets[0]
    if is_for_labels or not is_file(first):
        return model
    start = next(read_chunks(first), b"")
    return model if any(label in start for label in model.file.labels) else None


def evaluate_classifier(model: "Classifier", arguments: Namespace) -> None:
    if arguments.column is not None and arguments.label is None:
        raise ValueError("a classifier is scored against labels: name their column with --label")
    results = [_scored(model, path, arguments) for path in arguments.sets]
    if arguments.json:
        print_json(results)
        return
    print_table(
        [("set", "accuracy", "texts"), *((r["name"], r["accuracy"], r["texts"]) for r in results)]
    )
    for result in results:
        print()
        rows = [(label, *scores.values()) for label, scores in result["labels"].items()]
        print_table([(result["name"] if len(results) > 1 else "label", *_SCORES, "texts"), *rows])


def _scored(model: "Classifier", path: str, arguments: Namespace) -> dict[str, Any]:
    from fastvec.classifier.scores import Meter

    label = model.prefix if arguments.label is None else arguments.label
    data = _read(
        [path], arguments.column, label, arguments.set_encoding, model.file.tokenizer, None
    )
    meter = Meter(model, data, 1, 0.0, counts_unknown=True)
    if meter.unknown:
        lacked = f"{len(meter.unknown):,} of the labels in {path}, such as {meter.unknown[0]!r:.60}"
        warnings.warn(f"the model lacks {lacked}: those count as wrong", stacklevel=1)
    labels = {
        name: {
            kind: None if math.isnan(score) else score for kind, score in meter.scores(name).items()
        }
        | {"texts": meter.support(name)}
        for name in model.labels
    }
    return {"name": path, "accuracy": meter.accuracy, "texts": meter.texts, "labels": labels}
