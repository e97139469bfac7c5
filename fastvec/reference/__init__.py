"""Plain NumPy statements of what the kernels compute, written to be read.

To learn the methods, read `objectives`, and then `word2vec`, `fasttext`, `doc2vec` and `glove`.
They take one example at a time, as a textbook would. `tile` shows how the kernels take four at a
time, for the same expected gradient. The other modules are twins of the kernels of their names.
Tests and benchmarks hold the kernels to these.
"""
