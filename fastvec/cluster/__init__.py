"""Reading, counting and training on the workers of a Dask cluster."""
