"""All Numba code. Kernels trust their arguments: callers check and normalize them."""
