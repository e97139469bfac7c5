"""fastText's two training functions, with its arguments and defaults."""

from typing import Any, TypeVar

import numpy as np

from fastvec._support.checks import one_of
from fastvec.classifier import labelled
from fastvec.classifier.training import train_classifier
from fastvec.contents import Contents
from fastvec.corpus import Corpus
from fastvec.corpus.parts import BATCH_TOKENS
from fastvec.corpus.sources import label
from fastvec.fasttext.model import ARGUMENT_NAMES, EOS, _FastText, loss_name, opening
from fastvec.formats.fasttext import as_file
from fastvec.formats.fasttext_layout import LABEL_PREFIX, LOSS_NUMBERS
from fastvec.formats.files import read_file
from fastvec.formats.interface import ReadOptions
from fastvec.models.fasttext import FastText, as_facebook_model
from fastvec.settings import (
    RULE_DEFAULT,
    RULE_DISCARD,
    RULE_KEEP,
    ClassifierSettings,
    FastTextSettings,
    Settings,
)
from fastvec.storage.spool import Spool

AnySettings = TypeVar("AnySettings", bound=Settings)

# These are in the order in which they can be given by position.
_UNSUPERVISED: dict[str, Any] = {
    "input": None,
    "model": "skipgram",
    "lr": 0.05,
    "dim": 100,
    "ws": 5,
    "epoch": 5,
    "minCount": 5,
    "minCountLabel": 0,
    "minn": 3,
    "maxn": 6,
    "neg": 5,
    "wordNgrams": 1,
    "loss": "ns",
    "bucket": 2_000_000,
    "thread": None,
    "lrUpdateRate": 100,
    "t": 1e-4,
    "label": LABEL_PREFIX,
    "verbose": 2,
    "pretrainedVectors": "",
    "seed": 0,
}
_SUPERVISED = {name: value for name, value in _UNSUPERVISED.items() if name != "model"}
_SUPERVISED |= {"lr": 0.1, "minCount": 1, "minn": 0, "maxn": 0, "loss": "softmax"}
_SUPERVISED |= {"autotuneValidationFile": "", "autotuneMetric": "f1", "autotunePredictions": 1}
_SUPERVISED |= {"autotuneDuration": 300, "autotuneModelSize": ""}
_OTHER_SPELLINGS = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}
_OUR_NAMES = ARGUMENT_NAMES | {"lr": "alpha", "minCountLabel": "min_label_count", "seed": "seed"}


@opening()
def train_supervised(*args: Any, **kwargs: Any) -> _FastText:
    """Train a classifier on a file in which each line has its labels, such as `__label__spam`.

    Args:
        *args: The file, and then fastText's arguments in its order.
        **kwargs: Those by name, such as `input`, `lr`, `epoch`, `wordNgrams` and `loss`.

    Returns:
        The model.
    """
    given = _bound(_SUPERVISED, args, kwargs)
    if given["autotuneValidationFile"]:
        raise NotImplementedError("fastvec does not autotune: search with sklearn.TextClassifier")
    settings = _checked(ClassifierSettings, _in_our_names(given) | {"adapt_rates": False})
    pretrained, progress = _pretrained(given), given["verbose"] > 1
    corpus = labelled.fasttext_corpus(given["input"], "utf-8", settings.workers, progress)
    data = labelled.from_lines(corpus, given["label"])
    if not data.names:
        raise ValueError(
            f"{label(given['input'])} has no label: a label starts with {given['label']}"
        )
    return _with_arguments(
        _FastText(train_classifier(data, settings, pretrained, progress).file), given
    )


@opening()
def train_unsupervised(*args: Any, **kwargs: Any) -> _FastText:
    """Train word vectors with subwords, by `fastvec.FastText`.

    Args:
        *args: The file, and then fastText's arguments in its order.
        **kwargs: Those by name, such as `input`, `model`, `dim`, `minn` and `maxn`.

    Returns:
        The model.
    """
    given = _bound(_UNSUPERVISED, args, kwargs)
    is_skipgram = one_of("model", given["model"], ("skipgram", "cbow")) == "skipgram"
    is_tree = one_of("loss", given["loss"], ("ns", "hs")) == "hs"
    values = _in_our_names(given) | {"sg": is_skipgram, "min_alpha": 0, "ns_exponent": 0.5}
    # In fastText, a `t` of 1 or more subsamples nothing.
    values |= {"negative": 0 if is_tree else given["neg"], "sample": given["t"] * (given["t"] < 1)}
    values = vars(_checked(FastTextSettings, FastTextSettings.with_defaults(values)))
    pretrained, progress = _pretrained(given), given["verbose"] > 1
    model, kept = FastText(**values, progress=progress), pretrained.index if pretrained else {}
    corpus = labelled.fasttext_corpus(given["input"], "utf-8", model.settings.workers, progress)
    corpus = _with_ends(corpus, list(kept))

    def rule(word: str, count: int, min_count: int) -> int:
        if word.startswith(given["label"]):
            return RULE_DISCARD
        return RULE_KEEP if word in kept else RULE_DEFAULT

    model.build_vocab(corpus, trim_rule=rule)
    if pretrained:
        for word in kept.keys() & model.wv.key_to_index.keys():
            model.wv.vectors_vocab[model.wv.key_to_index[word]] = pretrained.vectors[kept[word]]
    model.train(corpus, epochs=model.settings.epochs)
    saved = as_facebook_model(model, "the model", given["lrUpdateRate"], given["wordNgrams"])
    return _with_arguments(_FastText(as_file(saved)), given)


def _bound(
    defaults: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    if len(args) > len(defaults):
        raise TypeError(f"at most {len(defaults)} arguments can be given")
    given = dict(zip(defaults, args, strict=False))
    for spelling, value in kwargs.items():
        if (name := _OTHER_SPELLINGS.get(spelling, spelling)) not in defaults:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if name in given:
            raise TypeError(f"multiple values for argument {name!r}")
        given[name] = value
    if "input" not in given:
        raise TypeError("input, the file to train on, is missing")
    given = defaults | given
    if not (isinstance(given["label"], str) and given["label"]):
        raise ValueError(f"label must be the labels' prefix, not {given['label']!r}")
    return given | {"bucket": 0} if given["wordNgrams"] <= 1 and not given["maxn"] else given


def _in_our_names(given: dict[str, Any]) -> dict[str, Any]:
    loss = loss_name[one_of("loss", given["loss"], loss_name.__members__)]
    values = {own: given[name] for name, own in _OUR_NAMES.items()}
    values |= {"seed": given["seed"] % 2**32, "word_ngrams": max(given["wordNgrams"], 1)}
    return values | {"loss": list(LOSS_NUMBERS)[loss.value - 1], "workers": given["thread"] or None}


def _checked(kind: type[AnySettings], values: dict[str, Any]) -> AnySettings:
    """An error names the argument as the caller has typed it."""
    try:
        return kind.of(values)
    except ValueError as error:
        own, _, rest = str(error).partition(" ")
        typed = {name: spelled for spelled, name in _OUR_NAMES.items()} | {"workers": "thread"}
        raise ValueError(f"{typed.get(own, own)} {rest}") from None


def _pretrained(given: dict[str, Any]) -> Contents | None:
    if not (path := given["pretrainedVectors"]):
        return None
    if (contents := read_file(path, ReadOptions())).width != given["dim"]:
        raise ValueError(
            f"{label(path)} has {contents.width} dimensions, and dim is {given['dim']}"
        )
    return contents


def _with_arguments(model: _FastText, given: dict[str, Any]) -> _FastText:
    """Give a model the attributes of the arguments that no file holds."""
    vars(model).update({name: given[name] for name in given.keys() - {"input", "model", "loss"}})
    return model


def _with_ends(corpus: Corpus, others: list[str]) -> Corpus:
    """Add `</s>` to each line, and count each of the `others` once more, as fastText does."""
    index = {
        key: row for row, key in enumerate(dict.fromkeys([*corpus.index_to_key, EOS, *others]))
    }
    counts = np.pad(corpus.counts, (0, len(index) - len(corpus.counts)))
    counts[[index[key] for key in others]] += 1
    counts[index[EOS]] += len(corpus)
    with Spool(np.int32) as ids:
        for first in range(0, corpus.total_words + 1, BATCH_TOKENS):
            ends = corpus.offsets[1:][
                slice(*corpus.offsets[1:].searchsorted([first, first + BATCH_TOKENS]))
            ]
            ids.append(
                np.insert(corpus.ids[first : first + BATCH_TOKENS], ends - first, index[EOS])
            )
        return Corpus(list(index), counts, ids.array(), corpus.offsets + np.arange(len(corpus) + 1))
