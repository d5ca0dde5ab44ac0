"""The default method for graphs: the graph is the user's, as far as it can be trusted."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nearkin.core.graph.nodes import NodeFeatures
from nearkin.core.graph.smoothing import Walk
from nearkin.core.impute.regression import Reference, regress_view
from nearkin.core.linalg import Reduction
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import Prepared, project
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.partition import partition
from nearkin.methods.fitted import Fitted

HOPS = 20
NOISY_HOPS = 2


@dataclass(frozen=True)
class GraphModel:
    projections: tuple[Projection, ...]
    nodes: NodeFeatures
    sent: Array  # What each fitted node passes to a new neighbour.
    reduction: Reduction
    hops: int = 20
    noisy_hops: int = 2

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        points = project(self.projections, dataset)
        walk = Walk(dataset.adjacency, 1, links)
        features = self.nodes(points, dataset.presence(), walk)
        return self.reduction(
            _smooth(self.nodes, features, walk, self.hops, self.noisy_hops, self.sent)
        )

    def guess_view(self, reference: Reference, dataset: Dataset, target: int, rows: Array) -> Array:
        return regress_view(reference, self.projections, self.nodes.fusion, dataset, target, rows)


def fit_graph(
    dataset: Dataset,
    prepared: Prepared,
    n_clusters: int | None,
    graph_trust: float | None,
    may_drop_views: bool,
    rng: np.random.Generator,
) -> Fitted:
    walk = Walk(dataset.adjacency, balance=1)
    nodes, features = NodeFeatures.fit(
        prepared, walk.adjacency, n_clusters or 1, may_drop_views, rng
    )
    if graph_trust is not None:
        nodes = replace(nodes, graph_trust=graph_trust)
    smoothed = _smooth(nodes, features, walk, HOPS, NOISY_HOPS)
    found = partition(smoothed, n_clusters, rng)
    model = GraphModel(
        prepared.projections, nodes, walk.send(smoothed), found.reduction, HOPS, NOISY_HOPS
    )
    weights = prepared.weights * (nodes.fusion is not None)
    choices = {
        "graph_trust": nodes.graph_trust,
        "settings": {
            "graph_positions": nodes.positions is not None,
            "faint_features": nodes.noisy,
            "smoothed_columns": features.shape[1],
        },
    }
    embedding = found.reduction(smoothed)
    reference = Reference.of(dataset, rng, walk.adjacency, prepared.points)
    return Fitted(model, embedding, found.centers, weights, reference, choices, found.count_scores)


def _smooth(
    nodes: NodeFeatures,
    features: Array,
    walk: Walk,
    hops: int,
    noisy_hops: int,
    outside: Array | None = None,
) -> Array:
    # The more neighbours a node has, the more they count. Without features they are all it has.
    trust = np.where(features.any(axis=1), nodes.graph_trust, 1)
    decay = (trust * walk.n_neighbors / (walk.n_neighbors + 0.5)).astype(np.float32)[:, None]
    smoothed = walk.diffuse(features, decay, hops if decay.any() else 0, outside)
    # Where a node's own features are mostly noise, its neighbourhood speaks for it.
    for _ in range(noisy_hops if nodes.noisy and nodes.graph_trust else 0):
        smoothed = walk.hop(smoothed, outside)
    return smoothed
