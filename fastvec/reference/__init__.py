"""The methods in plain NumPy, one example at a time, as a textbook states them.

Read `objectives` first, and then `word2vec`, `fasttext`, `doc2vec` and `glove`. In these, `inputs`
holds the input rows x and `outputs` the output rows y. A step changes them in place, and returns
the loss from before the step. Tests and benchmarks hold the kernels to these definitions.
"""
