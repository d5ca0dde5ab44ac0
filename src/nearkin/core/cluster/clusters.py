"""A model's clusters: groups of the leaves of a tree, to which any point can be assigned."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.core.cluster.assignment import Anchors, Centers, grown_rows
from nearkin.core.cluster.tree import MOST_LEVELS, Tree
from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array

LEAVES = 200
FINEST_LEVEL = 64


@dataclass(frozen=True)
class Stage:
    """One assignment. The first takes every point, and each later one divides a cluster."""

    assignment: Anchors | Centers
    columns: tuple[int, int]  # Those of the positions that it reads, from and to.
    routes: (
        Array  # For each of its own leaves, a leaf of the tree, or minus a later stage's number.
    )


@dataclass(frozen=True)
class Clusters:
    stages: tuple[Stage, ...]
    tree: Tree
    groups: Array  # Each leaf's cluster.
    n_clusters: int  # The last ones have no leaf if the distinct samples were too few.

    @classmethod
    def from_anchors(
        cls,
        anchors: Array,
        shares: Array,
        temperature: float,
        tree: Tree,
        n_clusters: int,
        metric: Array | None = None,
    ) -> Self:
        """The level `n_clusters` of a tree over the columns of `shares`. See `Anchors`."""
        assignment = Anchors(
            anchors.astype(np.float32),
            shares.astype(np.float32),
            float(temperature),
            tree.pairs,
            min(int(n_clusters), tree.n_leaves),
            None if metric is None else metric.astype(np.float32),
        )
        return cls.of(assignment, tree, tree.groups(n_clusters), n_clusters)

    @classmethod
    def from_centers(
        cls,
        positions: Array,
        centers: Array,
        whitening: Array | None = None,
        outline: Array | None = None,
    ) -> Self:
        """Clusters as k-means has them. Coarser levels join them as they lie in `outline`."""
        return cls.around(Centers.fit(positions, centers, whitening), positions, outline)

    @classmethod
    def around(
        cls, centers: Centers, positions: Array, outline: Array | None = None, n_leaves: int = 0
    ) -> Self:
        """These centres' clusters, with a tree grown on the positions."""
        rows, n_clusters = grown_rows(positions), len(centers.points)
        outline = positions if outline is None else outline
        n_leaves = n_leaves or max(LEAVES, 3 * n_clusters)
        centers, pairs = centers.grown(positions[rows], outline[rows], n_leaves)
        groups = np.unique(centers.parents, return_inverse=True)[1]
        finest = min(max(FINEST_LEVEL, 2 * n_clusters), len(rows) // 8, len(groups))
        tree = Tree(pairs, _rising_levels(int(groups.max()) + 1, finest))
        return cls.of(centers, tree, groups, n_clusters)

    @classmethod
    def of(cls, assignment: Anchors | Centers, tree: Tree, groups: Array, n_clusters: int) -> Self:
        stage = Stage(assignment, (0, assignment.points.shape[1]), np.arange(tree.n_leaves))
        return cls((stage,), tree, groups, int(n_clusters))

    def __len__(self) -> int:
        return self.n_clusters

    def probabilities(self, positions: Array) -> Array:
        """Points by clusters. A point's own cluster is always its likeliest."""
        return in_blocks(lambda rows: self._weigh(positions[rows]), len(positions), self._width)

    def likeliest(self, positions: Array) -> tuple[Array, Array]:
        """Each point's cluster, and its probability."""

        def block(rows: slice) -> Array:
            probabilities = self._weigh(positions[rows])
            return np.c_[probabilities.argmax(axis=1), probabilities.max(axis=1)]

        found = in_blocks(block, len(positions), self._width)
        return found[:, 0].astype(int), found[:, 1].copy()

    def labels(self, positions: Array) -> Array:
        return self.likeliest(positions)[0]

    def cut(self, n_clusters: int) -> Self:
        """At another level, which may be as fine as the leaves."""
        return replace(self, groups=self.tree.groups(n_clusters), n_clusters=n_clusters)

    def renumbered(self, order: Array) -> Self:
        """With the clusters in this order."""
        return replace(self, groups=np.argsort(order)[self.groups])

    def split(self, cluster: int, parts: "Clusters", first_column: int = 0) -> Self:
        """With `parts`, numbered last, in place of one cluster. They read from that column."""
        is_kept, n_stages = self.groups != cluster, len(self.stages)
        leaves = np.where(is_kept, np.cumsum(is_kept) - 1, -n_stages)
        stages = [
            replace(own, routes=np.where(own.routes < 0, own.routes, leaves[own.routes.clip(0)]))
            for own in self.stages
        ]
        for stage in parts.stages:
            start, stop = (first_column + column for column in stage.columns)
            routes = stage.routes + np.where(stage.routes < 0, -n_stages, is_kept.sum())
            stages.append(Stage(stage.assignment, (start, stop), routes))
        own, added = (np.unique(c.groups, return_inverse=True)[1] for c in (self, parts))
        taken, n_parts = int(own[~is_kept][0]), int(added.max()) + 1
        tree = self.tree.grafted(own, taken, parts.tree.through(added), n_parts)
        groups = np.r_[(own - (own > taken))[is_kept], added + own.max()]
        n_clusters = int(groups.max()) + 1
        return replace(self, stages=tuple(stages), tree=tree, groups=groups, n_clusters=n_clusters)

    def with_more_leaves(self, positions: Array, n_leaves: int) -> Self:
        """At the level of the present leaves, each cut up by the points that it has."""
        finer = self.cut(self.tree.n_leaves)
        labels = finer.labels(positions)
        for leaf in np.unique(labels)[::-1].tolist():  # A split moves only the later numbers.
            own = positions[labels == leaf]
            whole = Centers(own[:1], 1.0, own[:1], np.zeros(1, int))
            share = int(np.ceil(n_leaves * len(own) / len(positions)))
            finer = finer.split(leaf, Clusters.around(whole, own, n_leaves=share))
        return replace(finer, tree=replace(finer.tree, levels=self.tree.levels))

    @property
    def _width(self) -> int:
        return max(self.n_clusters + len(self.stages), *(len(s.assignment) for s in self.stages))

    def _weigh(self, positions: Array) -> Array:
        # After the clusters comes a column for each later stage, for what it has to hand out.
        count, width = self.n_clusters, self.n_clusters + len(self.stages) - 1
        for number, stage in enumerate(self.stages):
            routes, points = stage.routes, positions[:, slice(*stage.columns)]
            targets = np.where(routes < 0, count - 1 - routes, self.groups[routes.clip(0)])
            if not number:
                masses, labels = stage.assignment.weigh(points, targets, width)
                continue
            reached, targets = np.unique(targets, return_inverse=True)
            shares, parts = stage.assignment.weigh(points, targets, len(reached))
            masses[:, reached] += masses[:, [count + number - 1]] * shares
            labels = np.where(labels == count + number - 1, reached[parts], labels)
        return _led_by(masses[:, :count].astype(float), labels)


def _led_by(masses: Array, labels: Array) -> Array:
    """Probabilities, none above the label's: a point on a border stays put at every level."""
    if len(rows := np.flatnonzero(masses.argmax(axis=1) != labels)):
        own = np.maximum(masses[rows, labels[rows]], 1e-30)
        masses[rows] = np.minimum(masses[rows], (1 - 1e-6) * own[:, None])
        masses[rows, labels[rows]] = own
    return masses / masses.sum(axis=1, keepdims=True)


def _rising_levels(n_clusters: int, finest: int) -> list[int]:
    """Counts that rise by equal factors, with the fitted one in the place of its nearest."""
    counts = np.geomspace(2, max(finest, n_clusters, 2), MOST_LEVELS).round().astype(int)
    counts[np.abs(np.log(counts / n_clusters)).argmin()] = n_clusters
    return sorted({int(count) for count in counts if count <= max(finest, n_clusters)})
