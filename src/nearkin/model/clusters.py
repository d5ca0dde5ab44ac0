"""A model's clusters: groups of the leaves of a tree, to which any point can be assigned."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import compress
from math import ceil
from typing import Any, Self

import numpy as np

from nearkin.data.dataset import Array
from nearkin.data.matrices import ROUNDING
from nearkin.model.assignment import Anchors, Centers, grown_rows
from nearkin.numerics.kmeans import GROUP_SIZE, compact
from nearkin.numerics.linkage import groups_after
from nearkin.numerics.rows import in_blocks

MOST_LEVELS = 8
LEAVES = 200
LEAVES_A_CLUSTER = 3
FINEST_LEVEL = 64
ROWS_A_CLUSTER = 8  # On average, at the finest level that is shown.
KEY_BYTES = 6
# Saved models depend on these.
GUESS_POWER = 0.3  # Columns repeat each other, so half of them hold most of the evidence.
LEAST_OBSERVED = 0.01
LEAST_MASS = 1e-30  # For a cluster whose probability underflows.


@dataclass(frozen=True)
class Tree:
    """A hierarchy over the leaves, to which points are assigned."""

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

    def through(self, groups: Array) -> "Tree":
        """The same merges as far as possible, in an order that makes `groups` a level."""
        firsts = np.unique(groups, return_index=True)[1]
        inner = self.pairs[groups[self.pairs[:, 0]] == groups[self.pairs[:, 1]]]
        links = np.vstack([inner, np.c_[firsts[groups], np.arange(len(groups))], self.pairs])
        return Tree(_spanning(links), self.levels_with(len(firsts)))

    def pruned(self, has_samples: Array) -> "Tree":
        """With the leaves that have no sample merged first, so that none is a cluster alone."""
        is_filled = has_samples.copy()
        joins_samples = []
        for kept, gone in self.pairs:
            joins_samples.append(is_filled[kept] and is_filled[gone])
            is_filled[kept] |= is_filled[gone]
        pairs = _spanning(self.pairs[np.argsort(joins_samples, kind="stable")])
        return Tree(pairs, [level for level in self.levels if level <= has_samples.sum()])

    def grafted(self, groups: Array, cluster: int, branch: "Tree", n_parts: int) -> "Tree":
        """With another tree's leaves, last, in place of a cluster's. Its `n_parts` make a level."""
        n_clusters = _count(groups)
        is_kept = groups != cluster
        moved = np.where(is_kept, np.cumsum(is_kept) - 1, is_kept.sum())
        fine, coarse = np.split(self.through(groups).pairs, [self.n_leaves - n_clusters])
        fine = moved[fine[is_kept[fine[:, 0]]]]
        added, joining = np.split(branch.pairs + is_kept.sum(), [branch.n_leaves - n_parts])
        # The two trees have no heights in common, so their merges keep pace by rank.
        ranks = np.hstack([(np.arange(len(own)) + 0.5) / len(own) for own in (fine, added)])
        fine = np.vstack([fine, added])[np.argsort(ranks, kind="stable")]
        pairs = _spanning(np.vstack([fine, joining, moved[coarse]]))
        levels = [level + n_parts - 1 if level > n_clusters else level for level in self.levels]
        tree = Tree(pairs, [level for level in levels if level <= len(pairs) + 1])
        return Tree(pairs, tree.levels_with(n_clusters + n_parts - 1))


def _spanning(links: Array) -> Array:
    """The merges that these links between leaves make, each group named by one of its leaves."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import.

    groups = DisjointSet(links.ravel().tolist())
    pairs = []
    for one, other in links.tolist():
        roots = groups[one], groups[other]
        if groups.merge(one, other):
            pairs.append(roots if groups[one] == roots[0] else roots[::-1])
    return np.array(pairs, int).reshape(-1, 2)


@dataclass(frozen=True)
class Stage:
    """One assignment. The first takes every point, and each later one divides a cluster."""

    assignment: Anchors | Centers
    columns: tuple[int, int]  # Those of the positions that it reads, from and to.
    # For each of its own leaves, a leaf of the tree, or minus a later stage's number.
    routes: Array


@dataclass(frozen=True)
class Clusters:
    """Groups of the tree's leaves. Each edit gives new clusters."""

    stages: tuple[Stage, ...]
    tree: Tree
    groups: Array  # Each leaf's cluster.
    n_clusters: int  # The last ones have no leaf if the distinct samples were too few.
    leaf_names: tuple[str, ...] | None = None  # "" where a leaf's cluster was never named.
    has_samples: bool = False  # Whether leaves may be single samples, and not means of several.
    # Once they follow an earlier run: each leaf's colour, and how many have ever been given out.
    leaf_colors: tuple[int, ...] = ()
    n_colors: int = 0

    @classmethod
    def from_centers(cls, positions: Array, centers: Array) -> Self:
        """Clusters as k-means has them."""
        return cls.around(Centers.fit(positions, centers), positions)

    @classmethod
    def around(
        cls, centers: Centers, positions: Array, n_leaves: int = 0, least: int = GROUP_SIZE
    ) -> Self:
        """These centres' clusters, with a tree grown on the positions."""
        sample = positions[grown_rows(positions)]
        n_clusters = len(centers.points)
        n_leaves = n_leaves or max(LEAVES, LEAVES_A_CLUSTER * n_clusters)
        centers, pairs = centers.grown(sample, n_leaves, least)
        groups = compact(centers.parents)
        tree = Tree(pairs, rising_levels(_count(groups), len(sample), len(groups)))
        return cls.of(centers, tree, groups, n_clusters)

    @classmethod
    def of(cls, assignment: Anchors | Centers, tree: Tree, groups: Array, n_clusters: int) -> Self:
        stage = Stage(assignment, (0, assignment.points.shape[1]), np.arange(tree.n_leaves))
        return cls((stage,), tree, groups, int(n_clusters))

    def __len__(self) -> int:
        return self.n_clusters

    def probabilities(self, positions: Array, observed: Array | None = None) -> Array:
        """Points by clusters. A point's own cluster is always its likeliest.

        `observed` is the share of each point's values that were not guessed.
        """
        block = partial(self._tempered, positions, observed)
        return in_blocks(block, len(positions), self._width)

    def likeliest(self, positions: Array, observed: Array | None = None) -> tuple[Array, Array]:
        """Each point's cluster, and its probability."""

        def block(rows: slice) -> Array:
            probabilities = self._tempered(positions, observed, rows)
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

    def by_size(self, sizes: Array) -> Self:
        """Numbered by falling size."""
        return self.renumbered(np.argsort(-sizes, kind="stable"))

    # Names

    def names(self) -> list[str]:
        """A distinct name for each cluster: its own, or else its number."""
        given = self.given_names()
        unnamed = (f"cluster {n}" if str(n) in given else str(n) for n in range(len(given)))
        return [name or number for name, number in zip(given, unnamed, strict=True)]

    def given_names(self) -> list[str]:
        """A union joins its parts' names, and parts count up from theirs. "" is no name."""
        if self.leaf_names is None:
            return [""] * self.n_clusters
        joined = []
        for cluster in range(self.n_clusters):
            own = sorted(
                set(compress(self.leaf_names, self.groups == cluster)),
                key=lambda name: (not name, name),
            )
            joined.append(" + ".join(name or "others" for name in own) if any(own) else "")
        return [
            f"{name}.{joined[:at].count(name) + 1}" if name and joined.count(name) > 1 else name
            for at, name in enumerate(joined)
        ]

    def keys(self) -> list[str]:
        """For each cluster a digest of its leaves, which no number or name changes.

        It starts with a letter, so that no spreadsheet takes it for a number.
        """
        points = b"".join(stage.assignment.points.tobytes() for stage in self.stages)
        model = blake2b(points).digest()
        leaves = ((self.groups == cluster).tobytes() for cluster in range(self.n_clusters))
        return ["k" + blake2b(own, digest_size=KEY_BYTES, key=model).hexdigest() for own in leaves]

    def named(self, names: Sequence[str]) -> Self:
        leaves = _taken(names, self.groups)
        return replace(self, leaf_names=leaves if any(leaves) else None)

    def shown_as(self, names: Sequence[str]) -> Self:
        """The reverse of `names`: a cluster's own number is not taken for a name."""
        given = self.given_names()
        return self.named(
            [given[n] if name in (str(n), f"cluster {n}") else name for n, name in enumerate(names)]
        )

    def colors(self) -> list[int]:
        """A distinct place in the palette for each cluster: its oldest, or else an unused one."""
        unused = itertools.count(self.n_colors)
        colors: list[int] = []
        for cluster in range(self.n_clusters):
            own = min(compress(self.leaf_colors, self.groups == cluster), default=None)
            colors.append(next(unused) if own is None or own in colors else own)
        return colors

    def colored(self, colors: Sequence[int], n_colors: int) -> Self:
        return replace(self, leaf_colors=_taken(colors, self.groups), n_colors=n_colors)

    def with_name(self, name: str) -> list[int]:
        return np.unique(self.groups[np.array(self.leaf_names, object) == name]).tolist()

    # Edits

    def merged(self, clusters: Sequence[int]) -> Self:
        """With these clusters as one, which is then a node of the tree. It takes their names."""
        is_merged = np.isin(self.groups, clusters)
        groups = compact(np.where(is_merged, min(clusters), self.groups))
        names = self.leaf_names
        if names:
            joined = " + ".join(sorted(set(compress(names, is_merged)) - {""}))
            names = tuple(np.where(is_merged, joined, names).tolist())
        tree = self.tree.through(groups)
        return replace(self, tree=tree, groups=groups, n_clusters=_count(groups), leaf_names=names)

    def split(self, cluster: int, parts: "Clusters") -> Self:
        """With `parts`, numbered last, in place of one cluster."""
        is_kept = self.groups != cluster
        n_stages = len(self.stages)
        leaves = np.where(is_kept, np.cumsum(is_kept) - 1, -n_stages)
        stages = [
            replace(own, routes=np.where(own.routes < 0, own.routes, leaves[own.routes.clip(0)]))
            for own in self.stages
        ]
        for stage in parts.stages:
            routes = stage.routes + np.where(stage.routes < 0, -n_stages, is_kept.sum())
            stages.append(replace(stage, routes=routes))
        own = compact(self.groups)
        added = compact(parts.groups)
        taken = int(own[~is_kept][0])
        n_parts = _count(added)
        tree = self.tree.grafted(own, taken, parts.tree.through(added), n_parts)
        groups = np.r_[(own - (own > taken))[is_kept], added + own.max()]
        origins = np.r_[np.flatnonzero(is_kept), np.full(len(added), is_kept.argmin())]
        return replace(
            self,
            stages=tuple(stages),
            tree=tree,
            groups=groups,
            n_clusters=_count(groups),
            leaf_names=_taken(self.named(self.given_names()).leaf_names, origins),
            leaf_colors=_taken(self.leaf_colors, origins),
        )

    def with_more_leaves(self, positions: Array, n_leaves: int) -> Self:
        """With the points of each leaf cut up into micro-clusters, which may be single points."""
        finer = replace(self.cut(self.tree.n_leaves), leaf_names=None)
        labels = finer.labels(positions)
        origins = np.arange(self.tree.n_leaves)
        for leaf in np.unique(labels)[::-1].tolist():  # A split moves only the later numbers.
            own = positions[labels == leaf]
            mean = own.mean(axis=0, keepdims=True)
            share = ceil(n_leaves * len(own) / len(positions))
            whole = Centers(mean, 1.0, mean, np.zeros(1, int))
            micro = Clusters.around(whole, own, share, least=1)
            origins = np.r_[origins[origins != leaf], np.full(micro.tree.n_leaves, leaf)]
            finer = finer.split(leaf, micro)
        return replace(
            self,
            stages=finer.stages,
            tree=replace(finer.tree, levels=self.tree.levels),
            groups=self.groups[origins],
            leaf_names=_taken(self.leaf_names, origins),
            leaf_colors=_taken(self.leaf_colors, origins),
            has_samples=True,
        )

    # Probabilities

    @property
    def _width(self) -> int:
        return max(self.n_clusters + len(self.stages), *(len(s.assignment) for s in self.stages))

    def _tempered(self, positions: Array, observed: Array | None, rows: slice) -> Array:
        """A guessed value is no evidence, so the odds shrink with the share that was observed."""
        probabilities = self._weigh(positions[rows])
        if observed is None or observed[rows].min(initial=1) == 1:
            return probabilities
        probabilities **= observed[rows, None].astype(float).clip(LEAST_OBSERVED) ** GUESS_POWER
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _weigh(self, positions: Array) -> Array:
        # After the clusters comes a column for each later stage, for what it has to hand out.
        count = self.n_clusters
        for number, stage in enumerate(self.stages):
            routes = stage.routes
            points = positions[:, slice(*stage.columns)]
            targets = np.where(routes < 0, count - 1 - routes, self.groups[routes.clip(0)])
            if not number:
                masses, labels = stage.assignment.weigh(
                    points, targets, count + len(self.stages) - 1
                )
                continue
            reached, targets = np.unique(targets, return_inverse=True)
            shares, parts = stage.assignment.weigh(points, targets, len(reached))
            masses[:, reached] += masses[:, [count + number - 1]] * shares
            labels = np.where(labels == count + number - 1, reached[parts], labels)
        return _led_by(masses[:, :count].astype(float), labels)


def _led_by(masses: Array, labels: Array) -> Array:
    """Probabilities, none above the label's: a point on a border stays put at every level."""
    rows = np.flatnonzero(masses.argmax(axis=1) != labels)
    own = masses[rows, labels[rows]].clip(LEAST_MASS)
    masses[rows] = np.minimum(masses[rows], (1 - ROUNDING) * own[:, None])
    masses[rows, labels[rows]] = own
    return masses / masses.sum(axis=1, keepdims=True)


def _taken(values: Any, places: Array) -> Any:
    """The values at these places, if there are any."""
    return values and tuple(values[place] for place in places)


def _count(groups: Array) -> int:
    return int(groups.max()) + 1


def rising_levels(n_clusters: int, n_samples: int, n_leaves: int) -> list[int]:
    """Counts that rise by equal factors, with the fitted one in the place of its nearest."""
    finest = min(max(FINEST_LEVEL, 2 * n_clusters), n_samples // ROWS_A_CLUSTER, n_leaves)
    finest = max(finest, n_clusters)
    counts = np.geomspace(2, max(finest, 2), MOST_LEVELS).round().astype(int)
    counts[np.abs(np.log(counts / n_clusters)).argmin()] = n_clusters
    return np.unique(counts[counts <= finest]).tolist()
