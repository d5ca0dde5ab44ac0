"""The vote: one tree on how often the voters put two samples together, and its best level."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.voters import LEAST_MEAN_SIZE, Voter
from nearkin.model.drivers import link_quality, link_weights
from nearkin.numerics.graphs import neighbor_matrix
from nearkin.numerics.kmeans import compact
from nearkin.numerics.linkage import average_levels
from nearkin.numerics.rows import covering_rows, one_thread
from nearkin.numerics.statistics import adjusted_rand, pairs_among

AUTOMATIC = range(1, sys.maxsize)  # The numbers of clusters that are allowed, if none is given.
TREE_ROWS = 500  # More give the same clusters.
TREE_ROWS_PER_CLUSTER = 6
SMALL_COUNTS = 12  # So many of the smallest numbers are all tried, and then the voters' own.
FINER = 30  # The far finer level has so many more clusters.
SPECK = 0.1  # A group below this share of a cluster's mean size is not split off for itself.
POWER = 4  # A few voters that match a level closely say more than many that match it roughly.
COARSE_SAY = 0.05  # In the confidence, that of a voter with too few clusters to tell these apart.
PARSIMONY = 0.02  # Among near ties the coarser level wins, or trifles would decide between them.
MODULARITY_KEPT = 0.85  # A graph's level must have this share of the best level's modularity.


class Memberships:
    """The voters' labels as one sparse membership matrix, and the sums that are taken over it.

    `members` is samples by the clusters of all voters, and `owners` has each cluster's voter.
    """

    def __init__(self, voters: list[Voter]) -> None:
        labels = np.transpose([voter.labels for voter in voters])
        widths = labels.max(axis=0) + 1
        self.names = np.array([voter.name for voter in voters])
        self.starts = np.cumsum(widths) - widths
        self.owners = np.repeat(np.arange(len(voters)), widths)
        self.members = neighbor_matrix(np.where(labels < 0, -1, labels + self.starts), widths.sum())
        self.voted = (labels >= 0).astype(np.float32)
        self.sizes = self.members.sum(axis=0)
        # Strays, such as a graph's lone nodes, do not make a voter a finer one.
        self.counts = self.by_voter(self.sizes > 2).clip(1).astype(int)

    def by_voter(self, rows: Array) -> Array:
        """Sums the rows that belong to each voter's clusters."""
        return np.add.reduceat(rows.astype(float), self.starts)

    def weights(self, count: int | None = None) -> Array:
        """All voters count alike, but a `count` favours those that are near it."""
        weights = np.exp(-2 * np.log(self.counts / (count or self.counts)) ** 2)
        return weights / weights.sum()

    def overlaps(self, labels: Array) -> Array:
        """The voters' clusters by these clusters: the samples that they share."""
        count = labels.max() + 1
        cells = self.members.indices * count + np.repeat(labels, np.diff(self.members.indptr))
        return np.bincount(cells, minlength=len(self.sizes) * count).reshape(-1, count)

    def agreement(self, labels: Array) -> Array:
        """Each voter's adjusted Rand index with the labels, on the samples that it voted on."""
        shared = self.overlaps(labels)
        sizes = self.by_voter(shared)
        both = self.by_voter(pairs_among(shared).sum(axis=1))
        theirs = self.by_voter(pairs_among(self.sizes))
        ours = pairs_among(sizes).sum(axis=1)
        return adjusted_rand(both, theirs, ours, pairs_among(sizes.sum(axis=1))).clip(0, 1)

    def coassociation(self, weights: Array, groups: csr_array) -> Array:
        """Samples by groups: the share of the vote that puts a sample with a group's member.

        `groups` is groups by samples. Only those who voted on both samples count.
        """
        weights = weights.astype(np.float32)
        joined = self.members @ ((groups @ self.members).toarray() * weights[self.owners]).T
        return joined / (self.voted @ ((groups @ self.voted) * weights).T + TINY)

    def shares(self, labels: Array) -> Array:
        """Samples by clusters: where the samples lie that the voters put with each sample."""
        count = labels.max() + 1
        weights = self.weights(count) * np.where(self.counts < count, COARSE_SAY, 1)
        spread = self.overlaps(labels) / self.sizes.clip(1)[:, None]
        return self.members @ (spread * weights[self.owners, None])

    def by_space(self, labels: Array) -> dict[str, tuple[float, float, Array]]:
        """For each space: its share of the vote, and how well its voters find the clusters again.

        That is the best voter's adjusted Rand index, and each cluster's best Jaccard index.
        """
        weights = self.weights(labels.max() + 1)
        agreement = self.agreement(labels)
        shared = self.overlaps(labels)
        jaccard = shared / (
            self.sizes[:, None] + self.by_voter(shared)[self.owners] - shared + TINY
        )
        spaces = {str(name): self.names == name for name in self.names}
        return {
            name: (weights[own].sum(), agreement[own].max(), jaccard[own[self.owners]].max(axis=0))
            for name, own in spaces.items()
        }


@dataclass(frozen=True)
class Vote:
    """The clusters of the voting samples, and what stands behind them."""

    memberships: Memberships
    labels: Array
    scores: dict[int, float]  # Of each number of clusters that was tried.
    fine: Array  # A far finer level of the same tree.
    groups: Array | None = None  # The groups that density dips separate, if there are any.


@one_thread()
def hold_vote(
    voters: list[Voter],
    allowed: range,
    rng: Generator,
    edges: csr_array | None = None,
) -> Vote:
    """Average linkage on the co-association, cut at the level that agrees best with the voters.

    `edges` are a graph's, among the voting samples.
    """
    memberships = Memberships(voters)
    n_samples = len(memberships.voted)
    weights = memberships.weights(allowed.start if len(allowed) == 1 else None)
    counts = candidate_counts(memberships, allowed, n_samples // LEAST_MEAN_SIZE)
    # The tree is a bounded block, with every cluster of the finest voter in it.
    limit = max(TREE_ROWS, TREE_ROWS_PER_CLUSTER * counts[-1])
    rows = covering_rows(voters[memberships.counts.argmax()].labels + 1, limit, rng)
    coassociation = memberships.coassociation(weights, neighbor_matrix(rows[:, None], n_samples))
    flat = average_levels(1 - coassociation[rows])

    def level(count: int) -> Array:
        """Each sample goes to the cluster of the tree's rows that it is most often put with."""
        return compact((coassociation @ _cut(flat, len(rows), count).T).argmax(axis=1))

    levels = {int(labels.max()) + 1: labels for labels in map(level, counts)}
    agreement = np.array([memberships.agreement(labels) for labels in levels.values()])
    scores = np.mean(agreement**POWER, axis=1) ** (1 / POWER) / np.power(list(levels), PARSIMONY)
    if edges is not None and edges.nnz > n_samples / 2:  # Fewer edges say too little.
        quality = np.array(
            [link_quality(link_weights(edges, own, count))[0] for count, own in levels.items()]
        )
        scores *= quality >= MODULARITY_KEPT * quality.max()
    best = list(levels)[scores.argmax()]
    fine = level(min(best + FINER, len(rows) // (2 * LEAST_MEAN_SIZE) + 1))
    return Vote(memberships, levels[best], dict(zip(levels, scores.tolist(), strict=True)), fine)


def candidate_counts(memberships: Memberships, allowed: range, most: int) -> list[int]:
    """The smallest numbers of clusters that are allowed, and those of the voters."""
    counts = np.minimum([*allowed[:SMALL_COUNTS], *memberships.counts], most).clip(2)
    return np.unique(counts.clip(allowed.start, allowed[-1])).tolist()


def _cut(flat: Callable[[int], Array], n_rows: int, count: int) -> Array:
    """The `count` largest clusters at the first level where none of them is a speck.

    It is clusters by the tree's rows, with equal shares for a cluster's members. `flat` gives
    their labels at a level.
    """
    for number in range(count, n_rows + 1):
        labels = flat(number)
        sizes = np.bincount(labels)
        largest = np.argsort(-sizes)[:count]
        # The tree may also have no more to split.
        if sizes[largest[-1]] >= SPECK * n_rows / count or len(sizes) <= number // 2:
            break
    return np.divide(labels == largest[:, None], sizes[largest, None].clip(1), dtype="float32")
