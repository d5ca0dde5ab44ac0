"""How good a clustering is, without labels."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from nearkin.core.cluster.kmeans import cluster_means, squared_distances
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.graph.neighbors import nearest_others
from nearkin.data.dataset import Array


def combined(*measures: Sequence[float]) -> Array:
    """One score for each candidate: the mean of its measures, each standardised."""
    centered = measures - np.mean(measures, axis=1, keepdims=True)
    return (centered / np.maximum(centered.std(axis=1, keepdims=True), 1e-9)).mean(axis=0)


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


def kin_graph(points: Array, rows: Array, k: int) -> sparse.csr_array:
    """Each of `rows` joined to the `k` nearest of them, or to a quarter if they are few."""
    among = np.isin(np.arange(len(points)), rows)
    neighbors = nearest_others(points, among, int(np.clip(len(rows) // 4, 1, k)))
    graph = neighbor_matrix(neighbors, len(points))
    return graph + graph.T


def edges_between(graph: sparse.csr_array, labels: Array) -> Array:
    """The weight of the edges between each two clusters that have members."""
    names, labels = np.unique(labels, return_inverse=True)
    pairs = np.repeat(labels * len(names), np.diff(graph.indptr)) + labels[graph.indices]
    return np.bincount(pairs, graph.data, len(names) ** 2).reshape(len(names), -1).astype(float)


def modularity(graph: sparse.csr_array, labels: Array) -> float:
    """The share of the edges that lie within clusters, less what chance would put there."""
    shares = edges_between(graph, labels) / max(graph.sum(), 1)
    return float(np.trace(shares) - np.square(shares.sum(axis=1)).sum())


def isolation(graph: sparse.csr_array, labels: Array) -> float:
    """The share of a cluster's edges that stay inside it, as a mean over the clusters."""
    edges = edges_between(graph, labels)
    return float(np.mean(edges.diagonal() / np.maximum(edges.sum(axis=1), 1)))


def resemblance(labelings: Sequence[Array]) -> list[float]:
    """Each labeling's mean cosine with all of them, taken as sets of pairs that they join."""
    size = np.max(labelings) + 1
    shared = np.array(
        [[np.square(np.bincount(a * size + b)).sum() for b in labelings] for a in labelings], float
    )
    return (shared / np.sqrt(np.outer(shared.diagonal(), shared.diagonal()))).mean(axis=1).tolist()
