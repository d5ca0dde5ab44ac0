"""How many clusters there are, given that there are some."""

from collections.abc import Iterator

import numpy as np

from nearkin.core.cluster.kmeans import assign, cluster_means, rough_kmeans
from nearkin.core.cluster.linkage import HALF_WARD, groups_after, merges
from nearkin.core.cluster.measures import combined, isolation, kin_graph, modularity, silhouette
from nearkin.core.linalg import Reduction
from nearkin.core.rows import sample_rows, unit_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voting import cut_in_pieces, map_width


def score_counts(smoothed: Array, rng: np.random.Generator) -> dict[int, float]:
    """A score for each number of clusters: the mean of three standardised measures.

    Each errs in its own way: among nearest neighbours, the isolation towards too few and the
    modularity towards too many. The silhouette favours round clusters.
    """
    if len(smoothed) < 4:
        return {min(2, len(smoothed)): 0.0}
    low, high = 2, SETTINGS.first_counts
    while True:
        sample = smoothed[sample_rows(len(smoothed), max(SETTINGS.judged_rows, 15 * high), rng)]
        counts = range(low, min(high, len(sample) // 2) + 1, 1 + high // 128)
        points = Reduction.fit(sample, map_width(high), rng)(sample)
        graph = kin_graph(points, np.arange(len(points)), SETTINGS.n_neighbors)
        measures = [
            (silhouette(near, labels), modularity(graph, labels), isolation(graph, labels))
            for near, labels in _partitions(points, counts, rng)
        ]
        # Among many clusters, some are too small to hold their members' neighbours.
        voices = list(zip(*measures, strict=True))[: 3 if high == SETTINGS.first_counts else 2]
        scores = dict(zip(counts, combined(*voices).tolist(), strict=True))
        is_at_end = max(scores, key=scores.__getitem__) > 0.8 * high
        if not is_at_end or len(smoothed) < 2 * high * SETTINGS.least_group:
            return scores
        low, high = high // 2, 2 * high


def _partitions(
    points: Array, counts: range, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """For each count its components and its labels. One merging serves a third more counts."""
    served = 0
    for count in counts:
        near = unit_rows(points[:, : map_width(count)])
        if count > served:
            served = count * 4 // 3
            pieces = cut_in_pieces(near, served, rng)
            pairs = merges(near, pieces, HALF_WARD)
        drawn = [groups_after(pairs, count)[pieces]]
        if count <= SETTINGS.first_counts:
            drawn.append(assign(near, rough_kmeans(near, count, rng)))
        for _ in range(3):
            drawn = [assign(near, cluster_means(near, labels, count)) for labels in drawn]
        yield near, max(drawn, key=lambda labels: silhouette(near, labels))
