"""Classical statistics of a table: moments, significance, agreement, and discriminant analysis.

Importing `scipy.stats` or `sklearn.metrics` takes longer than a small fit, so the few formulas that
every run needs of them are here.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaln, entr, ndtr, ndtri

from nearkin.data.dataset import Array, Matrix
from nearkin.data.matrices import TINY
from nearkin.numerics.kmeans import cluster_means
from nearkin.numerics.rows import in_blocks

SIGNIFICANCE = 3.0  # About one false finding in 700 tests.
SHRINKAGE_PER_COLUMN = 5  # Over the samples: how far chance lowers the smallest variances.
LEAST_SPREAD = 1e-4  # Of a cluster, against the variance of all points.


def column_moments(
    values: Matrix, single: float = 1e-13, double: float = 1e-21
) -> tuple[Array, Array]:
    """Means and variances over the observed cells.

    A variance below `single` times the squared mean is rounding error, and is given as 0. In a
    dense table of double precision, the limit is `double`.
    """
    if isinstance(values, csr_array):
        means = values.sum(axis=0, dtype=float) / values.shape[0]
        squares = np.bincount(values.indices, values.data.astype(float) ** 2, values.shape[1])
        variances = squares / values.shape[0] - means**2
    else:
        means, variances = in_blocks(
            lambda columns: _dense_moments(values[:, columns]), *values.shape[::-1]
        ).T
    resolution = double if isinstance(values, np.ndarray) and values.dtype == float else single
    return means, np.where(variances > resolution * means**2, variances, 0)


def _dense_moments(values: Array) -> Array:
    gaps = np.isnan(values)
    deviations = values.astype(float)
    np.copyto(deviations, 0, where=gaps)
    counts = np.maximum(len(values) - gaps.sum(axis=0), 1)
    means = deviations.sum(axis=0) / counts
    deviations -= means
    np.copyto(deviations, 0, where=gaps)
    return np.c_[means, np.einsum("ij,ij->j", deviations, deviations) / counts]


def column_range(values: Matrix) -> Array:
    """The least and the greatest of each column, and NaN for one without a value."""
    if not values.shape[0]:
        return np.full((2, values.shape[1]), np.nan)
    if isinstance(values, csr_array):
        return np.array([end(axis=0).toarray().ravel() for end in (values.min, values.max)])
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


def inner_range(values: Array, tail: float) -> Array:
    """The same without this share of the values at each end. It is quicker than `nanquantile`."""
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    skipped = np.round(tail * last).astype(int)
    return np.take_along_axis(np.sort(values, axis=0), np.array([skipped, last - skipped]), 0)


def beyond_chance(n_tests: int) -> float:
    """The standard errors that are significant for the best of so many tests (Bonferroni)."""
    return -ndtri(ndtr(-SIGNIFICANCE) / max(n_tests, 1))


def correlation_scores(first: Array, second: Array) -> Array:
    """One centred table's columns by another's: by how many standard errors they correlate."""
    return first.T @ second / (np.sqrt(first.T**2 @ second**2) + TINY)


def any_significant(scores: Array) -> bool:
    """Whether the highest of these scores is beyond chance."""
    return bool(scores.max(initial=0) > beyond_chance(scores.size))


def contingency(first: Array, second: Array) -> csr_array:
    """One labelling's clusters by another's: the samples that they share. Both count from 0."""
    return csr_array((np.ones(len(first)), (first, second)))


def entropy(counts: Array) -> float:
    return entr(counts / counts.sum()).sum()


def information(table: csr_array) -> float:
    """The mutual information of a contingency table's rows and columns."""
    return entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table.data)


def mutual_share(first: Array, second: Array) -> float:
    """Normalised mutual information. Two clusterings of one cluster each agree."""
    mean = (entropy(np.bincount(first)) + entropy(np.bincount(second))) / 2
    return np.clip(information(contingency(first, second)) / mean, 0, 1) if mean else 1


def pairs_among(counts: Any) -> Any:
    return counts * (counts - 1) / 2


def adjusted_rand(both: Any, first: Any, second: Any, total: Any) -> Any:
    """From the pairs that are together in both clusterings, in each, and from all pairs."""
    chance = first * second / np.maximum(total, 1)
    return (both - chance) / np.maximum((first + second) / 2 - chance, TINY)


def rand_index(first: Array, second: Array) -> float:
    """The adjusted Rand index."""
    sizes = contingency(first, second).data, np.bincount(first), np.bincount(second)
    both, ours, theirs = (pairs_among(own).sum() for own in sizes)
    if both == ours == theirs:
        return 1.0
    return float(adjusted_rand(both, ours, theirs, pairs_among(len(first))))


def hypergeometric_tail(hits: Array, total: Array, all_hits: Array, count: Array) -> Array:
    """The chance of `hits` or more among `count` draws, for hits that are not below their mean."""
    misses = total - all_hits
    logs = _log_ways(all_hits, hits) + _log_ways(misses, count - hits) - _log_ways(total, count)
    tail = term = np.exp(logs)
    while (term > TINY * tail).any():
        term = term * (all_hits - hits) * (count - hits)
        hits = hits + 1
        term /= hits * (misses - count + hits)
        tail = tail + term
    return tail


def _log_ways(n: Array, k: Array) -> Array:
    return -np.log1p(n) - betaln(n - k + 1, k + 1)


def whitening(covariance: Array, shrinkage: float, least: float) -> Array:
    """The map to variance 1, once each is raised by `least` and by `shrinkage` times their mean."""
    spreads, directions = np.linalg.eigh(covariance)
    floor = max(shrinkage * spreads.mean() + least, TINY)
    return directions / np.sqrt(spreads.clip(0) + floor)


def within_whitening(points: Array, labels: Array, shrinkage: float = 0) -> Array:
    """A map after which the clusters have a variance of about 1 in their wider directions."""
    residuals = points - cluster_means(points, labels)[labels]
    covariance = (residuals.T @ residuals).astype(float) / len(points)
    shrinkage = shrinkage or SHRINKAGE_PER_COLUMN * points.shape[1] / len(points)
    least = LEAST_SPREAD * points.var(axis=0).mean()
    return whitening(covariance, shrinkage, least).astype(np.float32)


def discriminants(points: Array, labels: Array) -> Array:
    """Each cluster's linear score, as a column whose last entry is the constant.

    It is highest for the cluster whose mean is nearest after whitening.
    """
    metric = within_whitening(points, labels, 1.0)
    centers = cluster_means(points, labels) @ metric
    return np.vstack([metric @ centers.T, -np.square(centers).sum(axis=1) / 2])


def classify(points: Array, scores: Array) -> Array:
    return (points @ scores[:-1] + scores[-1]).argmax(axis=1)


def extend(points: Array, rows: Array, labels: Array) -> Array:
    """The clusters of these `rows`, for every point."""
    scores = discriminants(points[rows], labels)
    return in_blocks(lambda block: classify(points[block], scores), len(points), max(scores.shape))


def refine(points: Array, labels: Array, steps: int) -> Array:
    """Discriminant refinement: each sample moves to the mean that is nearest after whitening."""
    for _ in range(steps):
        moved = classify(points, discriminants(points, labels))
        loses_a_cluster = np.count_nonzero(np.bincount(moved)) <= labels.max()
        if loses_a_cluster or (moved == labels).all():
            break
        labels = moved
    return labels
