"""The part of `gensim.parsing` that prepares text for word vectors."""

from fastvec._support.lazy import lazy_names

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "parsing.preprocessing": """preprocess_documents preprocess_string remove_stopwords
            split_alphanum stem_text strip_multiple_whitespaces strip_non_alphanum strip_numeric
            strip_punctuation strip_short strip_tags"""
    },
    submodules="preprocessing",
)
