"""How many examples take a step together.

The examples of a tile do not see each other's steps. Where they have rows in common, those steps
add up, and at a high rate they overshoot. So a tile is as large as the overlap and the rate allow.
"""

from fastvec.kernels.tile import MOST_EXAMPLES, QUAD, Pace
from fastvec.training.inputs import WordInput
from fastvec.training.objectives import WIDE_CONTEXTS, Form, Objective

USUAL_RATE = 0.025
GROUP_CENTRES = 64
"""Subwords are composed for at most this many centres, whose rows still fit a core's cache."""

# At the usual rate, the steps of at most 8 examples may add up in one hidden vector. Together they
# may move a score by at most 4.
_MOST_STEPS, _TOTAL_CHANGE = 8.0, 4.0
# A skip-gram tile takes up to this many targets. A wider window has many targets of full weight, so
# it is cut into pieces of half as many.
_MOST_TARGETS = 16
_MOST_SHARING_CONTEXTS = 80  # With more, skip-gram was measured to learn less from shared noise.
_RATE_FACTORS = 1, 1.5, 2, 3, 4, 8, 16


class Pacing:
    """The form and the paces of one input against one objective."""

    def __init__(
        self, input: WordInput, objective: Objective, contexts: float, highest_rate: float
    ) -> None:
        """`contexts` is the expected number of context words for one centre word."""
        self.input, self.objective, self._contexts = input, objective, contexts
        count = 1 + sum(USUAL_RATE * factor < highest_rate for factor in _RATE_FACTORS)
        factors = _RATE_FACTORS[:count]
        if input.is_skipgram:
            may_share = contexts <= _MOST_SHARING_CONTEXTS
        elif input.has_tags or contexts > WIDE_CONTEXTS:
            # A tile's examples all move the same rows, in which their shared noise would add up.
            may_share = False
        else:
            may_share = self._examples(factors[-1]) >= objective.least_sharing_tile
        self.form = objective.form(input, may_share)
        self.paces = [self._pace(factor) for factor in factors]

    def _examples(self, factor: float) -> int:
        """The most examples in a tile, when the rate is `factor` times the usual one."""
        examples = min(MOST_EXAMPLES, self._group(factor) or MOST_EXAMPLES)
        while examples > 1 and self._steps(examples) * factor > _MOST_STEPS:
            examples //= 2
        return examples

    def _steps(self, examples: int) -> float:
        return self.input.steps_at_once(examples, self._contexts)

    def _group(self, factor: float) -> int:
        """The number of centres whose subword means are composed together, or 0 without subwords.

        Words that share n-grams do not see each other's steps until their group ends.
        """
        group = GROUP_CENTRES * self.input.has_groups
        while group > 1 and group * self._contexts * self.input.overlap * factor > _MOST_STEPS:
            group //= 2
        return group

    def _pace(self, factor: float) -> Pace:
        group, is_shared = self._group(factor), self.form is Form.SHARED
        examples = min(QUAD, group or QUAD) if is_shared else self._examples(factor)
        targets = _MOST_TARGETS if self._contexts + QUAD <= _MOST_TARGETS else _MOST_TARGETS // 2
        targets = max(1, int(targets / self.objective.repeats / factor))
        pace = Pace(
            highest_rate=USUAL_RATE * factor,
            examples=examples,
            most_targets=targets,
            group=group,
            block=self.objective.block(factor),
            largest_change=_TOTAL_CHANGE / (QUAD if is_shared else self._steps(examples)),
            # Subword models were measured to score lower when examples move a row in turn.
            at_once=self.input.has_groups,
        )
        self.objective.set_noise(pace, self.form, self._contexts)
        return pace
