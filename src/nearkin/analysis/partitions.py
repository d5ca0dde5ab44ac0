"""A partition of the samples: its labels, its members, and how well it holds a graph's links.

A label of -1 means unassigned. Such a sample takes part in no comparison.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array

from nearkin.data.dataset import Array
from nearkin.data.edge_blocks import by_node
from nearkin.data.errors import InputError
from nearkin.data.matrices import ROUNDING, undirected
from nearkin.model.drivers import link_quality, link_weights
from nearkin.numerics.graphs import neighbor_counts, neighbor_matrix
from nearkin.numerics.rows import row_shares

_LEADING = 5
_DECIMALS = 6


def checked_labels(labels: ArrayLike, n_samples: int | None = None) -> Array:
    clusters = np.asarray(labels)
    if clusters.dtype.kind not in "iu" or clusters.ndim != 1 or clusters.min(initial=0) < -1:
        raise InputError(
            "labels must be clusters numbered from 0, or -1 for none, such as a model's labels_."
        )
    if n_samples not in (None, len(clusters)):
        raise InputError(f"There are {n_samples:,} samples, but {len(clusters):,} labels.")
    return clusters.astype(np.intp, copy=False)


def cluster_sizes(labels: Array, n_clusters: int = 1) -> Array:
    return np.bincount(labels[labels >= 0], minlength=n_clusters)


def group_rows(groups: Array) -> dict[Any, Array]:
    """The rows of each group that occurs."""
    return pd.Series(groups).groupby(groups).indices


def cluster_members(labels: Array, n_clusters: int) -> list[Array]:
    rows = group_rows(labels)
    return [rows.get(cluster, np.zeros(0, int)) for cluster in range(n_clusters)]


def common_parts(levels: Mapping[int, Array]) -> tuple[Array, dict[int, Array]]:
    """Each sample's part, and by level each part's cluster. No level divides a part."""
    parts, clusters = distinct_rows(np.transpose(list(levels.values())))
    return parts, dict(zip(levels, clusters.T, strict=True))


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """Each row's number among the distinct ones, and those. The cells are flags or labels.

    NumPy's `unique` sorts the rows, which takes seconds for a million.
    """
    codes = np.zeros(len(table), int)
    for column in table.T:
        codes = pd.factorize(codes * (column.max() + 2) + column)[0]
    return codes, table[~pd.Index(codes).duplicated()]


@dataclass(frozen=True)
class Network:
    weights: Array  # Clusters by clusters.
    modularity: float
    conductance: Array

    @property
    def share_within(self) -> float:
        return float(self.weights.trace() / self.weights.sum())


def describe_network(adjacency: csr_array, labels: Array, n_clusters: int) -> Network | None:
    """None where there is no link between two nodes that are in clusters."""
    weights = weights_between(adjacency, labels, n_clusters)
    return Network(weights, *link_quality(weights)) if weights.any() else None


def weights_between(adjacency: csr_array, labels: Array, n_clusters: int) -> Array:
    """Clusters by clusters, without the links of unassigned nodes."""
    return link_weights(adjacency, labels + 1, n_clusters + 1)[1:, 1:]


def node_table(adjacency: csr_array, labels: Array) -> pd.DataFrame:
    """A row for each node, by the measures of Guimerà and Amaral. Direction and loops are ignored.

    `degree` counts its neighbours. `centrality` is the within-module z-score: the weight of its
    links into its own cluster, standardised over the cluster's members. `bridging` is the
    participation coefficient: 1 - Σ p², where p is each cluster's share of the node's weight.
    """
    links = undirected(adjacency)
    members = neighbor_matrix(labels[:, None], labels.max(initial=0) + 1)
    # A node without a cluster, such as an author among papers, stands for its neighbours' clusters.
    shares = members + by_node(_borrowed, links, members)
    strength, concentration = by_node(_within_and_concentration, links, shares).T
    within = pd.Series(strength).where(labels >= 0)
    peers = within.groupby(labels)
    # Members that differ only by rounding are all equally central.
    spread = peers.transform("std", ddof=0).where(lambda own: own > ROUNDING * within, np.inf)
    return pd.DataFrame(
        {
            "degree": neighbor_counts(links),
            "centrality": (within - peers.transform("mean")) / spread,
            "bridging": np.where(concentration, 1 - concentration, 0),
        }
    ).round(_DECIMALS)


def leading_nodes(nodes: pd.DataFrame, measure: str, count: int = _LEADING) -> pd.DataFrame:
    """Each cluster's linked nodes with the highest measure. Of equals, those with most links."""
    members = nodes[(nodes["degree"] > 0) & nodes["centrality"].notna()]
    return members.sort_values([measure, "degree"], ascending=False).groupby("cluster").head(count)


def _borrowed(links: csr_array, rows: slice, members: csr_array) -> csr_array:
    is_outside = np.diff(members[rows].indptr) == 0
    return row_shares(diags_array(is_outside, dtype=float).tocsr() @ links @ members)


def _within_and_concentration(links: csr_array, rows: slice, members: csr_array) -> Array:
    weights = links.astype(float) @ members
    within = weights.multiply(members[rows]).sum(axis=1)
    return np.c_[within, row_shares(weights).power(2).sum(axis=1)]
