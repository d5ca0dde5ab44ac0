"""How many clusters there are."""

import numpy as np
from scipy import linalg

from nearkin.core.clusters import assign, kmeans, silhouette
from nearkin.core.components import Reduction
from nearkin.core.neighbors import nearest_others
from nearkin.core.rows import sample_rows, unit_rows
from nearkin.data.dataset import Array

MOST_CLUSTERS = 30
COUNTED_ROWS = 2000


def map_width(n_clusters: int) -> int:
    """The number of principal components in which to look for this many clusters."""
    return 2 * n_clusters + 4


def score_counts(smoothed: Array, rng: np.random.Generator) -> dict[int, float]:
    """A score for each number of clusters: the mean of three standardised measures.

    Each errs in its own way: the silhouette and the spectral gap towards too few, and the
    modularity among nearest neighbours towards too many.
    """
    sample = smoothed[sample_rows(len(smoothed), COUNTED_ROWS, rng)]
    if len(sample) < 4:
        return {min(2, len(sample)): 0.0}
    counts = np.arange(2, min(MOST_CLUSTERS, len(sample) // 2) + 1)
    points = Reduction.fit(sample, map_width(MOST_CLUSTERS), rng)(sample)
    neighbors = nearest_others(points, np.ones(len(points), bool), min(10, len(points) // 4))
    silhouettes, modularities = [], []
    for count in counts.tolist():
        embedding = unit_rows(points[:, : map_width(count)])
        labels = assign(embedding, kmeans(embedding, count, rng, restarts=4))
        silhouettes.append(silhouette(embedding, labels))
        chance = np.square(np.bincount(labels) / len(labels)).sum()
        modularities.append((labels[neighbors] == labels[:, None]).mean() - chance)
    measures = np.array([silhouettes, modularities, _spectral_gaps(points, counts)])
    measures -= measures.mean(axis=1, keepdims=True)
    scores = (measures / np.maximum(measures.std(axis=1, keepdims=True), 1e-9)).mean(axis=0)
    return dict(zip(counts.tolist(), scores.tolist(), strict=True))


def _spectral_gaps(points: Array, counts: Array) -> Array:
    """The drop after the k-th eigenvalue of a normalised Gaussian affinity."""
    affinity = np.exp(6 * (points @ points.T - 1))
    np.fill_diagonal(affinity, 0)
    scale = affinity.sum(axis=1) ** -0.5
    leading = [len(points) - counts[-1] - 1, len(points) - 1]
    spectrum = linalg.eigvalsh(affinity * scale * scale[:, None], subset_by_index=leading)[::-1]
    return spectrum[counts - 1] - spectrum[counts]
