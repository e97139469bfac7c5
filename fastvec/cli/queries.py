"""`fastvec similar`, `fastvec analogy` and `fastvec shift`."""

from argparse import Namespace
from typing import Any

from fastvec.cli import Commands
from fastvec.cli.output import print_json, print_table, printable
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.vector_files import add_vectors_argument, key_for, load_vectors, positive_integer


def add_commands(commands: Commands) -> None:
    similar = commands.add_parser("similar", help="list the nearest neighbours of words")
    add_vectors_argument(similar)
    # With nargs="*", argparse would take no words that come after an option.
    similar.add_argument("words", nargs="+", default=[], metavar="WORD").required = False
    similar.add_argument("--all", action="store_true", help="take every key as a WORD; needs -o")
    similar.add_argument("-o", "--output", metavar="FILE", help="write a table: .parquet or .tsv")
    similar.set_defaults(run=run_similar)

    summary = "complete an analogy: A is to B as C is to what?"
    analogy = commands.add_parser("analogy", help=summary, description=summary)
    add_vectors_argument(analogy)
    for name, example in zip("abc", ("man", "king", "woman"), strict=True):
        analogy.add_argument(name, metavar=name.upper(), help=f"such as {example}")
    analogy.set_defaults(run=run_analogy)

    shift = commands.add_parser(
        "shift",
        help="list the words whose meaning moved most between two sets of vectors",
        description="Aligns the two spaces, and scores how much further each word moved than words "
        "of like frequency. Beside each word stand its nearest neighbours in VECTORS and in OTHER.",
    )
    add_vectors_argument(shift)
    shift.add_argument("other", metavar="OTHER", help="vectors of that size from another corpus")
    shift.add_argument(
        "--min-count",
        type=positive_integer,
        default=0,
        metavar="N",
        help="leave out words that either corpus has fewer times",
    )
    shift.set_defaults(run=run_shift)

    for parser, topn in (similar, 10), (analogy, 10), (shift, 20):
        about = f"answers (default: {topn})"
        parser.add_argument("-n", "--topn", type=positive_integer, default=topn, help=about)
        parser.add_argument("--json", action="store_true", help="print JSON")


def run_similar(arguments: Namespace) -> None:
    if arguments.all == bool(arguments.words):
        raise ValueError("similar needs either some words or --all")
    if arguments.output or arguments.all:
        _save_neighbours(arguments)
        return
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


def _save_neighbours(arguments: Namespace) -> None:
    from fastvec.formats import neighbours

    if not arguments.output or arguments.json:
        raise ValueError("a table of neighbours needs -o FILE, as .parquet or .tsv, and no --json")
    check_outputs([arguments.output], [arguments.vectors])
    neighbours.check(arguments.output, [])
    wv = load_vectors(arguments)
    neighbours.check(arguments.output, wv.index_to_key)
    keys = [key_for(wv, word) for word in arguments.words] or None
    found = wv.neighbours(keys, arguments.topn)
    neighbours.write(arguments.output, keys or wv.index_to_key, wv.index_to_key, *found)


def run_analogy(arguments: Namespace) -> None:
    wv = load_vectors(arguments)
    a, b, c = (key_for(wv, word) for word in (arguments.a, arguments.b, arguments.c))
    neighbours = wv.most_similar([b, c], [a], topn=arguments.topn)
    if arguments.json:
        print_json(_records(neighbours))
    else:
        print_table(neighbours)


def run_shift(arguments: Namespace) -> None:
    from fastvec.vectors.alignment import shift

    first = load_vectors(arguments)
    second = load_vectors(Namespace(**vars(arguments) | {"vectors": arguments.other}))
    moved = shift(first, second, arguments.topn, arguments.min_count)
    words = [each.word for each in moved]
    before, after = (
        [[key for key, _ in found] for found in wv.most_similar_batch(words, topn=3)]
        for wv in (first, second)
    )
    rows = [(*each, a, b) for each, a, b in zip(moved, before, after, strict=True)]
    names = "word", "score", "distance", "before", "after"
    if arguments.json:
        print_json([dict(zip(names, row, strict=True)) for row in rows])
        return
    shown = [(*row[:3], *(", ".join(map(str, keys)) for keys in row[3:])) for row in rows]
    print_table([names, *shown])


def _records(neighbours: list[tuple[Any, float]]) -> list[dict[str, Any]]:
    return [{"word": key, "similarity": round(cosine, 6)} for key, cosine in neighbours]
