"""Density dips: whether the samples are sparse between two clusters, or were only cut there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array

from nearkin.data.dataset import Array
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.voters import Space, Voter, rough_clusters
from nearkin.numerics.kmeans import assign, cluster_means, membership, squared_distances
from nearkin.numerics.linkage import HALF_WARD, groups_after, merges
from nearkin.numerics.rows import one_thread
from nearkin.numerics.statistics import SIGNIFICANCE, beyond_chance

DEPTH = 1.5  # A clustering seeks out the sparsest place, so a dip must be deeper than this factor.
LEAST_GROUP = 5  # Fewer samples cannot show a dip, so they are strays and not a group.
MICRO_CLUSTERS = 60  # Among the voting samples, a distant group of ten gets one of its own.
MERGED_COUNTS = range(2, 10)  # Finer separated groups are left to the voters.
LINE_BINS = 6  # Between two clusters' means.
ALL_BINS = 10  # With two more beyond each mean.
BINS_PER_LOG = 3  # A column's histogram has so many bins for each unit of log(samples).


@one_thread()
def separated_groups(space: Space, voters: Sequence[Voter], rng: Generator) -> Array:
    """The finest clustering of a linear space whose clusters are all separated, or else zeros.

    The candidates are its voters, and micro-clusters merged with half of Ward's regard for size:
    voters cut a large group before they free a small one, and that merging does not.
    """
    points = space.own
    micro = rough_clusters(points, min(MICRO_CLUSTERS, len(points) // 2), rng, steps=2)
    pairs = merges(points, micro, HALF_WARD)
    candidates = [groups_after(pairs, count)[micro] for count in MERGED_COUNTS]
    candidates += [voter.labels[space.seen] for voter in voters if voter.name == space.name]
    mutual = space.graph.minimum(space.graph.T).tocoo()
    for labels in sorted(filter(np.any, candidates), key=np.max, reverse=True):
        if np.bincount(labels).min() >= LEAST_GROUP and are_separated(points, labels, mutual):
            # Groups this plain also show in the views that an incomplete sample has.
            groups = assign(space.points, cluster_means(points, labels))
            groups[space.seen] = labels
            return groups
    return np.zeros(len(space.points), int)


def are_separated(points: Array, labels: Array, mutual: coo_array) -> bool:
    """Whether dips separate each cluster from the two that it touches most.

    A dip shows along the line between the means or, for curved clusters, in few `mutual` nearest
    neighbours across the border, against those across the middle of either cluster.
    """
    count = labels.max() + 1
    sides, middles, distances = counts_between(points, labels)
    across = _bordering(mutual, labels, count)
    touched = np.arange(count)[:, None], np.lexsort([distances, -across])[:, : min(2, count - 1)]

    halves = 2 * labels + _halves(points, labels)
    inside = _bordering(mutual, halves, 2 * count)[::2, 1::2].diagonal()
    inside = np.minimum.outer(inside, inside)[touched]
    across = 2 * DEPTH * across[touched]
    is_open = dip(inside, across) <= SIGNIFICANCE
    # A bent curve has a dip on the straight line, but as many neighbours there as anywhere.
    is_curve = (across > inside) & (points.shape[1] > 1)
    return ((dip(sides, DEPTH * middles)[touched] > SIGNIFICANCE) & ~is_curve)[is_open].all()


def counts_between(points: Array, labels: Array) -> tuple[Array, Array, Array]:
    """Three tables of clusters by clusters, of samples on the line between their means.

    The first has those in a window about either mean, whichever are fewer. The second has those
    in the emptiest such window between the two. The third has the lines' squared lengths.
    """
    sizes = np.bincount(labels)
    count = len(sizes)
    centers = cluster_means(points, labels, count)
    residuals = points - centers[labels]
    along = residuals @ centers.T
    along -= np.take_along_axis(along, labels[:, None], axis=1)
    # A sample is left out of its own mean, or noise in many columns would separate any clusters.
    pull = 1 / (sizes - 1).clip(1)[labels, None]
    own = pull * np.square(residuals).sum(axis=1, keepdims=True)
    distances = squared_distances(centers, centers) + np.diag(np.full(count, np.inf))
    lengths = distances[labels] + pull * (2 * along + own)
    places = (1 + pull) * (along + own) / lengths.clip(TINY)

    bins = np.clip(LINE_BINS * places + 2, 0, ALL_BINS - 1).astype(int)
    cells = (labels[:, None] * count + np.arange(count)) * ALL_BINS + bins
    table = np.bincount(cells.ravel(), minlength=count**2 * ALL_BINS).reshape(count, count, -1)
    table = (table + table.swapaxes(0, 1)[..., ::-1])[..., 1:-1]
    windows = table[..., 1:] + table[..., :-1]
    return np.minimum(windows[..., 0], windows[..., -1]), windows[..., 2:-2].min(axis=2), distances


def has_dip(column: Array, n_tests: int = 1) -> bool:
    """Whether a histogram has a dip between two modes, as one of so many. NaN does not count."""
    n_bins = BINS_PER_LOG * int(np.log1p(len(column)) + 1)
    counts = np.histogram(column[~np.isnan(column)].astype(float), n_bins)[0]
    counts = counts[1:] + counts[:-1]
    sides = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return dip(sides, counts).max() > beyond_chance(n_tests)


def dip(sides: Array, middle: Array) -> Any:
    """By how many standard errors one Poisson count falls short of another."""
    return np.sqrt(2 * sides) - np.sqrt(2 * middle)


def _halves(points: Array, labels: Array) -> Array:
    """Each sample's side of its cluster, along the line from the mean to the farthest member."""
    axes = cluster_means(points, labels)
    residuals = points - axes[labels]
    order = np.vecdot(residuals, residuals).argsort()
    axes[labels[order]] = residuals[order]  # The farthest member is written last.
    return np.vecdot(residuals, axes[labels]) > 0


def _bordering(graph: coo_array, labels: Array, count: int) -> Array:
    """Groups by groups: half the number of samples that have a neighbour in the other group."""
    reaches = np.zeros((len(labels), count), np.float32)
    reaches[graph.row, labels[graph.col]] = labels[graph.row] != labels[graph.col]
    table = membership(labels, count) @ reaches
    return (table + table.T) / 2
