"""The default method on both suites."""

from collections.abc import Mapping

import pandas as pd

from benchmarks.harness import GRAPH_SUITE, VIEW_SUITE, Bench, Case, Page, main
from benchmarks.harness.pages import acc_nmi, judge, target_table

VIEW_TARGETS = {
    Case("bdgp", paired=0.5): (95, 86),
    Case("scene15", paired=0.5): (42, 42),
    Case("coil20", removed=0.5): (78, 84),
}
GRAPH_TARGETS = {
    Case("cora"): (75, 59),
    Case("citeseer"): (70, 45),
    Case("amap"): (79, 71),
    Case("texas"): (0, 35),
}


def views(bench: Bench) -> Page:
    """MultiViewClustering on the view suite

    Default settings, with the number of clusters given. The defaults were developed on this suite.
    """
    yield from _report(bench.grid(VIEW_SUITE, "auto", n_seeds=3), VIEW_TARGETS, (75, 70))


def graphs(bench: Bench) -> Page:
    """GraphClustering on the graph suite

    Default settings, with the number of clusters given. The defaults were developed on this suite.
    """
    yield from _report(bench.grid(GRAPH_SUITE, "auto", n_seeds=3), GRAPH_TARGETS, (72, 56.5))


def _report(
    runs: pd.DataFrame, targets: Mapping[Case, tuple[float, float]], mean: tuple[float, float]
) -> Page:
    yield target_table(runs, targets)
    target, met = judge(runs, mean)
    yield f"Mean ACC/NMI over the suite: **{acc_nmi(runs)}**. Target {target}, met: {met}."


if __name__ == "__main__":
    main(views, graphs, preload=["nearkin.estimators.auto"])
