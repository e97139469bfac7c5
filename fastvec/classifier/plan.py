"""A classifier as work for the training core: a bag of rows for its input, and four objectives."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from fastvec.classifier.features import Features
from fastvec.kernels import bags
from fastvec.kernels.bags import PAST_STEPS, Learner
from fastvec.kernels.layout import Layout, whole_lines
from fastvec.kernels.rows import Rows
from fastvec.kernels.sgd import Method
from fastvec.kernels.structs import Room
from fastvec.kernels.tile import Pace, new_tile, new_work
from fastvec.kernels.worker import ChunkQueue, Worker
from fastvec.models.trees import as_fasttext_builds
from fastvec.settings import ClassifierSettings, SgdSettings
from fastvec.training.curvature import Curvature
from fastvec.training.examples import Examples
from fastvec.training.hot_rows import Demand
from fastvec.training.objectives import Form, HierarchicalSoftmax
from fastvec.training.plan import PAUSE_WORK, Workload
from fastvec.training.sampling import CERTAIN, alias_table, noise_probabilities
from fastvec.training.tables import Tables

LEAST_ERROR = 0.02
"""A text whose error Σ|label - probability| is smaller takes its step only by chance."""

LARGEST_CHANGE = 4.0
"""A step is scaled down if it would move a score further. Such steps lead to NaN.

Scores grow with the square of the rows' length, so the limit does too if the rows start longer
than 1, as pretrained ones may.
"""

# Many input rows correct one error together. A row's share of a text bounds its part in that, and
# the merge takes this much of the bound. From 0.01 to 1, accuracy was the same.
_COUPLING = 0.2
_ROWS_PER_WORD = 10  # So many rows train in about the time that word2vec takes for one word.
_NOISE_EXPONENT = 0.5
_NEXT_TEXT = 64  # Going on to a text takes about as long as so many rows do.


class BagPlan(Workload):
    """Its tables are "inputs" and "outputs". A queue's tokens are the numbers of texts."""

    def __init__(
        self,
        settings: ClassifierSettings,
        features: Features,
        label_counts: np.ndarray,
        squared_length: float = 0.0,
    ) -> None:
        """`squared_length` is that of a typical input row at the start."""
        self._settings, self._features = settings, features
        self._largest_change = LARGEST_CHANGE * max(1.0, squared_length)
        self._learners, self._label_counts = list[Learner](), label_counts
        self.token_size = features.mean_rows / _ROWS_PER_WORD + 1
        self._noise = noise_probabilities(label_counts, _NOISE_EXPONENT)
        self._alias = alias_table(self._noise)
        self._negatives = settings.negative if len(label_counts) > 1 else 0
        self._outputs = 1 + self._negatives if settings.loss == "negative" else len(label_counts)
        if settings.loss == "hierarchical":
            self._tree = HierarchicalSoftmax(as_fasttext_builds(label_counts))
            self._outputs = self._tree.rows_per_target

    def examples(self) -> Examples:
        """The texts, as one sentence in which nothing is subsampled."""
        bags, count = self._features.bags, self._features.texts
        choices = np.full((count, 2), CERTAIN, np.uint32)
        choices[:, 0] = numbers = np.arange(count, dtype=np.int32)
        # The tree's routine prefetches the paths of these targets.
        targets, offsets = bags.labels[bags.label_starts[:-1]], np.array([0, count], np.int64)
        return Examples(numbers, offsets, 1, choices, SgdSettings(), targets)

    def demand(self, locks: np.ndarray) -> Demand:
        """`locks` are those of the input rows."""
        features, counts = self._features, self._label_counts
        per_text, shares = features.counts / features.texts, counts / counts.sum()
        outputs = np.ones(len(counts))
        if self._settings.loss == "hierarchical":
            outputs = shares = self._tree.visits(shares)
        elif self._settings.loss == "negative":
            outputs = shares + self._negatives * self._noise
        # An output has its share of the curvature along directions that all texts have, and all of
        # it along its own label's. The square root lies between those.
        of_outputs = np.minimum(np.sqrt(shares), 0.5).astype(np.float32)
        of_inputs = (_COUPLING * locks * per_text / per_text.sum()).astype(np.float32)
        uses = {"inputs": -np.expm1(-per_text), "outputs": outputs}
        return Demand(uses, {"inputs": of_inputs, "outputs": of_outputs}, self._curvatures)

    def _curvatures(self, _: Tables) -> dict[str, Curvature]:
        """Estimate each table's Hessian from the first thread's last steps.

        A sigmoid's slope is at most its error e = Σ|step| / rate. So the outputs' Hessian is about
        the mean of e h hᵀ, and the hidden vector's the mean of g gᵀ / e, for the gradients g.
        """
        past, size = self._learners[0], self._settings.vector_size
        count = min(past.steps, PAST_STEPS)
        texts = past.texts - past.past_texts[:count].min(initial=past.texts) + 1
        sizes, rates = (
            np.float64(each[:count, None]) for each in (past.past_sizes, past.past_rates)
        )
        hidden = past.past_hidden[:count, :size] * np.sqrt(sizes / rates / texts)
        gradients = past.past_gradients[:count, :size] / np.sqrt(sizes * rates * texts)
        return {"inputs": Curvature.of(gradients), "outputs": Curvature.of(hidden)}

    def quick_tokens(self, reach: int) -> int:
        rows = _NEXT_TEXT + self._features.mean_rows + self._outputs
        return max(1, int(PAUSE_WORK / (2 * rows * max(self._settings.vector_size, 50))))

    def new_worker(self, examples: Examples, queue: ChunkQueue, rows: Mapping[str, Rows]) -> Worker:
        size, loss, outputs = self._settings.vector_size, self._settings.loss, self._outputs
        text, work = examples.new_text(queue.chunk), new_work(size, 1, outputs, True, False)
        state = Learner(
            bags=self._features.bags,
            text=text,
            work=work,
            **rows,
            negatives=self._negatives,
            alias=self._alias,
            listed_at=Room(len(self._label_counts)),
            least_error=LEAST_ERROR,
            **dict.fromkeys(["past_hidden", "past_gradients"], Room(PAST_STEPS, whole_lines(size))),
            **dict.fromkeys(["past_sizes", "past_rates", "past_texts"], Room(PAST_STEPS)),
        )
        self._learners.append(state)
        gather, step, scatter = bags.bag_routines(Layout.of(size), loss == "softmax")
        method = Method(
            text=text,
            work=work,
            tile=new_tile(self._features.most_rows, outputs, outputs),
            other_tile=new_tile(self._features.most_rows, outputs, outputs),
            paces=[Pace(examples=1, largest_change=self._largest_change)],
            list_inputs=partial(bags.list_bag, state),
            gather=partial(gather, state),
            step=partial(step, state),
            scatter=partial(scatter, state),
        )
        if loss == "hierarchical":
            method.list_outputs = self._tree.lister(method, Form.OWN, rows["outputs"], 0)
        elif loss == "negative":
            method.list_outputs = partial(bags.list_other_labels, state)
        else:
            method.list_outputs = partial(bags.labels_lister(loss == "one-vs-all"), state)
        return Worker(queue=queue, text=text, methods=[method])
