"""Plain NumPy twins of the kernels, written to be read. Tests and benchmarks use them."""
