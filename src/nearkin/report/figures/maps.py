"""Samples as dots on a plane: a flat map of the embedding, and a section of tissue."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nearkin.analysis.associations import is_measurement
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.ingest.columns.parsing import thinned
from nearkin.model.anonymity import FEWEST
from nearkin.numerics.kmeans import small_groups
from nearkin.numerics.rows import ranks_within, row_shares
from nearkin.report.style import (
    Key,
    Plot,
    as_levels,
    figure,
    keyed,
    literal,
    literals,
    public,
)
from nearkin.report.tsne import flatten, placed_among

MAX_POINTS = 6000
_FEWEST_OF_A_CLUSTER = 30
_MOST_STRETCH = 4  # So many times its limit may a map grow, to show those of every cluster.
_HEIGHT = 560
# In pixels: the width that the dots would fill as a square, and a dot's largest size.
_MAP_DOTS = (250, 11)
_TISSUE_DOTS = (400, 12)
_SMALLEST_DOT = 4
_OPACITY = 0.85
_FITTED_OPACITY = 0.2
_COLOR_SCALE = {"colorscale": "Viridis", "colorbar": {"thickness": 12, "len": 0.6}}
_MOST_NUMBERS = 60
_TRIED_PLACES = 40
_REACH = 0.15  # Of a cluster's number, in standard deviations of the map.
# On a short stalk, or it would cover a tight cluster.
_NUMBER = {"ax": 0, "ay": -22, "font": {"size": 14, "weight": 700}, "bgcolor": "#ffffffb3"}
_MENU = {"type": "buttons", "direction": "right", "x": 1, "y": 1, "yanchor": "bottom"}


@public
def plot_map(
    embedding: ArrayLike,
    labels: ArrayLike,
    *,
    ids: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    known: ArrayLike | None = None,
    random_state: int = 0,
    names: Sequence[str] | None = None,
) -> Plot:
    """Plot a t-SNE map of an embedding.

    At most 6,000 samples are drawn, at random but with 30 of every cluster. Unassigned ones are
    grey.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_axes)
        Such as a model's ``embedding_``.
    labels : array-like of shape (n_samples,)
        Clusters numbered from 0, such as a model's ``labels_``.
    ids : array-like of shape (n_samples,), optional
        The names to show under the pointer.
    confidence : array-like of shape (n_samples,), optional
        A model's ``confidence_``, which a button then colours the map by.
    known : array-like of shape (n_samples,), optional
        Known labels, or any feature or column, which another button colours the map by.
    random_state : int, default=0
        The seed of the sample and of t-SNE.
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

    Returns
    -------
    plotly.graph_objects.Figure
        The map, coloured by cluster.

    Examples
    --------
    >>> from nearkin.report import plot_map
    >>> figure = plot_map([[0, 1], [0, 2], [5, 5]], [0, 0, 1], known=["a", "a", "b"])
    >>> [button.label for button in figure.layout.updatemenus[0].buttons]
    ['Cluster', 'Label']
    """
    points = np.asarray(embedding)
    clusters, key = keyed(labels, names, len(points))
    shown = checked_ids(len(points), ids, confidence=confidence, known=known)
    rows = drawn_rows([clusters], MAX_POINTS, random_state)
    dots = sample_dots(flatten(points[rows], random_state), clusters[rows], shown[rows])
    colorings = {"Cluster": by_cluster(dots, key)}
    if confidence is not None:
        colorings["Confidence"] = _by_value(dots, pd.Series(confidence).iloc[rows])
    if known is not None:
        column = pd.Series(known).iloc[rows]
        colorings["Label"] = (_by_value if is_measurement(column) else _by_level)(dots, column)
    traces = [
        trace | {"meta": title, "visible": title == "Cluster"}
        for title, own in colorings.items()
        for trace in own
    ]
    buttons = [
        {"label": title, "args": [{"visible": [trace["meta"] == title for trace in traces]}]}
        for title in colorings
    ]
    menus = [{"buttons": buttons, **_MENU}] if len(buttons) > 1 else []
    numbers = [_number(dots, n) for n in range(_MOST_NUMBERS) if n in clusters[rows]]
    return plane(traces, "Map of the samples", annotations=numbers, updatemenus=menus)


def _number(dots: pd.DataFrame, cluster: int) -> Plot:
    """It stands where its cluster most outnumbers the others. The middle may be another's."""
    places = dots[["x", "y"]].to_numpy() @ [1, 1j]
    is_own = dots["cluster"].to_numpy() == cluster
    tried = thinned(places[is_own], _TRIED_PLACES)
    is_near = np.abs(tried[:, None] - places) <= _REACH * places.std()
    best = tried[np.argmax(is_near @ (2 * is_own - 1))]
    return {"text": str(cluster), "x": best.real, "y": best.imag, **_NUMBER}


def overlay_figure(
    embedding: Array, labels: Array, key: Key, further: Array, groups: Array, ids: Array
) -> Plot:
    """The map of the fitted samples, faint, and further ones over it, coloured by their `groups`.

    Each lies among its nearest fitted samples, however far it is from them. With no fitted
    samples, as in an anonymous model, the further ones get a map of their own.
    """
    rows = drawn_rows([groups], MAX_POINTS)
    traces = []
    if len(labels):
        fitted = mapped_rows([labels])
        flat = flatten(embedding[fitted], 0)
        places = placed_among(embedding[fitted], flat, further[rows])
        behind = sample_dots(flat, labels[fitted], ["fitted"] * len(flat))
        faint = by_cluster(behind, key, opacity=_FITTED_OPACITY)
        traces = [trace | {"showlegend": False} for trace in faint]
    else:
        places = flatten(further[rows], 0)
    dots = sample_dots(places, groups[rows], ids[rows])
    traces += by_cluster(dots, key, symbol="diamond")
    return plane(traces, "New samples on the map")


@public
def plot_tissue(
    coordinates: ArrayLike,
    labels: ArrayLike,
    *,
    ids: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> Plot:
    """Plot one section of tissue, to scale and coloured by domain.

    Parameters
    ----------
    coordinates : array-like of shape (n_samples, 2) or (n_samples, 3)
        The positions. Of three axes, the two widest are drawn.
    labels : array-like of shape (n_samples,)
        Domains numbered from 0, such as a model's ``labels_``.
    ids : array-like of shape (n_samples,), optional
        The names to show under the pointer.
    names : sequence of str, optional
        The clusters' names, such as a model's ``cluster_names_``.

    Returns
    -------
    plotly.graph_objects.Figure
        At most 6,000 of the spots or cells, at random but with 30 of every domain.

    Examples
    --------
    >>> from nearkin.report import plot_tissue
    >>> [dots.name for dots in plot_tissue([[0, 0], [0, 1], [5, 0]], [0, 0, 1]).data]
    ['0', '1']
    """
    places = np.asarray(coordinates, dtype=float)
    if places.ndim != 2 or places.shape[1] not in (2, 3):
        raise InputError(f"coordinates must have 2 or 3 columns. Their shape is {places.shape}.")
    clusters, key = keyed(labels, names, len(places))
    rows = drawn_rows([clusters], MAX_POINTS)
    shown = checked_ids(len(places), ids)
    dots = sample_dots(tissue_plane(places)[rows], clusters[rows], shown[rows], is_tissue=True)
    return plane(by_cluster(dots, key), "Domains", to_scale=True)


def checked_ids(n_samples: int, ids: ArrayLike | None, **others: Any) -> Array:
    """The ids, or else the row numbers. The `others` only have their lengths checked."""
    for name, column in {"ids": ids, **others}.items():
        if column is not None and np.shape(column) != (n_samples,):
            raise InputError(f"{name} must hold one value for each of the {n_samples:,} samples.")
    return np.arange(n_samples) if ids is None else np.asarray(ids)


def plane(
    traces: list[Plot], title: str, height: int = _HEIGHT, to_scale: bool = False, **layout: Any
) -> Plot:
    """A figure without axes."""
    hidden = {"visible": False}
    upright = {**hidden, "scaleanchor": to_scale and "x"}
    return figure(traces, title, height, xaxis=hidden, yaxis=upright, **layout)


def tissue_plane(places: Array) -> Array:
    widest = np.sort(np.argsort(-np.ptp(places, axis=0), kind="stable")[:2])
    return (places - places.min(axis=0))[:, widest]  # Small enough for single precision.


def drawn_rows(levels: Sequence[Array], limit: int, random_state: int = 0) -> Array:
    """Random rows in their order, with some of every cluster, so that a rare one is not lost.

    The clusters of the last of the `levels` get theirs even past the limit.
    """
    order = np.random.default_rng(random_state).permutation(len(levels[0]))
    ranks = [ranks_within(labels[order] + 1).clip(max=_FEWEST_OF_A_CLUSTER) for labels in levels]
    n_promised = np.count_nonzero(ranks[-1] < _FEWEST_OF_A_CLUSTER)
    return np.sort(order[np.lexsort(ranks)[: np.clip(n_promised, limit, _MOST_STRETCH * limit)]])


def mapped_rows(levels: Sequence[Array]) -> Array:
    """Without evidence, a sample has no place among the others."""
    rows = np.flatnonzero(levels[0] >= 0)
    return rows[drawn_rows([labels[rows] for labels in levels], MAX_POINTS)]


def pooled(points: Array, labels: Array) -> tuple[Array, Array]:
    """For an anonymous page: the mean of each few neighbours of one label, and that label."""
    if not len(labels):
        return points, labels
    groups = small_groups(points, FEWEST, labels)
    groups = groups[groups.sum(axis=1) >= FEWEST]
    return row_shares(groups) @ points, labels[groups.indices[groups.indptr[:-1]]]


def dot_size(n_points: int, is_tissue: bool) -> float:
    width, largest = _TISSUE_DOTS if is_tissue else _MAP_DOTS
    return float(np.clip(width / np.sqrt(n_points or 1), _SMALLEST_DOT, largest))


def sample_dots(places: Array, labels: Array, ids: Any, is_tissue: bool = False) -> pd.DataFrame:
    """What the traces are cut from. `places` is samples by 2."""
    dots = pd.DataFrame(places, columns=["x", "y"])
    size = dot_size(len(dots), is_tissue)
    return dots.assign(text=list(map(literal, ids)), size=size, cluster=labels)


def by_cluster(dots: pd.DataFrame, key: Key, **marker: Any) -> list[Plot]:
    return [_trace(own, **key.trace(n, **marker)) for n, own in dots.groupby("cluster")]


def _by_level(dots: pd.DataFrame, column: pd.Series) -> list[Plot]:
    """Squares, so that a label is not taken for a cluster."""
    levels, colors = as_levels(column)
    return [
        _trace(dots[levels == n], {"color": shade, "symbol": "square"}, name=name)
        for n, (name, shade) in enumerate(zip(literals(colors), colors.values(), strict=True))
    ]


def _by_value(dots: pd.DataFrame, column: pd.Series) -> list[Plot]:
    marker = {"color": column.astype(float), **_COLOR_SCALE}
    template = "%{text}<br>%{marker.color:.4~r}<extra></extra>"
    return [_trace(dots, marker, showlegend=False, hovertemplate=template)]


def _trace(dots: pd.DataFrame, marker: Plot, **settings: Any) -> Plot:
    return {
        **dots.drop(columns=["size", "cluster"]),
        "marker": {"opacity": _OPACITY, "size": dots["size"], "line": {"width": 0}, **marker},
        "mode": "markers",
        "hoverinfo": "text+name",
        "showlegend": True,
        **settings,
    }
