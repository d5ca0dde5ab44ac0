"""A tree of clusters: coarser levels join the fitted clusters, and finer levels cut them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.core.cluster.kmeans import assign, rough_kmeans, squared_distances
from nearkin.core.cluster.linkage import HALF_WARD, compact, groups_after, merges
from nearkin.data.dataset import Array

LEAVES = 200
MOST_LEVELS = 8
FINEST_LEVEL = 64


@dataclass(frozen=True)
class Tree:
    leaves: Array  # The centres of small pieces, in the order of their parents.
    parents: Array  # The fitted cluster that each leaf is a piece of.
    pairs: Array  # The leaves' merges.
    levels: list[int]

    @classmethod
    def grow(cls, embedding: Array, outline: Array, labels: Array, least_leaves: int) -> Self:
        """Clusters are cut in `embedding`, and joined in `outline`."""
        rng, names = np.random.default_rng(0), np.unique(labels)
        n_clusters = len(names)
        n_leaves = max(LEAVES, 3 * n_clusters, 2 * least_leaves)
        pieces, leaves, parents = np.zeros(len(labels), int), [], list[int]()
        for name in names:
            own = embedding[labels == name]
            count = int(np.ceil(n_leaves * max(len(own) / len(labels), 0.25 / n_clusters)))
            centers = own if count >= len(own) else rough_kmeans(own, count, rng)
            centers = np.unique(centers, axis=0)
            nearest = assign(own.astype(float), centers.astype(float))
            pieces[labels == name] = compact(nearest) + len(parents)
            leaves.append(centers[np.unique(nearest)])
            parents += [name] * len(leaves[-1])
        inner = merges(embedding, pieces, HALF_WARD, np.array(parents))[: len(parents) - n_clusters]
        roots = np.setdiff1d(np.arange(len(parents)), inner[:, 1])
        pairs = np.vstack([inner, roots[merges(outline, compact(labels), HALF_WARD)]])
        finest = min(max(FINEST_LEVEL, 2 * n_clusters), len(labels) // 8, len(parents))
        return cls(np.vstack(leaves), np.array(parents), pairs, _levels(n_clusters, finest))

    def groups(self, n_clusters: int) -> Array:
        """Each leaf's cluster at this level."""
        return groups_after(self.pairs, n_clusters)

    def detours(self, embedding: Array) -> Array:
        """Samples by leaves: how much farther a leaf is than the nearest with the same parent."""
        distances = squared_distances(embedding, self.leaves)
        _, starts, families = np.unique(self.parents, return_index=True, return_inverse=True)
        return distances - np.minimum.reduceat(distances, starts, axis=1)[:, families]


def _levels(n_clusters: int, finest: int) -> list[int]:
    """Counts that rise by equal factors, with the fitted one in the place of its nearest."""
    counts = np.geomspace(2, max(finest, n_clusters, 2), MOST_LEVELS).round().astype(int)
    counts[np.abs(np.log(counts / n_clusters)).argmin()] = n_clusters
    return sorted({int(count) for count in counts if count <= max(finest, n_clusters)})
