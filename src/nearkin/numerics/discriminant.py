"""Discriminant analysis: damping the directions in which clusters are wide."""

import numpy as np

from nearkin.data.dataset import Array
from nearkin.numerics.kmeans import cluster_means
from nearkin.numerics.rows import in_blocks


def within_whitening(points: Array, labels: Array, shrinkage: float | None = None) -> Array:
    """A map after which the clusters have a variance of about 1 in their wider directions.

    Each variance is first raised by `shrinkage` times their mean. By default that follows the
    columns per sample, which is how far the smallest variances are too small by chance.
    """
    residuals = points - cluster_means(points, labels, labels.max() + 1)[labels]
    spreads, directions = np.linalg.eigh((residuals.T @ residuals).astype(float) / len(points))
    shrinkage = 5 * points.shape[1] / len(points) if shrinkage is None else shrinkage
    floor = shrinkage * spreads.mean() + 1e-4 * points.var(axis=0).mean() + 1e-30
    return (directions / np.sqrt(spreads.clip(0) + floor)).astype(np.float32)


def discriminants(points: Array, labels: Array) -> Array:
    """Each cluster's linear score, as a column whose last entry is the constant.

    It is highest for the cluster whose mean is nearest after whitening.
    """
    metric = within_whitening(points, labels, 1.0)
    centers = cluster_means(points, labels, labels.max() + 1) @ metric
    return np.vstack([metric @ centers.T, -np.square(centers).sum(axis=1) / 2])


def classify(points: Array, scores: Array) -> Array:
    return (points @ scores[:-1] + scores[-1]).argmax(axis=1)


def extend(points: Array, rows: Array, labels: Array) -> Array:
    """The clusters of these `rows`, for every point."""
    scores = discriminants(points[rows], labels)
    return in_blocks(lambda block: classify(points[block], scores), len(points), max(scores.shape))


def refine(points: Array, labels: Array, steps: int = 2) -> Array:
    """Discriminant refinement: each sample moves to the mean that is nearest after whitening."""
    for _ in range(steps):
        moved = classify(points, discriminants(points, labels))
        if (moved == labels).all() or np.count_nonzero(np.bincount(moved)) <= labels.max():
            break
        labels = moved
    return labels
