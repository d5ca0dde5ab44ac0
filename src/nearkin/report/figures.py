"""The report's figures but the map. Each takes plain results and returns a Plotly figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.subplots import make_subplots

from nearkin.analysis.artefacts import presence_patterns
from nearkin.analysis.associations import is_measurement
from nearkin.analysis.labels import checked_labels, membership
from nearkin.analysis.markers import Contrast, contrasts
from nearkin.data.convert import as_dataset
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.graphs import as_graph
from nearkin.data.wording import listing
from nearkin.report.columns import as_levels
from nearkin.report.style import (
    ACCENT,
    ALARM,
    BLUE_TO_RED,
    BLUES,
    FAINT,
    MUTED,
    color,
    literal,
    named_ticks,
    styled,
)

_MOST_MARKERS = 40
_MOST_PATTERNS = 10
_MOST_EPOCHS = 1000
_EFFECT = {"text": "effect", "side": "right"}


def plot_sizes(labels: ArrayLike) -> go.Figure:
    """The number of samples in each cluster."""
    return _cluster_bars(np.bincount(checked_labels(labels)), "samples", "%{y:,}")


def plot_stability(cluster_stability: Sequence[float]) -> go.Figure:
    """How well each cluster survives resampling, from a model's `diagnose`."""
    bars = _cluster_bars(np.asarray(cluster_stability), "stability", "%{y:.2f}")
    return bars.update_yaxes(range=[0, 1.02])


def plot_markers(
    views: Any, labels: ArrayLike, *, view: str | None = None, present: Any = None
) -> go.Figure:
    """The effect, in every cluster, of each cluster's most raised features in one view."""
    found = {each.view: each for each in contrasts(as_dataset(views, present=present), labels)}
    name = next(iter(found)) if view is None and len(found) == 1 else view
    if name not in found:
        raise InputError(f"Choose one of the views {listing(found, 20)} with view=.")
    return contrast_heatmap(found[name])


def contrast_heatmap(contrast: Contrast) -> go.Figure:
    n_clusters = len(contrast.effect)
    each = int(np.clip(_MOST_MARKERS // n_clusters, 1, 10))
    best = [contrast.strongest(cluster, each) for cluster in range(n_clusters)]
    shown = pd.unique(np.concatenate(best))
    names = contrast.features[shown]
    cells = go.Heatmap(
        z=contrast.effect[:, shown].round(2),
        text=[[literal(name) for name in names]] * n_clusters,
        hovertemplate="%{text} in cluster %{y}: %{z:+}<extra></extra>",
        colorscale=BLUE_TO_RED,
        colorbar={"thickness": 10, "outlinewidth": 0, "title": _EFFECT, "dtick": 2},
        zmin=-2,
        zmax=2,
        xgap=1,
        ygap=1,
    )
    return styled(
        go.Figure(cells),
        min(210 + 16 * n_clusters, 700),
        xaxis=named_ticks(names) | {"tickangle": -45},
        yaxis=_cluster_axis(n_clusters) | {"autorange": "reversed"},
    )


def plot_missing(views: Any, *, present: Any = None) -> go.Figure:
    """How many samples have each combination of views. A filled dot is a view that they have."""
    dataset = as_dataset(views, present=present)
    _, examples, counts = np.unique(
        presence_patterns(dataset), return_index=True, return_counts=True
    )
    common = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    has = np.array([view.present[examples[common]] for view in dataset.views])
    x, y = np.indices(has.shape).reshape(2, -1)
    dots = {"size": 14, "color": np.where(has.ravel(), ACCENT, FAINT)}
    figure = make_subplots(cols=2, shared_yaxes=True, horizontal_spacing=0.02)
    figure.add_scatter(x=x, y=y, mode="markers", marker=dots, hoverinfo="skip", row=1, col=1)
    bars = {"orientation": "h", "texttemplate": "%{x:,}", "hoverinfo": "skip", "width": 0.7}
    figure.add_bar(x=counts[common], marker_color=ACCENT, **bars, row=1, col=2)
    return styled(
        figure,
        100 + 28 * len(common),
        showlegend=False,
        xaxis=named_ticks(view.name for view in dataset.views) | {"range": [-0.5, len(has) - 0.5]},
        xaxis2_title="samples",
    ).update_yaxes(visible=False, range=[len(common) - 0.5, -0.5])


def plot_imputation(errors: Mapping[str, Mapping[str, float | None]]) -> go.Figure:
    """A model's `imputation_error`. Below the dotted line is better than filling with the mean."""
    figure = go.Figure()
    for kind, name, shade in ("rows", "whole rows", ACCENT), ("cells", "single values", BLUES[1]):
        ratios = [error[kind] for error in errors.values()]
        figure.add_bar(y=ratios, name=name, marker_color=shade, texttemplate="%{y:.2f}")
    figure.update_traces(hoverinfo="skip")
    figure.add_hline(1, line={"color": MUTED, "dash": "dot"})
    layout = {"xaxis": named_ticks(errors), "yaxis_title": "relative error"}
    return styled(figure, 260, legend={"orientation": "h", "y": 1, "yanchor": "bottom"}, **layout)


def plot_links(adjacency: Any, labels: ArrayLike) -> go.Figure:
    """Where each cluster's links lead, as shares of their weight, in either direction."""
    weights = link_weights(adjacency, labels)
    totals = weights.sum(axis=1, keepdims=True)
    cells = go.Heatmap(
        z=weights / np.where(totals > 0, totals, 1),
        hovertemplate="%{z:.1%} of the links of cluster %{y} lead to %{x}<extra></extra>",
        texttemplate="%{z:.0%}" if len(weights) <= 15 else None,
        colorscale=BLUES,
        showscale=False,
        zmin=0,
        zmax=1,
        xgap=1,
        ygap=1,
    )
    axis = _cluster_axis(len(weights))
    rows = axis | {"title": "from cluster", "autorange": "reversed"}
    height = min(200 + 24 * len(weights), 640)
    return styled(go.Figure(cells), height, xaxis=axis | {"title": "to cluster"}, yaxis=rows)


def link_weights(adjacency: Any, labels: ArrayLike) -> Array:
    links = as_graph(adjacency).adjacency
    members = membership(checked_labels(labels, links.shape[0]))
    weights = (members.T @ (links @ members)).toarray()
    return weights + weights.T


def plot_n_clusters(scores: Mapping[int, float], chosen: int | None = None) -> go.Figure:
    """A model's `n_clusters_scores_`, with the chosen number marked."""
    numbers = sorted(scores)
    line = go.Scatter(
        x=numbers,
        y=[scores[number] for number in numbers],
        mode="lines+markers",
        marker={
            "color": [ALARM if number == chosen else ACCENT for number in numbers],
            "size": [13 if number == chosen else 6 for number in numbers],
            "opacity": 1,
        },
        hovertemplate="%{x} clusters: %{y:.3f}<extra></extra>",
    )
    axis = _cluster_axis(len(numbers)) | {"title": "number of clusters"}
    return styled(go.Figure(line), 260, xaxis=axis, yaxis_title="score")


def plot_losses(history: Mapping[str, Sequence[float]]) -> go.Figure:
    """A trained model's `history_`, with a panel for each loss."""
    if not history:
        raise InputError("There are no losses to plot. Only ACTIVE and CCGC have a history_.")
    figure = make_subplots(cols=len(history), subplot_titles=list(map(literal, history)))
    for panel, losses in enumerate(history.values(), 1):
        epochs = np.arange(0, len(losses), len(losses) // _MOST_EPOCHS + 1)
        curve = np.asarray(losses, dtype=float)[epochs]
        figure.add_scatter(x=epochs + 1, y=curve, hoverinfo="x+y", row=1, col=panel)
    figure.update_annotations(font_size=13).update_xaxes(title="epoch")
    return styled(figure, 260, showlegend=False)


def plot_metadata(labels: ArrayLike, column: ArrayLike) -> go.Figure:
    """A column of the sample sheet by cluster: boxes for a measurement, shares for categories."""
    values = pd.Series(column)
    clusters = checked_labels(labels, len(values))
    axis = _cluster_axis(clusters.max() + 1)
    if is_measurement(values):
        boxes = [_box(n, group) for n, group in values.astype(float).groupby(clusters)]
        return styled(go.Figure(boxes), 300, xaxis=axis, showlegend=False)
    levels, colors = as_levels(values)
    codes = pd.Index(colors).get_indexer(levels)
    counts = (membership(codes).T @ membership(clusters)).toarray()
    bars = [
        go.Bar(y=row, name=literal(name, 24), marker_color=shade, hovertemplate="%{y:.0f}%")
        for (name, shade), row in zip(colors.items(), counts, strict=True)
    ]
    layout = {"barmode": "stack", "barnorm": "percent", "yaxis_ticksuffix": "%"}
    return styled(go.Figure(bars), 300, xaxis=axis, **layout)


def _box(cluster: int, values: pd.Series) -> go.Box:
    """Only five quantiles go into the figure, however many samples there are."""
    parts = {"lowerfence": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.95}
    quantiles = values.quantile(list(parts.values()))
    heights = {part: [quantiles[share]] for part, share in parts.items()}
    return go.Box(x=[cluster], name=str(cluster), marker_color=color(cluster), **heights)


def _cluster_axis(n_clusters: int) -> dict[str, Any]:
    return {"title": "cluster", "dtick": 1 if n_clusters <= 20 else None, "showgrid": False}


def _cluster_bars(heights: Array, title: str, form: str) -> go.Figure:
    colors = [color(cluster) for cluster in range(len(heights))]
    hover = f"cluster %{{x}}: {form}<extra></extra>"
    bars = go.Bar(y=heights, marker_color=colors, hovertemplate=hover)
    return styled(go.Figure(bars), 260, xaxis=_cluster_axis(len(heights)), yaxis_title=title)
