"""`fastvec evaluate`."""

from argparse import Namespace
from dataclasses import asdict

from fastvec.cli import Commands
from fastvec.cli.classifiers import LABEL_HELP, classifier_to_score, evaluate_classifier
from fastvec.cli.output import print_json, print_table
from fastvec.cli.vector_files import add_vectors_argument, load_vectors, positive_integer


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score vectors on similarity and analogy sets, or a classifier",
        description="Prints Spearman's rho for rated pairs and accuracy for analogies, over the "
        "items whose words are all known. Coverage is the share of those items. For a classifier "
        "it prints the accuracy, and each label's precision and recall.",
    )
    add_vectors_argument(parser)
    parser.add_argument(
        "sets", nargs="+", metavar="SET", help="rated pairs, analogy questions, or labelled texts"
    )
    parser.add_argument(
        "--restrict-vocab",
        type=positive_integer,
        default=300_000,
        metavar="N",
        help="use only the first N words (default: %(default)s)",
    )
    parser.add_argument(
        "--column",
        help="the ratings' heading, or number from 1, where a SET leaves it in doubt; "
        "for a classifier, the column of texts",
    )
    parser.add_argument("--label", metavar="NAME", help=f"for a classifier, {LABEL_HELP}")
    parser.add_argument("--set-encoding", default="utf-8", help="of each SET (default: utf-8)")
    parser.add_argument("--case-sensitive", action="store_true", help="tell Paris from paris")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from fastvec.vectors.evaluation import evaluate

    if classifier := classifier_to_score(arguments):
        return evaluate_classifier(classifier, arguments)
    wv = load_vectors(arguments)
    options = arguments.restrict_vocab, not arguments.case_sensitive, arguments.set_encoding
    results = [evaluate(wv, path, *options, column=arguments.column) for path in arguments.sets]
    if arguments.json:
        print_json([asdict(result) for result in results])
        return
    rows = [
        (r.name, r.kind, r.score, f"{r.coverage:.1%}", f"{r.covered}/{r.total}") for r in results
    ]
    print_table([("set", "kind", "score", "coverage", "items"), *rows])
