"""A run's settings, checked once and then frozen."""

from dataclasses import dataclass
from typing import Any

from fastvec.checks import one_of, real_number, whole_number
from fastvec.machine import worker_count

LOSSES = "negative", "hierarchical", "softmax"
MOST_NEGATIVES = 10_000
WIDEST_WINDOW = 2**31 - 1


def flag(name: str, value: Any) -> bool:
    return one_of(name, value, (False, True))


def check_loss(loss: str | None, hs: Any, negative: Any) -> None:
    """`loss` is another name for a choice of `hs` and `negative`, so the three must agree."""
    chosen = flag("hs", hs), whole_number("negative", negative, 0, MOST_NEGATIVES) > 0
    if loss is None:
        if not any(chosen):
            raise ValueError("hs=0 with negative=0 trains nothing: set one of them, or loss")
    elif chosen != (one_of("loss", loss, LOSSES) == "hierarchical", loss == "negative"):
        raise ValueError(f"loss={loss!r} conflicts with hs={hs} and negative={negative}")


@dataclass(frozen=True)
class Settings:
    """Word2vec's settings, under the names of the model's attributes."""

    vector_size: int
    window: int
    sg: bool
    hs: bool
    negative: int
    sample: float
    ns_exponent: float
    cbow_mean: bool
    shrink_windows: bool
    share_negatives: bool
    compute_loss: bool
    deterministic: bool
    workers: int | None

    @classmethod
    def of(cls, model: Any, workers: int | None) -> "Settings":
        check_loss(model.loss, model.hs, model.negative)
        flags = "sg hs cbow_mean shrink_windows share_negatives compute_loss deterministic"
        settings = cls(
            vector_size=whole_number("vector_size", model.vector_size, 1),
            window=whole_number("window", model.window, 1, WIDEST_WINDOW),
            negative=int(model.negative),
            sample=real_number("sample", model.sample or 0, 0),
            ns_exponent=real_number("ns_exponent", model.ns_exponent),
            workers=None if workers in (None, -1) else worker_count(workers),
            **{name: flag(name, getattr(model, name)) for name in flags.split()},
        )
        if settings.softmax and settings.deterministic:
            raise ValueError("deterministic=True needs the negative or the hierarchical loss")
        return settings

    @property
    def softmax(self) -> bool:
        return not (self.hs or self.negative)

    @property
    def outputs(self) -> list[str]:
        """The names of the output matrices. Full softmax, like sampling, has a row per word."""
        return ["syn1"] * self.hs + ["syn1neg"] * bool(self.negative or self.softmax)
