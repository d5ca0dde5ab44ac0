"""The voters: quick clusterings of a space or of a graph, from fine to coarse."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from nearkin.core.cluster.discriminant import refine
from nearkin.core.cluster.kmeans import assign, cluster_means, rough_kmeans
from nearkin.core.cluster.linkage import HALF_WARD, compact, groups_after, merges
from nearkin.core.cluster.measures import silhouette
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.graph.neighbors import closest_others
from nearkin.core.rows import covering_rows, one_thread, sample_rows, unit_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.dips import are_parted
from nearkin.methods.auto.louvain import louvain
from nearkin.methods.auto.settings import SETTINGS


@dataclass(frozen=True)
class Space:
    """One way to place the voting samples, in principal components."""

    name: str
    points: Array
    weight: float = 1.0
    seen: Array | None = None  # The samples that it can place, if not all. It abstains on others.
    is_linear: bool = False  # Smoothing, or bending onto a sphere, makes density dips of its own.
    is_whole: bool = True  # Whether it has all the samples, and all that counts of them.
    source: Array | None = None  # The points of which these are only a few directions.
    setting: str = ""  # What a user would set to have this space decide.

    @cached_property
    def own(self) -> Array:
        return self.points if self.seen is None else self.points[self.seen]

    @cached_property
    def graph(self) -> sparse.csr_array:
        """From each point to its nearest, of which the nearer count more."""
        n_points = len(self.own)
        k = int(min(np.clip(np.sqrt(n_points), 5, 15), max(n_points // 3, 1)))
        graph = neighbor_matrix(closest_others(self.own, k), n_points)
        graph.data = np.resize(np.arange(2, k + 2, dtype=np.float32) ** -0.5, graph.nnz)
        return graph


@dataclass(frozen=True)
class Voter:
    name: str
    labels: Array  # -1 abstains.
    weight: float
    parted: Array | None = None  # The points, if density dips part all its clusters there.
    setting: str = ""


def voting_rows(
    points: Array,
    rows: Array,
    count: int | None,
    rng: np.random.Generator,
    limit: int = SETTINGS.voting_rows,
) -> Array:
    """A bounded sample, as places in `rows`. It draws on every micro-cluster, so on rare groups."""
    least, limit = limit // 200, max(limit, 15 * (count or 0))
    drawn = sample_rows(len(rows), max(SETTINGS.training_rows, limit), rng)
    if len(drawn) <= limit:
        return drawn
    near = points[rows[drawn]]
    groups = assign(near, rough_kmeans(near, 100, rng, steps=1))
    return drawn[covering_rows(groups, limit, rng, least)]


@one_thread()
def neighbor_voters(
    spaces: Sequence[Space], count: int | None, rng: np.random.Generator
) -> list[Voter]:
    """Louvain's communities of the nearest neighbours, and merged micro-clusters that dips part.

    Louvain cuts a large group before it frees a small one, and merging does not.
    """
    voters = []
    communities = louvain([space.graph + space.graph.T for space in spaces], count, rng)
    for space, found in zip(spaces, communities, strict=True):
        voters += _weighed(space, found)
        if space.is_linear:
            merged = _merged(space.own, _counts(len(space.own), count), rng)
            voters += [voter for voter in _weighed(space, merged) if voter.parted is not None]
    return voters


@one_thread()
def centroid_voters(
    space: Space, count: int | None, rng: np.random.Generator, merging: bool = True
) -> list[Voter]:
    """K-means, and perhaps merged micro-clusters, with discriminant refinement."""
    points, found = space.own, []
    for number in _counts(len(points), count) + ([count] * 3 if count else []):
        near = leading(points, number)
        second = _merged(near, [number], rng)[0] if merging else _means(near, number, rng)
        found += [refine(points, labels) for labels in (_means(near, number, rng), second)]
    return _weighed(space, found)


@one_thread()
def partition(points: Array, count: int, rng: np.random.Generator) -> Array:
    """One quick clustering: of a few runs of k-means, the one with the best silhouette."""
    near = leading(points, count)
    drawn = [refine(points, _means(near, count, rng)) for _ in range(4)]
    return max(drawn, key=lambda labels: silhouette(near, labels))


def leading(points: Array, count: int) -> Array:
    """The components in which to look for so many clusters. Directions stay directions."""
    near = points[:, : 2 * count + 4]
    return unit_rows(near) if np.square(points).sum(axis=1).max() < 1.001 else near


def cleanness(graph: sparse.coo_array, labels: Array) -> float:
    """A voter's weight, from 1 if it cuts as many edges as chance would, to 10 if it cuts none."""
    cut = graph.data[labels[graph.row] != labels[graph.col]].sum() / max(graph.data.sum(), 1e-12)
    chance = 1 - np.square(np.bincount(labels) / len(labels)).sum()
    return float((cut / max(chance, 1e-12) + 0.01) ** -0.5)


def _counts(n_points: int, count: int | None) -> list[int]:
    counts = [number for number in SETTINGS.counts if number <= max(n_points // 4, 2)]
    return sorted({*counts, min(count or 2, n_points)}, reverse=True)


def _means(points: Array, count: int, rng: np.random.Generator) -> Array:
    return compact(assign(points, rough_kmeans(points, count, rng)))


def _merged(points: Array, counts: list[int], rng: np.random.Generator) -> list[Array]:
    """Micro-clusters are merged with half of Ward's regard for size, so small groups stay whole."""
    n_micro = min(3 * counts[0] + 12, max(len(points) // 2, counts[0]))
    micro = compact(assign(points, rough_kmeans(points, n_micro, rng, steps=3)))
    pairs = merges(points, micro, HALF_WARD)
    return [refine(points, groups_after(pairs, count)[micro]) for count in counts]


def _weighed(space: Space, found: Iterable[Array]) -> list[Voter]:
    edges, voters = space.graph.tocoo(), list[Voter]()
    mutual = space.graph.minimum(space.graph.T).tocoo() if space.is_linear else None
    for labels in filter(np.any, found):
        everyone = np.full(len(space.points), -1)
        everyone[slice(None) if space.seen is None else space.seen] = labels
        if voters and np.array_equal(voters[-1].labels, everyone):  # It persists, and votes again.
            voters.append(voters[-1])
            continue
        is_parted = (
            mutual is not None
            and np.bincount(labels).min() >= SETTINGS.least_group
            and are_parted(space.own, labels, mutual)
        )
        weight, parted = space.weight * cleanness(edges, labels), None
        if is_parted:
            parted = space.points if space.source is None else space.source
            # Groups this plain show in the views that an incomplete sample has.
            centers = cluster_means(space.own, labels, labels.max() + 1)
            everyone[everyone < 0] = assign(space.points[everyone < 0], centers)
        voters.append(Voter(space.name, everyone, weight, parted, space.setting))
    return voters
