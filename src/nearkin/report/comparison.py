"""Methods side by side: the figures and the page of `nearkin evaluate`."""

from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from nearkin.data.errors import InputError
from nearkin.evaluation.metrics import METRICS
from nearkin.evaluation.tables import format_summary, summarize
from nearkin.report.html import write_page
from nearkin.report.style import color, literal, named_ticks, styled


def plot_comparison(runs: pd.DataFrame, metric: str = "acc") -> go.Figure:
    """The mean score of `evaluate`'s runs by case and method, with the spread over the seeds."""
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
            marker_color=color(number),
            hovertemplate="%{y:.1f}",
        )
        for number, (method, rows) in enumerate(summary.groupby("method", sort=False))
    ]
    title = f"{metric.upper()}, %"
    return styled(go.Figure(bars), showlegend=True, xaxis=named_ticks(cases), yaxis_title=title)


def write_comparison(path: Path, runs: pd.DataFrame, sources: list[str]) -> None:
    write_page(
        path,
        "comparison.html",
        sources=sources,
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
            marker={"color": color(number), "size": 10},
            hovertemplate="%{text}: %{y:.1f} in %{x:.2f} s",
        )
        for number, (method, rows) in enumerate(summarize(runs).groupby("method", sort=False))
    ]
    seconds = {"type": "log", "title": "seconds a fit", "minorloglabels": "complete"}
    return styled(go.Figure(points), showlegend=True, xaxis=seconds, yaxis_title="ACC, %")
