"""Figures of the clusters themselves: sizes, stability, their number, the tree, the training."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from nearkin.analysis.labels import checked_labels, cluster_sizes, common_parts
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.report.style import (
    ACCENT,
    ALARM,
    MUTED,
    Plot,
    cluster_axis,
    color,
    figure,
    literal,
    named_ticks,
    other_color,
    titled,
)

_MOST_EPOCHS = 1000


def plot_sizes(labels: ArrayLike) -> go.Figure:
    """Plot the number of samples in each cluster.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``.

    Returns
    -------
    plotly.graph_objects.Figure
        A bar for each cluster.

    Examples
    --------
    >>> from nearkin.report import plot_sizes
    >>> plot_sizes([0, 1, 0]).data[0].y.tolist()
    [2, 1]
    """
    return go.Figure(sizes_figure(cluster_sizes(checked_labels(labels))))


def sizes_figure(sizes: ArrayLike) -> Plot:
    return _cluster_bars(np.asarray(sizes), "Cluster sizes", "%{y:,}", titled("samples"))


def plot_stability(cluster_stability: Sequence[float]) -> go.Figure:
    """Plot how well each cluster comes back when the clustering is repeated.

    Parameters
    ----------
    cluster_stability : sequence of float
        The ``cluster_stability`` of a model's ``diagnose``, from 0 to 1.

    Returns
    -------
    plotly.graph_objects.Figure
        A bar for each cluster.

    Examples
    --------
    >>> from nearkin.report import plot_stability
    >>> plot_stability([0.9, 0.4]).layout.title.text
    'Stability of each cluster'
    """
    return go.Figure(stability_figure(cluster_stability))


def stability_figure(cluster_stability: Sequence[float]) -> Plot:
    axis = titled("stability", range=[0, 1.02])
    return _cluster_bars(
        np.asarray(cluster_stability), "Stability of each cluster", "%{y:.2f}", axis
    )


def plot_n_clusters(scores: Mapping[int, float], chosen: int | None = None) -> go.Figure:
    """Plot the score of each number of clusters that a fit tried.

    Parameters
    ----------
    scores : dict of int to float
        A model's ``n_clusters_scores_``. Higher is better.
    chosen : int, optional
        The number to mark, such as the model's ``n_clusters_``.

    Returns
    -------
    plotly.graph_objects.Figure
        A line over the numbers.

    Examples
    --------
    >>> from nearkin.report import plot_n_clusters
    >>> plot_n_clusters({2: 0.3, 3: 0.5, 4: 0.1}, chosen=3).data[0].y
    (0.3, 0.5, 0.1)
    """
    return go.Figure(n_clusters_figure(scores, chosen))


def n_clusters_figure(scores: Mapping[int, float], chosen: int | None) -> Plot:
    numbers = sorted(scores)
    line = {
        "x": numbers,
        "y": [scores[number] for number in numbers],
        "mode": "lines+markers",
        "marker": {
            "color": [ALARM if number == chosen else ACCENT for number in numbers],
            "size": [13 if number == chosen else 6 for number in numbers],
            "opacity": 1,
        },
        "hovertemplate": "%{x} clusters: %{y:.3f}<extra></extra>",
    }
    axis = cluster_axis(max(numbers, default=0), "number of clusters")
    return figure(line, "Score of each number of clusters", 280, xaxis=axis, yaxis=titled("score"))


def plot_tree(model: Any) -> go.Figure:
    """Plot how the clusters split, from the coarsest of a model's levels to the finest.

    Parameters
    ----------
    model : fitted estimator
        Its ``levels_`` are drawn, and its own level gives the colours.

    Returns
    -------
    plotly.graph_objects.Figure
        A row of blocks for each level. A block is a cluster, as wide as it has samples, and lies
        below the one that it is part of. Blocks that join several of the model's clusters are grey.

    Examples
    --------
    >>> import nearkin
    >>> views, _ = nearkin.evaluation.make_planted_views(60, 3, random_state=0)
    >>> model = nearkin.MultiViewClustering(3, random_state=0).fit(views)
    >>> nearkin.report.plot_tree(model).layout.title.text
    'The tree of clusters'
    """
    levels = model._labels_by_level()
    parts, examples = common_parts(levels.values())
    of_parts = {count: labels[examples] for count, labels in levels.items()}
    return go.Figure(tree_figure(of_parts, np.bincount(parts), model.n_clusters_))


def tree_figure(levels: Mapping[int, Array], sizes: Array, marked: int) -> Plot:
    """`levels` holds the clusters of parts with these `sizes`. `marked` gives the colours."""
    # Sorted from coarse to fine, every cluster's parts are one run.
    order = np.lexsort(list(levels.values())[::-1])
    order = order[levels[marked][order] >= 0]
    own = levels[marked][order]
    rows = []
    for depth, (count, clusters) in enumerate(levels.items()):
        starts = np.flatnonzero(np.diff(clusters[order], prepend=-2))
        widths = np.add.reduceat(sizes[order], starts)
        is_whole = np.minimum.reduceat(own, starts) == np.maximum.reduceat(own, starts)
        shades = [
            color(n) if whole else MUTED for n, whole in zip(own[starts], is_whole, strict=True)
        ]
        rows.append(
            {
                "type": "bar",
                "x": widths.tolist(),
                "y": [depth] * len(starts),
                "base": (widths.cumsum() - widths).tolist(),
                "text": clusters[order[starts]].tolist(),
                "customdata": widths.tolist(),
                "meta": count,
                "marker": {
                    "color": shades,
                    "opacity": 0.75,
                    "line": {"color": "white", "width": 1},
                },
                "orientation": "h",
                "textposition": "inside",
                "insidetextanchor": "middle",
                "textangle": 0,
                "hovertemplate": f"cluster %{{text}} of {count}: %{{customdata:,}}<extra></extra>",
            }
        )
    names = [f"{'▸ ' * (count == marked)}{count}" for count in levels]
    return figure(
        rows,
        "The tree of clusters",
        100 + 34 * len(levels),
        barmode="overlay",
        bargap=0.12,
        showlegend=False,
        uniformtext={"minsize": 11, "mode": "hide"},
        xaxis=titled("samples", showgrid=False),
        yaxis=named_ticks(names) | titled("clusters", autorange="reversed"),
    )


def plot_losses(history: Mapping[str, Sequence[float]]) -> go.Figure:
    """Plot the losses of a trained method, each over the epochs in which it was in use.

    Parameters
    ----------
    history : dict of str to sequence of float
        The ``history_`` of :class:`nearkin.ACTIVE` or :class:`nearkin.CCGC`, in which a loss that
        is not in use is 0 or NaN.

    Returns
    -------
    plotly.graph_objects.Figure
        A panel for each loss.

    Examples
    --------
    >>> from nearkin.report import plot_losses
    >>> plot_losses({"warm-up": [3.0, 2.0, 0.0]}).data[0].y.tolist()
    [3.0, 2.0, nan]
    """
    if not history:
        raise InputError("There are no losses to plot. Only ACTIVE and CCGC have a history_.")
    return go.Figure(losses_figure(history))


def losses_figure(history: Mapping[str, Sequence[float]]) -> Plot:
    curves = []
    axes = {}
    for panel, (name, losses) in enumerate(history.items(), 1):
        epochs = np.arange(0, len(losses), len(losses) // _MOST_EPOCHS + 1)
        curve = np.asarray(losses, dtype=float)[epochs]
        curve[curve == 0] = np.nan
        own = str(panel) if panel > 1 else ""
        look = {"yaxis": f"y{own}", "line": {"color": other_color(0)}, "hoverinfo": "x+y"}
        curves.append({"x": epochs + 1, "y": curve, **look})
        axes[f"yaxis{own}"] = titled(literal(name, 16), nticks=4)
    grid = {"rows": len(history), "columns": 1, "ygap": 0.2}
    layout = {"grid": grid, "xaxis": titled("epoch"), "showlegend": False, **axes}
    return figure(curves, "Losses in training", 100 + 100 * len(history), **layout)


def _cluster_bars(heights: Array, title: str, form: str, axis: dict[str, Any]) -> Plot:
    colors = [color(cluster) for cluster in range(len(heights))]
    hover = f"cluster %{{x}}: {form}<extra></extra>"
    bars = {"type": "bar", "y": heights, "marker": {"color": colors}, "hovertemplate": hover}
    return figure(bars, title, 260, xaxis=cluster_axis(len(heights)), yaxis=axis)
