"""Figures of the features behind a result: markers, and the views' and features' part in it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from nearkin.analysis.markers import Contrast, contrasts
from nearkin.analysis.significance import FEW, SIGNIFICANT
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.convert import as_dataset
from nearkin.report.style import (
    BLUE_TO_RED,
    Plot,
    cluster_axis,
    figure,
    literal,
    named_ticks,
    other_color,
    titled,
)

_MARKERS = 30
_MOST_MARKERS = 60
_MOST_DETAILED = 1000  # Cells with their means under the pointer.
_AXES = 4
_FEATURES_AN_AXIS = 4
_ROW_HEIGHT = 17
_EFFECT = {"text": "effect", "side": "right"}


def plot_markers(
    views: Any, labels: ArrayLike, *, view: str | None = None, present: Any = None
) -> go.Figure:
    """Plot the effect, in every cluster, of each cluster's most raised features in one view.

    A cluster with no raised feature that passes its test shows its most lowered one. A cell that
    rests on fewer than ten values and fails its test shows its count, and no colour.

    Parameters
    ----------
    views : matrix, or list or dict of views
        The data, as it was passed to ``fit``.
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``.
    view : str, optional
        The name of the view to show, if there are several.
    present : array-like of shape (n_samples, n_views), optional
        False where a sample lacks a view.

    Returns
    -------
    plotly.graph_objects.Figure
        A heat map of clusters by features.

    Examples
    --------
    >>> import pandas as pd
    >>> from nearkin.report import plot_markers
    >>> genes = pd.DataFrame({"CD3E": [9, 8, 0, 1] * 10, "CD19": [0, 1, 7, 9] * 10})
    >>> plot_markers(genes, [0, 0, 1, 1] * 10).layout.xaxis.ticktext
    ('CD3E', 'CD19')
    """
    found = {each.view: each for each in contrasts(as_dataset(views, present=present), labels)}
    name = next(iter(found)) if view is None and len(found) == 1 else view
    if name not in found:
        raise InputError(f"Choose one of the views {listing(found, 20)} with view=.")
    return go.Figure(contrast_heatmap(found[name], upright=False))


def contrast_heatmap(contrast: Contrast, upright: bool = True) -> Plot:
    """Upright, the features are the rows, which suits a narrow page."""
    n_clusters = len(contrast.effect)
    each = int(np.clip(_MARKERS // n_clusters, 1, 8))
    best = [
        contrast.strongest(n, each) if len(contrast.passing(n, 1)) else contrast.strongest(n, 1, -1)
        for n in range(n_clusters)
    ]
    shown = pd.unique(np.concatenate(best))[:_MOST_MARKERS]
    names = contrast.features[shown]
    p_values = contrast.p_adjusted[:, shown]
    counts = np.minimum(contrast.count, contrast.count_elsewhere)[:, shown].astype(int)
    is_binary = contrast.is_binary[shown]
    rates = np.nan_to_num(contrast.mean[:, shown])
    hits = (rates * contrast.count[:, shown]).round().astype(int)
    # A rate of a rare feature rests on its few ones, however many zeros there are.
    is_rare = is_binary & (hits.sum(axis=0) < FEW)
    is_thin = ((counts < FEW) | is_rare) & (p_values >= SIGNIFICANT)
    texts = np.where(is_binary & (n_clusters <= 8), np.char.mod("%.0f%%", 100 * rates), "")
    fractions = np.char.add(np.char.mod("%d/", hits), np.char.mod("%d", contrast.count[:, shown]))
    texts = np.where(is_thin, np.where(is_binary, fractions, np.char.mod("n=%d", counts)), texts)
    cells = {
        "z": np.where(is_thin, 0, contrast.effect[:, shown].round(2)),
        "text": np.where(is_thin & (n_clusters > 20), "·", texts),
    }
    if is_detailed := counts.size <= _MOST_DETAILED:
        hovers = [[_hover(contrast, n, at) for at in shown] for n in range(n_clusters)]
        cells["hovertext"] = np.array(hovers)
    heatmap = {
        "type": "heatmap",
        **{name: part.T.tolist() if upright else part for name, part in cells.items()},
        "texttemplate": "%{text}" if (texts != "").any() else "",
        "textfont": {"size": 10},
        "hoverinfo": "text" if is_detailed else "x+y+z",
        "colorscale": BLUE_TO_RED,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "title": _EFFECT, "dtick": 2},
        "zmin": -2,
        "zmax": 2,
        "xgap": 1,
        "ygap": 1,
    }
    clusters = cluster_axis(n_clusters)
    features = named_ticks(names)
    across, down = (clusters, features) if upright else (features | {"tickangle": -90}, clusters)
    height = 110 + _ROW_HEIGHT * max(len(names), 5) if upright else min(260 + 16 * n_clusters, 700)
    title = f"Markers in {literal(contrast.view, 28)}"
    down = down | {"autorange": "reversed"}
    return figure(heatmap, title, height, xaxis=across, yaxis=down)


def _hover(contrast: Contrast, cluster: int, at: int) -> str:
    form = ".0%" if contrast.is_binary[at] else ".3g"
    cell = cluster, at
    return (
        f"{literal(contrast.features[at])} in cluster {cluster}: {contrast.effect[cell]:+.2f}<br>"
        f"{contrast.mean[cell]:{form}} (n = {contrast.count[cell]:,.0f}) against "
        f"{contrast.mean_elsewhere[cell]:{form}} (n = {contrast.count_elsewhere[cell]:,.0f})"
    )


def plot_drivers(model: Any) -> go.Figure:
    """Plot what drives a result: each view's share in each cluster, and the axes' features.

    Parameters
    ----------
    model : fitted estimator
        Its ``cluster_view_shares_`` and ``axis_features_`` are drawn.

    Returns
    -------
    plotly.graph_objects.Figure
        The shares as stacked bars, if there are several views. Below them, the four features that
        correlate most with each of the embedding's first four axes.

    Examples
    --------
    >>> import nearkin
    >>> views, _ = nearkin.evaluation.make_planted_views(60, 3, random_state=0)
    >>> model = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    >>> nearkin.report.plot_drivers(model).layout.title.text
    'What drives the result'
    """
    features = getattr(model, "axis_features_", None)
    if features is None or features.empty:
        raise InputError("This model has no features, or was saved before their part was kept.")
    return go.Figure(drivers_figure(features, list(model.view_names_), model.cluster_view_shares_))


def drivers_figure(features: pd.DataFrame, names: list[str], shares: Any) -> Plot:
    """`shares` is clusters by views."""
    best = features[features["axis"] < _AXES].groupby("axis").head(_FEATURES_AN_AXIS)
    bars = [
        {
            "type": "bar",
            "x": best["correlation"].tolist(),
            "marker": {"color": [other_color(names.index(view)) for view in best["view"]]},
            "hovertext": [
                f"{literal(row.feature)} in {literal(row.view)}" for row in best.itertuples()
            ],
            "hovertemplate": "%{hovertext}: %{x:+.2f}<extra></extra>",
            "orientation": "h",
            "showlegend": False,
        }
    ]
    ticks = named_ticks(f"z{row.axis}: {row.feature}" for row in best.itertuples())
    height = 110 + _ROW_HEIGHT * len(best)
    layout: dict[str, Any] = {
        "xaxis": titled("correlation with the axis", range=[-1, 1]),
        "yaxis": ticks | {"autorange": "reversed"},
    }
    if len(names) > 1 and shares is not None:
        look = {
            "type": "bar",
            "xaxis": "x2",
            "yaxis": "y2",
            "hovertemplate": "cluster %{x}: %{y:.0%}",
        }
        bars += [
            {
                "y": share,
                "name": literal(name, 24),
                "marker": {"color": other_color(number)},
                **look,
            }
            for number, (name, share) in enumerate(zip(names, np.asarray(shares).T, strict=True))
        ]
        height += 260
        layout["yaxis"]["domain"] = [0, 1 - 260 / (height - 100)]
        layout["xaxis2"] = cluster_axis(len(shares)) | {"anchor": "y2"}
        top = {"domain": [1 - 200 / (height - 100), 1], "anchor": "x2", "tickformat": ".0%"}
        layout["yaxis2"] = titled("share of each view", **top)
    return figure(bars, "What drives the result", height, barmode="relative", **layout)
