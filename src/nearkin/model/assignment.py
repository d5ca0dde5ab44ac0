"""From points to the leaves of a tree: by the votes of anchors, or by the nearest centre.

Each kind has `weigh(points, groups, n_groups)`, which takes any grouping of its leaves, and gives
the groups' probabilities and each point's group. A point belongs to one leaf however the leaves
are grouped, so all groupings agree with each other.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import default_rng
from scipy.special import softmax

from nearkin.data.dataset import Array
from nearkin.numerics.discriminant import classify
from nearkin.numerics.kmeans import (
    assign_to_large,
    cluster_means,
    kmeans,
    rough_kmeans,
    squared_distances,
)
from nearkin.numerics.linkage import HALF_WARD, compact, merges
from nearkin.numerics.rows import row_lengths, sample_rows

GROWN_ROWS = 20_000


@dataclass(frozen=True)
class Anchors:
    """The fitted clusters' probabilities are softmax(-squared distances / temperature) @ shares.

    A point goes to the likeliest cluster, or to the one that `discriminants` name if there are
    any, and then to the nearest of its anchors, the leaves.
    """

    points: Array  # Means of several samples.
    parents: Array  # Each anchor's cluster.
    shares: Array  # Anchors by clusters. Each row sums to 1.
    temperature: float
    metric: Array  # Distances are taken after this map.
    discriminants: Array | None = None

    def __len__(self) -> int:
        return len(self.points)

    def weigh(self, points: Array, groups: Array, n_groups: int) -> tuple[Array, Array]:
        anchors = self.points @ self.metric
        logits = points @ (self.metric @ anchors.T)  # A point's own squared length cancels.
        logits -= np.square(anchors).sum(axis=1) / 2
        logits -= logits.max(axis=1, keepdims=True)
        nearness = logits * (2 / self.temperature)
        np.exp(nearness.clip(-40, out=nearness), out=nearness)  # Subnormal numbers are slow.
        masses = nearness @ (self.shares + 1e-15)
        masses /= masses.sum(axis=1, keepdims=True)
        scores = self.discriminants
        firsts = np.unique(self.parents, return_index=True)[1]
        found = masses.argmax(axis=1) if scores is None else classify(points, scores)
        if (groups == groups[firsts][self.parents]).all():
            return _summed(masses, groups[firsts], n_groups), groups[firsts][found]
        nearness *= (masses / _summed(nearness, self.parents, len(firsts)))[:, self.parents]
        leaves = np.where(self.parents == found[:, None], logits, -np.inf).argmax(axis=1)
        return _summed(nearness, groups, n_groups), groups[leaves]


def _summed(columns: Array, groups: Array, n_groups: int) -> Array:
    if np.array_equal(np.sort(groups), np.arange(n_groups)):  # They only change places.
        return columns.take(np.argsort(groups), axis=1)
    return columns @ (groups[:, None] == np.arange(n_groups)).astype(columns.dtype)


@dataclass(frozen=True)
class Centers:
    """As in k-means: a point goes to the nearest centre, and then to the nearest of its leaves."""

    points: Array
    temperature: float
    leaves: Array  # The centres of micro-clusters, in the order of their parents.
    parents: Array  # The centre that each leaf belongs to.
    metric: Array | None = None  # Distances to the centres are taken after this map.
    rounding: float = 1e-6  # Centres nearer than this tie, so that identical samples stay together.

    @classmethod
    def fit(cls, points: Array, centers: Array, metric: Array | None) -> Self:
        """With one leaf a centre. Without a metric, the centres first settle on the points."""
        if metric is None:
            centers = kmeans(points, len(centers), default_rng(0), start=centers)
        fitted = cls(centers.astype(float), 1.0, centers, np.arange(len(centers)), metric)
        closest = np.sort(fitted.distances(points[grown_rows(points)]), axis=1)[:, :2]
        # In units of the usual margin the probabilities neither flatten nor round to 1.
        margin = np.ptp(closest, axis=1).mean() if len(centers) > 1 else closest.mean()
        return replace(fitted, temperature=max(float(margin) / 4, cls.rounding))

    def grown(self, points: Array, outline: Array, n_leaves: int, least: int) -> tuple[Self, Array]:
        """With about so many leaves, each the mean of `least` points or more if its cluster is.

        Also gives their merges: within a cluster as they lie in `points`, and then in `outline`.
        """
        rng = default_rng(0)
        labels = self.distances(points).argmin(axis=1)
        names = np.unique(labels)
        pieces = np.zeros(len(labels), int)
        leaves = []
        parents = list[int]()
        for name in names:
            own = points[labels == name]
            count = int(np.ceil(n_leaves * max(len(own) / len(labels), 0.25 / len(names))))
            count = min(count, max(len(own) // least, 1))
            centers = np.unique(own if count >= len(own) else rough_kmeans(own, count, rng), axis=0)
            own = own.astype(float)
            centers = centers.astype(float)
            nearest = compact(assign_to_large(own, centers, least))
            pieces[labels == name] = nearest + len(parents)
            leaves.append(cluster_means(own, nearest, nearest.max() + 1).astype(points.dtype))
            parents += [name] * len(leaves[-1])
        inner = merges(points, pieces, HALF_WARD, np.array(parents))[: len(parents) - len(names)]
        roots = np.setdiff1d(np.arange(len(parents)), inner[:, 1])
        pairs = np.vstack([inner, roots[merges(outline, compact(labels), HALF_WARD)]])
        return replace(self, leaves=np.vstack(leaves), parents=np.array(parents)), pairs

    def __len__(self) -> int:
        return len(self.leaves)

    def distances(self, points: Array) -> Array:
        centers = self.points
        if self.metric is not None:
            points = points @ self.metric
            centers = centers @ self.metric
        return np.maximum(squared_distances(points, centers), self.rounding)

    def weigh(self, points: Array, groups: Array, n_groups: int) -> tuple[Array, Array]:
        """A group is as near as its nearest leaf."""
        names, starts, families = np.unique(self.parents, return_index=True, return_inverse=True)
        costs = self.distances(points)[:, names] / self.temperature
        if (groups == groups[starts][families]).all():
            groups = groups[starts]
        else:
            detours = squared_distances(points, self.leaves)
            detours -= np.minimum.reduceat(detours, starts, axis=1)[:, families]
            spread = max(float(self.leaves.var(axis=0).sum()), self.rounding)
            costs = costs[:, families] + detours * (len(np.unique(groups)) / spread)
        order = np.argsort(groups, kind="stable")
        reached, firsts = np.unique(groups[order], return_index=True)
        least = np.full((len(points), n_groups), np.inf)
        least[:, reached] = np.minimum.reduceat(costs[:, order], firsts, axis=1)
        return softmax(-least, axis=1), groups[costs.argmin(axis=1)]


def grown_rows(points: Array) -> Array:
    """A bounded sample. Among points of length 1, zeros have no evidence and are left out."""
    rows = sample_rows(len(points), GROWN_ROWS, default_rng(0))
    known = rows[points[rows].any(axis=1)]
    return known if len(known) and np.allclose(row_lengths(points[known]), 1, atol=1e-3) else rows
