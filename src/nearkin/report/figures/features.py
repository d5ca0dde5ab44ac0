"""Figures of the views and their features: markers, their part in the result, and their gaps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nearkin.analysis.associations import FEW, SIGNIFICANT
from nearkin.analysis.markers import Contrast, contrasts
from nearkin.analysis.partitions import distinct_rows
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError, listing
from nearkin.ingest.convert import as_dataset
from nearkin.report.style import (
    ACCENT,
    FAINT,
    FRAME_HEIGHT,
    INK,
    MOST_TICKS,
    MUTED,
    Key,
    Plot,
    bars,
    figure,
    keyed,
    literal,
    literals,
    model_key,
    named_axis,
    other_color,
    public,
    titled,
)

_FEATURE_HEIGHT = 17

_MARKERS = 30  # Shared out among the clusters.
_MOST_MARKERS_A_CLUSTER = 8
_MOST_MARKERS = 60
_MOST_CLUSTERS_WITH_RATES = 8  # The cells of more have no room for them.
_FEWEST_ROWS = 5  # The colour bar needs the height of so many features.
_ACROSS_HEIGHT = 480  # With the features across, and their names upright.
_EFFECT_CELLS = {
    "type": "heatmap",
    "textfont": {"size": 10, "color": INK},
    "texttemplate": "%{text}",
    "hovertemplate": "%{x}, %{y}: %{z:+.2f}<br>%{hovertext}<extra></extra>",
    "colorscale": [[0, "#2f6db5"], [0.5, "rgba(150,150,150,0.08)"], [1, "#c8402f"]],
    "showscale": True,
    "colorbar": {
        "thickness": 10,
        "outlinewidth": 0,
        "title": {"text": "effect", "side": "right"},
        "dtick": 2,
    },
    "zmin": -2,
    "zmax": 2,
}

_AXES = 4
_FEATURES_AN_AXIS = 4
_SHARES_HEIGHT = 380
_SHARES_GRID = {"rows": 2, "columns": 1, "pattern": "independent"}

_MOST_PATTERNS = 10
_PATTERN_HEIGHT = 34
_VIEW_CELLS = {
    "type": "heatmap",
    "colorscale": [[0, FAINT], [1, ACCENT]],
    "zmin": 0,
    "ygap": 8,
    "hoverinfo": "skip",
}
_CELLS_DOMAIN = (0, 0.55)
_COUNTS_DOMAIN = (0.58, 1)
_ROOM_FOR_COUNTS = 1.3  # The axis over the longest bar.
_COUNT_BARS = bars(
    ACCENT,
    orientation="h",
    texttemplate="%{x:,}",
    textposition="outside",
    xaxis="x2",
    hoverinfo="skip",
)


@public
def plot_markers(
    views: Any,
    labels: ArrayLike,
    *,
    view: str | None = None,
    present: Any = None,
    names: Sequence[str] | None = None,
) -> Plot:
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
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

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
    drawn = markers_figure(found[name], keyed(labels, names)[1])
    # Upright, the features are the rows, which suits a narrow page. A notebook is wide.
    (cells,), layout = drawn.values()
    cells |= {part: cells[part].T for part in ("z", "text", "hovertext")}
    across = layout["yaxis"] | {"autorange": True}
    down = layout["xaxis"] | {"autorange": "reversed"}
    layout |= {"xaxis": across, "yaxis": down, "height": _ACROSS_HEIGHT}
    return drawn


def markers_figure(contrast: Contrast, key: Key) -> Plot:
    n_clusters = len(contrast.effect)
    each = np.clip(_MARKERS // n_clusters, 1, _MOST_MARKERS_A_CLUSTER)
    best = [
        contrast.strongest(n, each) if len(contrast.passing(n, 1)) else contrast.strongest(n, 1, -1)
        for n in range(n_clusters)
    ]
    shown = contrast.take(pd.unique(np.concatenate(best))[:_MOST_MARKERS])
    return figure(
        [_EFFECT_CELLS | _cells(shown)],
        f"Markers in {literal(contrast.view)}",
        FRAME_HEIGHT + _FEATURE_HEIGHT * max(len(shown.features), _FEWEST_ROWS),
        xaxis=key.axis(dtick=1),
        yaxis=named_axis(shown.features, autorange="reversed"),
    )


def _cells(shown: Contrast) -> dict[str, Array]:
    """The heat map's values and texts, each as features by clusters."""
    n_clusters = len(shown.effect)
    counts = np.minimum(shown.count, shown.count_elsewhere)
    rates = np.nan_to_num(shown.mean)
    hits = (rates * shown.count).round()
    # A rate of a rare feature rests on its few ones, however many zeros there are.
    is_rare = shown.is_binary & (hits.sum(axis=0) < FEW)
    is_thin = ((counts < FEW) | is_rare) & (shown.p_adjusted >= SIGNIFICANT)
    has_rate = shown.is_binary & (n_clusters <= _MOST_CLUSTERS_WITH_RATES)
    texts = np.where(has_rate, np.char.mod("%.0f%%", 100 * rates), "")
    fractions = np.char.mod("%d/", hits) + np.char.mod("%d", shown.count)
    thin_texts = np.where(shown.is_binary, fractions, np.char.mod("n=%d", counts))
    means = [
        [literal(f"mean {own} against {others}") if own else "" for own, others in shown.means(at)]
        for at in range(len(shown.features))
    ]
    return {
        "hovertext": np.array(means),
        "z": np.where(is_thin, 0, shown.effect.round(2)).T,
        "text": np.where(is_thin, "·" if n_clusters > MOST_TICKS else thin_texts, texts).T,
    }


@public
def plot_drivers(model: Any) -> Plot:
    """Plot what drives a result: each view's share in each cluster, and the axes' features.

    Parameters
    ----------
    model : fitted estimator
        Its ``cluster_view_shares_`` and ``axis_features_`` are drawn.

    Returns
    -------
    plotly.graph_objects.Figure
        The four features that correlate most with each of the embedding's first four axes. Below
        them, the shares as stacked bars, if there are several views.

    Examples
    --------
    >>> import nearkin
    >>> views, _ = nearkin.evaluation.make_planted_views(60, 3, random_state=0)
    >>> model = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    >>> nearkin.report.plot_drivers(model).layout.title.text
    'What drives the result'
    """
    features = model.axis_features_
    if features is None or features.empty:
        raise InputError("This model has no features, or was saved before their part was kept.")
    return drivers_figure(features, model, model_key(model))


def drivers_figure(features: pd.DataFrame, model: Any, key: Key) -> Plot:
    views = list(model.view_names_)
    best = features[features["axis"] < _AXES].groupby("axis").head(_FEATURES_AN_AXIS)
    traces = [
        bars(
            [other_color(views.index(view)) for view in best["view"]],
            x=best["correlation"],
            hovertext=(best["feature"] + " in " + best["view"]).map(literal),
            hovertemplate="%{hovertext}: %{x:+.2f}<extra></extra>",
            orientation="h",
            showlegend=False,
        )
    ]
    height = FRAME_HEIGHT + _FEATURE_HEIGHT * len(best)
    rows = (f"z{row.axis}: {row.feature}" for row in best.itertuples())
    axes = {
        "xaxis": titled("correlation with the axis", range=[-1, 1]),
        "yaxis": named_axis(rows, autorange="reversed"),
    }
    if len(views) > 1 and model.view_shares_ is not None:
        shares = zip(literals(views), model.cluster_view_shares_.T, strict=True)
        traces += [
            bars(other_color(number), y=share, name=name, xaxis="x2", yaxis="y2")
            for number, (name, share) in enumerate(shares)
        ]
        height += _SHARES_HEIGHT
        axes["grid"] = _SHARES_GRID
        axes["xaxis2"] = key.axis()
        axes["yaxis2"] = titled("share of each view", tickformat=".0%")
    return figure(traces, "What drives the result", height, barmode="relative", **axes)


@public
def plot_missing(views: Any, *, present: Any = None) -> Plot:
    """Plot how many samples have each of the ten commonest combinations of views.

    Parameters
    ----------
    views : matrix, or list or dict of views
        The data, as it was passed to ``fit``.
    present : array-like of shape (n_samples, n_views), optional
        False where a sample lacks a view.

    Returns
    -------
    plotly.graph_objects.Figure
        A row for each combination: a blue cell for each view in it, and a bar of its samples.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.report import plot_missing
    >>> views = {"rna": np.ones((3, 2)), "protein": np.array([[1.0], [np.nan], [2.0]])}
    >>> plot_missing(views).data[1].x.tolist()
    [2, 1]
    """
    dataset = as_dataset(views, present=present)
    codes, patterns = distinct_rows(dataset.presence())
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return figure(
        [{"z": patterns[common].astype(int), **_VIEW_CELLS}, {"x": counts[common], **_COUNT_BARS}],
        "Which samples have which views",
        FRAME_HEIGHT + _PATTERN_HEIGHT * len(common),
        showlegend=False,
        xaxis=named_axis((view.name for view in dataset.views), domain=_CELLS_DOMAIN),
        xaxis2=titled("samples", domain=_COUNTS_DOMAIN, range=[0, _ROOM_FOR_COUNTS * counts.max()]),
        yaxis={"visible": False, "autorange": "reversed"},
    )


@public
def plot_imputation(errors: Mapping[str, Mapping[str, float | None]]) -> Plot:
    """Plot the imputation's error on values that were known but hidden.

    Parameters
    ----------
    errors : dict
        What a model's ``imputation_error`` returns.

    Returns
    -------
    plotly.graph_objects.Figure
        Two bars for each view. Below the dotted line is better than filling with the mean.

    Examples
    --------
    >>> from nearkin.report import plot_imputation
    >>> [bars.name for bars in plot_imputation({"rna": {"rows": 0.7, "cells": 0.6}}).data]
    ['whole rows', 'single values']
    """
    traces = [
        bars(shade, y=[own[kind] for own in errors.values()], name=name, texttemplate="%{y:.2f}")
        for kind, name, shade in (
            ("rows", "whole rows", "#5a9bdc"),
            ("cells", "single values", MUTED),
        )
    ]
    line = {"color": MUTED, "dash": "dot"}
    return figure(
        traces,
        "Error of the imputation",
        shapes=[
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "line": line}
        ],
        xaxis=named_axis(errors),
        yaxis=titled("relative error"),
    )
