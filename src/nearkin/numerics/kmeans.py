"""K-means, the arithmetic of points and centres, and the silhouette."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from nearkin.data.dataset import Array
from nearkin.numerics.rows import one_thread, sample_rows, unit_rows

KMEANS_ROWS = 10_000
GROUP_SIZE = 3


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
    squares = np.square(points).sum(axis=1)
    chosen = [int(rng.integers(len(points)))]
    nearest = np.full(len(points), np.inf)
    rounding = 1e-6 * squares.max()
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
    ones = np.ones(len(labels), np.float32)
    starts = np.arange(len(labels) + 1)
    return sparse.csc_array((ones, labels, starts), (n_clusters, len(labels)))


def small_groups(
    points: Array, size: int | Array = GROUP_SIZE, strata: Array | None = None
) -> sparse.csr_array:
    """Groups by samples, 1 for a member. Members lie close together, and are of one stratum.

    Each stratum is halved across its longest axis until its parts have from `size` to under twice
    as many members. `size` may be given for each sample, if it is the same within a stratum.
    """
    rng = np.random.default_rng(0)
    labels = np.zeros(len(points), int) if strata is None else strata
    while True:
        labels = np.unique(labels, return_inverse=True)[1]
        counts = np.bincount(labels)
        ones = np.ones(len(labels), np.float32)
        samples = np.arange(len(labels))
        members = sparse.csr_array((ones, (labels, samples)))
        if not (first_half := counts[labels] // size // 2 * size).any():
            return members
        centered = points - (members @ points / counts[:, None])[labels]
        scores = rng.standard_normal(len(points))
        for _ in range(3):  # Power iteration, in every group at once.
            axes = unit_rows(members @ (centered * scores[:, None]))
            scores = np.einsum("ij,ij->i", centered, axes[labels])
        ranks = np.argsort(np.lexsort((scores, labels))) - (counts.cumsum() - counts)[labels]
        labels = 2 * labels + (ranks < first_half)


def silhouette(points: Array, labels: Array) -> float:
    """The mean silhouette by squared distances, which needs only each cluster's mean and spread."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(labels)
    own = (np.arange(len(labels)), labels)
    if len(sizes) < 2:
        return 0.0
    distances = squared_distances(points, cluster_means(points, labels, len(sizes)))
    distances += np.bincount(labels, distances[own]) / sizes
    inside = distances[own] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    distances[own] = np.inf
    outside = distances.min(axis=1)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)
    return float(np.mean(scores * (sizes[labels] > 1)))
