"""What drives a result: the views behind each sample, the features behind each axis, the links."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.random import default_rng
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.matrices import TINY
from nearkin.numerics.rows import in_blocks, row_lengths, sample_rows

LEARNED_ROWS = 20_000
CORRELATED_ROWS = 2000
CORRELATED_COLUMNS = 2048  # At a time.
FEATURES_AN_AXIS = 10
CONSTANT = 1e-13  # Of a column's squares: the rounding error of their sum.


def view_shares(points: Iterable[Array], present: Array, weights: Array, embedding: Array) -> Array:
    """Samples by views: each view's part in what makes a sample like those embedded near it.

    With the views side by side, the likeness of samples i and j is the sum over the views of
    w² x_i·x_j. A view's part is its term, averaged over the other samples j with e_i·e_j as their
    weight. A sample that is unlike its neighbours in every view gets the views' weights. A view
    that it lacks gets 0.
    """
    prior = (present * np.square(weights)).astype(np.float32)
    if np.count_nonzero(weights) < 2:
        return _as_shares(prior)
    likeness = [
        _likeness(view, has, embedding) for view, has in zip(points, present.T, strict=True)
    ]
    support = prior * np.column_stack(likeness).clip(0)
    return _as_shares(np.where(support.any(axis=1, keepdims=True), support, prior))


def cluster_shares(shares: Array, labels: Array, n_clusters: int) -> Array:
    """Clusters by views: the mean of the members' shares."""
    return _as_shares(_members(labels, n_clusters).T @ shares)


def axis_features(views: Sequence[View], embedding: Array) -> pd.DataFrame:
    """For each axis of the embedding, the features of each view that correlate most with it."""
    parts = []
    for view in views:
        rows = sample_rows(np.flatnonzero(view.present), CORRELATED_ROWS, default_rng(0))
        found = _correlations(view.values, rows, embedding[rows].astype(float))
        n_best = min(FEATURES_AN_AXIS, found.shape[1])
        for axis, row in enumerate(found):
            best = np.argpartition(-np.abs(row), n_best - 1)[:n_best]
            parts += [
                (axis, view.name, view.columns[at] if view.columns else str(at), row[at])
                for at in best.tolist()
                if row[at]
            ]
    parts.sort(key=lambda part: (part[0], -abs(part[-1])))
    table = pd.DataFrame(parts, columns=["axis", "view", "feature", "correlation"])
    return table.astype({"axis": int, "correlation": np.float32})


def link_weights(adjacency: csr_array, labels: Array, n_clusters: int) -> Array:
    """Clusters by clusters: the weight of the links between them, both ways and without loops."""
    ends = labels.astype(adjacency.indices.dtype)[adjacency.indices]
    reached = csr_array((adjacency.data, ends, adjacency.indptr), (len(labels), n_clusters))
    weights = (csr_array(_members(labels, n_clusters).T) @ reached).toarray()
    weights -= np.diag(np.bincount(labels, adjacency.diagonal(), n_clusters))
    return (weights + weights.T).clip(0)


def link_quality(weights: Array) -> tuple[float, Array]:
    """The modularity and each cluster's conductance, from `link_weights`.

    Conductance is the weight that leaves a cluster over that of all its links, or of all the
    others' if that is less. It is NaN where either has no links.
    """
    shares = weights / (weights.sum() or 1)
    volumes = shares.sum(axis=1)
    smaller = np.minimum(volumes, volumes.sum() - volumes)
    conductance = (volumes - shares.diagonal()) / np.where(smaller > 0, smaller, np.nan)
    return float(shares.trace() - volumes @ volumes), conductance


def _members(labels: Array, n_clusters: int) -> csr_array:
    return sparse.eye_array(n_clusters, format="csr")[labels]


def _as_shares(amounts: Array) -> Array:
    totals = amounts.sum(axis=1, keepdims=True)
    return (amounts / np.where(totals, totals, 1)).astype(np.float32)


def _likeness(points: Array, present: Array, embedding: Array) -> Array:
    """For each sample i, the mean over the other samples j of (x_i·x_j)(e_i·e_j), both centred."""
    rows = sample_rows(np.flatnonzero(present), LEARNED_ROWS, default_rng(0))
    middle = points[rows].mean(axis=0)
    center = embedding[rows].mean(axis=0)
    cross = (points[rows] - middle).T @ (embedding[rows] - center)
    is_learned = np.zeros(len(points), bool)
    is_learned[rows] = True

    def block(part: slice) -> Array:
        x = points[part] - middle
        e = embedding[part] - center
        own = is_learned[part] * np.square(row_lengths(x) * row_lengths(e))
        return (np.einsum("ij,ij->i", x @ cross, e) - own) / len(rows)

    return in_blocks(block, len(points), points.shape[1])


def _correlations(values: Matrix, rows: Array, axes: Array) -> Array:
    """Axes by features. A gap counts as the feature's mean, so it only weakens a correlation."""
    axes = axes - axes.mean(axis=0)
    axes /= np.maximum(row_lengths(axes.T), TINY)
    if isinstance(values, csr_array):
        sample = values[rows].astype(float)
        squares = sample.power(2).sum(axis=0)
        spreads = squares - sample.sum(axis=0) ** 2 / len(rows)
        return _over_lengths(sample.T @ axes, spreads, squares).T
    parts = []
    for start in range(0, values.shape[1], CORRELATED_COLUMNS):
        sample = values[rows, start : start + CORRELATED_COLUMNS].astype(float)
        gaps = np.isnan(sample)
        sample[gaps] = 0
        means = sample.sum(axis=0) / np.maximum(len(rows) - gaps.sum(axis=0), 1)
        sample -= means
        sample[gaps] = 0
        parts.append(_over_lengths(sample.T @ axes, row_lengths(sample.T) ** 2, means**2))
    return np.vstack(parts).T


def _over_lengths(products: Array, squares: Array, size: Array) -> Array:
    """A column whose spread is only the rounding of its `size` is constant, and gets 0."""
    lengths = np.sqrt(np.where(squares > CONSTANT * size, squares, np.inf))
    return (products / lengths[:, None]).astype(np.float32)
