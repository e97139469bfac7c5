"""Small helpers that are not particular to word vectors."""
