"""Character n-grams and their rows, on plain arrays. Nothing here needs Numba."""
