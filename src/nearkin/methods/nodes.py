"""What a graph's nodes start from before smoothing, and how far the graph is to be trusted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from nearkin.data.dataset import Array
from nearkin.model.steps import Fuse, Linear, NodePositions, Step
from nearkin.numerics.graphs import ThreadedProduct, without_leaves
from nearkin.numerics.linalg import FIT_ROWS, principal_axes
from nearkin.numerics.rows import sample_rows, unit_rows
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.projection import NARROW
from nearkin.preprocessing.weighting import Prepared, edge_agreement

NOISY_STRUCTURE = 0.01
NOISY_AGREEMENT = 0.1
POSITION_WIDTH = 32
LARGE_GRAPH_EDGES = 500_000
LARGE_GRAPH_WIDTH = 32


@dataclass(frozen=True)
class NodeFeatures:
    """The fused views, and the fitted nodes' positions in the graph where the views say little."""

    fusion: Fusion | None  # None when no view counts.
    positions: Array | None
    axes: Array | None  # Fewer columns, for a large graph.
    noisy: bool  # Whether a node's own features are mostly noise.
    graph_trust: float
    degrees: Array | None = None  # They tell the graph that `positions` is of from another.

    @classmethod
    def fit(
        cls,
        prepared: Prepared,
        adjacency: sparse.csr_array,
        n_clusters: int,
        may_drop_views: bool,
        rng: np.random.Generator,
        may_narrow: bool = True,
    ) -> tuple[Self, Array]:
        """Takes an undirected graph. Also returns the fitted nodes' features."""
        nodes = cls(None, None, None, True, 1.0)
        features = None
        needs_positions = True
        if prepared.weights.any():
            fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
            features = fusion(prepared.points, prepared.present)
            agreement = edge_agreement(features, adjacency, rng)
            structures = np.array([projection.structure for projection in prepared.projections])
            structure = structures[prepared.weights > 0].max()
            if structure or agreement or not may_drop_views or not adjacency.nnz:
                trust = _graph_trust(agreement, structure, adjacency) if structure else 1.0
                noisy = structure < NOISY_STRUCTURE and agreement < NOISY_AGREEMENT
                nodes = cls(fusion, None, None, bool(noisy), trust)
                needs_positions = not structure and features.shape[1] <= NARROW + 1
            else:
                features = None
        if features is None or (needs_positions and may_drop_views and adjacency.nnz):
            positions = spectral_positions(adjacency, n_clusters, rng)
            nodes = replace(nodes, positions=positions, degrees=np.diff(adjacency.indptr))
            features = positions if features is None else np.hstack([features / 2, positions])
        width = max(LARGE_GRAPH_WIDTH, 3 * n_clusters // 2)
        if may_narrow and is_large(adjacency) and features.shape[1] > width:
            nodes = replace(nodes, axes=nodes._smooth_axes(features, adjacency, width, rng))
        return nodes, features if nodes.axes is None else Linear(nodes.axes)(features)

    def steps(self) -> tuple[Step, ...]:
        """Those that give any nodes' features."""
        steps: list[Step] = [] if self.fusion is None else [Fuse()]
        if self.positions is not None:
            steps.append(NodePositions(self.positions, np.asarray(self.degrees), gain=0.5))
        return tuple(steps) if self.axes is None else (*steps, Linear(self.axes))

    def _smooth_axes(
        self, features: Array, adjacency: sparse.csr_array, width: int, rng: np.random.Generator
    ) -> Array:
        """The directions in which neighbourhoods differ: they stand out from noise the most."""
        rows = sample_rows(len(features), 2 * FIT_ROWS, rng)
        sample = unit_rows(features[rows] + self.graph_trust * (adjacency[rows] @ features))
        return principal_axes(sample - sample.mean(axis=0), width, rng)[0]


def is_large(adjacency: sparse.csr_array) -> bool:
    return adjacency.nnz > 2 * LARGE_GRAPH_EDGES


def _graph_trust(agreement: float, structure: float, adjacency: sparse.csr_array) -> float:
    """From 0 to 1, by how much a node's neighbours together tell about it.

    Degree times the squared correlation along edges is the signal-to-noise ratio of one hop.
    """
    correlation = agreement / max(structure, 0.03)  # Of the part of the features that is not noise.
    degrees = np.diff(adjacency.indptr)
    evidence = degrees.sum() / max(np.count_nonzero(degrees), 1) * correlation**2
    return float(np.clip(2 * evidence - 0.1, 0, 1))


def spectral_positions(
    adjacency: sparse.csr_array, n_clusters: int, rng: np.random.Generator
) -> Array:
    """Regularised spectral coordinates: the leading eigenvectors of D^-1/2 A D^-1/2.

    Adding the mean degree to D keeps small components and dangling chains from leading.
    """
    adjacency, hosts = without_leaves(adjacency)
    degrees = adjacency.sum(axis=1)
    scale = ((degrees + max(degrees.mean(), 1e-6)) ** -0.5).astype(np.float32)[:, None]
    product = ThreadedProduct(adjacency)

    def lazy_hops(values: Array) -> Array:
        for _ in range(3):  # Staying put in part turns the negative eigenvalues small.
            values = scale * product(scale * values) + values / 3
        return values

    operator = LinearOperator(
        adjacency.shape, lazy_hops, matmat=lazy_hops, rmatmat=lazy_hops, dtype=np.float32
    )
    width = int(np.clip(2 * n_clusters, POSITION_WIDTH, 2 * POSITION_WIDTH))
    axes, variances = principal_axes(operator, width, rng)
    is_smooth = variances * len(hosts) > 1.001 / 3**6  # The eigenvalue is above 0.
    gains = (np.sqrt(variances / variances[0]) * is_smooth).astype(np.float32)
    return (unit_rows(axes * gains) * (degrees > 0)[:, None])[hosts]
