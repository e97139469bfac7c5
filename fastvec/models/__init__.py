"""The models: each turns a corpus into `KeyedVectors`. The layout is that of `gensim.models`."""

from typing import TYPE_CHECKING

from fastvec._support.lazy import lazy_names
from fastvec.models.fast_version import FAST_VERSION as FAST_VERSION

if TYPE_CHECKING:
    from fastvec.models.doc2vec import Doc2Vec as Doc2Vec
    from fastvec.models.fasttext import FastText as FastText
    from fastvec.models.glove import GloVe as GloVe
    from fastvec.models.ppmi_svd import PpmiSvd as PpmiSvd
    from fastvec.models.word2vec import Word2Vec as Word2Vec
    from fastvec.phrases.model import Phrases as Phrases
    from fastvec.vectors import KeyedVectors as KeyedVectors

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "models.doc2vec": "Doc2Vec",
        "models.fasttext": "FastText",
        "models.glove": "GloVe",
        "phrases.model": "Phrases",
        "models.ppmi_svd": "PpmiSvd",
        "models.word2vec": "Word2Vec",
        "vectors": "KeyedVectors",
    },
    submodules="callbacks doc2vec fasttext keyedvectors phrases word2vec",
)
