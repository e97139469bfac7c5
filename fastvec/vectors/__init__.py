"""Vectors by key: lookup, queries, files, evaluation and plots."""

from fastvec.vectors.keyed_vectors import KeyedVectors
from fastvec.vectors.subwords import FastTextKeyedVectors

__all__ = ["FastTextKeyedVectors", "KeyedVectors"]
