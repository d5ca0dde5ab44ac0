"""How points are assigned to the leaves of a tree, and why some samples get no cluster.

`Anchors` and `Centers` each have `weigh(points, groups, n_groups)`, which takes any grouping of
their leaves, and gives the groups' probabilities and each point's group. A point belongs to one
leaf however the leaves are grouped, so all groupings agree with each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from math import ceil
from typing import Self

import numpy as np
from numpy.random import default_rng
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.matrices import ROUNDING, missing_cells, nonzero_cells
from nearkin.numerics.kmeans import (
    assign_to_large,
    cluster_means,
    compact,
    kmeans,
    membership,
    rough_kmeans,
    squared_distances,
)
from nearkin.numerics.linkage import HALF_WARD, merges
from nearkin.numerics.rows import in_blocks, row_lengths, sample_rows
from nearkin.numerics.statistics import classify
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.scaling import category_columns

GROWN_ROWS = 20_000
USUAL_LOG_ODDS = 4  # At the usual margin. Probabilities then neither flatten nor round to 1.
LEAST_LEAF_SHARE = 0.25  # Of an equal share of the leaves, for even the smallest cluster.
UNIT_TOLERANCE = 1e-3
# Saved models depend on these.
LEAST_LOGIT = -40  # Subnormal numbers are slow.
LEAST_ANCHOR_SHARE = 1e-15  # So that no cluster's probability is 0.
# A connected component stands alone from this size, or from sqrt(the largest's) / the divisor.
LONE_COMPONENT = 10
LONE_DIVISOR = 3

ASSIGNED, NO_VALUES, ISOLATED, UNTIED, UNLIKE, OTHER_KIND = range(6)
# Each completes "They are unassigned because they".
REASONS = {
    NO_VALUES: "have no value that counts",
    ISOLATED: "have no link, and no feature that counts",
    UNTIED: "lie in small components that nothing ties to a cluster",
    UNLIKE: "are unlike anything fitted",
    OTHER_KIND: "are not of the target kind",
}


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
        np.exp(nearness.clip(LEAST_LOGIT, out=nearness), out=nearness)
        masses = nearness @ (self.shares + LEAST_ANCHOR_SHARE)
        masses /= masses.sum(axis=1, keepdims=True)
        scores = self.discriminants
        firsts = np.unique(self.parents, return_index=True)[1]
        found = masses.argmax(axis=1) if scores is None else classify(points, scores)
        by_cluster = groups[firsts]
        if (groups == by_cluster[self.parents]).all():  # No fitted cluster is divided.
            return _summed(masses, by_cluster, n_groups), by_cluster[found]
        nearness *= (masses / _summed(nearness, self.parents, len(firsts)))[:, self.parents]
        leaves = np.where(self.parents == found[:, None], logits, -np.inf).argmax(axis=1)
        return _summed(nearness, groups, n_groups), groups[leaves]


def _summed(columns: Array, groups: Array, n_groups: int) -> Array:
    """Rows by groups: the sum of each group's columns."""
    return columns @ membership(groups, n_groups).T


@dataclass(frozen=True)
class Centers:
    """As in k-means: a point goes to the nearest centre, and then to the nearest of its leaves."""

    points: Array
    temperature: float
    leaves: Array  # The centres of micro-clusters, in the order of their parents.
    parents: Array  # The centre that each leaf belongs to.
    rounding: float = ROUNDING  # Centres nearer than this tie, so identical samples stay together.

    @classmethod
    def fit(cls, points: Array, centers: Array) -> Self:
        """With one leaf a centre, after the centres have settled on the points."""
        return cls.at(points, kmeans(points, len(centers), default_rng(0), start=centers))

    @classmethod
    def at(cls, points: Array, centers: Array) -> Self:
        """With one leaf a centre, and the centres where they are."""
        fitted = cls(centers.astype(float), 1.0, centers, np.arange(len(centers)))
        closest = np.sort(fitted.distances(points[grown_rows(points)]), axis=1)[:, :2]
        margin = np.ptp(closest, axis=1).mean() if len(centers) > 1 else closest.mean()
        return replace(fitted, temperature=max(float(margin) / USUAL_LOG_ODDS, ROUNDING))

    def grown(self, points: Array, n_leaves: int, least: int) -> tuple[Self, Array]:
        """With about so many leaves, each the mean of `least` points or more if its cluster is.

        Also gives their merges: first within the clusters, and then between them.
        """
        rng = default_rng(0)
        labels = self.distances(points).argmin(axis=1)
        names = np.unique(labels)
        micro = np.zeros_like(labels)
        leaves = []
        parents = list[int]()
        for name in names:
            own = points[labels == name]
            share = max(len(own) / len(labels), LEAST_LEAF_SHARE / len(names))
            count = min(ceil(n_leaves * share), max(len(own) // least, 1))
            centers = np.unique(own if count >= len(own) else rough_kmeans(own, count, rng), axis=0)
            own = own.astype(float)
            nearest = compact(assign_to_large(own, centers.astype(float), least))
            micro[labels == name] = nearest + len(parents)
            leaves.append(cluster_means(own, nearest).astype(points.dtype))
            parents += [name] * len(leaves[-1])
        inner = merges(points, micro, HALF_WARD, np.array(parents))[: len(parents) - len(names)]
        roots = np.setdiff1d(np.arange(len(parents)), inner[:, 1])
        pairs = np.vstack([inner, roots[merges(points, compact(labels), HALF_WARD)]])
        return replace(self, leaves=np.vstack(leaves), parents=np.array(parents)), pairs

    def __len__(self) -> int:
        return len(self.leaves)

    def distances(self, points: Array) -> Array:
        return squared_distances(points, self.points).clip(self.rounding)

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
    are_unit = len(known) and np.allclose(row_lengths(points[known]), 1, atol=UNIT_TOLERANCE)
    return known if are_unit else rows


# Samples without evidence


def has_values(projections: Sequence[Projection], dataset: Dataset, counted: Array) -> Array:
    """Whether each sample has something to go by in a view that counts."""
    found = np.zeros(len(dataset), bool)
    for projection, view, counts in zip(projections, dataset.views, counted, strict=True):
        if counts and not found.all():
            found |= view.present & _has_content(view, projection.scaling.preparation)
    return found


def observed_shares(dataset: Dataset, counted: Array) -> Array:
    """Each sample's share of the values that count, as a mean over the views.

    In a graph or a tissue the neighbours stand in for what is missing, so all shares are 1.
    """
    if dataset.adjacency is not None or not counted.any():
        return np.ones(len(dataset), np.float32)
    shares = [
        view.present * (1 - missing_cells(view) / view.values.shape[1])
        for view in compress(dataset.views, counted)
    ]
    return np.array(shares, np.float32).mean(axis=0)


def _has_content(view: View, preparation: str) -> Array | bool:
    """Counts need one that is not 0, and a table that is mostly of numbers needs a number."""
    values = view.values
    if preparation == "counts":
        return nonzero_cells(view) > 0
    if not view.categories or not isinstance(values, np.ndarray):
        return True
    numbers = np.flatnonzero(~category_columns(view))
    if len(numbers) < len(view.categories):
        return True
    n_gaps = in_blocks(lambda rows: np.isnan(values[rows][:, numbers]).sum(axis=1), *values.shape)
    return n_gaps < len(numbers)


def lacking_evidence(described: Array, dataset: Dataset, is_placed: Array | bool = True) -> Array:
    """Each sample's reason, given which have values, and which the edges alone could place.

    What counts as a small component grows with the largest one: under 2 nodes beside 36, and
    under 10 beside 900 or more.
    """
    if dataset.adjacency is None or (described & dataset.is_target).all():
        return np.where(described, ASSIGNED, NO_VALUES).astype(np.int8)
    components = connected_components(dataset.contacts > 0, directed=False)[1]
    sizes = np.bincount(components)
    is_tie = described + sum(abs(own).sum(axis=1) for own in chain(*dataset.links.values()))
    is_tied = np.bincount(components, is_tie) > 0
    stands_alone = sizes >= min(LONE_COMPONENT, np.sqrt(sizes.max()) / LONE_DIVISOR)
    cases = [is_tied[components], sizes[components] == 1, stands_alone[components] & is_placed]
    reasons = np.select(cases, [ASSIGNED, ISOLATED, ASSIGNED], UNTIED)
    return np.where(dataset.is_target, reasons, OTHER_KIND).astype(np.int8)
