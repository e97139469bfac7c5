"""fastText's Python interface, under its names: `import fastvec.fasttext as fasttext`."""

from fastvec.fasttext.FastText import (
    BOW,
    EOS,
    EOW,
    load_model,
    tokenize,
    train_supervised,
    train_unsupervised,
)

__all__ = ["BOW", "EOS", "EOW", "load_model", "tokenize", "train_supervised", "train_unsupervised"]
