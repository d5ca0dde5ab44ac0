"""The default method on both suites, and on the further sets."""

from collections.abc import Sequence

from benchmarks.harness import FURTHER_SETS, GRAPH_SUITE, VIEW_SUITE, Bench, Case, Page, main
from benchmarks.harness.pages import acc_nmi, score_table


def views(bench: Bench) -> Page:
    """MultiViewClustering on the view suite

    Default settings, with the number of clusters given. The defaults were developed on this suite.
    """
    yield from _scores(bench, VIEW_SUITE)


def graphs(bench: Bench) -> Page:
    """GraphClustering on the graph suite

    Default settings, with the number of clusters given. The defaults were developed on this suite.
    """
    yield from _scores(bench, GRAPH_SUITE)


def further(bench: Bench) -> Page:
    """The default method on four more sets of views and four more graphs

    Default settings, with the number of clusters given. These too served in development.
    """
    yield from _scores(bench, FURTHER_SETS)


def _scores(bench: Bench, cases: Sequence[Case]) -> Page:
    runs = bench.grid(cases, "auto", n_seeds=3)
    yield score_table(runs).drop(columns="method")
    yield f"Mean ACC/NMI: **{acc_nmi(runs)}**."


if __name__ == "__main__":
    main(views, graphs, further, preload=["nearkin.estimators.base"])
