"""Word vectors at full speed. Names load on first use, so that importing it costs nothing."""

import sys
from typing import TYPE_CHECKING

from fastvec._support.lazy import lazy_names
from fastvec._support.moved import MovedModules

if TYPE_CHECKING:
    from fastvec.cluster.counting import cooccurrence as cooccurrence
    from fastvec.cluster.shards import ShardedCorpus as ShardedCorpus
    from fastvec.corpus import Corpus as Corpus
    from fastvec.corpus import LineSentence as LineSentence
    from fastvec.corpus import PathLineSentences as PathLineSentences
    from fastvec.corpus import Text8Corpus as Text8Corpus
    from fastvec.counts.ppmi import pmi as pmi
    from fastvec.counts.ppmi import ppmi as ppmi
    from fastvec.counts.svd import truncated_svd as truncated_svd
    from fastvec.gensim_compat.patch import patch_gensim as patch_gensim
    from fastvec.models.doc2vec import Doc2Vec as Doc2Vec
    from fastvec.models.documents import TaggedDocument as TaggedDocument
    from fastvec.models.documents import TaggedLineDocument as TaggedLineDocument
    from fastvec.models.fasttext import FastText as FastText
    from fastvec.models.fasttext import load_facebook_model as load_facebook_model
    from fastvec.models.fasttext import save_facebook_model as save_facebook_model
    from fastvec.models.glove import GloVe as GloVe
    from fastvec.models.ppmi_svd import PpmiSvd as PpmiSvd
    from fastvec.models.word2vec import Word2Vec as Word2Vec
    from fastvec.phrases.model import FrozenPhrases as FrozenPhrases
    from fastvec.phrases.model import Phrases as Phrases
    from fastvec.recipes import train as train
    from fastvec.text import tokenize as tokenize
    from fastvec.textbook import analogy as analogy
    from fastvec.textbook import convert_one_hot as convert_one_hot
    from fastvec.textbook import cos_similarity as cos_similarity
    from fastvec.textbook import create_co_matrix as create_co_matrix
    from fastvec.textbook import create_contexts_target as create_contexts_target
    from fastvec.textbook import most_similar as most_similar
    from fastvec.textbook import preprocess as preprocess
    from fastvec.vectors import FastTextKeyedVectors as FastTextKeyedVectors
    from fastvec.vectors import KeyedVectors as KeyedVectors
    from fastvec.vectors.alignment import shift as shift
    from fastvec.vectors.index import Index as Index
    from fastvec.vectors.subwords import load_facebook_vectors as load_facebook_vectors

__version__ = "0.2.0"

sys.meta_path.insert(0, MovedModules())

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "corpus": "Corpus LineSentence PathLineSentences Text8Corpus",
        "cluster.shards": "ShardedCorpus",
        "cluster.counting": "cooccurrence",
        "counts.ppmi": "pmi ppmi",
        "counts.svd": "truncated_svd",
        "models.doc2vec": "Doc2Vec",
        "models.documents": "TaggedDocument TaggedLineDocument",
        "models.fasttext": "FastText load_facebook_model save_facebook_model",
        "models.glove": "GloVe",
        "phrases.model": "FrozenPhrases Phrases",
        "models.ppmi_svd": "PpmiSvd",
        "models.word2vec": "Word2Vec",
        "gensim_compat.patch": "patch_gensim",
        "recipes": "train",
        "text": "tokenize",
        "textbook": "analogy convert_one_hot cos_similarity create_co_matrix "
        "create_contexts_target most_similar preprocess",
        "vectors": "FastTextKeyedVectors KeyedVectors",
        "vectors.alignment": "shift",
        "vectors.index": "Index",
        "vectors.subwords": "load_facebook_vectors",
    },
    submodules="fasttext models parsing ptb sklearn utils wordnet",
)
