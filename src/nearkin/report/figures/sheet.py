"""Figures of the clusters against the sample sheet: any column, and survival."""

from __future__ import annotations

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.partitions import checked_labels, group_rows
from nearkin.analysis.survival import Survival
from nearkin.data.dataset import Array
from nearkin.report.style import (
    OTHER_PALETTE,
    TITLE_LETTERS,
    Plot,
    bars,
    cluster_axis,
    color,
    cross_table,
    figure,
    leading_place,
    literal,
    named_axis,
    p_text,
    titled,
)

_HEIGHT = 320
_LEVEL_LETTERS = 36
# Only these go into a box, however many samples there are.
_QUANTILES = {"lowerfence": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.95}

_MOST_STEPS = 500
_CENSORED_SIZE = 8
_CENSORED = {"symbol": "line-ns-open", "opacity": 1, "line": {"width": 1.2}}
_SURVIVAL_RANGE = (-0.02, 1.03)
_TIME_LETTERS = 40
_MOST_TIME_STEPS = 6
_ROUND_STEPS = np.array([1, 2, 5, 10])
_CURVES_HEIGHT = 420  # With the margins, and _HEIGHT without.
_AT_RISK_ROW_HEIGHT = 18
_LEAST_AT_RISK_HEIGHT = 44
_AT_RISK_GAP = 0.04  # As a share of the height.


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


def metadata_figure(labels: Array, values: pd.Series, fewest: int = 1) -> Plot:
    """A box rests on the `fewest` values or more."""
    axis = cluster_axis(labels.max() + 1)
    title = f"{literal('Values' if values.name is None else values.name, TITLE_LETTERS)} by cluster"
    if is_measurement(values):
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        groups = group_rows(np.where(np.isfinite(numbers), labels, -1))
        boxes = [
            _box(n, numbers[rows]) for n, rows in groups.items() if n >= 0 and len(rows) >= fewest
        ]
        return figure(boxes, title, _HEIGHT, xaxis=axis, showlegend=False)
    counts, colors = cross_table(labels, values, len(OTHER_PALETTE))
    traces = [
        bars(
            shade,
            y=row,
            customdata=row,
            name=literal(name, _LEVEL_LETTERS),
            hovertemplate="%{y:.0f}% (n = %{customdata:,})",
        )
        for (name, shade), row in zip(colors.items(), counts.to_numpy(), strict=True)
    ]
    return figure(
        traces,
        title,
        _HEIGHT,
        barmode="stack",
        barnorm="percent",
        xaxis=axis,
        yaxis={"ticksuffix": "%"},
    )


def _box(cluster: int, values: Array) -> Plot:
    quantiles = np.quantile(values, list(_QUANTILES.values()))
    # Rounded, because a quantile is often one sample's exact value.
    heights = quantiles.round(2 - leading_place(np.ptp(quantiles)))
    parts = zip(_QUANTILES, heights[:, None].tolist(), strict=True)
    return dict(
        parts,
        type="box",
        x=[int(cluster)],
        name=f"n = {len(values)}",
        marker={"color": color(cluster)},
    )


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
    curves = survival.curves.groupby("cluster")
    end = survival.curves["time"].max() or 1
    ticks = np.arange(end // round_step(end) + 1) * round_step(end)
    traces = []
    for row, (cluster, curve) in enumerate(curves):
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        numbers = {
            "x": ticks,
            "y": [row] * len(ticks),
            "text": at_risk,
            "mode": "text",
            "yaxis": "y2",
            "showlegend": False,
            "hoverinfo": "skip",
        }
        traces += [_steps(cluster, curve), numbers]
    title = "Survival by cluster"
    if survival.p_value is not None:
        title += f", log-rank p = {p_text(survival.p_value)}".replace("= <", "&lt;")
    table_height = max(_AT_RISK_ROW_HEIGHT * len(curves), _LEAST_AT_RISK_HEIGHT)
    split = table_height / (table_height + _HEIGHT)
    return figure(
        traces,
        title,
        table_height + _CURVES_HEIGHT,
        xaxis=titled(
            literal(survival.time_name, _TIME_LETTERS),
            anchor="y2",
            tickvals=ticks,
            showgrid=False,
        ),
        yaxis=titled(
            "share without the event", domain=[split + _AT_RISK_GAP, 1], range=_SURVIVAL_RANGE
        ),
        yaxis2=titled(
            "at risk",
            domain=[0, split],
            range=[len(curves) - 0.5, -0.5],
            **named_axis(curves.groups),
        ),
        legend=titled("cluster"),
    )


def _steps(cluster: int, curve: pd.DataFrame) -> Plot:
    curve = curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), _MOST_STEPS), dtype=int)]
    return {
        "x": np.append(0, curve["time"]),
        "y": np.append(1, curve["survival"]),
        "name": str(cluster),
        "mode": "lines+markers",
        "line": {"shape": "hv", "color": color(cluster)},
        "marker": {
            "size": np.append(0, np.where(curve["censored"], _CENSORED_SIZE, 0)),
            **_CENSORED,
        },
        "hovertemplate": "%{y:.0%} at %{x}",
    }


def round_step(end: float) -> float:
    """The shortest step of 1, 2 or 5 times a power of ten that reaches the end in a few."""
    shortest = end / _MOST_TIME_STEPS
    steps = 10.0 ** leading_place(shortest) * _ROUND_STEPS
    return steps[steps >= shortest][0]
