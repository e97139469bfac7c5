"""Character n-grams and their rows, on plain arrays."""
