"""Speed and quality measurements. `python -m benchmarks.report` writes them into the docs."""
