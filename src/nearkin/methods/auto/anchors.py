"""From a vote among some samples to a model that assigns any: micro-clusters as anchors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.core.cluster.assignment import Anchors
from nearkin.core.cluster.clusters import Clusters
from nearkin.core.cluster.discriminant import classify, discriminants, within_whitening
from nearkin.core.cluster.kmeans import (
    assign_to_large,
    cluster_means,
    rough_kmeans,
    squared_distances,
)
from nearkin.core.cluster.linkage import HALF_WARD, average_merges, compact, merges
from nearkin.core.cluster.tree import MOST_LEVELS, Tree
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.groups import GROUP_SIZE
from nearkin.core.rows import one_thread
from nearkin.data.dataset import Array
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.vote import Vote

TEMPERATURES = (1.0, 0.3, 0.1, 0.03, 0.003)
SLACK = 0.002  # A fidelity that is lower by less than this is as good.
FEWER_ERRORS = 0.8  # A costlier rule may make at most this share of a simpler one's errors.


@dataclass(frozen=True)
class MicroClusters:
    """The vote's clusters, cut up in one space."""

    points: Array
    metric: Array
    members: Array  # Each sample's micro-cluster.
    temperature: float
    discriminants: Array | None  # Flat borders are steadier, where they are about as faithful.
    fidelity: float  # The share of the vote's labels that are given back.

    @classmethod
    def fit(cls, points: Array, labels: Array, cells: Array, rng: np.random.Generator) -> Self:
        """No micro-cluster crosses the border of a cell."""
        metric = within_whitening(points, labels)
        whitened, members = points @ metric, np.zeros(len(labels), int)
        n_leaves = max(SETTINGS.leaves, 2 * (labels.max() + 1))
        for cell, size in enumerate(np.bincount(cells)):
            count = max(min(size // (GROUP_SIZE + 1), -(-n_leaves * size // len(labels))), 1)
            own = cells == cell
            members[own] = members.max() + 1 + _micro_clusters(whitened[own], count, rng)
        members = compact(members)
        sizes, parents = np.bincount(members), labels[np.unique(members, return_index=True)[1]]
        distances = squared_distances(whitened, cluster_means(whitened, members, len(sizes)))
        distances[np.arange(len(labels)), members] *= (sizes / (sizes - 1).clip(1))[members] ** 2
        distances -= distances.min(axis=1, keepdims=True)
        # The softest kernel that keeps the clusters' shapes. Whitened, they have a variance near 1.
        fidelities, belongs = {}, np.eye(labels.max() + 1, dtype=np.float32)[parents]
        for temperature in TEMPERATURES:
            found = (np.exp(-np.minimum(distances / temperature, 60)) @ belongs).argmax(axis=1)
            fidelities[temperature] = _fidelity(labels, found)
        best = max(fidelities.values())
        temperature = next(t for t, value in fidelities.items() if value >= best - SLACK)
        scores = discriminants(points, labels)
        flat = _fidelity(labels, classify(points, scores))
        is_flat = 1 - best >= FEWER_ERRORS * (1 - flat)
        return cls(
            points, metric, members, temperature, scores if is_flat else None, max(best, flat)
        )


@one_thread()
def anchor(vote: Vote, spaces: Sequence[Array], rng: np.random.Generator) -> tuple[int, Clusters]:
    """The space that keeps the vote's clusters best, by its number, and the clusters in it.

    The first is the cheapest to predict with, so another must make fewer errors.
    """
    copies = np.unique(np.hstack(spaces).round(5), axis=0, return_inverse=True)[1]
    labels, found = _commonest(vote.labels, copies), list[MicroClusters]()
    cells = _cells(labels, _commonest(vote.fine, copies))
    for points in spaces:
        found.append(MicroClusters.fit(points, labels, cells, rng))
        if found[0].fidelity > 1 - SLACK:
            break
    lead = (1 - found[0].fidelity) * (1 - FEWER_ERRORS)
    number = int(np.argmax([one.fidelity - lead * bool(at) for at, one in enumerate(found)]))
    micro, count = found[number], int(labels.max()) + 1
    members, n_leaves = micro.members, int(micro.members.max()) + 1
    parents = labels[np.unique(members, return_index=True)[1]]
    shares = cluster_means(vote.shares(labels), members, n_leaves)
    # An anchor stands for the cluster that the vote gave it, however narrowly.
    is_own = parents[:, None] == np.arange(count)
    shares[is_own] = np.maximum(shares[is_own], 1.2 * (shares * ~is_own).max(axis=1))
    assignment = Anchors(
        cluster_means(micro.points, members, n_leaves).astype(np.float32),
        parents,
        (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32),
        micro.temperature,
        micro.metric.astype(np.float32),
        micro.discriminants,
    )
    return number, Clusters.of(assignment, _tree(vote, members, parents), parents, count)


def _commonest(labels: Array, copies: Array) -> Array:
    """Dithering lets a vote part identical samples, which no model can."""
    counts = sparse.csr_array((np.ones(len(labels)), (copies, labels)))
    return compact(counts.toarray().argmax(axis=1)[copies])


def _cells(labels: Array, fine: Array) -> Array:
    """The clusters, cut by the finer ones. What is too small joins its cluster's largest cell."""
    width = fine.max() + 1
    sizes = np.bincount(labels * width + fine, minlength=(labels.max() + 1) * width)
    sizes = sizes.reshape(-1, width)
    fine = np.where(sizes[labels, fine] < GROUP_SIZE, sizes.argmax(axis=1)[labels], fine)
    return compact(labels * width + fine)


def _micro_clusters(points: Array, count: int, rng: np.random.Generator) -> Array:
    return assign_to_large(points, rough_kmeans(points, count, rng, steps=3), GROUP_SIZE)


def _fidelity(labels: Array, found: Array) -> float:
    """Halfway between the share of the samples and that of a cluster, so that rare ones count."""
    is_kept = found == labels
    return float(is_kept.mean() + np.mean(np.bincount(labels, is_kept) / np.bincount(labels))) / 2


def _tree(vote: Vote, members: Array, parents: Array) -> Tree:
    """The vote's tree over the micro-clusters. Its levels are those nearest to most voters."""
    weights, n_leaves, count = vote.weights(None), len(parents), int(parents.max()) + 1
    by_leaf = neighbor_matrix(members[:, None], n_leaves).T.tocsr()
    together = vote.ballots.togetherness(weights, by_leaf)
    inner = merges(together, members, HALF_WARD, parents)[: n_leaves - count]
    roots = np.setdiff1d(np.arange(n_leaves), inner[:, 1])
    roots, by_cluster = roots[np.argsort(parents[roots])], cluster_means(together.T, parents, count)
    outer = average_merges(1 - cluster_means(by_cluster.T, parents[members], count))
    tree = Tree(np.vstack([inner, roots[outer]]), [])
    counts = sorted({min(n, n_leaves) for n in (*range(2, 13), *vote.ballots.counts.tolist())})
    agreement = [vote.ballots.agreement(tree.groups(number)[members]) for number in counts]
    support = np.bincount(np.argmax(agreement, axis=0), weights * np.max(agreement, axis=0))
    levels = [count]
    for at in np.argsort(-support, kind="stable")[: np.count_nonzero(support)]:
        if min(abs(np.log(counts[at] / level)) for level in levels) > np.log(1.15):
            levels.append(counts[at])
    return Tree(tree.pairs, sorted(levels[:MOST_LEVELS]))
