"""`fastvec compare`: train every method on one corpus, and print the results side by side."""

import json
import warnings
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from fastvec.cli import Commands
from fastvec.cli.output import print_json, print_table, printable
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.training_options import (
    add_training_arguments,
    announcing_compilation,
    given_settings,
    read_corpus,
)
from fastvec.cli.vector_files import positive_integer
from fastvec.models.methods import METHODS, VARIANTS
from fastvec.settings import Settings

if TYPE_CHECKING:
    from fastvec.comparison import Result, Score

SHARED_OPTIONS = "vector_size", "window", "min_count", "epochs", "alpha", "seed", "workers"
SLOW = [name for name in VARIANTS if name.endswith("softmax")]
QUICK = ["recipe", *(name for name in VARIANTS if name not in SLOW)]


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("compare", help="train every method on a corpus, side by side")
    add_training_arguments(parser, SHARED_OPTIONS)
    add = parser.add_argument
    add("--words", nargs="+", default=[], metavar="WORD", help="show their neighbours")
    add("--sets", nargs="+", default=[], metavar="SET", help="rated pairs, or analogy questions")
    add(
        "--methods",
        nargs="+",
        choices=QUICK + SLOW,
        default=QUICK,
        metavar="METHOD",
        help=f"default: {' '.join(QUICK)}",
    )
    add("--softmax", action="store_true", help=f"add {' and '.join(SLOW)}, which are slow")
    add(
        "--seeds",
        type=positive_integer,
        default=1,
        metavar="N",
        help="train N times, from --seed up",
    )
    add("--json", action="store_true", help="print JSON in place of the tables")
    add("-o", "--output", metavar="FILE", help="also write that JSON to a file")
    add("--chart", metavar="FILE", help="draw each set's scores against time")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output, arguments.chart], arguments.corpus + arguments.sets)

    from fastvec import comparison
    from fastvec._support.machine import usable_cores
    from fastvec.storage.streams import writing

    _check_inputs(arguments)
    names = arguments.methods + (SLOW if arguments.softmax else [])
    shared = given_settings(arguments)
    first_seed = shared.get("seed", Settings.seed) or 0
    seeds, results = list(range(first_seed, first_seed + arguments.seeds)), []
    with announcing_compilation():
        corpus = read_corpus(arguments)
        for name in dict.fromkeys(names):
            inputs = corpus, arguments.words, arguments.sets
            try:
                results.append(comparison.measure(name, shared, seeds, *inputs))
            except ValueError as error:  # One method's failure does not cost the others' results.
                warnings.warn(f"{name} is left out: {error}", stacklevel=1)
    if not results:
        raise ValueError("no method could be trained")
    synonyms = _synonyms(arguments.words)
    report = {
        "words": corpus.total_words,
        "corpus": {
            "files": arguments.corpus,
            "column": arguments.column,
            "encoding": arguments.encoding,
            "tokenizer": corpus.tokenizer,
            "phrases": arguments.phrases,
            "tokens": corpus.total_words,
            "sentences": len(corpus),
            "distinct_words": len(corpus.index_to_key),
        },
        "sets": arguments.sets,
        "seeds": seeds,
        "versions": comparison.versions(),
        "cores": usable_cores(),
        "methods": list(map(asdict, results)),
        "wordnet": synonyms,
    }
    if arguments.json:
        print_json(report)
    else:
        _print_scores(results)
        _print_neighbours(results, synonyms)
    if arguments.output:
        with writing(arguments.output) as stream:
            stream.write(json.dumps(report, indent=1).encode() + b"\n")
    if arguments.chart:
        comparison.draw_chart(results, arguments.chart)


def _synonyms(words: list[str]) -> dict[str, list[str]]:
    """Look up each word's synonyms in WordNet, if that is installed."""
    from fastvec import wordnet

    if not (words and wordnet.available()):
        return {}
    synonyms = {}
    for word in words:
        found = dict.fromkeys(other for sense in wordnet.synonyms(word) for other in sense.words)
        synonyms[word] = [other for other in found if other.lower() != word.lower()]
    return synonyms


def _check_inputs(arguments: Namespace) -> None:
    """Find a faulty setting or set, or a chart that cannot be drawn, before any training."""
    from fastvec.vectors import KeyedVectors
    from fastvec.vectors.evaluation import evaluate

    METHODS["cbow"].checked(given_settings(arguments))
    for path in arguments.sets:
        evaluate(KeyedVectors(1), path)
    if arguments.chart:
        if not arguments.sets:
            raise ValueError("--chart needs --sets, to have scores to draw")
        from fastvec.vectors.figures import Picture

        Picture().format_of(arguments.chart)


def _print_scores(results: list["Result"]) -> None:
    sets = results[0].scores
    rows: list[list[object]] = [["method", "seconds", "words/s", *(each.name for each in sets)]]
    for result in results:
        speed = f"{result.seconds:.2f}", f"{result.words_per_second:,.0f}"
        rows.append([result.method, *speed, *map(_shown, result.scores)])
    if sets:
        rows.append(["coverage", "", "", *(f"{each.coverage:.1%}" for each in sets)])
        rows.append(["items", "", "", *(f"{each.covered:,}" for each in sets)])
    print_table(rows)


def _shown(each: "Score") -> object:
    return each.score if each.spread is None else f"{each.score:.4f} ± {each.spread:.4f}"


def _print_neighbours(results: list["Result"], synonyms: dict[str, list[str]]) -> None:
    from fastvec.comparison import NEIGHBOURS

    width = max(len("WordNet"), *(len(result.method) for result in results))
    for word in results[0].neighbours:
        print(f"\n{printable(word)}")
        lines = {result.method: result.neighbours[word] for result in results}
        if synonyms:
            lines["WordNet"] = synonyms[word][:NEIGHBOURS]
        for name, found in lines.items():
            text = "(not in the vocabulary)" if found is None else ", ".join(map(str, found))
            print(f"  {name:{width}}  {printable(text or '(none)')}")
