"""`train`: good word vectors in one call, by a recipe that suits the corpus and the machine."""

from typing import Any

from fastvec.models.word2vec import Word2Vec
from fastvec.vectors import KeyedVectors


def train(source: Any, *, progress: bool = False, **settings: Any) -> KeyedVectors:
    return Word2Vec(source, sg=1, progress=progress, **settings).wv
