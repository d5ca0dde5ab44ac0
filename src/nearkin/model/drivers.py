"""What drives a result: the views behind each sample, the features behind each axis, the links."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.random import default_rng
from scipy.sparse import csr_array, issparse

from nearkin.data.dataset import Array, View
from nearkin.numerics.graphs import neighbor_matrix, weights_among
from nearkin.numerics.neighbors import nearest_others
from nearkin.numerics.rows import in_blocks, row_shares, sample_rows, unit_rows
from nearkin.numerics.statistics import column_moments

LEARNED_ROWS = 20_000
CORRELATED_ROWS = 2000
FEATURES_AN_AXIS = 10
MOST_NEIGHBORS = 10
SAMPLES_A_NEIGHBOR = 8  # So that in a small study the neighbours fit inside a group.


def view_shares(points: Iterable[Array], present: Array, weights: Array, embedding: Array) -> Array:
    """Samples by views: each view's part in what makes a sample like those embedded near it.

    With the views side by side, the likeness of samples i and j is the sum over the views of
    w² x_i·x_j. A view's part is its term, averaged over the other samples j with e_i·e_j as their
    weight. A sample that is unlike its neighbours in every view gets the views' weights. A view
    that it lacks gets 0.
    """
    prior = (present * np.square(weights)).astype(np.float32)
    if np.count_nonzero(weights) < 2:
        return row_shares(prior)
    likeness = [
        _likeness(view, has, embedding) for view, has in zip(points, present.T, strict=True)
    ]
    support = prior * np.array(likeness, np.float32).T.clip(0)
    return row_shares(np.where(support.any(axis=1, keepdims=True), support, prior))


def cluster_shares(shares: Array, labels: Array, n_clusters: int) -> Array:
    """Clusters by views: the mean of the members' shares."""
    return row_shares(neighbor_matrix(labels[:, None], n_clusters).T @ shares)


def axis_features(views: Iterable[View], embedding: Array) -> pd.DataFrame:
    """For each axis of the embedding, the features of each view that correlate most with it."""
    parts = []
    for view in views:
        for axis, found in enumerate(_correlations(view, embedding).T):
            best = np.argpartition(-abs(found), min(FEATURES_AN_AXIS, len(found)) - 1)
            parts += [
                (axis, view.name, view.columns[at] if view.columns else str(at), found[at])
                for at in best[:FEATURES_AN_AXIS]
                if found[at]
            ]
    parts.sort(key=lambda part: (part[0], -abs(part[-1])))
    return pd.DataFrame(parts, columns=["axis", "view", "feature", "correlation"])


def neighbor_agreement(points: Array, labels: Array) -> float:
    """How often nearest neighbours share a label, from chance (0) to always (1)."""
    if len(np.unique(labels)) < 2:
        return 0.0
    n_neighbors = int(np.clip(len(labels) // SAMPLES_A_NEIGHBOR, 1, MOST_NEIGHBORS))
    neighbors = nearest_others(points, np.ones(len(points), bool), n_neighbors)
    same = np.mean(labels[neighbors] == labels[:, None])
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    return max(0.0, float((same - chance) / (1 - chance)))


def link_weights(adjacency: csr_array, labels: Array, n_clusters: int) -> Array:
    """Clusters by clusters: the weight of the links between them, both ways and without loops.

    A node of cluster -1 is left out.
    """
    members = neighbor_matrix(labels[:, None], n_clusters).astype(float)
    weights = weights_among(adjacency, members).toarray()
    weights -= np.diag(adjacency.diagonal() @ members)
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


def _likeness(points: Array, present: Array, embedding: Array) -> Array:
    """For each sample i, the mean over the other samples j of (x_i·x_j)(e_i·e_j), both centred."""
    rows = sample_rows(np.flatnonzero(present), LEARNED_ROWS, default_rng(0))
    middle = points[rows].mean(axis=0)
    center = embedding[rows].mean(axis=0)
    x = points[rows] - middle
    e = embedding[rows] - center
    cross = x.T @ e
    sums = in_blocks(
        lambda at: np.vecdot((points[at] - middle) @ cross, embedding[at] - center), *points.shape
    )
    sums[rows] -= np.vecdot(x, x) * np.vecdot(e, e)
    return sums / len(rows)


def _correlations(view: View, embedding: Array) -> Array:
    """Features by axes. A gap counts as the feature's mean, so it only weakens a correlation."""
    rows = sample_rows(np.flatnonzero(view.present), CORRELATED_ROWS, default_rng(0))
    axes = embedding[rows].astype(float)
    axes = unit_rows((axes - axes.mean(axis=0)).T).T

    def block(columns: slice) -> Array:
        cells = view.values[rows, columns]
        if isinstance(cells, np.ndarray) and np.isnan(cells).any():
            cells = np.where(np.isnan(cells), column_moments(cells)[0], cells)
        lengths = np.sqrt(len(rows) * column_moments(cells)[1])[:, None]
        return (cells.T @ axes / np.where(lengths, lengths, np.inf)).astype(np.float32)

    return in_blocks(block, view.values.shape[1], 1 if issparse(view.values) else len(rows))
