"""Methods side by side: the figures and the page of `nearkin evaluate` and `reproduce`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nearkin.data.errors import InputError
from nearkin.evaluation.metrics import METRICS
from nearkin.evaluation.runs import format_summary, summarize
from nearkin.report.page import write_page
from nearkin.report.provenance import folder_hider
from nearkin.report.style import (
    Plot,
    bars,
    figure,
    literal,
    named_axis,
    other_color,
    public,
    titled,
)

_DOT_SIZE = 10


@public
def plot_comparison(runs: pd.DataFrame, metric: str = "acc") -> Plot:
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
    return _scores_figure(summarize(runs), metric)


def write_comparison(
    path: Path,
    runs: pd.DataFrame,
    sources: Sequence[Path | str],
    warnings: Sequence[str] = (),
    n_failed: int = 0,
    summary: pd.DataFrame | None = None,
    paper: str = "",
    remarks: Sequence[str] = (),
) -> None:
    """The `summary` of a reproduction also has rows, without times, from the `paper`."""
    summary = summarize(runs) if summary is None else summary
    write_page(
        path,
        title="Our figures beside the paper's" if paper else "Methods compared",
        sections={"scores": "Scores", "times": "Accuracy against time"},
        sources=[Path(source).name for source in sources],
        warnings=map(folder_hider(sources), warnings),
        n_failed=n_failed,
        n_runs=len(runs) + n_failed,
        paper=paper,
        remarks=remarks,
        table=format_summary(summary),
        texts=summary.filter(["settings", "note"]).fillna(""),
        winners=summary.get("winner"),
        scores=[_scores_figure(summary, metric) for metric in METRICS],
        times=_times_figure(summary.dropna(subset="seconds")),
    )


def _scores_figure(summary: pd.DataFrame, metric: str) -> Plot:
    cases = pd.Index(summary["case"].unique())
    traces = [
        bars(
            other_color(number),
            name=literal(method),
            x=cases.get_indexer(rows["case"]).tolist(),
            y=_percent(rows[metric]),
            error_y={"array": _percent(rows[f"{metric}_std"])},
            hovertemplate="%{y:.1f}",
        )
        for number, (method, rows) in enumerate(summary.groupby("method", sort=False))
    ]
    name = metric.upper()
    return figure(
        traces,
        f"{name} by case and method",
        showlegend=True,
        xaxis=named_axis(cases),
        yaxis=titled(f"{name}, %"),
    )


def _times_figure(summary: pd.DataFrame) -> Plot:
    points = [
        {
            "name": literal(method),
            "x": rows["seconds"].tolist(),
            "y": _percent(rows["acc"]),
            "text": list(map(literal, rows["case"])),
            "mode": "markers",
            "marker": {"color": other_color(number), "size": _DOT_SIZE},
            "hovertemplate": "%{text}: %{y:.1f} in %{x:.2f} s",
        }
        for number, (method, rows) in enumerate(summary.groupby("method", sort=False))
    ]
    seconds = titled("seconds a fit", type="log", tickformat="~g", dtick="D2")
    return figure(
        points, "Accuracy against time", showlegend=True, xaxis=seconds, yaxis=titled("ACC, %")
    )


def _percent(shares: pd.Series) -> list[float]:
    return (100 * shares).tolist()
