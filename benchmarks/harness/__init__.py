"""What every benchmark shares: the cases, cached runs in fresh processes, and result pages.

A benchmark is a module of experiments that ends in `main(first, second, ...)`. An experiment is a
generator that takes a `Bench` and yields paragraphs, DataFrames and Matplotlib figures. They go,
below its docstring, to results/MODULE_EXPERIMENT.md.
"""

from benchmarks.harness.bench import Bench, Experiment, Page, main
from benchmarks.harness.cases import FURTHER_SETS, GRAPH_SUITE, VIEW_SUITE, Case
from benchmarks.harness.runs import Result, Run, fit, fit_model, warm_up

__all__ = [
    "FURTHER_SETS",
    "GRAPH_SUITE",
    "VIEW_SUITE",
    "Bench",
    "Case",
    "Experiment",
    "Page",
    "Result",
    "Run",
    "fit",
    "fit_model",
    "main",
    "warm_up",
]
