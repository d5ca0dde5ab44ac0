"""A graph's clusters: how well they hold their links, and who is at their centre."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.matrices import BLOCK_CELLS
from nearkin.model.drivers import link_quality, link_weights

_CENTRAL = 5


@dataclass(frozen=True)
class Network:
    weights: Array  # Clusters by clusters.
    modularity: float
    conductance: Array
    strength: Array  # The weight of each node's links within its cluster.
    central: list[Array]  # Each cluster's strongest nodes.

    @property
    def share_within(self) -> float:
        return float(self.weights.trace() / self.weights.sum())


def describe_network(adjacency: csr_array | None, labels: Array, n_clusters: int) -> Network | None:
    """None where there is no graph, or no link between two nodes that are in clusters."""
    if adjacency is None or not (weights := weights_between(adjacency, labels, n_clusters)).any():
        return None
    strength = _strength_within(adjacency, labels) * (labels >= 0)
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
    ranked = labels[order]
    central = [order[ranked == cluster][:_CENTRAL] for cluster in range(n_clusters)]
    return Network(weights, *link_quality(weights), strength, central)


def weights_between(adjacency: csr_array, labels: Array, n_clusters: int) -> Array:
    """Clusters by clusters, without the links of unassigned nodes."""
    return link_weights(adjacency, labels + 1, n_clusters + 1)[1:, 1:]


def _strength_within(adjacency: csr_array, labels: Array) -> Array:
    n_nodes = len(labels)
    strength = np.zeros(n_nodes)
    step = max(1, n_nodes * BLOCK_CELLS // adjacency.nnz)
    for start in range(0, n_nodes, step):
        links = adjacency[start : start + step].tocoo()
        sources = links.row + start
        targets = links.col
        weights = links.data * ((labels[sources] == labels[targets]) & (sources != targets))
        strength += np.bincount(sources, weights, n_nodes) + np.bincount(targets, weights, n_nodes)
    return strength
