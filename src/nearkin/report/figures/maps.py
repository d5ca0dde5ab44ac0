"""Samples as dots on a plane: a flat map of the embedding, and a section of tissue."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.labels import checked_labels
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.report.columns import as_levels
from nearkin.report.style import FAINT, VEIL, Plot, color, figure, literal
from nearkin.report.tsne import flatten

MAX_POINTS = 6000
PLANE: dict[str, Any] = {"xaxis": {"visible": False}, "yaxis": {"visible": False}}
TO_SCALE = PLANE | {"yaxis": {"visible": False, "scaleanchor": "x"}}
_FEWEST_OF_A_CLUSTER = 30
_MOST_NUMBERS = 60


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
    _check_lengths(len(points), ids=ids, confidence=confidence, known=known)
    rows = drawn_rows(clusters, MAX_POINTS, np.random.default_rng(random_state))
    flat = flatten(points[rows], random_state)
    size = dot_size(len(rows))
    names = rows if ids is None else np.asarray(ids)[rows]
    hover = _hover(names, clusters[rows])
    colorings = {"Cluster": cluster_dots(flat, clusters[rows], names, size)}
    if confidence is not None:
        colorings["Confidence"] = _scale_dots(flat, hover, size, pd.Series(confidence).iloc[rows])
    if known is not None:
        column = pd.Series(known).iloc[rows]
        dots = _scale_dots if is_measurement(column) else _level_dots
        colorings["Label"] = dots(flat, hover, size, column)
    traces = [
        trace | {"meta": title, "visible": title == "Cluster"}
        for title, own in colorings.items()
        for trace in own
    ]
    buttons = [
        {"label": title, "args": [{"visible": [trace["meta"] == title for trace in traces]}]}
        for title in colorings
    ]
    menu = {"type": "buttons", "direction": "right", "buttons": buttons, "bordercolor": FAINT}
    place = {"x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}
    layout = {"updatemenus": [menu | place] if len(buttons) > 1 else [], **PLANE}
    numbers = cluster_numbers(flat, clusters[rows])
    return go.Figure(figure(traces, "Map of the samples", 540, annotations=numbers, **layout))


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
    _check_lengths(len(places), ids=ids)
    names = np.arange(len(places)) if ids is None else np.asarray(ids)
    clusters = checked_labels(labels, len(places))
    rows = drawn_rows(clusters, MAX_POINTS, np.random.default_rng(0))
    dots = cluster_dots(
        tissue_plane(places)[rows], clusters[rows], names[rows], spot_size(len(rows))
    )
    return go.Figure(figure(dots, "Domains", 540, **TO_SCALE))


def tissue_plane(places: Array) -> Array:
    widest = np.sort(np.argsort(-np.ptp(places, axis=0), kind="stable")[:2])
    return (places - places.min(axis=0))[:, widest]  # Small enough for single precision.


def spot_size(n_points: int) -> float:
    return float(np.clip(400 / np.sqrt(n_points), 4, 12))


def drawn_rows(labels: Array, limit: int, rng: np.random.Generator) -> Array:
    """Random rows, with a few of every cluster first, so that a rare one is not lost."""
    order = rng.permutation(len(labels))
    turn = pd.Series(order).groupby(labels[order]).cumcount().to_numpy()
    return order[np.argsort(np.minimum(turn, _FEWEST_OF_A_CLUSTER), kind="stable")[:limit]]


def dot_size(n_points: int) -> float:
    return float(np.clip(250 / np.sqrt(n_points), 4, 11))


def cluster_numbers(flat: Array, clusters: Array) -> list[dict[str, Any]]:
    """The number of each of the first clusters, at its middle."""
    middles = pd.DataFrame(flat).groupby(clusters).median().loc[0 : _MOST_NUMBERS - 1]
    look = {"showarrow": False, "font": {"size": 14, "weight": 700}, "bgcolor": VEIL}
    return [
        {"text": str(cluster), "x": x, "y": y, **look} for cluster, x, y in middles.itertuples()
    ]


def cluster_dots(flat: Array, labels: Array, ids: Any, size: Any) -> list[Plot]:
    hover = _hover(ids, labels)
    traces = []
    for cluster in np.unique(labels).tolist():
        rows = labels == cluster
        marker = {"color": color(cluster), "size": size[rows] if np.ndim(size) else size}
        name = str(cluster) if cluster >= 0 else "unassigned"
        traces.append(_dots(flat[rows], hover[rows], marker, name=name))
    return traces


def _level_dots(flat: Array, hover: Array, size: float, column: pd.Series) -> list[Plot]:
    """Squares, so that a label is not taken for a cluster."""
    levels, colors = as_levels(column)
    traces = []
    for name, shade in colors.items():
        rows = levels == name
        marker = {"color": shade, "size": size, "symbol": "square"}
        traces.append(_dots(flat[rows], hover[rows], marker, name=literal(name, 28)))
    return traces


def _scale_dots(flat: Array, hover: Array, size: float, column: pd.Series) -> list[Plot]:
    values = column.to_numpy(dtype=np.float32, na_value=np.nan)
    scale = {"color": values, "colorscale": "Viridis", "colorbar": {"thickness": 12, "len": 0.6}}
    template = "%{text}<br>%{marker.color:.3g}<extra></extra>"
    return [_dots(flat, hover, scale | {"size": size}, showlegend=False, hovertemplate=template)]


def _dots(flat: Array, hover: Array, marker: dict[str, Any], **details: Any) -> Plot:
    x, y = flat.astype(np.float32).T
    look = {"mode": "markers", "hoverinfo": "text+name", "showlegend": True} | details
    return {"x": x, "y": y, "text": hover, "marker": {"opacity": 0.85, **marker}, **look}


def _hover(ids: Any, labels: Array) -> Array:
    return np.array(
        [f"{literal(name)}<br>cluster {n}" for name, n in zip(ids, labels, strict=True)]
    )


def _check_lengths(n_samples: int, **columns: Any) -> None:
    for name, column in columns.items():
        if column is not None and np.shape(column) != (n_samples,):
            raise InputError(f"{name} must hold one value for each of the {n_samples:,} samples.")
