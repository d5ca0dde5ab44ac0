"""A node's role: its place in a graph's structure, described alike wherever in the graph it lies.

A node is described by its degree, its strength and its triangles, and by its neighbours' means of
those. All are logarithms of counts, so they share one scale and need no standardising, which
would blow up a measure that hardly varies.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.edge_blocks import refuse_blocks
from nearkin.data.matrices import ROUNDING, row_slices, undirected
from nearkin.model.steps import HoldsNodes, Samples
from nearkin.numerics.graphs import neighbor_counts
from nearkin.numerics.rows import BLOCK_CELLS

NEIGHBOR_GAIN = 0.25  # A node's own measures count for more than its neighbours'.
FEATURE_GAIN = 0.2  # The features settle close calls, and do not outvote the edges.
RIDGE = 1.0  # As much as one node's features.
TESTED_ROWS = 2000
SAME_ORDER = 0.98  # Loops and direction make a stored degree differ a little from ours.


@dataclass(frozen=True)
class Roles(HoldsNodes):
    """The nodes' roles, centred and with a mean square of 1, and what their points say of those.

    The points count only that far, or features that follow the communities would cut every role.
    """

    measures: Array  # The fitted nodes' own three, and then their neighbours' means.
    unit: float  # The weight of a typical fitted edge.
    mean: Array
    gains: Array
    slopes: Array  # Of the roles on the points.
    # A constant last column. It keeps the distances when the rows are brought to length 1.
    height: float = 10.0

    by_node = ("measures",)

    @classmethod
    def fit(cls, edges: csr_array, points: Array) -> Self:
        """Takes an undirected graph."""
        measures = _measures(edges)
        mean = measures.mean(axis=0)
        gains = np.repeat([1, NEIGHBOR_GAIN], 3)
        spread = np.linalg.norm(gains * measures.std(axis=0))
        gains *= 1 / spread if spread > ROUNDING else 0
        products = points.T @ points + RIDGE * np.eye(points.shape[1])
        slopes = np.linalg.solve(products, points.T @ (gains * (measures - mean)))
        return cls(measures, _typical_weight(edges), mean, gains, FEATURE_GAIN * slopes)

    def read(self, points: Array, samples: Samples) -> Array:
        refuse_blocks(samples.dataset.adjacency, "roles")
        edges = undirected(samples.dataset.adjacency)
        if samples.links is None:
            return self.positions(points, _measures(edges))
        return self.positions(points, self._linked_measures(edges, samples.links))

    def positions(self, points: Array, measures: Array | None = None) -> Array:
        """Without `measures`, those of the fitted nodes."""
        measures = self.measures if measures is None else measures
        roles = self.gains * (measures - self.mean)
        heights = np.full((len(roles), 1), self.height)
        return np.hstack([roles, points @ self.slopes, heights], dtype=np.float32)

    def _linked_measures(self, edges: csr_array, links: csr_array) -> Array:
        """A model keeps no edges, so a linked node has the triangles of its likest fitted node."""
        reach = sparse.hstack([edges, links], format="csr") / self.unit
        own = _own_measures(reach, triangles(edges))
        fitted = self.measures[:, :3]
        is_linked = links.sum(axis=1) > 0
        known = np.delete(_with_neighbors(own, reach, np.vstack([own, fitted])), 2, axis=1)
        from scipy.spatial import KDTree  # Slow to import.

        tree = KDTree(np.delete(self.measures, 2, axis=1), balanced_tree=False)
        own[is_linked, 2] = fitted[tree.query(known[is_linked])[1], 2]
        return _with_neighbors(own, reach, np.vstack([own, fitted]))


def _measures(edges: csr_array) -> Array:
    own = _own_measures(edges / _typical_weight(edges), triangles(edges))
    return _with_neighbors(own, edges, own)


def _own_measures(edges: csr_array, n_triangles: Array) -> Array:
    """The degree, the strength, and the neighbours shared with a neighbour on average."""
    degrees = (edges > 0).sum(axis=1)
    shared = 2 * n_triangles / degrees.clip(1)
    return np.log1p(np.transpose([degrees, edges.sum(axis=1, dtype=float), shared]))


def _with_neighbors(own: Array, edges: csr_array, others: Array) -> Array:
    linked = edges > 0
    return np.hstack([own, linked @ others / linked.sum(axis=1).clip(1)[:, None]])


def _typical_weight(edges: csr_array) -> float:
    return float(np.median(edges.data)) if edges.nnz else 1.0


def triangles(edges: csr_array) -> Array:
    """How many each node of an undirected graph lies in.

    Each edge points to its end of higher degree, so that no hub's pairs of neighbours are listed.
    """
    order = np.argsort(np.diff(edges.indptr), kind="stable")
    upward = csr_array(sparse.triu(edges[order][:, order] > 0), dtype=np.float32)
    downward = upward.T.tocsr()
    n_nodes = len(order)
    counts = np.zeros(n_nodes)
    n_paths = int((upward + downward).sum(axis=0, dtype=float) @ np.diff(upward.indptr))
    for rows in row_slices(n_nodes, n_paths // n_nodes, BLOCK_CELLS):
        lowest_by_highest = upward[rows] @ upward * upward[rows]
        middle_by_highest = downward[rows] @ upward * upward[rows]
        counts[rows] += lowest_by_highest.sum(axis=1) + middle_by_highest.sum(axis=1)
        np.add.at(counts, lowest_by_highest.indices, lowest_by_highest.data)
    return counts[np.argsort(order)]


def are_degrees(dataset: Dataset) -> bool:
    """Whether the only features are the nodes' degrees: one-hot, or as one column in any scale."""
    if len(dataset.views) != 1:
        return False
    rows = np.flatnonzero(dataset.views[0].present)[:TESTED_ROWS]
    values = dataset.views[0].values[rows]
    if (values != 0).sum(axis=1).max() > 1:
        return False
    from scipy.stats import spearmanr  # Slow to import.

    stated = np.nan_to_num(values @ np.arange(1, values.shape[1] + 1))
    degrees = neighbor_counts(undirected(dataset.adjacency))[rows]
    return np.ptp(stated) * np.ptp(degrees) > 0 and spearmanr(stated, degrees)[0] > SAME_ORDER
