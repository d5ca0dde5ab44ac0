"""From a vote among some samples to a model that assigns any: micro-clusters as anchors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nearkin.data.dataset import Array
from nearkin.data.matrices import TINY
from nearkin.methods.consensus.vote import AUTOMATIC, Memberships, Vote, candidate_counts
from nearkin.model.assignment import Anchors
from nearkin.model.clusters import LEAVES, MOST_LEVELS, Clusters, Tree
from nearkin.numerics.graphs import neighbor_matrix
from nearkin.numerics.kmeans import (
    GROUP_SIZE,
    assign_to_large,
    cluster_means,
    compact,
    rough_kmeans,
    squared_distances,
)
from nearkin.numerics.linkage import average_merges
from nearkin.numerics.rows import one_thread, row_shares
from nearkin.numerics.statistics import classify, contingency, discriminants, within_whitening

TEMPERATURES = (1.0, 0.3, 0.1, 0.03, 0.003)  # Whitened clusters have a variance near 1.
LEAST_LOGIT = -60  # The logarithm of the least weight, since subnormal numbers are slow.
SLACK = 0.002  # An error that is higher by less than this is as good.
FEWER_ERRORS = 0.8  # A costlier rule may make at most this share of a simpler one's errors.
LEAD = 1.2  # An anchor stands for its own cluster by at least this factor, however narrow the vote.
LEVEL_RATIO = 1.15  # Numbers of clusters that are nearer to each other are one level.
DECIMALS = 5  # Samples that agree to so many are identical.


class _Candidate(NamedTuple):
    """The vote's clusters, cut into micro-clusters in one space."""

    error: float  # The share of the vote's labels that are not given back.
    anchors: Anchors  # Their shares are as yet all for their own clusters.
    members: Array  # Each sample's micro-cluster.


@one_thread()
def anchor(vote: Vote, spaces: list[Array], rng: Generator) -> tuple[int, Clusters]:
    """The space that keeps the vote's clusters best, by its number, and the clusters in it.

    Each space is voting samples by columns. A later one must make fewer errors than the first.
    """
    # Dithering lets a vote separate identical samples, which no model can.
    _, firsts, copies = np.unique(
        spaces[-1].round(DECIMALS), return_index=True, return_inverse=True, axis=0
    )
    labels = compact(contingency(copies, vote.labels).toarray().argmax(axis=1)[copies])
    cells = _cells(labels, compact(vote.fine[firsts])[copies])
    found = [_fit_anchors(points, labels, cells, rng) for points in spaces]
    best = int(
        np.argmin([FEWER_ERRORS * found[0].error - SLACK, *(one.error for one in found[1:])])
    )
    _, anchors, members = found[best]

    shares = vote.memberships.shares(labels)
    if vote.groups is not None:  # No doubt reaches across a dip.
        shares *= contingency(vote.groups, labels).toarray()[vote.groups] > 0
    shares = cluster_means(row_shares(shares), members, len(anchors))
    rivals = (shares * (1 - anchors.shares)).max(axis=1, keepdims=True, initial=TINY)
    shares = row_shares(np.maximum(shares, LEAD * rivals * anchors.shares))
    anchors = replace(anchors, shares=shares.astype(np.float32))
    tree = _tree(vote.memberships, members, anchors.parents)
    clusters = Clusters.of(anchors, tree, anchors.parents, labels.max() + 1)
    placed = compact(clusters.labels(spaces[best]))
    if placed.max() < labels.max():  # Some clusters differed only by dithering, and are now empty.
        return anchor(replace(vote, labels=placed), spaces, rng)
    return best, clusters


def _fit_anchors(points: Array, labels: Array, cells: Array, rng: Generator) -> _Candidate:
    """Anchors with the softest kernel that keeps the clusters' shapes. None crosses a cell."""
    metric = within_whitening(points, labels)
    whitened = points @ metric
    members = cells * len(labels)
    for cell, size in enumerate(np.bincount(cells)):
        count = min(size // (GROUP_SIZE + 1), LEAVES * size // len(labels) + 1)
        own = whitened[cells == cell]
        centers = rough_kmeans(own, max(count, 1), rng, steps=2)
        members[cells == cell] += assign_to_large(own, centers, GROUP_SIZE)
    _, firsts, members, sizes = np.unique(
        members, return_index=True, return_inverse=True, return_counts=True
    )
    centers = cluster_means(points, members, len(sizes))
    belongs = np.eye(labels.max() + 1, dtype=np.float32)[labels[firsts]]

    distances = squared_distances(whitened, centers @ metric)
    # Each sample is left out of its own anchor.
    distances[np.arange(len(labels)), members] *= (sizes / (sizes - 1).clip(1))[members] ** 2
    logits = distances.min(axis=1, keepdims=True) - distances
    masses = (np.exp(np.maximum(logits / own, LEAST_LOGIT)) @ belongs for own in TEMPERATURES)
    errors = np.array([_error(labels, own.argmax(axis=1)) for own in masses])
    temperature = TEMPERATURES[np.argmax(errors <= errors.min() + SLACK)]
    # Flat borders are steadier, where they are about as faithful.
    scores = discriminants(points, labels)
    flat_error = _error(labels, classify(points, scores))
    borders = scores if errors.min() >= FEWER_ERRORS * flat_error else None
    anchors = Anchors(centers, labels[firsts], belongs, temperature, metric, borders)
    return _Candidate(min(errors.min(), flat_error), anchors, members)


def _cells(labels: Array, fine: Array) -> Array:
    """The clusters, cut by the finer ones. What is too small joins its cluster's largest cell."""
    sizes = contingency(labels, fine).toarray()
    fine = np.where(sizes[labels, fine] < GROUP_SIZE, sizes.argmax(axis=1)[labels], fine)
    return compact(labels * sizes.shape[1] + fine)


def _error(labels: Array, found: Array) -> float:
    """Halfway between the share of the samples and that of a cluster, so that rare ones count."""
    is_lost = found != labels
    return (is_lost.mean() + np.mean(np.bincount(labels, is_lost) / np.bincount(labels))) / 2


def _tree(memberships: Memberships, members: Array, parents: Array) -> Tree:
    """The vote's tree over the anchors. Its levels are those that are nearest to most voters."""
    n_anchors = len(parents)
    by_anchor = neighbor_matrix(members[:, None], n_anchors).T
    coassociation = cluster_means(
        memberships.coassociation(memberships.weights(), by_anchor), members, n_anchors
    )
    # Each cluster is whole before any two merge.
    tree = Tree(average_merges(1 - coassociation + (parents[:, None] != parents)), [])

    counts = candidate_counts(memberships, AUTOMATIC[:n_anchors], n_anchors)
    agreement = np.array([memberships.agreement(tree.groups(number)[members]) for number in counts])
    support = np.bincount(agreement.argmax(axis=0), agreement.max(axis=0))
    levels = [int(parents.max()) + 1]
    for at in np.argsort(-support, kind="stable")[: np.count_nonzero(support)]:
        if abs(np.log(np.divide(levels, counts[at]))).min() > np.log(LEVEL_RATIO):
            levels.append(counts[at])
    return Tree(tree.pairs, sorted(levels[:MOST_LEVELS]))
