"""How many clusters there are."""

import numpy as np

from nearkin.core.cluster.kmeans import assign, kmeans
from nearkin.core.cluster.measures import combined, isolation, kin_graph, modularity, silhouette
from nearkin.core.linalg import Reduction
from nearkin.core.rows import sample_rows, unit_rows
from nearkin.data.dataset import Array

MOST_CLUSTERS = 30
COUNTED_ROWS = 2000


def map_width(n_clusters: int) -> int:
    """The number of principal components in which to look for this many clusters."""
    return 2 * n_clusters + 4


def score_counts(smoothed: Array, rng: np.random.Generator) -> dict[int, float]:
    """A score for each number of clusters: the mean of three standardised measures.

    Each errs in its own way: among nearest neighbours, the isolation towards too few and the
    modularity towards too many. The silhouette favours round clusters.
    """
    sample = smoothed[sample_rows(len(smoothed), COUNTED_ROWS, rng)]
    if len(sample) < 4:
        return {min(2, len(sample)): 0.0}
    counts = range(2, min(MOST_CLUSTERS, len(sample) // 2) + 1)
    points = Reduction.fit(sample, map_width(MOST_CLUSTERS), rng)(sample)
    graph = kin_graph(points, np.arange(len(points)), 10)
    measures = []
    for count in counts:
        embedding = unit_rows(points[:, : map_width(count)])
        labels = assign(embedding, kmeans(embedding, count, rng, restarts=4))
        measures.append(
            (silhouette(embedding, labels), modularity(graph, labels), isolation(graph, labels))
        )
    return dict(zip(counts, combined(*zip(*measures, strict=True)).tolist(), strict=True))
