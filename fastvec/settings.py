"""Each model's settings, declared once.

A constructor's arguments and their documentation, the checks, what is saved, the default for a
file that lacks a setting, and the command's options all follow from these declarations.
"""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, Self

from fastvec._support.checks import one_of, real_number, whole_number
from fastvec._support.machine import worker_count

LOSSES = "negative", "hierarchical", "softmax"
CLASSIFIER_LOSSES = *LOSSES, "one-vs-all"
LONGEST_NGRAM = 100
"""A file that states longer n-grams is refused, since hashing them would take too long."""
RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2  # What a `trim_rule` may return.
MOST_NEGATIVES = 10_000
WIDEST_WINDOW = 2**31 - 1
BASKET_WINDOW = 5
"""With `window=None`, each epoch shuffles a sentence, and then takes this many words a side."""

RECIPE_SETTINGS = "vector_size", "min_count", "seed", "workers"
"""These settings belong to no one method, so a recipe takes them too."""

Check = Callable[[str, Any], Any]


class Declaration(NamedTuple):
    default: Any
    check: Check  # It takes the name and the value, and returns the value as a plain type.
    help: str
    # This is the type or the choices of the command's option. With None there is no option.
    option: Callable[[str], Any] | tuple[str, ...] | None


def setting(default: Any, check: Check, help: str, option: Any = None) -> Any:
    declaration = Declaration(default, check, help, option)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


def _whole(least: int, most: int | None = None) -> Check:
    return partial(whole_number, least=least, most=most)


def _real(least: float | None = None, **bounds: Any) -> Check:
    return partial(real_number, least=least, **bounds)


def _or_none(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def _flag(name: str, value: Any) -> bool:
    return one_of(name, value, (False, True))


def _workers(_: str, value: Any) -> int | None:
    return None if value in (None, -1) else worker_count(value)


def _sample(name: str, value: Any) -> float:
    return real_number(name, value or 0, 0)


def window_size(text: str) -> int | None:
    return None if text.lower() == "none" else int(text)


@dataclass(frozen=True)
class Settings:
    """The settings that all models have. Making an instance checks every value."""

    vector_size: int = setting(100, _whole(1), "Dimensions.", int)
    window: int | None = setting(5, _whole(1), "Context words on each side.", int)
    min_count: float = setting(5, _real(0), "Rarer words are dropped before windowing.", int)
    seed: int | None = setting(1, _or_none(_whole(0)), "The seed of all random draws.", int)
    workers: int | None = setting(None, _workers, "Threads; by default every usable core.", int)

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            vars(self)[name] = declaration.check(name, vars(self)[name])

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Declaration]:
        return {each.name: each.metadata["declaration"] for each in dataclasses.fields(cls)}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Take the settings from a mapping, and ignore its other items."""
        chosen = [*map(values.get, *cls._names_and_defaults())]
        try:
            return cls._remembered(*chosen)
        except TypeError:  # A value has no hash.
            return cls(*chosen)

    @classmethod
    @cache
    def _names_and_defaults(cls) -> tuple[list[str], list[Any]]:
        return [*cls.declarations()], [each.default for each in cls.declarations().values()]

    @classmethod
    @lru_cache(64, typed=True)
    def _remembered(cls, *values: Any) -> Self:
        """Checking all values takes longer than a short query, so equal values share one result."""
        return cls(*values)

    @classmethod
    def with_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every setting's value, unchecked: as given, or else its default."""
        return {name: given.get(name, each.default) for name, each in cls.declarations().items()}


@dataclass(frozen=True)
class SgdSettings(Settings):
    """The settings that word2vec, fastText and Doc2Vec share."""

    window: int | None = setting(
        5,
        _or_none(_whole(1, WIDEST_WINDOW)),
        "Context words on each side. With None, a sentence is a set: all its items, in any order.",
        window_size,
    )
    epochs: int = setting(5, _whole(1), "Passes over the corpus.", int)
    alpha: float = setting(0.025, _real(0), "The learning rate at the start.", float)
    min_alpha: float = setting(1e-4, _real(0), "The learning rate at the end.", float)
    loss: str | None = setting(
        None,
        _or_none(partial(one_of, choices=LOSSES)),
        "The objective, by default negative sampling. It sets `hs` and `negative`.",
        LOSSES,
    )
    hs: bool = setting(0, _flag, "1 trains hierarchical softmax.")
    negative: int = setting(5, _whole(0, MOST_NEGATIVES), "Noise words for each prediction.", int)
    ns_exponent: float = setting(0.75, _real(), "Noise follows the counts to this power.", float)
    share_negatives: bool = setting(True, _flag, "Neighbouring words share noise words.", bool)
    sample: float = setting(1e-3, _sample, "Thins out more frequent words; 0 keeps all.", float)
    shrink_windows: bool = setting(True, _flag, "Each window's size is drawn from 1 up.", bool)
    cbow_mean: bool = setting(1, _flag, "1 takes the mean of the contexts, and 0 their sum.")
    max_vocab_size: float | None = setting(
        None, _or_none(_real(0)), "Bounds memory, by dropping rare words while counting."
    )
    max_final_vocab: int | None = setting(None, _or_none(_whole(1)), "The most words kept.", int)
    sorted_vocab: bool = setting(1, _flag, "1 puts the most frequent words first.")
    batch_words: int = setting(10_000, _whole(1), "Words for which a small run's rate holds still.")
    compute_loss: bool = setting(False, _flag, "Add each epoch's mean loss to `losses`.")
    deterministic: bool = setting(
        False, _flag, "The same bytes on every run with the same number of workers.", bool
    )
    comment: str | None = setting(None, lambda _, value: value, "Anything that JSON can hold.")

    def __post_init__(self) -> None:
        super().__post_init__()
        chosen = self.hs, self.negative > 0
        if self.loss is None and not any(chosen):
            raise ValueError("hs=0 with negative=0 trains nothing: set one of them, or loss")
        if self.loss and chosen != (self.loss == "hierarchical", self.loss == "negative"):
            raise ValueError(
                f"loss={self.loss!r} conflicts with hs={self.hs:d} and negative={self.negative}"
            )
        if self.softmax and self.deterministic:
            raise ValueError("deterministic=True needs the negative or the hierarchical loss")

    @classmethod
    def with_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        implied = {"hierarchical": {"hs": 1, "negative": 0}, "softmax": {"negative": 0}}
        return super().with_defaults(implied.get(str(given.get("loss")), {}) | dict(given))

    @property
    def softmax(self) -> bool:
        return not (self.hs or self.negative)

    @property
    def outputs(self) -> list[str]:
        """The names of the output matrices. Full softmax, like sampling, has a row per word."""
        return ["syn1"] * self.hs + ["syn1neg"] * bool(self.negative or self.softmax)

    @property
    def reaches(self) -> tuple[int, int]:
        """The least and the most context words on one side."""
        most = self.window or BASKET_WINDOW
        return 1 if self.shrink_windows and self.window is not None else most, most

    @property
    def hidden_size(self) -> int:
        return self.vector_size


@dataclass(frozen=True)
class Word2VecSettings(SgdSettings):
    sg: bool = setting(0, _flag, "1 for skip-gram, 0 for CBOW.")


@dataclass(frozen=True)
class FastTextSettings(Word2VecSettings):
    min_n: int = setting(3, _whole(0), "Characters in the shortest n-gram.", int)
    max_n: int = setting(6, _whole(0), "Characters in the longest n-gram.", int)
    bucket: int = setting(2_000_000, _whole(0, 2**31 - 1), "N-grams hash to so many rows.", int)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.softmax:
            raise ValueError("subwords train with the negative or the hierarchical loss")


@dataclass(frozen=True)
class Doc2VecSettings(SgdSettings):
    window: int | None = setting(
        5,
        _or_none(_whole(0, WIDEST_WINDOW)),
        "Context words on each side. With None, a document is a set. PV-DBOW alone has no window.",
        window_size,
    )
    epochs: int = setting(10, _whole(1), "Passes over the corpus.", int)
    dm: bool = setting(1, _flag, "A document predicts a word with its contexts, or alone.", bool)
    dbow_words: bool = setting(0, _flag, "Without dm, train words too, by skip-gram.", bool)
    dm_concat: bool = setting(0, _flag, "With dm, concatenate the tags and contexts.", bool)
    dm_tag_count: int = setting(1, _whole(1), "The tags of every document, for `dm_concat`.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.softmax:
            raise ValueError("documents train with the negative or the hierarchical loss")
        if self.window == 0 and (self.dm or self.dbow_words):
            raise ValueError("window must be at least 1, unless dm=0 and dbow_words=0")
        if self.dm and self.dm_concat and self.window is None:
            raise ValueError("dm_concat keeps the words' order, so it needs a window, not None")

    @property
    def parts(self) -> int:
        """How many rows `dm_concat` joins into the hidden vector, or 0 without it."""
        return self.dm_tag_count + 2 * self.reaches[1] if self.dm and self.dm_concat else 0

    @property
    def hidden_size(self) -> int:
        return self.vector_size * max(self.parts, 1)


@dataclass(frozen=True)
class GloVeSettings(Settings):
    window: int = setting(10, _whole(1), "Context words on each side.", int)
    epochs: int = setting(15, _whole(1), "Passes over the counts.", int)
    alpha: float = setting(0.05, _real(0), "AdaGrad's learning rate.", float)
    x_max: float = setting(10, _real(above=0), "The count from which a cell weighs 1.", float)
    exponent: float = setting(0.75, _real(0), "A smaller count x weighs (x / x_max) ** exponent.")


@dataclass(frozen=True)
class PpmiSvdSettings(Settings):
    seed: int = setting(1, _whole(0), "The seed of all random draws.", int)
    smoothing: float = setting(
        0.75, _real(above=0, most=1), "The power of the contexts' counts.", float
    )
    shift: float = setting(1, _real(1), "Its logarithm is subtracted from each PMI.", float)
    power: float = setting(0.5, _real(0, most=1), "The vectors are U * S ** power.")


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """With None, `classifier.training` chooses a setting to suit the texts."""

    window: int = setting(5, _whole(0, WIDEST_WINDOW), "It has no effect, and is only saved.")
    min_count: float = setting(1, _real(0), "Rarer words get no row.", int)
    min_label_count: int = setting(1, _whole(0), "Rarer labels are dropped.")
    epochs: int | None = setting(None, _or_none(_whole(0)), "Passes over the texts.", int)
    alpha: float | None = setting(None, _or_none(_real(0)), "The first learning rate.", float)
    loss: str | None = setting(
        None,
        _or_none(partial(one_of, choices=CLASSIFIER_LOSSES)),
        "The objective.",
        CLASSIFIER_LOSSES,
    )
    negative: int = setting(5, _whole(0, MOST_NEGATIVES), "Noise labels for each text.", int)
    word_ngrams: int = setting(1, _whole(1, LONGEST_NGRAM), "Words in the longest n-gram.", int)
    min_n: int = setting(0, _whole(0, LONGEST_NGRAM), "Characters in the shortest n-gram.", int)
    max_n: int = setting(0, _whole(0, LONGEST_NGRAM), "Characters in the longest n-gram.", int)
    bucket: int = setting(2_000_000, _whole(0, 2**31 - 1), "N-grams hash to so many rows.", int)
    adapt_rates: bool = setting(True, _flag, "Rare words and long texts take larger steps.")
