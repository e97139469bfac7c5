"""Word vectors at full speed. Names load on first use, so that queries never wait for Numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastvec.corpus import Corpus as Corpus
    from fastvec.corpus import LineSentence as LineSentence
    from fastvec.corpus import PathLineSentences as PathLineSentences
    from fastvec.corpus import Text8Corpus as Text8Corpus
    from fastvec.corpus.shards import ShardedCorpus as ShardedCorpus
    from fastvec.counts.cooccurrence import cooccurrence as cooccurrence
    from fastvec.counts.ppmi import pmi as pmi
    from fastvec.counts.ppmi import ppmi as ppmi
    from fastvec.counts.svd import truncated_svd as truncated_svd
    from fastvec.models.doc2vec import Doc2Vec as Doc2Vec
    from fastvec.models.fasttext import FastText as FastText
    from fastvec.models.glove import GloVe as GloVe
    from fastvec.models.ppmi_svd import PpmiSvd as PpmiSvd
    from fastvec.models.word2vec import Word2Vec as Word2Vec
    from fastvec.patching import patch_gensim as patch_gensim
    from fastvec.textbook import analogy as analogy
    from fastvec.textbook import convert_one_hot as convert_one_hot
    from fastvec.textbook import cos_similarity as cos_similarity
    from fastvec.textbook import create_co_matrix as create_co_matrix
    from fastvec.textbook import create_contexts_target as create_contexts_target
    from fastvec.textbook import most_similar as most_similar
    from fastvec.textbook import preprocess as preprocess
    from fastvec.vectors import KeyedVectors as KeyedVectors

__version__ = "0.1.0"

_HOMES = {
    "Corpus": "corpus",
    "LineSentence": "corpus",
    "PathLineSentences": "corpus",
    "Text8Corpus": "corpus",
    "KeyedVectors": "vectors",
    "cooccurrence": "counts.cooccurrence",
    "pmi": "counts.ppmi",
    "ppmi": "counts.ppmi",
    "truncated_svd": "counts.svd",
    "Word2Vec": "models.word2vec",
    "FastText": "models.fasttext",
    "Doc2Vec": "models.doc2vec",
    "GloVe": "models.glove",
    "ShardedCorpus": "corpus.shards",
    "patch_gensim": "patching",
    "PpmiSvd": "models.ppmi_svd",
    "analogy": "textbook",
    "convert_one_hot": "textbook",
    "cos_similarity": "textbook",
    "create_co_matrix": "textbook",
    "create_contexts_target": "textbook",
    "most_similar": "textbook",
    "preprocess": "textbook",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("ptb", "wordnet"):
        return import_module(f"fastvec.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastvec' has no attribute {name!r}")
    return getattr(import_module(f"fastvec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
