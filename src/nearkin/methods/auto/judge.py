"""The judge: what speaks for a partition, in data that no candidate has smoothed."""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from nearkin.core.cluster.kmeans import cluster_means, squared_distances
from nearkin.core.cluster.linkage import compact
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.data.dataset import Array


class Verdict(TypedDict):
    step: str
    name: str
    score: float
    chosen: bool


def verdicts_on(step: str, scores: Mapping[str, float], winner: str = "") -> list[Verdict]:
    winner = winner or max(scores, key=scores.__getitem__)
    return [
        Verdict(step=step, name=name, score=round(float(score), 4), chosen=name == winner)
        for name, score in scores.items()
    ]


def dip(sides: Array | float, middle: Array | float) -> Array:
    """By how many standard errors a count falls short of another. One mode alone gives none."""
    return np.sqrt(2) * (np.sqrt(sides) - np.sqrt(middle))


def weakest_gap(points: Array, labels: Array) -> float:
    """The shallowest dip in density on the way from a cluster to one of its nearest."""
    labels = compact(labels)
    if (n_clusters := labels.max() + 1) < 2:
        return 0.0
    centers = cluster_means(points, labels, n_clusters)
    distances = squared_distances(centers, centers) + np.diag(np.full(n_clusters, np.inf))
    nearest = np.argsort(distances, axis=1)[:, : min(2, n_clusters - 1)]
    pairs = {(min(a, b), max(a, b)) for a, others in enumerate(nearest.tolist()) for b in others}
    return min(_gap(points[labels == a], points[labels == b]) for a, b in pairs)


def _gap(first: Array, second: Array) -> float:
    def along(own: Array, other: Array) -> Array:
        """On the line between the means. A sample is left out of its own, or noise would part."""
        rest = (own.sum(axis=0) - own) / max(len(own) - 1, 1)
        line = other.mean(axis=0) - rest
        return ((own - rest) * line).sum(axis=1) / np.maximum((line * line).sum(axis=1), 1e-12)

    near, far = along(first, second), 1 - along(second, first)
    low, high = np.median(near), np.median(far)
    if high <= low:
        return 0.0
    places = (np.r_[near, far] - low) / (high - low)
    counts = (np.abs(places[:, None] - np.linspace(0, 1, 7)) < 1 / 6).sum(axis=0)
    return float(dip(min(counts[0], counts[-1]), counts[2:-2].min()))


def edge_gain(edges: sparse.csr_array, rows: Array, labels: Array) -> float:
    """Nats per node that a degree-corrected block model gains over no blocks.

    `edges` are those of the nodes `rows`. Clusters that link to each other gain as well.
    """
    members = neighbor_matrix(labels[:, None], labels.max() + 1)
    table = (members[rows].T @ (edges @ members)).toarray().astype(float)
    ends = sum(xlogy(sums, sums).sum() for sums in (table.sum(axis=0), table.sum(axis=1)))
    information = xlogy(table, table).sum() - ends + xlogy(table.sum(), table.sum())
    return float(information / max(table.sum(), 1e-12) * edges.nnz / len(rows) / 2)


def word_gain(words: sparse.csr_array, labels: Array) -> float:
    """Nats per sample that a word distribution for each cluster gains over one for all.

    Each occurrence is predicted from the others, so that fitting noise gains nothing.
    """
    members = neighbor_matrix(labels[:, None], labels.max() + 1)
    table = (members.T @ words).toarray().astype(float)
    overall = np.maximum(table.sum(axis=0) - 0.5, 0.5)
    overall, prior = overall / overall.sum(), table.shape[1]
    within = (np.maximum(table - 1, 0) + prior * overall) / (table.sum(axis=1)[:, None] + prior)
    return float((table * np.log(within / overall)).sum() / len(labels))


def entropy(labels: Array) -> float:
    """Nats per sample that it costs to name its cluster."""
    shares = np.bincount(labels) / len(labels)
    return float(-xlogy(shares, shares).sum())
