"""Methods side by side: the figures and the page of `nearkin evaluate`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from nearkin.data.errors import InputError
from nearkin.evaluation.metrics import MEANINGS, METRICS
from nearkin.evaluation.tables import format_summary, summarize
from nearkin.report.html import write_page
from nearkin.report.provenance import Paths
from nearkin.report.style import Plot, figure, literal, named_ticks, other_color, titled


def plot_comparison(runs: pd.DataFrame, metric: str = "acc") -> go.Figure:
    """Plot each method's mean score on each case, with the spread over the seeds.

    Parameters
    ----------
    runs : pandas.DataFrame
        A row for each run, as :func:`nearkin.evaluation.evaluate` returns them.
    metric : {"acc", "nmi", "ari", "f1"}, default="acc"
        The score to show.

    Returns
    -------
    plotly.graph_objects.Figure
        A group of bars for each case.

    Examples
    --------
    >>> import pandas as pd
    >>> from nearkin.report import plot_comparison
    >>> runs = pd.DataFrame({"case": "digits", "method": ["auto", "kmeans"], "acc": [0.75, 0.5]})
    >>> runs = runs.assign(seed=0, nmi=0.5, ari=0.5, f1=0.5, seconds=1.0)
    >>> [bars.y for bars in plot_comparison(runs).data]
    [(75.0,), (50.0,)]
    """
    if metric not in METRICS:
        raise InputError(f"There is no score {metric!r}. Choose from {', '.join(METRICS)}.")
    return go.Figure(_scores_figure(summarize(runs), metric))


def write_comparison(
    path: Path,
    runs: pd.DataFrame,
    sources: Sequence[Path | str],
    warnings: Sequence[str] = (),
    n_failed: int = 0,
) -> None:
    summary = summarize(runs)
    paths = Paths.of(sources, ())
    write_page(
        path,
        "comparison.html",
        sources=[Path(source).name for source in sources],
        warnings=[paths.hide(text) for text in warnings],
        n_failed=n_failed,
        n_runs=len(runs) + n_failed,
        table=format_summary(summary),
        meanings=MEANINGS,
        scores=[_scores_figure(summary, metric) for metric in METRICS],
        times=_times_figure(summary),
    )


def _scores_figure(summary: pd.DataFrame, metric: str) -> Plot:
    cases = pd.Index(summary["case"].unique())
    bars = [
        {
            "type": "bar",
            "name": literal(method),
            "x": cases.get_indexer(rows["case"]).tolist(),
            "y": (100 * rows[metric]).tolist(),
            "error_y": {"array": (100 * rows[f"{metric}_std"]).tolist(), "thickness": 1.5},
            "marker": {"color": other_color(number)},
            "hovertemplate": "%{y:.1f}",
        }
        for number, (method, rows) in enumerate(summary.groupby("method", sort=False))
    ]
    title = f"{metric.upper()} by case and method"
    axis = titled(f"{metric.upper()}, %")
    return figure(bars, title, showlegend=True, xaxis=named_ticks(cases), yaxis=axis)


def _times_figure(summary: pd.DataFrame) -> Plot:
    points = [
        {
            "name": literal(method),
            "x": rows["seconds"].tolist(),
            "y": (100 * rows["acc"]).tolist(),
            "text": [literal(case) for case in rows["case"]],
            "mode": "markers",
            "marker": {"color": other_color(number), "size": 10},
            "hovertemplate": "%{text}: %{y:.1f} in %{x:.2f} s",
        }
        for number, (method, rows) in enumerate(summary.groupby("method", sort=False))
    ]
    seconds = titled("seconds a fit", type="log", tickformat="~g", dtick="D2")
    return figure(
        points, "Accuracy against time", showlegend=True, xaxis=seconds, yaxis=titled("ACC, %")
    )
