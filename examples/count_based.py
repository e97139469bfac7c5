"""The textbook's count-based chapter, from one sentence to PTB. It needs the [ptb] extra."""

import numpy as np

from fastvec import (
    Corpus,
    cooccurrence,
    cos_similarity,
    create_co_matrix,
    most_similar,
    ppmi,
    preprocess,
    ptb,
    truncated_svd,
)

np.set_printoptions(precision=3, suppress=True)

# One sentence, on dense matrices.
corpus, word_to_id, id_to_word = preprocess("You say goodbye and I say hello.")
C = create_co_matrix(corpus, len(word_to_id))
print("counts", C, sep="\n")
print("cosine of you and i:", cos_similarity(C[word_to_id["you"]], C[word_to_id["i"]]))
most_similar("you", word_to_id, id_to_word, C)

W = ppmi(C)
print("PPMI", W, sep="\n")
U, S, Vt = truncated_svd(W, 2)
print("two dimensions", U, sep="\n")

# The same steps on 929,589 tokens, on sparse matrices.
corpus, word_to_id, id_to_word = ptb.load_data("train")
W = ppmi(cooccurrence(Corpus.from_ids(corpus), window=2))
U, S, Vt = truncated_svd(W, 100)
for query in "you", "year", "car", "toyota":
    most_similar(query, word_to_id, id_to_word, U)
