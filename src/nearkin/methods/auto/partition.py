"""From smoothed features to clusters: the last steps, for views and for graphs alike."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.cluster.kmeans import assign, cluster_means, kmeans, squared_distances
from nearkin.core.linalg import FIT_ROWS, Reduction, principal_axes
from nearkin.core.rows import sample_rows, unit_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.counting import map_width, score_counts
from nearkin.methods.auto.merging import find_clusters

KIN_WIDTH = 64
REFINEMENTS = 4
CONFIDENT_SHARE = 0.8


@dataclass(frozen=True)
class Partition:
    reduction: Reduction
    centers: Array
    count_scores: dict[int, float]


def partition(smoothed: Array, n_clusters: int | None, rng: np.random.Generator) -> Partition:
    sample = unit_rows(smoothed[sample_rows(len(smoothed), FIT_ROWS, rng)])
    scores = {} if n_clusters else score_counts(sample, rng)
    n_clusters = n_clusters or max(scores, key=scores.__getitem__)
    reduction = Reduction.fit(sample, map_width(n_clusters), rng)
    embedding = reduction(sample)
    detailed = Reduction.fit(sample, KIN_WIDTH, rng)(sample)
    labels = find_clusters(embedding, detailed, n_clusters, rng)
    centers = cluster_means(embedding, labels, n_clusters)
    for _ in range(REFINEMENTS if n_clusters > 1 else 0):
        sure = _confident(embedding, centers, labels)
        reduction = _sharpened(sample[sure], labels[sure], n_clusters, rng)
        embedding = reduction(sample)
        centers = kmeans(
            embedding, n_clusters, rng, start=cluster_means(embedding, labels, n_clusters)
        )
        labels = assign(embedding, centers)
    return Partition(reduction, centers, scores)


def _confident(embedding: Array, centers: Array, labels: Array) -> Array:
    """The members of each cluster with the widest margin between their two nearest centres."""
    margins = np.ptp(np.sort(squared_distances(embedding, centers), axis=1)[:, :2], axis=1)
    by_margin = np.argsort(-margins, kind="stable")
    clusters = (by_margin[labels[by_margin] == label] for label in np.unique(labels))
    return np.concatenate([rows[: int(CONFIDENT_SHARE * len(rows)) + 1] for rows in clusters])


def _sharpened(
    points: Array, labels: Array, n_clusters: int, rng: np.random.Generator
) -> Reduction:
    """Damp the directions in which the clusters are wide, and keep those in which they differ.

    This is a shrunken discriminant analysis, centred so that small clusters count as large ones do.
    """
    means = cluster_means(points, labels, n_clusters)
    residuals = points - means[labels]
    spreads, directions = np.linalg.eigh(residuals.T @ residuals / len(points))
    whitening = directions / np.sqrt(spreads + spreads.mean() + 1e-6)
    middle = means[np.unique(labels)].mean(axis=0)
    axes = principal_axes((points - middle) @ whitening, map_width(n_clusters), rng)[0]
    return Reduction(middle, whitening @ axes)
