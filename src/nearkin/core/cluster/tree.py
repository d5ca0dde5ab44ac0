"""A binary tree over small groups of samples, its leaves. Each level is a clustering."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from nearkin.core.cluster.linkage import groups_after
from nearkin.data.dataset import Array

MOST_LEVELS = 8


@dataclass(frozen=True)
class Tree:
    pairs: Array  # The merges in order, as (kept, absorbed) leaves.
    levels: list[int]  # The numbers of clusters that are worth showing.

    @property
    def n_leaves(self) -> int:
        return len(self.pairs) + 1

    def groups(self, n_clusters: int) -> Array:
        """Each leaf's cluster at this level."""
        return groups_after(self.pairs, n_clusters)

    def levels_with(self, count: int) -> list[int]:
        """The levels and this one, which takes its nearest's place if there is no room."""
        if count in self.levels or len(self.levels) < MOST_LEVELS:
            return sorted({*self.levels, count})
        nearest = min(self.levels, key=lambda level: abs(np.log(level / count)))
        return sorted({*self.levels, count} - {nearest})

    def through(self, groups: Array) -> Self:
        """The same merges as far as possible, in an order that makes `groups` a level."""
        firsts = np.unique(groups, return_index=True)[1]
        inner = self.pairs[groups[self.pairs[:, 0]] == groups[self.pairs[:, 1]]]
        links = np.vstack([inner, np.c_[firsts[groups], np.arange(len(groups))], self.pairs])
        return type(self)(_spanning(links), self.levels_with(len(firsts)))

    def grafted(self, groups: Array, cluster: int, branch: Self, n_parts: int) -> Self:
        """With another tree's leaves, last, in place of a cluster's. Its `n_parts` make a level."""
        n_clusters, is_kept = int(groups.max()) + 1, groups != cluster
        moved = np.where(is_kept, np.cumsum(is_kept) - 1, is_kept.sum())
        fine, coarse = np.split(self.through(groups).pairs, [self.n_leaves - n_clusters])
        fine = moved[fine[is_kept[fine[:, 0]]]]
        added, joining = np.split(branch.pairs + is_kept.sum(), [branch.n_leaves - n_parts])
        # The two trees have no heights in common, so their merges keep pace by rank.
        ranks = np.hstack([(np.arange(len(own)) + 0.5) / max(len(own), 1) for own in (fine, added)])
        fine = np.vstack([fine, added])[np.argsort(ranks, kind="stable")]
        pairs = _spanning(np.vstack([fine, joining, moved[coarse]]))
        levels = {level + (n_parts - 1) * (level > n_clusters) for level in self.levels}
        tree = type(self)(pairs, sorted(level for level in levels if level <= len(pairs) + 1))
        return type(self)(pairs, tree.levels_with(n_clusters + n_parts - 1))


def _spanning(links: Array) -> Array:
    """The merges that these links between leaves make, each group named by one of its leaves."""
    groups, pairs = DisjointSet(links.ravel().tolist()), []
    for one, other in links.tolist():
        roots = groups[one], groups[other]
        if groups.merge(one, other):
            pairs.append(roots if groups[one] == roots[0] else roots[::-1])
    return np.array(pairs, int).reshape(-1, 2)
