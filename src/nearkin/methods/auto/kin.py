"""The models for views, and the fit that smooths along each sample's nearest kin."""

import numpy as np
from scipy import sparse

from nearkin.core.cluster.clusters import Clusters
from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.graph.neighbors import NeighborIndex, nearest_others
from nearkin.core.graph.smoothing import Walk
from nearkin.core.model.maps import NeighborMean
from nearkin.core.model.model import Model
from nearkin.core.model.views import Fuse
from nearkin.core.preprocessing.fusion import PAIRWISE_VIEWS, Fusion
from nearkin.core.preprocessing.views import Prepared
from nearkin.core.rows import row_lengths, unit_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.partition import partition
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.fitted import Fitted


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
    mean = NeighborMean(landmarks, placed, n_neighbors, index)
    model, positions = Model(prepared.projections, fusion, (Fuse(), mean)), mean(features)
    choices = {
        "settings": {"n_neighbors": n_neighbors, "landmarks": len(rows)},
        "candidates": found.verdicts,
    }
    return Fitted(
        model,
        positions,
        Clusters.from_centers(positions, found.centers, found.whitening, _outline(prepared)),
        prepared.weights,
        choices,
        found.count_scores,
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
