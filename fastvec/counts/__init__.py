"""Count-based vectors: co-occurrence, PPMI and SVD on sparse matrices."""
