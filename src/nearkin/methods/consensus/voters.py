"""The voters: quick clusterings of a space or of a graph, from fine to coarse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import isqrt
from types import EllipsisType

import numpy as np
from numpy.random import Generator
from scipy.sparse import block_diag, csr_array, csr_matrix

from nearkin.data.dataset import Array
from nearkin.data.edge_blocks import blocks_of, by_node, every_edge
from nearkin.data.matrices import TINY
from nearkin.model.steps import Step
from nearkin.numerics.graphs import neighbor_counts, neighbor_matrix, weights_among
from nearkin.numerics.kmeans import assign, compact, rough_kmeans
from nearkin.numerics.linkage import average_levels
from nearkin.numerics.neighbors import closest_others
from nearkin.numerics.rows import covering_rows, one_thread, sample_rows

# Bounds on the work. Past them, more rows or columns change little.
TRAINING_ROWS = 20_000
VOTING_ROWS = 2000
WIDTH = 40
ROWS_PER_CLUSTER = 15  # Enough to show the smaller ones of many clusters.
REGIONS = 100  # The sample draws on each of so many micro-clusters, and so on rare groups.
NEIGHBORS = 15  # 10 and 25 do as well.
# Both run from fine to coarse in even steps of the logarithm.
RESOLUTIONS = (3.5, 1.8, 1.0, 0.6, 0.3, 0.15, 0.06, 0.02)
COUNTS = (34, 22, 14, 9, 6, 5, 4, 3, 2)
GIVEN_VOTES = 4  # Of each kind of voter, at a number that the user gave.
LEAST_MEAN_SIZE = 4  # Clusters that are smaller on average are not looked for.
COMMUNITIES_PER_RESOLUTION = 4  # About as many as Louvain's method cuts one cloud into.
TOLERANCE = 0.001  # Louvain's method stops at a smaller gain in modularity.
# Of a graph in blocks.
SWEEPS = 30  # At most, at each resolution. Faint communities take long to show.
FIRST_SWEEPS = 10  # From single nodes. They are the slowest, and more gain little.
MOVING = 0.85  # The share of the nodes that may move in a sweep. If all did, pairs would only swap.
SETTLED = 0.01  # The sweeps end when a smaller share wants to move.
MOST_CELLS = 2000**2  # Of the table of the edges between communities.
KMEANS_STEPS = 6  # The vote evens out what more steps would mend.
SPARE_COMPONENTS = 4  # K-means looks in two components for each cluster, and so many more.


@dataclass(frozen=True)
class Space:
    """One way to place the voting samples."""

    name: str
    points: Array  # Samples by principal components.
    seen: Array | EllipsisType = ...  # The samples that it can place. It abstains on the others.
    steps: tuple[Step, ...] = ()  # Those that place new samples in it, if a model can.

    @cached_property
    def own(self) -> Array:
        """The points of the samples that it can place."""
        return self.points[self.seen]

    @cached_property
    def graph(self) -> csr_array:
        """From each own point to its nearest neighbours, of which the nearer count more."""
        n_points = len(self.own)
        k = min(NEIGHBORS, isqrt(n_points))
        graph = neighbor_matrix(closest_others(self.own, k), n_points)
        graph.data /= np.sqrt(np.arange(graph.nnz) % k + 2)
        return graph


@dataclass(frozen=True)
class Voter:
    """One clustering of the voting samples. -1 abstains."""

    name: str  # That of its space.
    labels: Array


def voting_rows(points: Array, count: int, rng: Generator, limit: int = 0) -> Array:
    """A bounded sample that can show `count` clusters. A point of zeros has no evidence."""
    limit = max(limit, VOTING_ROWS, ROWS_PER_CLUSTER * count)
    is_known = points.any(axis=1)
    rows = np.flatnonzero(is_known | (is_known.sum() < max(count, 2)))
    rows = sample_rows(rows, max(TRAINING_ROWS, limit), rng)
    if len(rows) <= limit:
        return rows
    regions = rough_clusters(points[rows], REGIONS, rng, steps=1)
    return rows[covering_rows(regions, limit, rng)]


@one_thread()
def space_voters(spaces: Sequence[Space], allowed: range, rng: Generator) -> list[Voter]:
    """The same voters in every space: communities of the nearest neighbours, and k-means."""
    voters = []
    graphs = [space.graph + space.graph.T for space in spaces]
    for space, found in zip(spaces, communities(graphs, RESOLUTIONS, allowed, rng), strict=True):
        counts = [count for count in COUNTS if count * LEAST_MEAN_SIZE <= len(space.own)]
        counts += [allowed.start] * (GIVEN_VOTES if len(allowed) == 1 else 1)
        for count in counts:
            leading = space.own[:, : 2 * count + SPARE_COMPONENTS]
            found.append(rough_clusters(leading, count, rng))
        table = np.full((len(found), len(space.points)), -1)
        table[:, space.seen] = found
        voters += [Voter(space.name, labels) for labels in table]
    return voters


def rough_clusters(points: Array, count: int, rng: Generator, steps: int = KMEANS_STEPS) -> Array:
    """Labels from a few steps of k-means."""
    return compact(assign(points, rough_kmeans(points, count, rng, steps)))


def communities(
    graphs: list[csr_array], resolutions: Sequence[float], allowed: range, rng: Generator
) -> Iterator[list[Array]]:
    """For each symmetric graph, its communities by Louvain's method (Blondel et al. 2008).

    Each falling resolution starts from the last one's communities. For a number that the user
    gave, the next finer ones are also merged into just so many.
    """
    finest = max(resolutions[0], allowed.start / COMMUNITIES_PER_RESOLUTION)
    search = _levels_in_blocks if blocks_of(graphs[0]) else _levels
    levels = search(graphs, (finest, *resolutions[1:]), rng)
    ends = np.cumsum([graph.shape[0] for graph in graphs])
    for graph, table in zip(graphs, np.hsplit(np.array(levels), ends), strict=False):
        found = list(map(compact, table))
        finer = [own for own in found if len(allowed) == 1 and own.max() >= allowed.start]
        yield found + [_merged(graph, own, allowed.start) for own in finer[-GIVEN_VOTES:]]


def _levels(graphs: list[csr_array], resolutions: Sequence[float], rng: Generator) -> list[Array]:
    """A call has a fixed cost, so the graphs are run side by side as one."""
    whole = coarse = block_diag([graph / (graph.sum() + TINY) for graph in graphs], "csr")
    labels = merged = rng.permutation(whole.shape[0])
    levels: list[Array] = []
    for resolution in resolutions:
        coarse = aggregated(coarse, merged)
        merged = _louvain(coarse, resolution, len(graphs))
        labels = merged[labels]
        is_unchanged = levels and merged.max() + 1 == len(merged)
        levels.append(levels[-1] if is_unchanged else _settled(whole, labels))
    return levels


def _levels_in_blocks(
    graphs: list[csr_array], resolutions: Sequence[float], rng: Generator
) -> list[Array]:
    """Nodes move in passes over every edge. Only communities are merged in memory."""
    (graph,) = graphs
    labels = _swept(graph, np.arange(graph.shape[0]), resolutions[0], FIRST_SWEEPS, rng)
    levels: list[Array] = []
    has_moved = True
    for resolution in resolutions:
        if has_moved:
            coarse = _bounded(graph, labels)
        merged = _louvain(coarse, resolution, 1)
        has_moved = not levels or merged.max() + 1 < len(merged)
        if has_moved:
            labels = _swept(graph, merged[labels], resolution, SWEEPS, rng)
        levels.append(labels)
    return levels


def _bounded(graph: csr_array, labels: Array) -> csr_array:
    """`aggregated`, of only the sample of the edges if all might fill too many cells."""
    cells = np.bincount(labels, neighbor_counts(graph)).clip(max=labels.max() + 1).sum()
    return aggregated(csr_array(graph) if cells > MOST_CELLS else graph, labels)


def usual_count(labels: Array) -> int:
    """The number of clusters, if all were as large as a sample's own is on average."""
    return len(labels) // int(np.bincount(labels)[labels].mean())


def _louvain(graph: csr_array, resolution: float, n_graphs: int) -> Array:
    """The resolution makes up for each graph's share, where several lie side by side."""
    from sknetwork.clustering import Louvain  # Slow to import, and predicting needs none.

    tolerance = TOLERANCE / n_graphs
    method = Louvain(n_graphs * resolution, "newman", tolerance, tolerance)
    method.return_probs = method.return_aggregate = False
    return method.fit_predict(csr_matrix(graph))


def _merged(graph: csr_array, labels: Array, count: int) -> Array:
    """Average linkage on the edges between communities, over chance (Bonald et al. 2018)."""
    labels = labels.clip(max=max(VOTING_ROWS, count))  # So the table is a bounded block.
    between = aggregated(graph, labels).toarray()
    volumes = between.sum(axis=1) + 1
    ratios = np.triu(between / np.outer(volumes, volumes), 1)
    return _settled(graph, average_levels(ratios.max() - ratios)(count)[labels])


def aggregated(graph: csr_array, labels: Array) -> csr_array:
    """The graph with one node for each label."""
    return weights_among(graph, _members(labels))


def _settled(graph: csr_array, labels: Array) -> Array:
    """Communities merge whole, so each node then moves to the one that it is most linked to."""
    for _ in range(2):
        labels = by_node(_best_communities, graph, _members(labels))
    return compact(labels)


def _swept(graph: csr_array, labels: Array, resolution: float, most: int, rng: Generator) -> Array:
    """The first phase of Louvain's method, with most nodes moving at once."""
    degrees = every_edge(graph).sum(axis=1)
    for _ in range(most):
        prices = resolution * np.bincount(labels, degrees) / (degrees.sum() + TINY)
        best = partial(_best_communities, prices=prices.astype(np.float32))
        wishes = by_node(best, graph, _members(labels))
        if np.mean(wishes != labels) < SETTLED:
            return compact(wishes)
        labels = np.where(rng.random(len(labels)) < MOVING, wishes, labels)
    return compact(labels)


def _best_communities(
    edges: csr_array, rows: slice, members: csr_array, prices: Array | None = None
) -> Array:
    """The community that each row is most linked to, less its price times the row's degree."""
    pulls = edges @ members + TINY * members[rows]
    counts = np.diff(pulls.indptr)
    if prices is not None:
        pulls.data -= np.repeat(pulls.sum(axis=1), counts) * prices[pulls.indices]
    # A stored row that is no node's may be empty. What it is given goes nowhere.
    starts = pulls.indptr[:-1][counts > 0]
    strongest = np.repeat(np.maximum.reduceat(pulls.data, starts), counts[counts > 0])
    best = np.zeros(len(counts), int)
    best[counts > 0] = np.maximum.reduceat(pulls.indices * (pulls.data == strongest), starts)
    return best


def _members(labels: Array) -> csr_array:
    return neighbor_matrix(labels[:, None], labels.max() + 1)
