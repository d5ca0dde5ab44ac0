"""Discriminant analysis: damping the directions in which clusters are wide."""

import numpy as np

from nearkin.core.cluster.kmeans import assign, cluster_means
from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array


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


def extend(points: Array, rows: Array, labels: Array) -> Array:
    """For every point, the cluster of these `rows` whose mean is nearest after whitening."""
    metric = within_whitening(points[rows], labels, 1.0)
    centers = cluster_means(points[rows], labels, labels.max() + 1) @ metric
    width = max(len(centers), points.shape[1])
    return in_blocks(lambda block: assign(points[block] @ metric, centers), len(points), width)


def refine(points: Array, labels: Array, steps: int = 2) -> Array:
    """Discriminant refinement: each sample moves to the mean that is nearest after whitening."""
    for _ in range(steps):
        whitened = points @ within_whitening(points, labels, 1.0)
        moved = assign(whitened, cluster_means(whitened, labels, labels.max() + 1))
        if (moved == labels).all() or np.count_nonzero(np.bincount(moved)) <= labels.max():
            break
        labels = moved
    return labels
