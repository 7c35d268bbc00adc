"""The offline simulator: worlds, delays, runs, window tuning and reports."""
