"""Density dips: whether the samples thin out between two clusters, or were only cut there."""

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from nearkin.core.cluster.kmeans import cluster_means, squared_distances
from nearkin.data.dataset import Array
from nearkin.methods.auto.settings import SETTINGS

DEPTH = 1.5  # A clustering seeks out the thinnest place, so a dip must be deeper than this factor.


def dip(sides: Array, middle: Array) -> Array:
    """By how many standard errors a count falls short of another."""
    return np.sqrt(2) * (np.sqrt(sides) - np.sqrt(middle))


def are_parted(points: Array, labels: Array, mutual: sparse.coo_array) -> bool:
    """Whether dips part each cluster from the two that it touches most.

    A dip shows along the line between the means or, for curved clusters, in few `mutual` nearest
    neighbours across the border, against those across the middle of either cluster.
    """
    count = int(labels.max()) + 1
    centers, across = cluster_means(points, labels, count), _bordering(mutual, labels, count)
    distances = squared_distances(centers, centers)
    closeness = across - distances / (distances.max() + 1e-12)
    np.fill_diagonal(closeness, -np.inf)
    touched = np.arange(count)[:, None], np.argsort(-closeness, axis=1)[:, : min(2, count - 1)]

    halves = _halves(points - centers[labels], labels)
    inside = _bordering(mutual, 2 * labels + halves, 2 * count)[::2, 1::2].diagonal()
    inside, across = np.minimum.outer(inside, inside)[touched], 2 * DEPTH * across[touched]
    is_open = dip(inside, across) <= SETTINGS.significance
    # A bent curve has a dip on the straight line, but as many neighbours there as anywhere.
    if points.shape[1] > 1 and (across > inside)[is_open].any():
        return False
    if not is_open.any():
        return True
    sides, middles = counts_between(points, labels)
    return bool((dip(sides, DEPTH * middles)[touched] > SETTINGS.significance)[is_open].all())


def to_nearest(points: Array, labels: Array, parents: Array | None = None) -> tuple[Array, Array]:
    """`counts_between` each cluster and its nearest, or its nearest within the same parent."""
    parents = np.zeros_like(labels) if parents is None else parents
    _, firsts, labels = np.unique(parents * (labels.max() + 1) + labels, True, True)
    centers, is_large = (
        cluster_means(points, labels, len(firsts)),
        np.bincount(labels) >= SETTINGS.least_group,
    )
    are_pairs = np.equal.outer(parents[firsts], parents[firsts]) & np.outer(is_large, is_large)
    np.fill_diagonal(are_pairs, False)
    nearest = np.where(are_pairs, squared_distances(centers, centers), np.inf).argmin(axis=1)
    rows = np.flatnonzero(are_pairs.any(axis=1))
    sides, middles = counts_between(points, labels)
    return sides[rows, nearest[rows]], middles[rows, nearest[rows]]


def is_flat(points: Array, labels: Array, parents: Array | None = None) -> bool:
    """Whether the samples do not thin out between the clusters.

    Enough samples must show it, unless there are `parents` to fall back on.
    """
    sides, middles = to_nearest(points, labels, parents)
    is_dense = DEPTH * middles.sum() > sides.sum()
    is_shown = dip(middles.sum(), sides.sum() / (2 * DEPTH)) > SETTINGS.significance
    has_none = (dip(sides, middles) < SETTINGS.significance).all()
    return bool(is_dense and has_none and (is_shown or parents is not None))


def has_deep_split(points: Array, labels: Array, parents: Array, n_tests: int) -> bool:
    """Whether a deep dip parts two clusters of one parent, as one of so many tests."""
    sides, middles = to_nearest(points, labels, parents)
    return bool(
        ((dip(sides, middles) > beyond_chance(n_tests)) & (sides > DEPTH**2 * middles)).any()
    )


def beyond_chance(n_tests: int) -> float:
    """The standard errors that are significant for the best of so many tests."""
    return float(-ndtri(ndtr(-SETTINGS.significance) / max(n_tests, 1)))


def counts_between(points: Array, labels: Array) -> tuple[Array, Array]:
    """For each two clusters, on the line between their means: the samples in a window about
    either mean, whichever are fewer, and those in the emptiest such window between the two.
    """
    sizes = np.bincount(labels)
    count, centers = len(sizes), cluster_means(points, labels, len(sizes))
    residuals = points - centers[labels]
    along = residuals @ centers.T
    along -= np.take_along_axis(along, labels[:, None], axis=1)
    # A sample is left out of its own mean, or noise in many columns would part any two clusters.
    pull = 1 / np.maximum(sizes - 1, 1)[labels, None]
    own = pull * np.square(residuals).sum(axis=1, keepdims=True)
    squares = squared_distances(centers, centers)[labels] + pull * (2 * along + own)
    places = (1 + pull) * (along + own) / np.maximum(squares, 1e-12)
    bins = np.clip(6 * places + 2, 0, 9).astype(int)  # Sixths of the line, and two at each end.
    cells = (labels[:, None] * count + np.arange(count)) * 10 + bins
    table = np.bincount(cells.ravel(), minlength=count * count * 10).reshape(count, count, 10)
    table = (table + table.transpose(1, 0, 2)[..., ::-1])[..., 1:-1]
    are_apart = squared_distances(centers, centers) > 1e-6 * np.square(centers).sum(axis=1).max()
    windows = (table[..., 1:] + table[..., :-1]) * are_apart[..., None]
    return np.minimum(windows[..., 0], windows[..., -1]), windows[..., 2:-2].min(axis=2)


def has_dip(table: Array, n_tests: int = 1) -> Array:
    """Which columns have a dip between two modes, as one of so many tests. NaN does not count."""
    n_bins, width = 3 * int(np.log(len(table)) + 1), table.shape[1]
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    bins = np.nan_to_num((table - low) / np.maximum(high - low, 1e-12)) * (n_bins - 0.001)
    cells = bins.astype(int) * width + np.arange(width)
    counts = np.bincount(cells[~np.isnan(table)], minlength=n_bins * width).reshape(n_bins, -1)
    counts = counts[1:] + counts[:-1]
    sides = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return dip(sides, counts).max(axis=0) > beyond_chance(n_tests)


def _halves(residuals: Array, labels: Array) -> Array:
    """Each sample's side of its cluster's longest axis, which a few power steps find."""
    count = labels.max() + 1
    axes = np.zeros((count, residuals.shape[1]), residuals.dtype)
    order = np.argsort(np.square(residuals).sum(axis=1))
    axes[labels[order]] = residuals[order]
    for _ in range(3):
        places = np.einsum("ij,ij->i", residuals, axes[labels])
        axes = cluster_means(residuals * np.sign(places)[:, None], labels, count)
    return places > 0


def _bordering(graph: sparse.coo_array, labels: Array, count: int) -> Array:
    """For each two groups, half the number of samples with a neighbour in the other."""
    crosses = labels[graph.row] != labels[graph.col]
    reaches = np.zeros((len(labels), count), bool)
    reaches[graph.row[crosses], labels[graph.col[crosses]]] = True
    rows, others = np.divmod(np.flatnonzero(reaches), count)
    table = np.bincount(labels[rows] * count + others, minlength=count**2).reshape(count, count)
    return (table + table.T) / 2
