"""Measurements of nearkin. Run each module as `python -m benchmarks.NAME --help`."""
