"""The models for views, and the fit that smooths along each sample's nearest kin."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.graph.neighbors import NeighborIndex, nearest_others
from nearkin.core.graph.smoothing import Walk
from nearkin.core.preprocessing.fusion import PAIRWISE_VIEWS, Fusion
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.views import Prepared, project
from nearkin.core.rows import in_blocks, row_lengths, unit_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.columns import ScaledColumns
from nearkin.methods.auto.partition import partition
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.fitted import Fitted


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


@dataclass(frozen=True)
class ColumnModel:
    """The scaled columns place a sample. The projections and their fusion serve imputation."""

    projections: tuple[Projection, ...]
    fusion: Fusion | None
    columns: ScaledColumns

    def embed(self, dataset: Dataset, links: sparse.csr_array | None = None) -> Array:
        return self.columns(dataset)


def fit_kin(
    prepared: Prepared,
    n_clusters: int | None,
    n_neighbors: int | None,
    rng: np.random.Generator,
) -> Fitted:
    fusion = Fusion.fit(prepared.points, prepared.present, prepared.weights, rng)
    features = fusion(prepared.points, prepared.present)
    rows = np.flatnonzero(features.any(axis=1))
    rows = rows if len(rows) >= (n_clusters or 1) else np.arange(len(features))
    # Small clusters have few kin.
    size = min(np.sqrt(len(rows) / 2), max(len(rows) / (n_clusters or 1) / 2, 3))
    n_neighbors = n_neighbors or int(np.clip(size, 1, SETTINGS.n_neighbors))
    smoothed = smooth_among_kin(prepared, features, rows, n_neighbors)
    found, landmarks = partition(smoothed, n_clusters, rng), features[rows]
    placed, index = found.reduction(smoothed), NeighborIndex.fit(landmarks)
    model = ViewModel(prepared.projections, fusion, landmarks, placed, n_neighbors, index)
    choices = {
        "settings": {"n_neighbors": n_neighbors, "landmarks": len(rows)},
        "candidates": found.verdicts,
    }
    return Fitted(
        model,
        model.place(features),
        found.centers,
        prepared.weights,
        choices,
        found.count_scores,
        whitening=found.whitening,
        outline=_outline(prepared),
    )


def _outline(prepared: Prepared) -> Array:
    """The leading components at their own scales. Levelled, all clusters lie about equally far."""
    parts = []
    for projection, points, weight in zip(
        prepared.projections, prepared.points, prepared.weights, strict=True
    ):
        gains = row_lengths(np.asarray(projection.axes).T[: SETTINGS.embedding_width])
        parts.append(weight * unit_rows(points[:, : len(gains)] / np.maximum(gains, 1e-30)))
    return np.hstack(parts)


def recluster_kin(
    model: ViewModel, part: Prepared, n_clusters: int, rng: np.random.Generator
) -> Array:
    """New labels for some rows alone, from the model's joined features."""
    features = model.fusion(part.points, part.present)
    smoothed = smooth_among_kin(part, features, slice(None), model.n_neighbors)
    return partition(smoothed, n_clusters, rng, draws=SETTINGS.draws // 2).labels(smoothed)


def smooth_among_kin(prepared: Prepared, features: Array, rows: Array | slice, k: int) -> Array:
    """Kin are the neighbours by all views together, and in each view. Mutual ones count double."""

    def neighbors(points: Array, present: Array) -> sparse.csr_array:
        return neighbor_matrix(nearest_others(points[rows], present[rows], k), len(present[rows]))

    graph = neighbors(features, np.ones(len(features), bool))
    # One of many views adds little to what they say together.
    if 1 < np.count_nonzero(prepared.weights) <= PAIRWISE_VIEWS:
        shares = prepared.weights / prepared.weights.sum()
        for points, present, share in zip(prepared.points, prepared.present.T, shares, strict=True):
            if share:
                graph += 2 * share * neighbors(points, present)
    graph = graph + graph.T + 2 * graph.minimum(graph.T)
    return Walk(graph, balance=1).diffuse(features[rows], SETTINGS.decay, SETTINGS.hops)
