"""Vectors by key: lookup, queries, files, evaluation and plots. Nothing here needs Numba."""

from fastvec.vectors.keyed_vectors import KeyedVectors

__all__ = ["KeyedVectors"]
