"""The voters' labels as one sparse table, and the sums that are taken over it."""

import numpy as np
from scipy import sparse

from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.data.dataset import Array
from nearkin.methods.auto.voters import Voter


class Ballots:
    """`table` is samples by the clusters of all voters. `weights` has an entry for each voter."""

    def __init__(self, voters: list[Voter]) -> None:
        labels = np.transpose([voter.labels for voter in voters])
        widths = labels.max(axis=0) + 1
        self.starts = np.cumsum(widths) - widths
        self.owners = np.repeat(np.arange(len(voters)), widths)
        self.table = neighbor_matrix(np.where(labels < 0, -1, labels + self.starts), widths.sum())
        self.voted = (labels >= 0).astype(np.float32)
        self.sizes = self.table.sum(axis=0)
        # Strays, such as a graph's lone nodes, do not make a voter a finer one.
        is_large = self.sizes >= 0.1 * (self.by_voter(self.sizes**2) / len(labels))[self.owners]
        self.counts = np.maximum(self.by_voter(is_large | (self.sizes >= 3)), 1).astype(int)

    def by_voter(self, rows: Array) -> Array:
        return np.add.reduceat(rows.astype(float), self.starts)

    def overlaps(self, labels: Array) -> Array:
        """The voters' clusters by these: the samples that they share."""
        count, own = labels.max() + 1, np.repeat(labels, np.diff(self.table.indptr))
        cells = np.bincount(self.table.indices * count + own, minlength=len(self.sizes) * count)
        return cells.reshape(-1, count).astype(float)

    def agreement(self, labels: Array) -> Array:
        """Each voter's adjusted Rand index with the labels, on the samples that it voted on."""
        shared = self.overlaps(labels)
        sizes = self.by_voter(shared)
        both = self.by_voter(_pairs(shared).sum(axis=1))
        theirs, ours = self.by_voter(_pairs(shared.sum(axis=1))), _pairs(sizes).sum(axis=1)
        chance = theirs * ours / np.maximum(_pairs(sizes.sum(axis=1)), 1)
        return ((both - chance) / np.maximum((theirs + ours) / 2 - chance, 1e-9)).clip(0, 1)

    def togetherness(
        self, weights: Array, members: sparse.csr_array, rows: Array | slice = slice(None)
    ) -> Array:
        """Samples by groups: the share of the vote that puts a sample with a group's member.

        `members` is groups by samples. Only those who voted on both count.
        """
        weights = weights.astype(np.float32)
        joined = self.table[rows] @ ((members @ self.table).toarray() * weights[self.owners]).T
        return joined / np.maximum(self.voted[rows] @ ((members @ self.voted) * weights).T, 1e-30)


def _pairs(counts: Array) -> Array:
    return counts * (counts - 1) / 2
