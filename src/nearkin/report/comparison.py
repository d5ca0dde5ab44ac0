"""Methods side by side: the figures and the page of `nearkin evaluate`."""

from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from nearkin.data.errors import InputError
from nearkin.evaluation.metrics import METRICS
from nearkin.evaluation.tables import format_summary, summarize
from nearkin.report.html import write_page
from nearkin.report.style import figure, literal, named_ticks, other_color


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
    summary = summarize(runs)
    cases = pd.Index(summary["case"].unique())
    bars = [
        go.Bar(
            name=literal(method),
            x=cases.get_indexer(rows["case"]).tolist(),
            y=(100 * rows[metric]).tolist(),
            error_y={"array": (100 * rows[f"{metric}_std"]).tolist(), "thickness": 1},
            marker_color=other_color(number),
            hovertemplate="%{y:.1f}",
        )
        for number, (method, rows) in enumerate(summary.groupby("method", sort=False))
    ]
    axes: dict[str, Any] = {"xaxis": named_ticks(cases), "yaxis_title": f"{metric.upper()}, %"}
    return figure(bars, f"{metric.upper()} by case and method", showlegend=True, **axes)


def write_comparison(path: Path, runs: pd.DataFrame, sources: list[str]) -> None:
    write_page(
        path,
        "comparison.html",
        sources=[Path(source).name for source in sources],
        table=format_summary(summarize(runs)),
        scores=[plot_comparison(runs, metric) for metric in METRICS],
        times=_plot_times(runs),
    )


def _plot_times(runs: pd.DataFrame) -> go.Figure:
    points = [
        go.Scatter(
            name=literal(method),
            x=rows["seconds"].tolist(),
            y=(100 * rows["acc"]).tolist(),
            text=[literal(case) for case in rows["case"]],
            mode="markers",
            marker={"color": other_color(number), "size": 10},
            hovertemplate="%{text}: %{y:.1f} in %{x:.2f} s",
        )
        for number, (method, rows) in enumerate(summarize(runs).groupby("method", sort=False))
    ]
    seconds = {"type": "log", "title": "seconds a fit", "tickformat": "~g"}
    axes: dict[str, Any] = {"xaxis": seconds, "yaxis_title": "ACC, %"}
    return figure(points, "Accuracy against time", showlegend=True, **axes)
