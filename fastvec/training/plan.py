"""One chunk of training, from tokens to moved rows. Every back end comes down to this."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastvec.corpus import Corpus
from fastvec.training.examples import Examples
from fastvec.training.inputs import Borrow, WordInput
from fastvec.training.objectives import Chunk, Objective
from fastvec.training.sampling import Sampling
from fastvec.training.schedule import Run, Tally

_LONGEST_CHUNK = 1 << 16
_CHUNK_WORK = 1 << 30  # Rows' floats multiplied: some hundredths of a second, for Ctrl-C's sake.
_NOISE_STREAM = 0xDA942042E4DD58B5


class Stretch(NamedTuple):
    """Tokens `begin:end` of some examples, over which the rate goes from one value to the other."""

    examples: Examples
    begin: int
    end: int
    rates: tuple[float, float]
    key: int

    @classmethod
    def of(
        cls, examples: Examples, run: Run, start: float = 0, stop: float = 1, stream: int = 0
    ) -> "Stretch":
        """The part of the current epoch between two fractions."""
        begin, end = round(start * len(examples)), round(stop * len(examples))
        return cls(examples, begin, end, run.rates(start, stop), run.key(stream))

    @property
    def tokens(self) -> int:
        return self.end - self.begin

    @property
    def exposure(self) -> float:
        """The sum of the rate over its tokens."""
        return sum(self.rates) / 2 * self.tokens

    def part(self, begin: int, end: int) -> "Stretch":
        (first, last), end = self.rates, min(end, self.end)
        slope = (last - first) / max(1, self.tokens)
        rates = first + slope * (begin - self.begin), first + slope * (end - self.begin)
        return Stretch(self.examples, begin, end, rates, self.key)


class Plan:
    """What a run trains: each of its inputs against each of its objectives, in turn."""

    def __init__(
        self,
        sampling: Sampling,
        inputs: Sequence[WordInput],
        objectives: Sequence[Objective],
        sentence_length: float,
    ) -> None:
        self.sampling, self.inputs, self.objectives = sampling, inputs, objectives
        self.settings = objectives[0].settings
        length = max(2.0, sentence_length * sampling.kept_share)
        reach = min(sum(self.settings.reaches) / 2, length - 1)
        self.contexts = reach * (2 - (reach + 1) / length)
        """Of a word in a sentence of the usual length."""

    @property
    def needs_pair(self) -> bool:
        return not any(input.variant.tags for input in self.inputs)

    @cached_property
    def predictions(self) -> float:
        """For each word that survives subsampling."""
        return sum(self.contexts if input.variant.skipgram else 1 for input in self.inputs)

    @cached_property
    def visits(self) -> dict[str, np.ndarray]:
        """The predictions that each row of each table takes part in, per token of the corpus."""
        kept = self.sampling.kept
        visits = {each.table: each.visits(kept * self.predictions) for each in self.objectives}
        for input in self.inputs:
            for name, rows in input.visits(
                kept * (self.contexts if input.variant.skipgram else 1)
            ).items():
                visits[name] = visits.get(name, 0) + rows
        return {name: rows.astype(np.float32) for name, rows in visits.items()}

    def examples(self, corpus: Corpus, rows: np.ndarray) -> Examples:
        """`rows` gives each of the corpus's words its row in the model, or -1."""
        return Examples(corpus, self.sampling.choices(rows), self.settings)

    def chunk_tokens(self, reach: int) -> int:
        """As many as are quick to train."""
        outputs = sum(each.rows_per_target for each in self.objectives)
        rows = sum(
            (reach + 1) * outputs if input.variant.skipgram else input.most_rows(reach) + outputs
            for input in self.inputs
        )
        return max(1, min(_LONGEST_CHUNK, _CHUNK_WORK // (rows * self.settings.hidden_size)))

    def train(
        self, tables: Mapping[str, Any], part: Stretch, borrow: Borrow | None = None
    ) -> Tally:
        """`tables` holds a `Table` or `PrivateRows` by each name."""
        text = part.examples.text(part.begin, part.end, part.key, part.rates)
        tally = Tally(int(text.tiles[-1] - text.tiles[0]))
        if not tally.words:
            return tally
        new_words = borrow("vectors", text.words) if borrow else None
        chunk = Chunk(text, part.examples.reach, self.contexts, 0, borrow, new_words)
        for number, input in enumerate(self.inputs):
            if borrow and new_words is not None:
                input.borrow(borrow, text, new_words)
            key = (part.key + (part.begin * len(self.inputs) + number + 1) * _NOISE_STREAM) % 2**64
            for objective in self.objectives:
                tally = tally.plus(objective.train(tables, input, chunk._replace(key=key)))
        return tally
