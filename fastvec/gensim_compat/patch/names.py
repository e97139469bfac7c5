"""The names of gensim's that the patch gives, by the module that has them."""

from importlib import import_module
from typing import Any

from fastvec import parsing

_READERS = "LineSentence PathLineSentences"
_TEXT_HELPERS = " ".join(parsing.__all__)

# These take the place of gensim's own. The module of the same name in fastvec has each.
REPLACED = {
    "models": "Doc2Vec FastText KeyedVectors Phrases Word2Vec",
    "models.doc2vec": "Doc2Vec KeyedVectors TaggedDocument TaggedLineDocument Word2Vec",
    "models.fasttext": """FastText FastTextKeyedVectors KeyedVectors Word2Vec
        load_facebook_model load_facebook_vectors save_facebook_model""",
    "models.keyedvectors": "KeyedVectors load_word2vec_format",
    "models.phrases": "FrozenPhrases Phraser Phrases npmi_scorer original_scorer",
    "models.word2vec": f"KeyedVectors Text8Corpus Word2Vec {_READERS}",
}
# Only the stand-in needs these, since an installed gensim has its own.
FURTHER = {
    "models": "FAST_VERSION",
    "models.basemodel": "BaseTopicModel",
    "models.callbacks": "CallbackAny2Vec",
    "models.doc2vec": "FAST_VERSION",
    "models.fasttext": "compute_ngrams compute_ngrams_bytes ft_hash_bytes ft_ngram_hashes",
    "models.keyedvectors": """Doc2VecKeyedVectors EuclideanKeyedVectors FastTextKeyedVectors
        Word2VecKeyedVectors""",
    "models.phrases": "ENGLISH_CONNECTOR_WORDS",
    "models.word2vec": "FAST_VERSION MAX_WORDS_IN_BATCH",
    "parsing": _TEXT_HELPERS,
    "parsing.preprocessing": f"""{_TEXT_HELPERS} DEFAULT_FILTERS STOPWORDS remove_short_tokens
        remove_stopword_tokens stem""",
    "scripts": "",
    "scripts.glove2word2vec": "glove2word2vec",
    "test": "",
    "test.utils": "get_tmpfile temporary_file",
    "utils": """RULE_DEFAULT RULE_DISCARD RULE_KEEP any2unicode any2utf8 call_on_class_only deaccent
        simple_preprocess simple_tokenize to_unicode to_utf8 tokenize""",
}
# These names are in another module of fastvec than the one that gensim has them in.
_OTHER_HOMES = dict.fromkeys(_READERS.split(), "gensim_compat.patch.readers") | {
    "BaseTopicModel": "gensim_compat.patch.names",
    "FAST_VERSION": "models",
    "KeyedVectors": "vectors",
    "call_on_class_only": "gensim_compat.patch.unpickling",
}


class BaseTopicModel:
    """spec2vec imports this class for an annotation, and never makes one."""

    def __init__(self, *_: Any, **__: Any) -> None:
        raise ImportError("fastvec has no topic models: install gensim for them")


def ours(module: str, name: str) -> Any:
    """What fastvec has for `gensim.module.name`."""
    from fastvec.gensim_compat.patch.unpickling import accept_gensims_state

    found = getattr(import_module(f"fastvec.{_OTHER_HOMES.get(name, module)}"), name)
    if isinstance(found, type):
        accept_gensims_state(found)
    return found
