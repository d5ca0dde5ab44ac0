"""Samples as dots on a plane: a flat map of the embedding, and a section of tissue."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.partitions import checked_labels
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.numerics.rows import covering_rows
from nearkin.report.style import (
    FAINT,
    MAP_HEIGHT,
    TITLE_LETTERS,
    VEIL,
    Key,
    Plot,
    as_levels,
    color,
    figure,
    literal,
)
from nearkin.report.tsne import flatten, placed_among

MAX_POINTS = 6000
_FEWEST_OF_A_CLUSTER = 30
# In pixels: the width that the dots would fill as a square, and a dot's largest size.
_MAP_DOTS = (250, 11)
_TISSUE_DOTS = (400, 12)
_SMALLEST_DOT = 4
_OPACITY = 0.85
_FITTED_OPACITY = 0.2
_COLOR_SCALE = {"colorscale": "Viridis", "colorbar": {"thickness": 12, "len": 0.6}}
_MOST_NUMBERS = 60
_NUMBER = {"showarrow": False, "font": {"size": 14, "weight": 700}, "bgcolor": VEIL}
_MENU = {
    "type": "buttons",
    "direction": "right",
    "bordercolor": FAINT,
    "x": 1,
    "xanchor": "right",
    "y": 1,
    "yanchor": "bottom",
}


def plot_map(
    embedding: ArrayLike,
    labels: ArrayLike,
    *,
    ids: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    known: ArrayLike | None = None,
    random_state: int = 0,
) -> go.Figure:
    """Plot a t-SNE map of an embedding.

    At most 6,000 samples are drawn, at random but with some of every cluster. Unassigned ones are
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
    clusters = checked_labels(labels, len(points))
    names = checked_names(len(points), ids, confidence=confidence, known=known)
    rows = drawn_rows(clusters, MAX_POINTS, random_state)
    flat = flatten(points[rows], random_state)
    dots = sample_dots(flat, clusters[rows], names[rows], dot_size(len(rows)))
    colorings = {"Cluster": by_cluster(dots)}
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
    middles = dots.groupby("cluster")[["x", "y"]].median().loc[0 : _MOST_NUMBERS - 1]
    numbers = [{"text": str(n), "x": x, "y": y, **_NUMBER} for n, x, y in middles.itertuples()]
    return go.Figure(plane(traces, "Map of the samples", annotations=numbers, updatemenus=menus))


def overlay_figure(
    embedding: Array, labels: Array, key: Key, further: Array, groups: Array, ids: Array
) -> Plot:
    """The map of the fitted samples, faint, and further ones over it, coloured by their `groups`.

    Each lies among its nearest fitted samples, however far it is from them. With no fitted
    samples, as in an anonymous model, the further ones get a map of their own.
    """
    rows = drawn_rows(groups, MAX_POINTS)
    traces = []
    if len(labels):
        fitted = mapped_rows(labels, np.arange(len(labels)))
        flat = flatten(embedding[fitted], 0)
        places = placed_among(embedding[fitted], flat, further[rows])
        behind = _dots(flat, labels[fitted], ["fitted"] * len(flat))
        traces = keyed_dots(behind, key, opacity=_FITTED_OPACITY)
    else:
        places = flatten(further[rows], 0)
    dots = _dots(places, groups[rows], ids[rows])
    over = keyed_dots(dots, key, symbol="diamond", line={"width": 1, "color": "white"})
    under = [trace | {"showlegend": False} for trace in traces]
    return plane(under + over, "New samples on the map")


def mapped_rows(labels: Array, rows: Array) -> Array:
    """Those of the rows that the map draws. Without evidence, a sample has no place on it."""
    rows = rows[labels[rows] >= 0]
    return rows[drawn_rows(labels[rows], MAX_POINTS)]


def _dots(places: Array, labels: Array, ids: Any) -> pd.DataFrame:
    return sample_dots(places, labels, ids, dot_size(len(labels))).assign(
        text=list(map(literal, ids))
    )


def keyed_dots(dots: pd.DataFrame, key: Key, **marker: Any) -> list[Plot]:
    return [_trace(own, **key.trace(n, **marker)) for n, own in dots.groupby("cluster")]


def plot_tissue(
    coordinates: ArrayLike, labels: ArrayLike, *, ids: ArrayLike | None = None
) -> go.Figure:
    """Plot one section of tissue, to scale and coloured by domain.

    Parameters
    ----------
    coordinates : array-like of shape (n_samples, 2) or (n_samples, 3)
        The positions. Of three axes, the two widest are drawn.
    labels : array-like of shape (n_samples,)
        Domains numbered from 0, such as a model's ``labels_``.
    ids : array-like of shape (n_samples,), optional
        The names to show under the pointer.

    Returns
    -------
    plotly.graph_objects.Figure
        At most 6,000 of the spots or cells, at random but with some of every domain.

    Examples
    --------
    >>> from nearkin.report import plot_tissue
    >>> [dots.name for dots in plot_tissue([[0, 0], [0, 1], [5, 0]], [0, 0, 1]).data]
    ['0', '1']
    """
    places = np.asarray(coordinates, dtype=float)
    if places.ndim != 2 or places.shape[1] not in (2, 3):
        raise InputError(f"coordinates must have 2 or 3 columns. Their shape is {places.shape}.")
    names = checked_names(len(places), ids)
    clusters = checked_labels(labels, len(places))
    rows = drawn_rows(clusters, MAX_POINTS)
    size = dot_size(len(rows), is_tissue=True)
    dots = sample_dots(tissue_plane(places)[rows], clusters[rows], names[rows], size)
    return go.Figure(plane(by_cluster(dots), "Domains", to_scale=True))


def checked_names(n_samples: int, ids: ArrayLike | None, **others: Any) -> Array:
    """The ids, or else the row numbers. The `others` only have their lengths checked."""
    for name, column in {"ids": ids, **others}.items():
        if column is not None and np.shape(column) != (n_samples,):
            raise InputError(f"{name} must hold one value for each of the {n_samples:,} samples.")
    return np.arange(n_samples) if ids is None else np.asarray(ids)


def plane(
    traces: list[Plot], title: str, height: int = MAP_HEIGHT, to_scale: bool = False, **layout: Any
) -> Plot:
    """A figure without axes."""
    hidden = {"visible": False}
    upright = {**hidden, "scaleanchor": "x"} if to_scale else hidden
    return figure(traces, title, height, xaxis=hidden, yaxis=upright, **layout)


def tissue_plane(places: Array) -> Array:
    widest = np.sort(np.argsort(-np.ptp(places, axis=0), kind="stable")[:2])
    return (places - places.min(axis=0))[:, widest]  # Small enough for single precision.


def drawn_rows(labels: Array, limit: int, random_state: int = 0) -> Array:
    """Random rows in their order, with a few of every cluster, so that a rare one is not lost."""
    rng = np.random.default_rng(random_state)
    return covering_rows(labels + 1, limit, rng, _FEWEST_OF_A_CLUSTER)


def dot_size(n_points: int, is_tissue: bool = False) -> float:
    width, largest = _TISSUE_DOTS if is_tissue else _MAP_DOTS
    return float(np.clip(width / np.sqrt(n_points or 1), _SMALLEST_DOT, largest))


def sample_dots(places: Array, labels: Array, ids: Any, size: Array | float) -> pd.DataFrame:
    """What the traces are cut from. `places` is samples by 2, and `size` is one or each dot's."""
    x, y = places.T
    texts = [f"{literal(name)}<br>cluster {n}" for name, n in zip(ids, labels, strict=True)]
    return pd.DataFrame({"x": x, "y": y, "text": texts, "size": size, "cluster": labels})


def by_cluster(dots: pd.DataFrame) -> list[Plot]:
    return [
        _trace(own, {"color": color(n)}, name=str(n) if n >= 0 else "unassigned")
        for n, own in dots.groupby("cluster")
    ]


def _by_level(dots: pd.DataFrame, column: pd.Series) -> list[Plot]:
    """Squares, so that a label is not taken for a cluster."""
    levels, colors = as_levels(column)
    return [
        _trace(
            dots[levels == n],
            {"color": shade, "symbol": "square"},
            name=literal(name, TITLE_LETTERS),
        )
        for n, (name, shade) in enumerate(colors.items())
    ]


def _by_value(dots: pd.DataFrame, column: pd.Series) -> list[Plot]:
    marker = {"color": column.astype(float), **_COLOR_SCALE}
    template = "%{text}<br>%{marker.color:.3g}<extra></extra>"
    return [_trace(dots, marker, showlegend=False, hovertemplate=template)]


def _trace(dots: pd.DataFrame, marker: Plot, **settings: Any) -> Plot:
    return {
        **dots.drop(columns=["size", "cluster"]),
        "marker": {"opacity": _OPACITY, "size": dots["size"], **marker},
        "mode": "markers",
        "hoverinfo": "text+name",
        "showlegend": True,
        **settings,
    }
