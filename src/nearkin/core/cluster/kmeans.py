"""K-means, and the arithmetic of points and centres."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from nearkin.core.rows import one_thread, sample_rows
from nearkin.data.dataset import Array

KMEANS_ROWS = 10_000


def kmeans(
    points: Array,
    n_clusters: int,
    rng: np.random.Generator,
    restarts: int = 10,
    start: Array | None = None,
) -> Array:
    """The centres of the best restart on a sample of the points, or those reached from `start`."""
    sample = points[sample_rows(len(points), max(KMEANS_ROWS, 20 * n_clusters), rng)]
    model = KMeans(n_clusters, n_init=restarts, random_state=rng.integers(2**31))
    if start is not None:
        model.set_params(init=start, n_init=1)
    # One thread sums in one order, so that the result is the same in every run.
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct points than clusters.
        return model.fit(sample).cluster_centers_


@one_thread()
def rough_kmeans(points: Array, count: int, rng: np.random.Generator, steps: int = 6) -> Array:
    """Centres from plain k-means++ and a few steps, for when they need only cover the points.

    There are fewer if the distinct points are. For 100 centres among 2,000 points, it is eight
    times quicker than scikit-learn's.
    """
    squares, chosen = np.square(points).sum(axis=1), [int(rng.integers(len(points)))]
    nearest, rounding = np.full(len(points), np.inf), 1e-6 * squares.max()
    for draw in rng.random(count - 1):
        distances = squares + squares[chosen[-1]] - 2 * (points @ points[chosen[-1]])
        nearest = np.minimum(nearest, distances * (distances > rounding))
        if not (chances := nearest.cumsum())[-1]:
            break
        chosen.append(int(chances.searchsorted(draw * chances[-1], side="right")))
    centers = points[chosen]
    for _ in range(steps):
        labels = assign(points, centers)
        centers = cluster_means(points, labels, labels.max() + 1)[np.bincount(labels) > 0]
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


def cluster_means(points: Array, labels: Array, n_clusters: int) -> Array:
    """Zeros for a cluster without members."""
    sizes = np.bincount(labels, minlength=n_clusters).astype(points.dtype)
    return membership(labels, n_clusters) @ points / np.maximum(sizes, 1)[:, None]


def membership(labels: Array, n_clusters: int) -> Array | sparse.csc_array:
    """Clusters by samples, 1 for a member. A small table is quicker to make dense."""
    if n_clusters * len(labels) <= 1 << 15:
        return (np.arange(n_clusters)[:, None] == labels).astype(np.float32)
    ones, starts = np.ones(len(labels), np.float32), np.arange(len(labels) + 1)
    return sparse.csc_array((ones, labels, starts), (n_clusters, len(labels)))
