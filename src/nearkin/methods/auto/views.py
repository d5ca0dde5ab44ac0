"""The default method for views: the graph is that of each sample's nearest kin."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.graph.neighbors import NeighborIndex, nearest_others
from nearkin.core.graph.smoothing import Walk
from nearkin.core.impute.regression import Reference, regress_view
from nearkin.core.preprocessing.fusion import Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import Prepared, project
from nearkin.core.rows import in_blocks, sample_rows, unit_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.partition import partition
from nearkin.methods.fitted import Fitted

LANDMARKS = 20_000
DECAY = 0.9
HOPS = 20


@dataclass(frozen=True)
class ViewModel:
    projections: tuple[Projection, ...]
    fusion: Fusion
    landmarks: Array
    landmark_embedding: Array
    n_neighbors: int
    index: NeighborIndex

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        return self.place(self.fusion(project(self.projections, dataset), dataset.presence()))

    def guess_view(self, reference: Reference, dataset: Dataset, target: int, rows: Array) -> Array:
        return regress_view(reference, self.projections, self.fusion, dataset, target, rows)

    def place(self, features: Array) -> Array:
        """Each sample lies among its nearest landmarks, and closest to the most similar.

        A sample without features lies at the origin.
        """
        kin = self.index.search(features, self.landmarks, self.n_neighbors)

        def among_kin(rows: slice) -> Array:
            similarities = np.einsum("ij,ikj->ik", features[rows], self.landmarks[kin[rows]])
            pulls = (
                (kin[rows] >= 0) * features[rows].any(axis=1, keepdims=True) / (1.01 - similarities)
            )
            return unit_rows(np.einsum("ik,ikj->ij", pulls, self.landmark_embedding[kin[rows]]))

        return in_blocks(among_kin, len(features), self.n_neighbors * features.shape[1])


def fit_views(
    dataset: Dataset,
    prepared: Prepared,
    n_clusters: int | None,
    n_neighbors: int | None,
    rng: np.random.Generator,
) -> Fitted:
    fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
    features = fusion(prepared.points, prepared.present)
    known = np.flatnonzero(features.any(axis=1))
    rows = sample_rows(known if len(known) >= (n_clusters or 1) else len(features), LANDMARKS, rng)
    n_neighbors = n_neighbors or int(np.clip(np.sqrt(len(rows) / 2), 1, 10))
    graph = _kin_graph(prepared, features, rows, n_neighbors)
    smoothed = Walk(graph, balance=1).diffuse(features[rows], DECAY, HOPS)
    found = partition(smoothed, n_clusters, rng)
    model = ViewModel(
        prepared.projections,
        fusion,
        features[rows],
        found.reduction(smoothed),
        n_neighbors,
        NeighborIndex.fit(features[rows]),
    )
    choices = {"settings": {"n_neighbors": n_neighbors, "landmarks": len(rows)}}
    embedding = model.place(features)
    return Fitted(
        model,
        embedding,
        found.centers,
        prepared.weights,
        Reference.of(dataset, rng),
        choices,
        found.count_scores,
    )


def _kin_graph(prepared: Prepared, features: Array, rows: Array, k: int) -> sparse.csr_array:
    """Neighbours by all views together, plus those in each view. Mutual ones count double."""

    def neighbors(points: Array, present: Array) -> sparse.csr_array:
        return neighbor_matrix(nearest_others(points[rows], present[rows], k), len(rows))

    graph = neighbors(features, np.ones(len(features), bool))
    if np.count_nonzero(prepared.weights) > 1:
        shares = prepared.weights / prepared.weights.sum()
        for points, present, share in zip(prepared.points, prepared.present.T, shares, strict=True):
            if share:
                graph += 2 * share * neighbors(points, present)
    return graph + graph.T + 2 * graph.minimum(graph.T)
