"""What a graph's nodes start from before smoothing, how far to trust the graph, and their roles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Self

import numpy as np
from numpy.random import Generator, default_rng
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator

from nearkin.data.dataset import Array, Dataset
from nearkin.data.edge_blocks import LARGE_GRAPH_EDGES, blocks_of, every_edge, refuse_blocks
from nearkin.data.matrices import ROUNDING, undirected
from nearkin.methods.consensus.summary import stability
from nearkin.methods.consensus.vote import Memberships, Vote
from nearkin.methods.consensus.voters import VOTING_ROWS, Voter
from nearkin.methods.fitted import Fitted, Poll
from nearkin.model.clusters import Clusters
from nearkin.model.roles import Roles
from nearkin.model.steps import Fuse, Linear, Model, NodePositions, Step
from nearkin.numerics.graphs import ThreadedProduct, neighbor_counts, without_leaves
from nearkin.numerics.kmeans import assign, compact, kmeans, silhouette
from nearkin.numerics.linalg import FIT_ROWS, principal_axes
from nearkin.numerics.rows import sample_rows, unit_rows
from nearkin.preprocessing.fusion import Fusion
from nearkin.preprocessing.projection import NARROW
from nearkin.preprocessing.weighting import Overrides, Prepared, edge_agreement, prepare

# Below both of these, a node's own features are mostly noise.
NOISY_STRUCTURE = 0.01
NOISY_AGREEMENT = 0.1
LEAST_STRUCTURE = 0.03  # Against less, any agreement along the edges would look perfect.
IDLE_TRUST = 0.1  # Evidence that would earn less trust in the graph earns none.
FEATURE_GAIN = 0.5  # That of features which say little, beside the positions.
POSITION_WIDTH = 32  # Or up to twice as many, for many clusters.
# Staying put in part, for a few hops, turns the negative eigenvalues small.
LAZY_HOPS = 3
LAZINESS = 3  # A node keeps one part in so many.
ABOVE_FLAT = 1.001  # So far above the variance that an eigenvalue of 0 gives, it is positive.
LARGE_GRAPH_WIDTH = 32
WIDTH_PER_CLUSTER = 1.5
ROLE_COUNTS = 10  # So many of the smallest numbers of roles are tried.
RESAMPLES = 3
NEAR_TIE = 0.02  # Of two silhouettes.


@dataclass(frozen=True)
class NodeFeatures:
    """The fused views, and the fitted nodes' positions in the graph where the views say little.

    The defaults are those of a graph without features.
    """

    fusion: Fusion | None = None  # None when no view counts.
    positions: NodePositions | None = None
    narrowing: Linear | None = None  # To fewer columns, for a large graph.
    noisy: bool = True  # Whether a node's own features are mostly noise.
    graph_trust: float = 1.0

    @classmethod
    def fit(
        cls,
        prepared: Prepared,
        adjacency: csr_array,
        n_clusters: int,
        may_use_edges: bool,
        rng: Generator,
        may_narrow: bool = True,
        keeps_views: bool = False,
    ) -> tuple[Self, Array]:
        """Takes an undirected graph. Also returns the fitted nodes' features.

        With `may_use_edges`, positions stand in for views that say nothing, or with `keeps_views`
        beside them.
        """
        nodes = cls()
        features = np.zeros((adjacency.shape[0], 0), np.float32)
        needs_positions = may_use_edges
        if prepared.weights.any():
            fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
            features = fusion(prepared.points, prepared.present)
            # With a generator of its own, later draws are the same in memory and in blocks.
            drawing = rng.spawn(1)[0] if is_large(adjacency) else rng
            agreement = edge_agreement(features, adjacency, drawing)
            structure = np.max(
                [own.structure for own in compress(prepared.projections, prepared.weights)]
            )
            may_use_edges = may_use_edges and adjacency.nnz > 0
            if structure or agreement or keeps_views or not may_use_edges:
                trust = _graph_trust(agreement, structure, adjacency) if structure else 1.0
                noisy = structure < NOISY_STRUCTURE and agreement < NOISY_AGREEMENT
                nodes = cls(fusion, noisy=bool(noisy), graph_trust=trust)
                is_narrow = features.shape[1] <= NARROW + 1
                needs_positions = may_use_edges and not structure and (is_narrow or not agreement)
        if needs_positions:
            positions = spectral_positions(adjacency, n_clusters, rng)
            nodes = nodes.at(positions, neighbor_counts(adjacency))
            features = (
                np.hstack([FEATURE_GAIN * features, positions]) if nodes.fusion else positions
            )
        width = max(LARGE_GRAPH_WIDTH, int(WIDTH_PER_CLUSTER * n_clusters))
        if not may_narrow or not is_large(adjacency) or features.shape[1] <= width:
            return nodes, features
        # The directions in which neighbourhoods differ stand out from noise the most.
        rows = sample_rows(len(features), 2 * FIT_ROWS, rng)
        around = every_edge(adjacency)[rows] @ features
        sample = unit_rows(features[rows] + nodes.graph_trust * around)
        narrowing = Linear(principal_axes(sample - sample.mean(axis=0), width, rng)[0])
        return replace(nodes, narrowing=narrowing), narrowing(features)

    def at(self, positions: Array, degrees: Array) -> Self:
        """With these positions. The `degrees` tell the graph that they are of from another."""
        return replace(self, positions=NodePositions(positions, degrees, gain=FEATURE_GAIN))

    def steps(self) -> Iterator[Step]:
        """Those that give any nodes' features."""
        return filter(None, [Fuse() if self.fusion else None, self.positions, self.narrowing])


def fit_roles(dataset: Dataset, overrides: Overrides, allowed: range, seed: int) -> Fitted:
    """K-means on the nodes' roles, at the fewest clusters with nearly the best silhouette.

    Many nodes have exactly the same role, and a vote among nearest neighbours would cut such ties.
    """
    refuse_blocks(dataset.adjacency, "roles")
    rng = default_rng(seed)
    prepared = prepare(dataset, overrides, rng)
    edges = undirected(dataset.adjacency)
    nodes, features = NodeFeatures.fit(prepared, edges, allowed.start, False, rng)
    roles = Roles.fit(edges, features)
    positions = roles.positions(features)
    targets = np.flatnonzero(dataset.is_target)
    points = positions[targets]
    counts = [count for count in allowed[:ROLE_COUNTS] if count <= len(points)]
    centers = {count: kmeans(points, count, rng) for count in counts}
    scores = {count: silhouette(points, assign(points, centers[count])) for count in counts}
    best = next(count for count in counts if scores[count] >= max(scores.values()) - NEAR_TIE)
    model = Model(prepared.projections, nodes.fusion, (*nodes.steps(), roles))
    clusters = Clusters.from_centers(points, centers[best])
    fitted = Fitted(
        model, positions, clusters, prepared.weights, poll=poll_roles(positions, targets, best, rng)
    )
    return replace(fitted, count_scores=scores) if len(counts) > 1 else fitted


def poll_roles(points: Array, targets: Array, count: int, rng: Generator) -> Poll:
    """Stability by k-means on resampled roles. To resample the graph would change the roles."""
    rows = sample_rows(targets, VOTING_ROWS + count, rng)
    voters = []
    for number in range(RESAMPLES):
        centers = kmeans(points[rng.choice(rows, len(rows))], count, rng)
        voters.append(Voter(str(number), compact(assign(points[rows], centers))))
    vote = Vote(Memberships(voters), voters[0].labels, {}, voters[0].labels)
    return Poll(rows, partial(stability, vote), has_clusters=True)


def is_large(adjacency: csr_array) -> bool:
    """A node costs at least as much work as an edge, which is stored twice."""
    return bool(blocks_of(adjacency)) or adjacency.nnz / 2 + adjacency.shape[0] > LARGE_GRAPH_EDGES


def _graph_trust(agreement: float, structure: float, adjacency: csr_array) -> float:
    """From 0 to 1, by how much a node's neighbours together tell about it.

    Degree times the squared correlation along edges is the signal-to-noise ratio of one hop.
    """
    correlation = agreement / max(structure, LEAST_STRUCTURE)  # Of the part that is not noise.
    degrees = neighbor_counts(adjacency)
    evidence = degrees.sum() / max(np.count_nonzero(degrees), 1) * correlation**2
    return float(np.clip(2 * evidence - IDLE_TRUST, 0, 1))


def spectral_positions(adjacency: csr_array, n_clusters: int, rng: Generator) -> Array:
    """Regularised spectral coordinates: the leading eigenvectors of D^-1/2 A D^-1/2.

    Adding the mean degree to D keeps small components and dangling chains from leading.
    """
    adjacency, hosts = without_leaves(adjacency)
    degrees = every_edge(adjacency).sum(axis=1)
    scale = ((degrees + max(degrees.mean(), ROUNDING)) ** (-1 / 2)).astype(np.float32)[:, None]
    product = ThreadedProduct(adjacency)

    def lazy_hops(values: Array) -> Array:
        for _ in range(LAZY_HOPS):
            values = scale * product(scale * values) + values / LAZINESS
        return values

    operator = LinearOperator(
        adjacency.shape, lazy_hops, matmat=lazy_hops, rmatmat=lazy_hops, dtype=np.float32
    )
    width = int(np.clip(2 * n_clusters, POSITION_WIDTH, 2 * POSITION_WIDTH))
    axes, variances = principal_axes(operator, width, rng)
    is_smooth = variances * len(hosts) > ABOVE_FLAT / LAZINESS ** (2 * LAZY_HOPS)
    gains = (np.sqrt(variances / variances[0]) * is_smooth).astype(np.float32)
    return (unit_rows(axes * gains) * (degrees > 0)[:, None])[hosts]
