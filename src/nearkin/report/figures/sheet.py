"""Figures of the clusters against the sample sheet: any column, and survival."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.labels import checked_labels
from nearkin.analysis.survival import Survival
from nearkin.data.dataset import Array
from nearkin.report.columns import cross_table
from nearkin.report.style import (
    OTHER_PALETTE,
    Plot,
    cluster_axis,
    color,
    figure,
    literal,
    named_ticks,
    p_text,
    titled,
)

_MOST_STEPS = 500


def plot_metadata(labels: ArrayLike, column: ArrayLike) -> go.Figure:
    """Plot a column of the sample sheet by cluster.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``.
    column : array-like of shape (n_samples,)
        The values, in the order of ``labels``. A Series gives its name to the title.

    Returns
    -------
    plotly.graph_objects.Figure
        For a measurement, boxes over the middle half of the values with whiskers over nine tenths.
        For categories, their shares. The counts of known values are shown under the pointer.

    Examples
    --------
    >>> from nearkin.report import plot_metadata
    >>> [bars.name for bars in plot_metadata([0, 0, 1], ["female", "male", "male"]).data]
    ['female', 'male']
    """
    values = pd.Series(column)
    return go.Figure(metadata_figure(checked_labels(labels, len(values)), values))


def metadata_figure(clusters: Array, values: pd.Series, fewest: int = 1) -> Plot:
    """A box rests on the `fewest` values or more."""
    clusters, values = clusters[clusters >= 0], values[clusters >= 0]
    known = np.bincount(clusters, values.notna()).astype(int)
    axis = cluster_axis(len(known))
    if len(known) <= 6:
        ticks = [f"{number}<br>n={count}" for number, count in enumerate(known)]
        axis |= {"tickvals": list(range(len(known))), "ticktext": ticks}
    title = f"{literal('Values' if values.name is None else values.name, 28)} by cluster"
    if is_measurement(values):
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        is_known = np.isfinite(numbers)
        drawn = np.flatnonzero(np.bincount(clusters[is_known]) >= fewest).tolist()
        boxes = [_box(n, numbers[(clusters == n) & is_known]) for n in drawn]
        return figure(boxes, title, 320, xaxis=axis, showlegend=False)
    counts, colors = cross_table(clusters, values, len(OTHER_PALETTE))
    look = {"type": "bar", "hovertemplate": "%{y:.0f}% (n = %{customdata:,})"}
    bars = [
        {"y": row, "customdata": row, "name": literal(name, 36), "marker": {"color": shade}, **look}
        for (name, shade), row in zip(colors.items(), counts.to_numpy(), strict=True)
    ]
    layout = {"barmode": "stack", "barnorm": "percent", "yaxis": {"ticksuffix": "%"}}
    return figure(bars, title, max(320, 110 + 19 * len(bars)), xaxis=axis, **layout)


def _box(cluster: int, values: Array) -> dict[str, Any]:
    """Only five quantiles go into the figure, however many samples there are."""
    parts = {"lowerfence": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.95}
    quantiles = np.quantile(values, list(parts.values()))
    # Rounded, because a quantile is often one sample's exact value.
    digits = 2 - int(np.floor(np.log10(np.ptp(quantiles) or 1)))
    heights = dict(zip(parts, quantiles.round(digits)[:, None].tolist(), strict=True))
    look = {"name": f"n = {len(values)}", "marker": {"color": color(cluster)}}
    return {"type": "box", "x": [cluster], **look, **heights}


def plot_survival(survival: Survival) -> go.Figure:
    """Plot each cluster's Kaplan-Meier curve, with the numbers at risk and the log-rank test.

    Parameters
    ----------
    survival : nearkin.analysis.Survival
        What :func:`nearkin.analysis.compare_survival` returns.

    Returns
    -------
    plotly.graph_objects.Figure
        The curves, with a tick where a sample was censored, above a table of the numbers at risk.

    Examples
    --------
    >>> from nearkin.analysis import compare_survival
    >>> from nearkin.report import plot_survival
    >>> survival = compare_survival([0, 0, 1, 1], time=[1, 2, 8, 9], event=[1, 1, 1, 0])
    >>> plot_survival(survival).layout.title.text
    'Survival by cluster, log-rank p = 0.09'
    """
    return go.Figure(survival_figure(survival))


def survival_figure(survival: Survival) -> Plot:
    curves = dict(list(survival.curves.groupby("cluster")))
    end = survival.curves["time"].max() or 1
    ticks = round_times(end)
    traces = []
    for row, (cluster, curve) in enumerate(curves.items()):
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        table = {"mode": "text", "yaxis": "y2", "showlegend": False, "hoverinfo": "skip"}
        traces += [
            _steps(cluster, curve),
            {"x": ticks, "y": [row] * len(ticks), "text": at_risk.tolist(), **table},
        ]
    title = "Survival by cluster"
    if survival.p_value is not None:
        title += f", log-rank p = {p_text(survival.p_value)}".replace("= <", "&lt;")
    table_height = max(18 * len(curves), 44)
    split = table_height / (table_height + 320)
    time = {"title": {"text": literal(survival.time_name, 40)}, "anchor": "y2", "tickvals": ticks}
    rows = {"domain": [0, split], "title": {"text": "at risk"}, "range": [len(curves) - 0.5, -0.5]}
    return figure(
        traces,
        title,
        table_height + 420,
        xaxis=time | {"range": [-0.05 * end, 1.05 * end], "showgrid": False},
        yaxis=titled("share without the event", domain=[split + 0.04, 1], range=[-0.02, 1.03]),
        yaxis2=named_ticks(curves) | rows,
        legend=titled("cluster"),
    )


def _steps(cluster: int, curve: pd.DataFrame) -> Plot:
    curve = curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), _MOST_STEPS), dtype=int)]
    marks = {"symbol": "line-ns-open", "size": np.append(0, 8 * (curve["censored"] > 0))}
    return {
        "x": np.append(0, curve["time"]),
        "y": np.append(1, curve["survival"]),
        "name": str(cluster),
        "mode": "lines+markers",
        "line": {"shape": "hv", "color": color(cluster)},
        "marker": marks | {"opacity": 1, "line": {"width": 1.2}},
        "hovertemplate": "%{y:.0%} at %{x}",
    }


def round_times(end: float) -> Array:
    """From 0 to the end, in at most six steps of 1, 2 or 5 times a power of ten."""
    steps = 10 ** np.floor(np.log10(end / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps >= end / 6][0]
    return step * np.arange(end // step + 1)
