"""The part of `gensim.scripts` that handles word vectors."""
