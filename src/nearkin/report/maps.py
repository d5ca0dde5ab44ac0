"""The embedding as a flat map."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from nearkin.analysis.associations import is_measurement
from nearkin.analysis.labels import checked_labels
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.report.columns import as_levels
from nearkin.report.style import FAINT, PALETTE, color, literal, styled

MAX_POINTS = 6000
_LANDMARKS = 1000
_FEWEST_OF_A_CLUSTER = 10


def plot_map(
    embedding: ArrayLike,
    labels: ArrayLike,
    *,
    ids: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    known: ArrayLike | None = None,
    random_state: int = 0,
) -> go.Figure:
    """A t-SNE map of at most 6,000 samples, with `ids` on hover.

    Buttons colour it by cluster and, where they are given, by `confidence` or the `known` labels.
    """
    points = np.asarray(embedding)
    clusters = checked_labels(labels, len(points))
    for name, column in {"ids": ids, "confidence": confidence, "known": known}.items():
        if column is not None and np.shape(column) != clusters.shape:
            raise InputError(f"{name} must hold one value for each of the {len(points):,} samples.")
    rows = sample_rows(clusters, MAX_POINTS, np.random.default_rng(random_state))
    colorings = {"Cluster": pd.Series(clusters[rows], dtype="category")}
    if confidence is not None:
        colorings["Confidence"] = pd.Series(np.asarray(confidence, dtype=float)[rows])
    if known is not None:
        colorings["Label"] = pd.Series(known).iloc[rows]
    names = rows if ids is None else np.asarray(ids)[rows]
    hover = np.array(
        [f"{literal(n)}<br>cluster {clusters[r]}" for n, r in zip(names, rows, strict=True)]
    )
    flat = flatten(points[rows], random_state)

    figure = go.Figure()
    for title, column in colorings.items():
        figure.add_traces(_traces(flat, hover, title, column))
    figure.for_each_trace(lambda trace: trace.update(visible=trace.meta == "Cluster"))
    buttons = [
        {"label": title, "args": [{"visible": [trace.meta == title for trace in figure.data]}]}
        for title in colorings
    ]
    menu = {"type": "buttons", "direction": "right", "buttons": buttons, "bordercolor": FAINT}
    place = {"x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom"}
    menus = [menu | place] if len(buttons) > 1 else []
    figure.update_layout(updatemenus=menus, annotations=_cluster_numbers(flat, clusters[rows]))
    return styled(figure, 520, xaxis_visible=False, yaxis_visible=False)


def sample_rows(labels: Array, limit: int, rng: np.random.Generator) -> Array:
    """Random rows, with a few of every cluster first, so that a rare one is not lost."""
    order = rng.permutation(len(labels))
    turn = pd.Series(order).groupby(labels[order]).cumcount().to_numpy()
    return order[np.argsort(np.minimum(turn, _FEWEST_OF_A_CLUSTER), kind="stable")[:limit]]


def flatten(points: Array, random_state: int) -> Array:
    """t-SNE of the first rows. Each later row goes among the nearest of those."""
    landmarks, others = points[:_LANDMARKS], points[_LANDMARKS:]
    if points.shape[1] < 3 or len(np.unique(landmarks, axis=0)) < 4:
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    perplexity = min(25, (len(landmarks) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=450, angle=0.8, random_state=random_state)
    flat = tsne.fit_transform(landmarks)
    if not len(others):
        return flat
    near = flat[NearestNeighbors(n_neighbors=5).fit(landmarks).kneighbors(others)[1]]
    # A plain mean would strand a point between two islands, so stay on the nearest one's.
    apart = np.linalg.norm(near - near[:, :1], axis=2)
    weights = np.random.default_rng(random_state).random(apart.shape)
    weights *= apart <= np.median(apart, axis=1, keepdims=True)
    placed = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), near)
    return np.vstack([flat, placed])


def _cluster_numbers(flat: Array, clusters: Array) -> list[dict[str, Any]]:
    """Each cluster's number at its middle, while the colours last."""
    middles = pd.DataFrame(flat).groupby(clusters).median()[: len(PALETTE)]
    look = {"showarrow": False, "font": {"size": 15, "weight": 700}, "bgcolor": "#ffffffb0"}
    return [
        {"text": str(cluster), "x": x, "y": y, **look} for cluster, x, y in middles.itertuples()
    ]


def _traces(flat: Array, hover: Array, title: str, column: pd.Series) -> list[go.Scatter]:
    size = np.clip(250 / np.sqrt(len(flat)), 4, 11)

    def dots(rows: Any, marker: dict[str, Any], **details: Any) -> go.Scatter:
        x, y = flat[rows].astype(np.float32).T
        marker = {"size": size, "opacity": 0.85, **marker}
        shared = {"mode": "markers", "hoverinfo": "text+name", "meta": title}
        return go.Scatter(x=x, y=y, text=hover[rows], marker=marker, **shared, **details)

    if title == "Confidence" or is_measurement(column):
        values = column.to_numpy(dtype=np.float32, na_value=np.nan)
        scale = {
            "color": values,
            "colorscale": "Viridis",
            "colorbar": {"thickness": 12, "len": 0.6},
        }
        template = "%{text}<br>%{marker.color:.3g}<extra></extra>"
        return [dots(slice(None), scale, showlegend=False, hovertemplate=template)]
    if title == "Cluster":
        groups = [(str(n), color(n), column == n) for n in column.cat.categories]
    else:
        levels, colors = as_levels(column)
        groups = [(name, shade, levels == name) for name, shade in colors.items()]
    return [
        dots(np.asarray(rows), {"color": shade}, name=literal(name, 28), showlegend=True)
        for name, shade, rows in groups
    ]
