"""Agglomeration: merging the micro-clusters of a point cloud into larger groups."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import scipy  # It imports `cluster` and `spatial` on first use, and predicting needs neither.

from nearkin.data.dataset import Array
from nearkin.numerics.kmeans import cluster_means, compact, squared_distances

# Ward's linkage (1) cuts large clusters and joins small ones. Without any regard for size (0),
# outliers stay alone. Halfway, clusters of very unequal size come out whole.
HALF_WARD = 0.5


def merges(points: Array, micro: Array, power: float, families: Array | None = None) -> Array:
    """The pairs (kept, absorbed) of micro-clusters, in the order of merging, down to one group.

    The cost of a merge is the squared distance of the means times (n m / (n + m)) ** power, for
    groups of n and m points. One family merges whole before any two families do.
    """
    sizes = np.bincount(micro).astype(float)
    means = cluster_means(points, micro).astype(float)
    families = np.zeros(len(sizes)) if families is None else families
    barrier = 2 * len(points) * squared_distances(means, means).max() + 1
    is_gone = np.zeros(len(sizes), bool)

    def costs(rows: Array) -> Array:
        weights = (np.outer(sizes[rows], sizes) / (sizes[rows, None] + sizes)) ** power
        found = weights * squared_distances(means[rows], means)
        found += barrier * (families[rows, None] != families)
        found[:, is_gone] = np.inf
        found[np.arange(len(rows)), rows] = np.inf
        return found

    table = costs(np.arange(len(sizes)))
    pairs = []
    for _ in range(len(sizes) - 1):
        kept, gone = divmod(int(table.argmin()), len(sizes))
        means[kept] += (means[gone] - means[kept]) * sizes[gone] / (sizes[kept] + sizes[gone])
        sizes[kept] += sizes[gone]
        is_gone[gone] = True
        table[kept] = table[:, kept] = costs(np.array([kept]))[0]
        table[gone] = table[:, gone] = np.inf
        pairs.append((kept, gone))
    return np.array(pairs, int).reshape(-1, 2)


def average_merges(distances: Array) -> Array:
    """The pairs (kept, absorbed) of average linkage."""
    if len(distances) < 2:
        return np.zeros((0, 2), int)
    children = _average_tree(distances)[:, :2].astype(int)
    names = list(range(len(distances)))
    for kept in children[:, 0]:
        names.append(names[kept])
    return np.array(names)[children]


def average_levels(distances: Array) -> Callable[[int], Array]:
    """Gives the labels, from 1, at which average linkage has at most so many groups."""
    tree = _average_tree(distances)
    return cache(partial(scipy.cluster.hierarchy.fcluster, tree, criterion="maxclust"))


def _average_tree(distances: Array) -> Array:
    pairwise = scipy.spatial.distance.squareform(distances.clip(0), checks=False)
    return scipy.cluster.hierarchy.average(pairwise)


def groups_after(pairs: Array, n_groups: int) -> Array:
    """Each micro-cluster's group, when the merging stops at `n_groups`."""
    groups = np.arange(len(pairs) + 1)
    for kept, gone in pairs[: max(len(groups) - n_groups, 0)][::-1].tolist():
        groups[gone] = groups[kept]
    return compact(groups)
