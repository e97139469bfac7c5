"""gensim's `FAST_VERSION`, which can be read without importing NumPy."""

# Programs assert that this is not negative, which in gensim means that training is compiled.
FAST_VERSION = 1
