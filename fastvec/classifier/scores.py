"""A classifier's predictions against the true labels."""

import numpy as np

from fastvec.classifier.labelled import Labelled
from fastvec.classifier.model import Classifier

Curve = tuple[np.ndarray, np.ndarray]


class Meter:
    """The scores of the best `k` labels of each text, as fastText's `test` counts them.

    Texts with no label are left out. `label` is one of the model's, or None for all together.
    """

    def __init__(
        self, model: Classifier, data: Labelled, k: int, threshold: float, counts_unknown: bool
    ) -> None:
        """A label that the model lacks is ignored, or with `counts_unknown` is a miss."""
        self._numbers = {label: number for number, label in enumerate(model.labels)}
        plain = {_plain(label, model): number for label, number in self._numbers.items()}
        known = [self._numbers.get(name, plain.get(_plain(name, model))) for name in data.names]
        self.unknown = [name for name, n in zip(data.names, known, strict=True) if n is None]
        # The number after the model's labels stands for all unknown ones.
        size = len(model.labels) + 1
        other = size - 1 if counts_unknown else -1
        data = data.renumbered(np.array([other if n is None else n for n in known], np.int64), [])
        self._predicted, self._chances, _ = model.predict_corpus(data.corpus, k, threshold)
        self._predicted[np.diff(data.starts) == 0] = -1
        self._true, self.texts, owners = data.labels, len(data.with_labels), data.texts
        self._is_right, self._is_missed = (
            np.zeros(self._predicted.shape, bool),
            np.ones(len(owners), bool),
        )
        self._counts = np.zeros((3, size), np.int64)  # These are right, predicted and true labels.
        self._counts[2] = np.bincount(self._true, minlength=size)
        for predicted, is_right in zip(self._predicted.T, self._is_right.T, strict=True):
            is_found = predicted[owners] == self._true
            is_right[owners[is_found]], self._is_missed[is_found] = True, False
            self._counts[0] += np.bincount(predicted[is_right], minlength=size)
            self._counts[1] += np.bincount(predicted[predicted >= 0], minlength=size)

    @property
    def accuracy(self) -> float:
        """With `k=1`, the share of the texts whose prediction is one of their labels."""
        return self._totals(None)[0] / self.texts

    def scores(self, label: str | None = None) -> dict[str, float]:
        """The precision, the recall and their harmonic mean. With nothing to count, one is NaN."""
        right, predicted, true = self._totals(label)
        shares = (right, predicted), (right, true), (2 * right, predicted + true)
        values = (part / whole if whole else float("nan") for part, whole in shares)
        return dict(zip(("precision", "recall", "f1score"), values, strict=True))

    def support(self, label: str | None = None) -> int:
        """How often the label is a true one."""
        return self._totals(label)[2]

    def score_vs_true(self, label: str | None) -> Curve:
        """Each prediction's probability, rising, and 1 if it is right. A missed label has -1."""
        is_taken, is_missed = self._predicted >= 0, self._is_missed
        if label:
            number = self._number(label)
            is_taken, is_missed = self._predicted == number, is_missed & (self._true == number)
        chances = np.concatenate(
            [np.full(is_missed.sum(), -1.0), self._chances[is_taken].clip(max=1)]
        )
        is_right = np.concatenate([np.ones(is_missed.sum()), self._is_right[is_taken]])
        order = np.lexsort([is_right, chances])
        return chances[order], is_right[order]

    def precision_recall_curve(self, label: str | None = None) -> Curve:
        """Both scores at each falling threshold until all is recalled, and then 1 and 0."""
        chances, is_right = (each[::-1] for each in self.score_vs_true(label))
        ends = np.flatnonzero((np.diff(chances, append=-1) != 0) & (chances >= 0))
        if not len(ends):
            return np.zeros(0), np.zeros(0)
        right, true = is_right.cumsum()[ends], self.support(label)
        ends, right = (each[: right.searchsorted(true) + 1] for each in (ends, right))
        return np.append(right / (ends + 1), 1), np.append(right / (true or np.nan), 0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        """The best precision with at least this recall."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        """The best recall with at least this precision."""
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nanmax(recalls[precisions >= precision], initial=0))

    def _number(self, label: str) -> int:
        if label not in self._numbers:
            raise ValueError(f"the model has no label {label!r}")
        return self._numbers[label]

    def _totals(self, label: str | None) -> list[int]:
        return (self._counts[:, self._number(label)] if label else self._counts.sum(1)).tolist()


def _plain(label: str, model: Classifier) -> str:
    """A label without its prefix. A data frame writes 5 as 5.0 in a column with a gap."""
    label = label.removeprefix(model.file.label_prefix)
    return label[:-2] if label.endswith(".0") and label[:-2].lstrip("-").isdecimal() else label
