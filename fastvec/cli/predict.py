"""`fastvec predict`."""

import contextlib
import itertools
import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from fastvec._support.progress import progress_bar
from fastvec.cli import Commands
from fastvec.cli.output import printable
from fastvec.cli.overwriting import check_outputs
from fastvec.cli.training_options import announcing_compilation
from fastvec.cli.vector_files import positive_integer

if TYPE_CHECKING:
    from fastvec.classifier.model import Predictions

_BATCH_SIZE = 1 << 22  # A batch has about so many characters and results.
_RESULT_SIZE = 32


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "predict",
        help="label texts with a classifier",
        description="Prints a line for each text: its likeliest labels, each followed by its "
        "probability, with tabs between them.",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a classifier: .fastvec, or fastText's .bin or .ftz")
    add("files", nargs="+", metavar="FILE", help="one text a line, or tables; - for standard input")
    add("--column", metavar="NAME", help="the texts in a CSV, TSV, JSON lines or Parquet file")
    add("--encoding", default="utf-8", help="of FILE (default: %(default)s)")
    add("-k", type=positive_integer, default=1, metavar="N", help="the most labels (default: 1)")
    add("--threshold", type=float, default=0.0, metavar="P", help="the least probability")
    add("--workers", type=int, metavar="N", help="threads; by default every usable core")
    add("--json", action="store_true", help="print JSON lines, with labels exactly as they are")
    add("-o", "--output", metavar="OUT", help="write to this file, and not to standard output")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from fastvec._support.checks import real_number
    from fastvec.classifier.labelled import as_line
    from fastvec.classifier.model import Classifier
    from fastvec.formats.cells import as_cell
    from fastvec.storage.streams import plain_name, writing

    output, threshold = arguments.output, real_number("--threshold", arguments.threshold, 0, 1)
    suffix = plain_name(output or "").lower().rpartition(".")[2]
    if suffix in ("csv", "parquet", "pq", "xlsx"):
        raise ValueError(f"cannot write predictions to {output}: use .tsv or .jsonl")
    is_json = arguments.json or suffix in ("json", "jsonl", "ndjson")
    check_outputs([output], [arguments.model, *arguments.files])
    model = Classifier.load(arguments.model)
    k, as_lines = min(arguments.k, len(model.labels)), _json_lines if is_json else _tsv_lines
    names = model.labels if is_json else list(map(as_cell, model.labels))
    names = names if is_json or output else list(map(printable, names))
    # On a terminal, a bar would be mixed up with the results.
    has_bar = bool(output) or not sys.stdout.isatty()
    with (
        announcing_compilation(),
        progress_bar(None, "predicting", "texts", has_bar) as bar,
        writing(output) if output else contextlib.nullcontext() as file,
    ):
        batches = (_batches(map(as_line, block), _RESULT_SIZE * k) for block in _blocks(arguments))
        for texts in itertools.chain.from_iterable(batches):
            lines = "".join(as_lines(model.predict(texts, k, threshold, arguments.workers), names))
            if file:
                file.write(lines.encode())
            else:
                print(lines, end="", flush=True)
            bar.update(len(texts))


def _blocks(arguments: Namespace) -> Iterator[Iterable[str]]:
    """The lines or cells, in groups that can be read without waiting for more input."""
    from fastvec.corpus.blocks import read_blocks
    from fastvec.corpus.decoding import decoded_lines
    from fastvec.corpus.sources import label, list_sources
    from fastvec.corpus.tables import read_labelled_rows
    from fastvec.storage.lines import line_blocks

    sources, encoding = list_sources(arguments.files), arguments.encoding
    if arguments.column is not None:
        yield (text for text, _ in read_labelled_rows(sources, [arguments.column], encoding))
        return
    for source in sources:
        if source == "-":  # Another program may wait for each line's answer.
            advice = ": name the encoding with --encoding"
            blocks = line_blocks(
                _piped_chunks(), label(source), encoding, "strict", advice, is_bounded=False
            )
            yield from (lines for _, lines in blocks)
        else:
            yield decoded_lines(read_blocks(source, encoding), label(source), encoding)


def _piped_chunks() -> Iterator[bytes]:
    """Standard input as it arrives. It is refused if its first chunk is no plain text."""
    from fastvec.corpus.sources import BLOCK_BYTES, label
    from fastvec.corpus.tables import is_surely_table
    from fastvec.storage.signatures import refuse_archives

    chunks = iter(partial(sys.stdin.buffer.read1, BLOCK_BYTES), b"")  # type: ignore[union-attr]
    if start := next(chunks, None):
        refuse_archives(label("-"), start)
        if is_surely_table(start):
            raise ValueError(
                f"{label('-')} is a table: name the column of texts with --column. "
                "To read it as plain text, give it as a file whose name ends in .txt"
            )
        yield start
        yield from chunks


def _batches(texts: Iterable[str], extra: int) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text) + extra) >= _BATCH_SIZE:
            yield batch
            batch, size = [], 0
    yield batch


def _results(found: "Predictions") -> Iterator[tuple[list[int], list[float]]]:
    # fastText's arithmetic can give a probability of 1.00001.
    columns: list[Any] = [found.labels, found.chances.clip(0, 1), found.counts]
    for labels, chances, count in zip(*(each.tolist() for each in columns), strict=True):
        yield labels[:count], chances[:count]


def _tsv_lines(found: "Predictions", names: list[str]) -> Iterator[str]:
    for labels, chances in _results(found):
        pairs = zip(labels, chances, strict=True)
        yield "\t".join([f"{names[label]}\t{chance:.6f}" for label, chance in pairs]) + "\n"


def _json_lines(found: "Predictions", names: list[str]) -> Iterator[str]:
    for labels, chances in _results(found):
        chosen, rounded = [names[label] for label in labels], [round(each, 6) for each in chances]
        yield json.dumps({"labels": chosen, "probabilities": rounded}) + "\n"
