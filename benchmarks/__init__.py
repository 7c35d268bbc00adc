"""Timings and comparisons. Run `python -m benchmarks --help` from a clone."""
