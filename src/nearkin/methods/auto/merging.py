"""Clusters of any size: cut the points into many pieces, and merge those that touch."""

from functools import partial

import numpy as np
from scipy import sparse

from nearkin.core.cluster import measures
from nearkin.core.cluster.kmeans import assign, cluster_means, kmeans
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array

MERGED_ROWS = 5000
NEIGHBORS = 15
PIECES_PER_CLUSTER = (*(2, 3, 4) * 6, 8)
MOST_MERGES = 100
SLIGHT_LEAK = 0.02


def find_clusters(
    embedding: Array, points: Array, n_clusters: int, rng: np.random.Generator
) -> Array:
    """Labels for `embedding`. Pieces touch where their rows are neighbours among `points`."""
    rows = sample_rows(len(points), max(MERGED_ROWS, 20 * n_clusters), rng)
    sample, graph = embedding[rows], measures.kin_graph(points, rows, NEIGHBORS)

    def cut_and_merge(multiple: int) -> Array:
        n_pieces = min(multiple * n_clusters, n_clusters + MOST_MERGES, len(rows))
        pieces = assign(embedding, kmeans(sample, n_pieces, rng, restarts=1))
        return merge(graph, pieces, n_clusters)

    def settle(labels: Array) -> Array:
        start = cluster_means(embedding, labels, n_clusters)
        return assign(embedding, kmeans(sample, n_clusters, rng, start=start))

    plain = assign(embedding, kmeans(sample, n_clusters, rng))
    merged = [plain, *map(cut_and_merge, PIECES_PER_CLUSTER)]
    return _choose(embedding, graph, merged, [settle(labels) for labels in merged])


def _choose(
    embedding: Array, graph: sparse.csr_array, merged: list[Array], settled: list[Array]
) -> Array:
    """K-means' own measure cuts large clusters and joins small ones, so it has only a vote."""

    def leak(labels: Array) -> float:
        return 1 - measures.isolation(graph, labels) + SLIGHT_LEAK

    scatter = partial(measures.scatter, embedding)
    tightness = [-scatter(labels) for labels in settled]
    modularities = ([measures.modularity(graph, x) for x in stage] for stage in (merged, settled))
    scores = measures.combined(tightness, tightness, *modularities, measures.resemblance(settled))
    best, islands = settled[scores.argmax()], min(merged, key=leak)
    # All those measures would cut a dominant cluster, even one that clearly stands apart.
    stand_apart = leak(islands) < leak(best) / 2 and scatter(islands) < 1.5 * scatter(best)
    return islands if stand_apart else best


def merge(graph: sparse.csr_array, pieces: Array, n_clusters: int) -> Array:
    """Keep joining the two groups with the most edges between them for their volumes.

    This is the linkage of Bonald et al. 2018.
    """
    pieces = np.unique(pieces, return_inverse=True)[1]
    edges = measures.edges_between(graph, pieces) + 1e-9  # If nothing touches, the smallest join.
    groups = np.arange(len(edges))
    while len(edges) > n_clusters:
        volumes = edges.sum(axis=1)
        closeness = np.triu(edges / np.outer(volumes, volumes), 1)
        kept, gone = np.unravel_index(closeness.argmax(), closeness.shape)
        edges[kept] += edges[gone]
        edges[:, kept] += edges[:, gone]
        edges = np.delete(np.delete(edges, gone, axis=0), gone, axis=1)
        groups = np.where(groups == gone, kept, groups - (groups > gone))
    return groups[pieces]
