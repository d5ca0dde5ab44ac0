"""Evidence about a clustering that needs no labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from nearkin.core.cluster.kmeans import assign, kmeans
from nearkin.core.cluster.measures import silhouette
from nearkin.core.graph.neighbors import nearest_others
from nearkin.core.preprocessing.projection import NARROW, Projection
from nearkin.core.rows import dense, sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.estimators.imputing import Refit
from nearkin.methods.fitted import Model

RESAMPLES = 3
RESAMPLED_SHARE = 0.8
JUDGED_ROWS = 10_000
STABLE = 0.5


@dataclass(frozen=True)
class Diagnostics:
    """docs/api.md says how each figure is made. All run from 0 to 1."""

    stability: float
    stable: bool
    cluster_stability: list[float]
    view_agreement: dict[str, float]


def diagnose(
    refit: Refit, model: Model, dataset: Dataset, labels: Array, n_clusters: int, by_graph: bool
) -> Diagnostics:
    rng = np.random.default_rng(0)
    size = max(2, round(RESAMPLED_SHARE * len(dataset)))
    size = size if by_graph else min(size, JUDGED_ROWS)  # A thinned graph falls apart.
    agreements, overlaps = [], []
    for seed in range(RESAMPLES):
        rows = sample_rows(len(dataset), size, rng)
        rows = np.union1d(rows, dataset.presence().argmax(axis=0))  # No view may vanish.
        fitted = refit(dataset.take(rows), seed)
        again = assign(fitted.embedding, fitted.centers)
        agreements.append(adjusted_rand_score(labels[rows], again))
        overlaps.append(_best_overlaps(labels[rows], again, n_clusters))
    stability = max(0.0, float(np.mean(agreements))) if labels.any() else 0.0
    rows = sample_rows(len(dataset), JUDGED_ROWS, rng)
    views, labels = [view.take(rows) for view in dataset.views], labels[rows]
    # Wide noise has a leading direction by chance, and resamples share most of it.
    is_noise = all(not p.structure and len(p.means.T) > NARROW for p in model.projections)
    return Diagnostics(
        stability,
        stability >= STABLE and (by_graph or not (is_noise or _is_one_cloud(views, labels, rng))),
        np.mean(overlaps, axis=0).tolist(),
        {
            view.name: _view_agreement(projection, view, labels)
            for projection, view in zip(model.projections, views, strict=True)
        },
    )


def _best_overlaps(labels: Array, again: Array, n_clusters: int) -> Array:
    """Each cluster's Jaccard index with its best match."""
    shape = (n_clusters, n_clusters)
    shared = sparse.coo_array((np.ones(len(labels)), (labels, again)), shape).toarray()
    either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    return (shared / np.maximum(either, 1)).max(axis=1)


def _view_agreement(projection: Projection, view: View, labels: Array) -> float:
    """How often neighbours in this view share a cluster, from chance (0) to always (1)."""
    n_present = int(np.count_nonzero(view.present))
    neighbors = nearest_others(projection(view), view.present, int(np.clip(n_present // 8, 1, 10)))
    same = (labels[neighbors] == labels[:, None])[neighbors >= 0]
    chance = np.square(np.bincount(labels[view.present]) / max(n_present, 1)).sum()
    return (
        max(0.0, float((same.mean() - chance) / (1 - chance))) if len(same) and chance < 1 else 0.0
    )


def _is_one_cloud(views: list[View], labels: Array, rng: np.random.Generator) -> bool:
    """In few dimensions noise too is cut the same way every time, so compare with a uniform box."""
    if not 0 < sum(view.values.shape[1] for view in views) <= NARROW:
        return False
    points = np.hstack([np.where(v.present[:, None], dense(v.values), np.nan) for v in views])
    complete = ~np.isnan(points).any(axis=1)
    points, labels = points[complete], labels[complete]
    if len(points) <= (n_clusters := len(np.unique(labels))):
        return False
    points = points[:, points.std(axis=0) > 0]
    found = silhouette(points / points.std(axis=0), labels)
    boxes = (rng.random(points.shape) for _ in range(5))
    return any(found < silhouette(b, assign(b, kmeans(b, n_clusters, rng))) + 0.03 for b in boxes)
