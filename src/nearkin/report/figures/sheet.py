"""Figures of the clusters against the sample sheet: any column, and survival."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.notation import leading_place, sheet_column, unit_of
from nearkin.analysis.partitions import group_rows
from nearkin.analysis.survival import Survival
from nearkin.data.dataset import Array
from nearkin.report.style import (
    FRAME_HEIGHT,
    OTHER_PALETTE,
    Key,
    Plot,
    bars,
    cross_table,
    figure,
    keyed,
    literal,
    literals,
    p_text,
    public,
    titled,
)

_HEIGHT = 320
_SHARE_TEXT = "%{y:.0f}% (n = %{customdata:,})"
# Only these go into a box, however many samples there are.
_QUANTILES = {"lowerfence": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.95}

_MOST_STEPS = 500
_CENSORED_SIZE = 8
_CENSORED = {"symbol": "line-ns-open", "opacity": 1, "line": {"width": 1.2}}
_SHARE_AXIS = {"range": [-0.02, 1.03], "tickformat": ".0%"}
_AT_RISK = {"mode": "text", "yaxis": "y2", "showlegend": False, "hoverinfo": "skip"}
_MOST_TIME_STEPS = 6
_ROUND_STEPS = np.array([1, 2, 5, 10])
_AT_RISK_ROW_HEIGHT = 18
_LEAST_AT_RISK_HEIGHT = 44
_AT_RISK_GAP = 0.04  # As a share of the height.


@public
def plot_metadata(
    labels: ArrayLike, column: ArrayLike, *, names: Sequence[str] | None = None
) -> Plot:
    """Plot a column of the sample sheet by cluster.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``.
    column : array-like of shape (n_samples,)
        The values, in the order of ``labels``. A Series gives its name to the title.
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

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
    return metadata_figure(*keyed(labels, names, len(values)), values)


def metadata_figure(labels: Array, key: Key, values: pd.Series, fewest: int = 1) -> Plot:
    """A box rests on the `fewest` values or more."""
    if is_measurement(values):
        before, after, factor = unit_of(sheet_column(values))
        numbers = factor * values.to_numpy(dtype=float, na_value=np.nan)
        groups = group_rows(np.where(np.isfinite(numbers), labels, -1))
        traces = [
            _box(int(n), numbers[rows], key.colors[n])
            for n, rows in groups.items()
            if n >= 0 and len(rows) >= fewest
        ]
        layout: Plot = {"showlegend": False, "yaxis": {"tickprefix": before, "ticksuffix": after}}
    else:
        counts, colors = cross_table(labels, values, len(OTHER_PALETTE))
        levels = zip(literals(colors), colors.values(), counts.to_numpy(), strict=True)
        traces = [
            bars(shade, y=row, customdata=row, name=name, hovertemplate=_SHARE_TEXT)
            for name, shade, row in levels
        ]
        layout = {"barmode": "stack", "barnorm": "percent", "yaxis": {"ticksuffix": "%"}}
    title = f"{literal('Values' if values.name is None else values.name)} by cluster"
    return figure(traces, title, _HEIGHT, xaxis=key.axis(), **layout)


def _box(cluster: int, values: Array, color: str) -> Plot:
    quantiles = np.quantile(values, list(_QUANTILES.values()))
    # Rounded, because a quantile is often one sample's exact value.
    heights = quantiles.round(2 - leading_place(np.ptp(quantiles)))
    parts = zip(_QUANTILES, heights[:, None].tolist(), strict=True)
    return dict(parts, type="box", x=[cluster], name=f"n = {len(values)}", marker={"color": color})


@public
def plot_survival(survival: Survival, *, names: Sequence[str] | None = None) -> Plot:
    """Plot each cluster's Kaplan-Meier curve, with the numbers at risk and the log-rank test.

    Parameters
    ----------
    survival : nearkin.analysis.Survival
        What :func:`nearkin.analysis.compare_survival` returns.
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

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
    key = keyed(survival.clusters["cluster"], names)[1]
    curves = survival.curves.groupby("cluster")
    end = survival.curves["time"].max() or 1
    ticks = np.arange(end // round_step(end) + 1) * round_step(end)
    traces = []
    for cluster, curve in curves:
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        numbers = {"x": ticks, "y": [cluster] * len(ticks), "text": at_risk, **_AT_RISK}
        traces += [_steps(cluster, curve, key), numbers]
    title = "Survival by cluster"
    if survival.p_value is not None:
        title += f", log-rank p = {p_text(survival.p_value)}".replace("= <", "&lt;")
    table_height = max(_AT_RISK_ROW_HEIGHT * len(key), _LEAST_AT_RISK_HEIGHT)
    split = table_height / (table_height + _HEIGHT)
    return figure(
        traces,
        title,
        FRAME_HEIGHT + _HEIGHT + table_height,
        xaxis=titled(literal(survival.time_name), anchor="y2", tickvals=ticks, showgrid=False),
        yaxis=titled("share without the event", domain=[split + _AT_RISK_GAP, 1], **_SHARE_AXIS),
        yaxis2=key.axis("at risk", dtick=1, domain=[0, split], range=[len(key) - 0.5, -0.5]),
    )


def _steps(cluster: int, curve: pd.DataFrame, key: Key) -> Plot:
    curve = curve.iloc[np.linspace(0, len(curve) - 1, min(len(curve), _MOST_STEPS), dtype=int)]
    sizes = np.append(0, np.where(curve["censored"], _CENSORED_SIZE, 0))
    return key.trace(cluster, size=sizes, **_CENSORED) | {
        "x": np.append(0, curve["time"]),
        "y": np.append(1, curve["survival"]),
        "mode": "lines+markers",
        "line": {"shape": "hv", "color": key.colors[cluster]},
    }


def round_step(end: float) -> float:
    """The shortest step of 1, 2 or 5 times a power of ten that reaches the end in a few."""
    shortest = end / _MOST_TIME_STEPS
    steps = 10.0 ** leading_place(shortest) * _ROUND_STEPS
    return steps[steps >= shortest][0]
