"""How good a clustering is, without labels."""

import numpy as np

from nearkin.core.cluster.kmeans import cluster_means, squared_distances
from nearkin.data.dataset import Array


def silhouette(points: Array, labels: Array) -> float:
    """The mean silhouette by squared distances, which needs only each cluster's mean and spread."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if len(sizes) < 2:
        return 0.0
    distances = squared_distances(points, cluster_means(points, labels, len(sizes)))
    distances += np.bincount(labels, distances[own]) / sizes
    inside = distances[own] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    distances[own] = np.inf
    outside = distances.min(axis=1)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)
    return float(np.mean(scores * (sizes[labels] > 1)))
