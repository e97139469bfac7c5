"""Files on disk: atomic writes, compression, and the container that holds arrays."""
