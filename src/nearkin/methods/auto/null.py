"""Whether there are clusters at all, as against one cloud with the same correlations."""

from collections.abc import Iterator, Sequence

import numpy as np

from nearkin.core.linalg import principal_axes
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.weighting import own_support
from nearkin.core.rows import sample_rows
from nearkin.data.dataset import Array, Dataset
from nearkin.methods.auto.judge import weakest_gap
from nearkin.methods.auto.settings import SETTINGS


def gap_in_views(projections: Sequence[Projection], dataset: Dataset, labels: Array) -> float:
    """The weakest gap between the clusters, in the view that shows them best."""
    n_clusters = len(np.unique(labels))
    gaps = (
        weakest_gap(points, labels[rows])
        for _, points, rows in _spaces(projections, dataset)
        if len(np.unique(labels[rows])) == n_clusters
    )
    return max(gaps, default=0.0)


def views_are_clustered(
    projections: Sequence[Projection], dataset: Dataset, rng: np.random.Generator
) -> bool:
    """Whether any view is. Independent columns are not, whatever their law."""
    if len(dataset) > SETTINGS.judged_rows + len(dataset.views):
        dataset = dataset.take(sample_rows(len(dataset), SETTINGS.judged_rows, rng))
    spaces = _spaces(projections, dataset)
    return any(is_related and is_clustered(points, rng) for is_related, points, _ in spaces)


def _spaces(
    projections: Sequence[Projection], dataset: Dataset
) -> Iterator[tuple[bool, Array, Array]]:
    """Each view, then all side by side: whether its columns relate, its components and its rows.

    The components are linear, since bending one cloud onto a sphere would part it.
    """
    components = []
    for projection, view in zip(projections, dataset.views, strict=True):
        components.append(projection.components(view))
        yield _is_related(projection), components[-1][view.present], view.present
    complete = np.flatnonzero(dataset.presence().all(axis=1))
    if len(components) > 1 and len(complete):
        joined = np.hstack([points[complete] for points in components])
        yield any(map(_is_related, projections)), joined, complete


def _is_related(projection: Projection) -> bool:
    return bool(projection.structure or own_support(projection))


def is_clustered(points: Array, rng: np.random.Generator) -> bool:
    """Whether k-means fits the leading components better than it fits random rotations of them.

    Rotating the samples among each other keeps the covariance exactly. It changes nothing about
    one Gaussian, and dissolves any clusters.
    """
    if len(points) < 2 * SETTINGS.least_group:
        return False
    points = points[sample_rows(len(points), SETTINGS.judged_rows // 3, rng)]
    points = points - points.mean(axis=0)
    leading = points @ principal_axes(points, SETTINGS.null_width, rng)[0]
    scores, sizes, _ = np.linalg.svd(leading, full_matrices=False)
    if sizes[0] < 1e-6:
        return False
    noise = rng.standard_normal((SETTINGS.null_draws, *scores.shape))
    rotated = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0]
    clouds = (np.concatenate([scores[None], rotated]) * sizes / sizes[0]).astype(np.float32)
    counts = [count for count in (2, 4, 8, 16) if count * SETTINGS.least_group <= len(points)]
    found, *chance = np.mean([_log_scatters(clouds, count, rng) for count in counts], axis=0)
    return bool(np.mean(chance) - found > SETTINGS.significance * np.std(chance) + SETTINGS.margin)


def _log_scatters(clouds: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """K-means in all the clouds at once, which is far quicker than in one after another."""
    squares, least = np.square(clouds).sum(axis=(1, 2)), np.inf
    for _ in range(3):
        centers = clouds[:, rng.choice(clouds.shape[1], n_clusters, replace=False)]
        for _ in range(8):
            distances = np.square(centers).sum(axis=2)[:, None] - 2 * clouds @ centers.mT
            members = np.eye(n_clusters, dtype=np.float32)[distances.argmin(axis=2)]
            sizes = members.sum(axis=1)[..., None]
            centers = members.mT @ clouds / np.maximum(sizes, 1)
        least = np.minimum(least, squares - (sizes * np.square(centers)).sum(axis=(1, 2)))
    return np.log(np.maximum(least, 1e-6))
