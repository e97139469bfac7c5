"""The part of `gensim.test` that programs use, which is no test."""
