"""Whether there are clusters at all, in a whole data set or within one separated group."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import comb
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import chdtri, ndtr

from nearkin.data.dataset import Array
from nearkin.data.edge_blocks import every_edge
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.dips import DEPTH, counts_between, dip
from nearkin.methods.consensus.ties import Untied, show_a_pattern
from nearkin.methods.consensus.vote import SPECK, Vote
from nearkin.methods.consensus.voters import VOTING_ROWS, aggregated
from nearkin.numerics.graphs import neighbor_counts, sample_edges
from nearkin.numerics.kmeans import cluster_means, compact
from nearkin.numerics.statistics import SIGNIFICANCE, entropy
from nearkin.preprocessing.projection import Projection
from nearkin.preprocessing.weighting import own_support

Structure = Literal["clusters", "continuum", "none"]  # The strongest is first in the alphabet.

CLOUD_WIDTH = 12  # Clusters show first in the leading components.
LEAST_SKEWNESS = 0.5  # Many samples make any trifle significant, so it must also be this large.
LEAST_SPREAD = 0.1  # Narrower components, against the widest, hold mostly rounding and bends.
EVEN_DEGREES = 0.4  # The deviation of a neighbour graph's degrees is below this share of the mean.
BORDER_TRIANGLES = 0.45  # In a continuum, edges across borders have this share of the triangles.


def respect_groups(
    vote: Vote, groups: Array, is_whole: Callable[[Array], bool], allowed: range
) -> Vote:
    """The last step: no cluster crosses separated groups, and a group without clusters stays whole.

    `is_whole` takes a mask of one group's samples. If that gives a number of clusters that is not
    `allowed`, the groups themselves are tried, and then unions of them.
    """
    if not groups.any():
        return vote
    parts = compact(vote.labels * len(groups) + groups)
    is_sliver = _sizes(parts) < SPECK * np.minimum(_sizes(groups), _sizes(vote.labels))
    unions = vote.labels.copy()
    for own in groups == np.unique(groups)[:, None]:
        unions[own] = np.bincount(unions[own]).argmax()
        is_joined = is_sliver | is_whole(own)
        parts[own & is_joined] = np.bincount(parts[own]).argmax()
    for labels in map(compact, (parts, groups, unions)):
        count = int(labels.max()) + 1
        if count in allowed:
            return Vote(vote.memberships, labels, vote.scores | {count: 1.0}, vote.fine, groups)
    return replace(vote, groups=groups)


def views_structure(projections: Sequence[Projection], sample: Untied, labels: Array) -> Structure:
    """The strongest structure that the voting samples' clusters have in any view.

    Independent columns without a dip are noise, whatever their law.
    """
    found: list[Structure] = ["none"]
    for number, projection in enumerate(projections):
        view = sample.blurred.views[number]
        if view.present.any() and (
            projection.structure or own_support(projection) or show_a_pattern(sample, number)
        ):
            # The components are linear, since bending one cloud onto a sphere would make dips.
            points = projection.components(view)[view.present]
            found.append(
                "continuum"
                if are_cuts(points, labels[view.present], may_be_even=True)
                else "clusters"
            )
    return min(found)


def are_cuts(points: Array, labels: Array, may_be_even: bool) -> bool:
    """Whether clusters have no dip between them, and lie in one Gaussian cloud.

    With `may_be_even`, any density will do if enough samples show that it has no dip.
    """
    sides, middles, distances = counts_between(points, compact(labels))
    nearest = np.arange(len(sides)), distances.argmin(axis=1)
    side = sides[nearest].sum()
    middle = middles[nearest].sum()
    is_even = may_be_even and dip(middle, side / (2 * DEPTH)) > SIGNIFICANCE
    return DEPTH * middle >= side and (is_even or _is_gaussian(points))


def _is_gaussian(points: Array) -> bool:
    """Whether the leading components have no more skewness than one Gaussian (Mardia 1970)."""
    n_points = len(points)
    scores, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    scores = np.sqrt(n_points) * scores[:, sizes > LEAST_SPREAD * sizes[0]][:, :CLOUD_WIDTH]
    moments = np.einsum("ni,nj,nk->ijk", scores, scores, scores) / n_points
    by_chance = 6 * chdtri(comb(len(moments) + 2, 3), ndtr(-SIGNIFICANCE)) / n_points
    return not np.square(moments).sum() > by_chance + LEAST_SKEWNESS


def edges_structure(
    edges: csr_array, labels: Array, rng: Generator, border_triangles: float = BORDER_TRIANGLES
) -> Structure:
    """The structure that these clusters of all the nodes have in a graph.

    There is none unless they shorten the description of the edges. It is a continuum if the
    graph is like the nearest neighbours of one cloud: its degrees are even, and the edges between
    clusters lie in triangles as those within them do.
    """
    if description_gain(edges, labels) <= 0:
        return "none"
    sources, targets = sample_edges(edges, VOTING_ROWS, rng)
    first, second = (every_edge(edges)[end] > 0 for end in (sources, targets))
    shared = (first * second).sum(axis=1) / (first + second).sum(axis=1)
    is_cut = labels[sources] != labels[targets]
    inside, across = cluster_means(shared[:, None], is_cut.astype(int), 2).ravel()
    degrees = neighbor_counts(edges)
    is_even = degrees.std() < EVEN_DEGREES * degrees.mean()
    is_flat = across > max(border_triangles * inside, 2 * degrees.mean() / len(degrees))
    return "continuum" if is_even and is_flat else "clusters"


def description_gain(edges: csr_array, labels: Array) -> float:
    """The nats that a degree-corrected block model saves (Karrer and Newman 2011).

    Each edge saves the information between its ends' clusters. Naming each node's cluster has a
    cost, and each pair of clusters has a rate that gains half a nat by chance.
    """
    table = aggregated(edges, labels)
    information = 2 * entropy(table.sum(axis=0) + TINY) - entropy(table.data)
    n_rates = comb(labels.max() + 1, 2)
    saved = (information * every_edge(edges).nnz - n_rates) / 2
    return saved - len(labels) * entropy(np.bincount(labels))


def _sizes(labels: Array) -> Array:
    """That of each sample's cluster."""
    return np.bincount(labels)[labels]
