"""The vote: one tree on how often the voters put two samples together, and its best level."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from nearkin.core.cluster.kmeans import membership
from nearkin.core.cluster.linkage import compact
from nearkin.core.cluster.measures import silhouette
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.rows import covering_rows, one_thread
from nearkin.data.dataset import Array
from nearkin.methods.auto.ballots import Ballots
from nearkin.methods.auto.dips import has_deep_split, is_flat
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voters import Voter, leading

SPECK = 0.1  # A group below this share of a cluster's mean size is not split off for itself.
COARSEST = 4  # A voter with fewer clusters has less say in the choice of the level.
COARSE = 0.05  # The say, in the probabilities, of a voter with fewer clusters than the result.


@dataclass(frozen=True)
class Vote:
    voters: list[Voter]
    ballots: Ballots
    labels: Array
    scores: dict[int, float]  # Of each number of clusters, if the vote chose it.
    fine: Array  # A far finer level of the same tree.

    @classmethod
    @one_thread()
    def hold(
        cls, voters: list[Voter], points: Array, count: int | None, rng: np.random.Generator
    ) -> Self:
        """Without a `count`, the level is the one that the voters agree with best, and whose
        clusters have the best silhouette in `points`.
        """
        voters = voters or [Voter("one cluster", np.zeros(len(points), int), 1.0)]
        ballots = Ballots(voters)
        weights = weigh(voters, ballots, count)
        counts = [count] if count else _counts(ballots)
        # The tree is a bounded block. Every cluster of the finest voter that counts is in it.
        parted = _finest_parted(voters)
        finest = (parted or voters[0]).labels
        rows = covering_rows(finest + 1, _tree_rows(max(counts)), rng)
        together = ballots.togetherness(weights, neighbor_matrix(rows[:, None], len(points)), rows)
        tree = linkage(squareform((1 - together).clip(0), checks=False), "average")
        smallest = np.bincount(finest[rows] + 1)[1:].min() if parted else len(rows)
        numbers = (*counts, min(counts[0] + 30, len(rows) // 8 + 1))
        cuts = np.array([_cut(tree, number, smallest) for number in numbers])
        *levels, fine = _extended(cuts, rows, ballots, weights)
        if count:
            return cls(voters, ballots, levels[0], {}, fine)
        by_count = {int(labels.max()) + 1: labels for labels in levels}
        # The coarsest splits are the easiest to agree on. The fourth power heeds close matches.
        own = [voter.weight for voter in voters] * np.minimum(ballots.counts, COARSEST)
        scores = {
            number: float(np.average(ballots.agreement(labels) ** 4, weights=own) ** 0.25)
            + silhouette(leading(points, number), labels) / 2
            for number, labels in sorted(by_count.items())
        }
        if parted:
            scores = _with_dips(scores, by_count, parted)
        return cls(voters, ballots, by_count[max(scores, key=scores.__getitem__)], scores, fine)

    @property
    def is_parted(self) -> bool:
        return any(voter.parted is not None for voter in self.voters)

    def weights(self, count: int | None) -> Array:
        return weigh(self.voters, self.ballots, count)

    def shares(self, labels: Array) -> Array:
        """Samples by clusters: where the samples lie that the voters put with each.

        A voter that is too coarse to tell these clusters apart has little to say.
        """
        ballots, count = self.ballots, labels.max() + 1
        weights = self.weights(count) * np.where(ballots.counts >= count, 1, COARSE)
        overlaps = ballots.overlaps(labels) / np.maximum(ballots.sizes, 1)[:, None]
        shares = ballots.table @ (overlaps * weights[ballots.owners, None]) + 1e-30
        return shares / shares.sum(axis=1, keepdims=True)

    def by_space(self, labels: Array) -> list[tuple[Voter, float, float]]:
        """For each space its voter that agrees best, that agreement, and its share of the vote."""
        agreement, weights = self.ballots.agreement(labels), self.weights(max(labels.max() + 1, 1))
        names, found = np.array([voter.name for voter in self.voters]), []
        for name in dict.fromkeys(names):
            best = np.where(names == name, agreement, -1).argmax()
            found.append((self.voters[best], agreement[best], weights[names == name].sum()))
        return found

    def stability(self, labels: Array, count: int) -> tuple[float, Array]:
        """How well the spaces find these clusters again: all together, and each by itself.

        Those are the adjusted Rand index of each space's best voter, and a cluster's Jaccard index
        with its best match in each space, as means weighted by the spaces' shares of the vote.
        """
        _, agreement, weights = zip(*self.by_space(labels), strict=True)
        ballots, shared = self.ballots, self.ballots.overlaps(labels)
        either = ballots.sizes[:, None] + ballots.by_voter(shared)[ballots.owners] - shared
        jaccard = shared / np.maximum(either, 1)
        names = np.array([voter.name for voter in self.voters])[ballots.owners]
        matches = [jaccard[names == name].max(axis=0) for name in dict.fromkeys(names)]
        return min(float(np.dot(weights, agreement)), 1.0), np.pad(
            np.dot(weights, matches), (0, count)
        )[:count]


def weigh(voters: list[Voter], ballots: Ballots, count: int | None) -> Array:
    """The voters' shares of the vote. With a `count`, those that are near it have most.

    Voters whose clusters are parted by density dips have half the vote however few they are, and
    the finest of them most of that.
    """
    weights = np.array([voter.weight for voter in voters])
    if count:
        distances = np.square(np.log(ballots.counts / count))
        weights = weights * np.exp(-2 * (distances - distances.min()))
    parted = weights * [voter.parted is not None for voter in voters] * (ballots.counts - 1) ** 2
    parted = parted / max(parted.sum(), 1e-300) * np.minimum(ballots.counts / (count or 1), 1)
    weights = weights / weights.sum() + parted
    return weights / weights.sum()


def _finest_parted(voters: list[Voter]) -> Voter | None:
    parted = [voter for voter in voters if voter.parted is not None]
    least = SETTINGS.margin * max((voter.weight for voter in parted), default=0)
    counted = [voter for voter in parted if voter.weight > least]
    return max(counted, key=lambda voter: (voter.labels.max(), voter.weight), default=None)


def _with_dips(
    scores: dict[int, float], levels: dict[int, Array], voter: Voter
) -> dict[int, float]:
    """A level loses 1 if it joins what dips part, or only adds cuts where nothing thins out."""
    count, voted = int(voter.labels.max()) + 1, voter.labels >= 0
    scores = {number: score - (number < count) for number, score in scores.items()}
    best = max(scores, key=scores.__getitem__)
    points, parents = np.asarray(voter.parted)[voted], voter.labels[voted]
    finer = [number for number in scores if number >= best and points.size]
    for coarse, fine in reversed(list(pairwise(finer))):
        if has_deep_split(points, levels[fine][voted], levels[coarse][voted], len(finer)):
            # One pair is worth less, or it would have every other cluster cut as finely.
            return {number: score - (number < fine) / 2 for number, score in scores.items()}
    if best > count and (not points.size or is_flat(points, levels[best][voted], parents)):
        return {number: score - (number > count) for number, score in scores.items()}
    return scores


def _tree_rows(count: int) -> int:
    """Fifteen rows for a cluster show the small ones. Where that is too large a block, six do."""
    return int(np.clip(15 * count, SETTINGS.tree_rows, max(3 * SETTINGS.tree_rows, 6 * count)))


def _counts(ballots: Ballots) -> list[int]:
    """Every small number, and those of the voters."""
    most = max(2, len(ballots.voted) // 4)
    return sorted({min(count, most) for count in (*range(2, 13), *ballots.counts.tolist())} - {1})


def _cut(tree: Array, count: int, smallest: int) -> Array:
    """The tree's rows in `count` clusters. A speck is not split off, unless dips part it."""
    n_rows, children = len(tree) + 1, tree[:, :2].astype(int)
    sizes = np.r_[np.ones(n_rows), tree[:, 3]][children]
    least = max(2, min(SPECK * n_rows / count, smallest / 2))
    ranks = np.lexsort(
        [np.arange(len(tree)), np.minimum(sizes.min(axis=1), least), tree[:, 2] > 1e-6]
    )
    splits = ranks[::-1][: count - 1]
    # Each node takes its parent's cluster, except the smaller side of a split.
    parents = np.arange(2 * n_rows - 1)
    parents[children] = n_rows + np.arange(len(tree))[:, None]
    heads = children[splits, sizes[splits].argmin(axis=1)]
    parents[heads] = heads
    while ((above := parents[parents]) != parents).any():
        parents = above
    return compact(parents[:n_rows])


def _extended(cuts: Array, rows: Array, ballots: Ballots, weights: Array) -> Iterator[Array]:
    """For each cut of the tree's `rows`, the cluster that every sample is most often put with."""
    pieces = reduce(
        lambda pieces, cut: compact(pieces * len(rows) + cut), cuts
    )  # No cut parts one.
    _, firsts, sizes = np.unique(pieces, return_index=True, return_counts=True)
    members = sparse.csr_array(
        (np.ones(len(rows), np.float32), (pieces, rows)), (len(sizes), len(ballots.voted))
    )
    sums = ballots.togetherness(weights, members).T * sizes[:, None].astype(np.float32)
    for cut in cuts:
        totals = membership(cut[firsts], cut.max() + 1) @ sums
        yield compact((totals / np.bincount(cut)[:, None].astype(np.float32)).argmax(axis=0))
