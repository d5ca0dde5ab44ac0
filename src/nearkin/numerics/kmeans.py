"""Partitions of points: k-means, small groups, the arithmetic of centres, and the silhouette.

`kmeans` converges, and gives clusters. `rough_kmeans` only covers the points, hundreds of times in
a fit. `small_groups` guarantees a least size, which no k-means does and privacy needs. Saved models
call all three when they place a new batch or impute, so none may change its answers.
"""

import warnings

import numpy as np
from numpy.random import Generator, default_rng
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.matrices import ROUNDING, TINY
from nearkin.numerics.rows import one_thread, ranks_within, sample_rows, unit_rows

KMEANS_ROWS = 10_000
GROUP_SIZE = 3  # The fewest samples behind any mean that a model keeps.
GROUPING_WIDTH = 32  # So many leading components are enough to make such groups.
DENSE_CELLS = 1 << 15  # A membership matrix up to this size is quicker to make dense.


def kmeans(
    points: Array,
    n_clusters: int,
    rng: Generator,
    restarts: int = 10,
    start: Array | None = None,
) -> Array:
    """The centres of the best restart on a sample of the points, or those reached from `start`."""
    from sklearn.cluster import KMeans  # Slow to import, and most fits do without it.
    from sklearn.exceptions import ConvergenceWarning

    sample = points[sample_rows(len(points), max(KMEANS_ROWS, 20 * n_clusters), rng)]
    model = KMeans(n_clusters, n_init=restarts, random_state=rng.integers(2**31))
    if start is not None:
        model.set_params(init=start, n_init=1)
    # One thread sums in one order, so that the result is the same in every run.
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct points than clusters.
        return model.fit(sample).cluster_centers_


@one_thread()
def rough_kmeans(points: Array, count: int, rng: Generator, steps: int = 6) -> Array:
    """Centres from plain k-means++ and a few steps, for when they need only cover the points.

    There are fewer if the distinct points are. For 100 centres among 2,000 points, it is five
    times quicker than scikit-learn's.
    """
    squares = np.square(points).sum(axis=1)
    chosen = [int(rng.integers(len(points)))]
    nearest = np.full(len(points), np.inf)
    rounding = ROUNDING * squares.max()
    for draw in rng.random(count - 1):
        distances = squares + squares[chosen[-1]] - 2 * (points @ points[chosen[-1]])
        nearest = np.minimum(nearest, distances * (distances > rounding))
        chances = nearest.cumsum()
        if not chances[-1]:
            break
        chosen.append(int(chances.searchsorted(draw * chances[-1], side="right")))
    centers = points[chosen]
    for _ in range(steps):
        labels = assign(points, centers)
        centers = cluster_means(points, labels)[np.bincount(labels) > 0]
    return centers


def squared_distances(points: Array, centers: Array) -> Array:
    squares = np.square(points).sum(axis=1, keepdims=True) + np.square(centers).sum(axis=1)
    return squares - 2 * points @ centers.T


def assign(points: Array, centers: Array) -> Array:
    nearness = points @ centers.T  # A point's own squared length cancels.
    nearness -= np.square(centers).sum(axis=1) / 2
    return nearness.argmax(axis=1)


def assign_to_large(points: Array, centers: Array, least: int) -> Array:
    """As `assign`, among the centres that get `least` points, or else as many as any does."""
    sizes = np.bincount(assign(points, centers), minlength=len(centers))
    return assign(points, centers[sizes >= min(least, sizes.max())])


def compact(labels: Array) -> Array:
    """The same partition, numbered without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def cluster_means(points: Array, labels: Array, n_clusters: int = 0) -> Array:
    """At least `n_clusters` rows, with zeros for a cluster without members."""
    sizes = np.bincount(labels, minlength=n_clusters).astype(points.dtype)
    return membership(labels, len(sizes)) @ points / np.maximum(sizes, 1)[:, None]


def membership(labels: Array, n_clusters: int) -> Array | sparse.csc_array:
    """Clusters by samples, 1 for a member."""
    if n_clusters * len(labels) <= DENSE_CELLS:
        return (np.arange(n_clusters)[:, None] == labels).astype(np.float32)
    ones = np.ones(len(labels), np.float32)
    starts = np.arange(len(labels) + 1)
    return sparse.csc_array((ones, labels, starts), (n_clusters, len(labels)))


def small_groups(
    points: Array, size: int | Array = GROUP_SIZE, strata: Array | None = None
) -> csr_array:
    """Groups by samples, 1 for a member. Members lie close together, and are of one stratum.

    Each stratum is halved across its longest axis until its parts have from `size` to under twice
    as many members. `size` may be given for each sample, if it is the same within a stratum.
    """
    rng = default_rng(0)
    labels = np.zeros(len(points), int) if strata is None else strata
    while True:
        labels = compact(labels)
        counts = np.bincount(labels)
        members = csr_array(membership(labels, len(counts)))
        first_half = counts[labels] // size // 2 * size
        if not first_half.any():
            return members
        centered = points - (members @ points / counts[:, None])[labels]
        scores = rng.standard_normal(len(points))
        for _ in range(3):  # Power iteration, in every group at once.
            axes = unit_rows(members @ (centered * scores[:, None]))
            scores = np.einsum("ij,ij->i", centered, axes[labels])
        labels = 2 * labels + (ranks_within(labels, scores) < first_half)


def silhouette(points: Array, labels: Array) -> float:
    """The mean silhouette by squared distances, which needs only each cluster's mean and spread."""
    labels = compact(labels)
    sizes = np.bincount(labels)
    own = (np.arange(len(labels)), labels)
    if len(sizes) < 2:
        return 0.0
    distances = squared_distances(points, cluster_means(points, labels))
    distances += np.bincount(labels, distances[own]) / sizes
    inside = distances[own] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    distances[own] = np.inf
    outside = distances.min(axis=1)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), TINY)
    return float(np.mean(scores * (sizes[labels] > 1)))
