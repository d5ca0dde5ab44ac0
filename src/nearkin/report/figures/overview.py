"""Figures of the whole result: sizes, stability, the number of clusters, the tree, the losses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nearkin.analysis.partitions import cluster_sizes, common_parts
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.ingest.columns.parsing import thinned
from nearkin.report.style import (
    ACCENT,
    ALARM,
    FRAME_HEIGHT,
    MOST_TICKS,
    MUTED,
    TICK_LETTERS,
    Key,
    Plot,
    bars,
    figure,
    keyed,
    level_keys,
    literal,
    named_axis,
    other_color,
    public,
    titled,
)

_BARS_HEIGHT = 260
_STABILITY_AXIS = titled("stability", range=[0, 1.02], hoverformat=".2f")

_DOT_SIZE = 6
_CHOSEN_DOT_SIZE = 13

_LEVEL_HEIGHT = 34
_BLOCKS = {
    "type": "bar",
    "orientation": "h",
    "textposition": "inside",
    "insidetextanchor": "middle",
    "textangle": 0,
    "hovertemplate": "cluster %{text} of %{meta}: %{x:,}<extra></extra>",
}
_BLOCK_MARKER = {"opacity": 0.75, "line": {"color": "white", "width": 1}}
_TREE_LAYOUT: Plot = {
    "barmode": "stack",
    "showlegend": False,
    "uniformtext": {"minsize": 11, "mode": "hide"},
    "xaxis": titled("samples", showgrid=False),
}

_MOST_EPOCHS = 1000
_LOSS_HEIGHT = 100
_LOSS_AXIS = {"nticks": 4, "rangemode": "tozero"}  # From 0, so that a small change looks small.
_STAGE_FRAME = {
    "yref": "paper",
    "y0": 0,
    "y1": 1,
    "line": {"color": MUTED, "dash": "dot", "width": 1},
}
_STAGE_LABEL = {"textposition": "top center", "yanchor": "bottom"}
# In the order in which they run, by the setting that holds their length.
_STAGES = {
    "stage_one_epochs": "stage i",
    "stage_two_epochs": "stage ii",
    "fine_tune_epochs": "fine-tuning",
    "warmup_epochs": "warm-up",
    "guided_epochs": "guided",
}
_STAGE_LABEL_MARGIN = 60
_STAGE_PARTS = 5  # A stage's last fifth is compared with the one before it.


@public
def plot_sizes(labels: ArrayLike, *, names: Sequence[str] | None = None) -> Plot:
    """Plot the number of samples in each cluster.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``.
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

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
    clusters, key = keyed(labels, names)
    axis = titled("samples", hoverformat=",d")
    return _cluster_bars(cluster_sizes(clusters), key, "Cluster sizes", axis)


@public
def plot_stability(
    cluster_stability: Sequence[float], *, names: Sequence[str] | None = None
) -> Plot:
    """Plot how well each cluster comes back when the clustering is repeated.

    Parameters
    ----------
    cluster_stability : sequence of float
        The ``cluster_stability`` of a model's ``diagnose``, from 0 to 1.
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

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
    key = keyed(range(len(cluster_stability)), names)[1]
    return _cluster_bars(cluster_stability, key, "Stability of each cluster", _STABILITY_AXIS)


def _cluster_bars(heights: Any, key: Key, title: str, axis: Plot) -> Plot:
    trace = bars(key.colors, y=heights, hoverinfo="x+y")
    return figure([trace], title, _BARS_HEIGHT, xaxis=key.axis(), yaxis=axis)


@public
def plot_n_clusters(scores: Mapping[int, float], chosen: int | None = None) -> Plot:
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
    numbers = sorted(scores)
    is_chosen = np.array(numbers) == chosen
    line = {
        "x": numbers,
        "y": [scores[number] for number in numbers],
        "mode": "lines+markers",
        "marker": {
            "color": np.where(is_chosen, ALARM, ACCENT),
            "size": np.where(is_chosen, _CHOSEN_DOT_SIZE, _DOT_SIZE),
            "opacity": 1,
        },
        "hovertemplate": "%{x} clusters: %{y:.3f}<extra></extra>",
    }
    step = 1 if max(numbers, default=0) <= MOST_TICKS else None
    axis = titled("number of clusters", showgrid=False, dtick=step)
    return figure([line], "Score of each number of clusters", xaxis=axis, yaxis=titled("score"))


@public
def plot_tree(model: Any) -> Plot:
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
    result = model.result_
    parts, clusters = common_parts(result.labels_by_level())
    return tree_figure(clusters, np.bincount(parts), level_keys(result), model.n_clusters_)


def tree_figure(
    clusters: Mapping[int, Array], sizes: Array, keys: Mapping[int, Key], marked: int
) -> Plot:
    """By level, `clusters` has that of each part of these `sizes`. The `marked` gives colours."""
    # Sorted from coarse to fine, every cluster's parts are one run.
    order = np.lexsort(list(clusters.values())[::-1])
    order = order[clusters[marked][order] >= 0]
    rows = []
    for depth, (count, labels) in enumerate(clusters.items()):
        blocks = pd.unique(labels[order]).tolist()
        spans = [set(clusters[marked][labels == block]) for block in blocks]
        shades = [MUTED if len(own) > 1 else keys[marked].colors[min(own)] for own in spans]
        rows.append(
            {
                "x": np.bincount(labels[order], sizes[order])[blocks],
                "y": [depth] * len(blocks),
                "text": [literal(keys[count].titles[block], TICK_LETTERS) for block in blocks],
                "customdata": blocks,
                "meta": count,
                "marker": {"color": shades, **_BLOCK_MARKER},
                **_BLOCKS,
            }
        )
    names = [f"▸ {count}" if count == marked else count for count in clusters]
    axis = titled("clusters", autorange="reversed", **named_axis(names))
    height = FRAME_HEIGHT + _LEVEL_HEIGHT * len(clusters)
    return figure(rows, "The tree of clusters", height, yaxis=axis, **_TREE_LAYOUT)


@public
def plot_losses(
    history: Mapping[str, Sequence[float]], settings: Mapping[str, Any] | None = None
) -> Plot:
    """Plot the losses of a trained method, each over the epochs in which it was in use.

    Parameters
    ----------
    history : dict of str to sequence of float
        The ``history_`` of :class:`nearkin.ACTIVE` or :class:`nearkin.CCGC`, in which a loss that
        is not in use is 0 or NaN.
    settings : dict, optional
        The model's ``choices_["settings"]``, to mark the stages.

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
    curves = []
    axes = {"xaxis": titled("epoch")}
    for panel, (name, losses) in enumerate(history.items(), 1):
        curve = thinned(pd.Series(losses, dtype=float), _MOST_EPOCHS).replace(0, np.nan)
        line = {"color": other_color(0)}
        curves.append({"x": curve.index + 1, "y": curve, "yaxis": f"y{panel}", "line": line})
        axes[f"yaxis{panel}"] = titled(literal(name, TICK_LETTERS), **_LOSS_AXIS)
    frames = [
        {
            "x0": own.start,
            "x1": own.stop,
            "label": {"text": own.name, **_STAGE_LABEL},
            **_STAGE_FRAME,
        }
        for own in training_stages(history, settings or {})
    ]
    return figure(
        curves,
        "Losses in training",
        FRAME_HEIGHT + _LOSS_HEIGHT * len(history),
        grid={"rows": len(history), "columns": 1},
        showlegend=False,
        shapes=frames,
        margin={"t": _STAGE_LABEL_MARGIN},
        **axes,
    )


class TrainedStage(NamedTuple):
    name: str
    setting: str
    start: int  # The number of epochs before it.
    stop: int
    # How far the total loss still moved at its end, as a share of its largest size in the stage.
    # None if the stage is too short to tell.
    change: float | None


def training_stages(
    history: Mapping[str, Sequence[float]], settings: Mapping[str, Any]
) -> list[TrainedStage]:
    """The stages that had any epochs."""
    stages = []
    start = 0
    for setting, name in _STAGES.items():
        if n_epochs := settings.get(setting):
            total = np.array(history.get("total", ())[start : start + n_epochs])
            stages.append(TrainedStage(name, setting, start, start + n_epochs, _late_change(total)))
            start += n_epochs
    return stages


def _late_change(losses: Array) -> float | None:
    if len(losses) < 2 or not losses.any():
        return None
    *_, before, last = np.array_split(losses, min(_STAGE_PARTS, len(losses)))
    return (last.mean() - before.mean()) / np.abs(losses).max()
