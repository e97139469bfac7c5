"""`fastvec similar` and `fastvec analogy`."""

from argparse import Namespace
from typing import Any

from fastvec.cli.output import print_json, print_table, printable
from fastvec.cli.vector_files import add_vectors_argument, key_for, load_vectors, positive_integer


def add_commands(commands: Any) -> None:
    similar = commands.add_parser("similar", help="list the nearest neighbours of words")
    add_vectors_argument(similar)
    similar.add_argument("words", nargs="+", metavar="WORD")
    similar.set_defaults(run=run_similar)

    summary = "complete an analogy: A is to B as C is to what?"
    analogy = commands.add_parser("analogy", help=summary, description=summary)
    add_vectors_argument(analogy)
    for name, example in zip("abc", ("man", "king", "woman"), strict=True):
        analogy.add_argument(name, metavar=name.upper(), help=f"such as {example}")
    analogy.set_defaults(run=run_analogy)

    for parser in (similar, analogy):
        parser.add_argument(
            "-n", "--topn", type=positive_integer, default=10, help="answers (default: %(default)s)"
        )
        parser.add_argument("--json", action="store_true", help="print JSON")


def run_similar(arguments: Namespace) -> None:
    wv = load_vectors(arguments)
    keys = [key_for(wv, word) for word in arguments.words]
    found = wv.most_similar_batch(keys, topn=arguments.topn)
    answers = dict(zip(arguments.words, found, strict=True))
    if arguments.json:
        print_json({word: _records(neighbours) for word, neighbours in answers.items()})
        return
    for place, (word, neighbours) in enumerate(answers.items()):
        print(("\n" if place else "") + printable(word))
        print_table((f"  {key}", cosine) for key, cosine in neighbours)


def run_analogy(arguments: Namespace) -> None:
    wv = load_vectors(arguments)
    a, b, c = (key_for(wv, word) for word in (arguments.a, arguments.b, arguments.c))
    neighbours = wv.most_similar([b, c], [a], topn=arguments.topn)
    if arguments.json:
        print_json(_records(neighbours))
    else:
        print_table(neighbours)


def _records(neighbours: list[tuple[Any, float]]) -> list[dict[str, Any]]:
    return [{"word": key, "similarity": round(cosine, 6)} for key, cosine in neighbours]
