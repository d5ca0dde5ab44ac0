"""Whether there are clusters at all: the one test, and what it tells the user."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.core.graph.matrices import sample_edges
from nearkin.core.linalg import principal_axes
from nearkin.core.preprocessing.projection import Projection
from nearkin.core.preprocessing.weighting import own_support
from nearkin.core.rows import dense, one_thread, sample_rows
from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.auto.description import edges_pay_for
from nearkin.methods.auto.dips import DEPTH, dip, has_dip, is_flat, to_nearest
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.vote import Vote

Structure = Literal["clusters", "continuum", "none"]

NULL_DRAWS = 12
NULL_ROWS = 1000
NULL_WIDTH = 6  # Most clusters show first in the leading components.
NOTES = {
    "none": "No clusters were found: the samples are no more grouped than chance would leave them. "
    "To split them all the same, give a number of clusters, or take a finer level.",
    "continuum": "The samples form a continuum: they do not thin out between the clusters, which "
    "are only cuts through it. Other cuts may serve as well.",
}


@one_thread()
def find_structure(
    vote: Vote,
    projections: Sequence[Projection],
    sample: Dataset,
    rng: np.random.Generator,
    graph: tuple[sparse.csr_array, Array] | None = None,
) -> Structure:
    """`sample` is the voting samples, dithered. `graph` has all edges, and each node's cluster.

    There is structure if dips part some voter's clusters, if the clusters pay for themselves in
    describing the edges, or if a view is tighter than one cloud with the same correlations.
    """
    if vote.is_parted or len(sample) < 2 * SETTINGS.least_group:  # Too few to test.
        return "clusters"
    if graph is not None and edges_pay_for(graph[1], graph[0], rng):
        return "continuum" if _edges_are_flat(*graph, rng) else "clusters"
    spaces = list(_components(projections, sample))
    if any(_thin_out(*to_nearest(points, vote.labels[rows])) for _, points, rows in spaces):
        return "clusters"
    if not views_are_clustered(projections, sample, rng):
        is_parted = any(_follow_modes(view, vote.labels) for view in sample.views)
        return "clusters" if is_parted else "none"
    related = [(points, vote.labels[rows]) for is_related, points, rows in spaces if is_related]
    return "continuum" if all(is_flat(*space) for space in related) else "clusters"


def _thin_out(sides: Array, middles: Array) -> bool:
    """Whether each cluster has a dip to its nearest, or all together have a deep one."""
    # Two clusters that are each other's nearest are counted twice.
    pooled = dip(sides.sum() / 2, DEPTH * middles.sum() / 2)
    return bool(len(sides) and max(dip(sides, middles).min(), pooled) > SETTINGS.significance)


def _follow_modes(view: View, labels: Array) -> bool:
    """Whether the clusters account for most of a column with a dip, in a narrow table."""
    if (width := view.values.shape[1]) > SETTINGS.width or not view.present.any():
        return False
    table = pd.DataFrame(dense(view.values[view.present]))
    is_followed = table.groupby(labels[view.present]).transform("mean").var() > table.var() / 2
    return bool(has_dip(table.to_numpy(), width)[is_followed].any())


def views_are_clustered(
    projections: Sequence[Projection], sample: Dataset, rng: np.random.Generator
) -> bool:
    """Whether a view is tighter than one cloud with the same correlations."""
    spaces = _components(projections, sample)
    return any(is_related and is_clustered(points, rng) for is_related, points, _ in spaces)


def _components(
    projections: Sequence[Projection], dataset: Dataset
) -> Iterator[tuple[bool, Array, Array]]:
    """Each view, then all side by side: whether its columns relate, its components and its rows.

    Independent columns are one cloud, whatever their law, unless they have dips. The components
    are linear, since bending one cloud onto a sphere would part it.
    """
    are_related = [bool(one.structure or own_support(one)) for one in projections]
    views = zip(projections, dataset.views, strict=True)
    components = [projection.components(view) for projection, view in views]
    for is_related, points, view in zip(are_related, components, dataset.views, strict=True):
        if view.present.any():
            yield is_related, points[view.present], view.present
    complete = np.flatnonzero(dataset.presence().all(axis=1))
    if len(components) > 1 and len(complete):
        yield any(are_related), np.hstack([points[complete] for points in components]), complete


def _edges_are_flat(edges: sparse.csr_array, labels: Array, rng: np.random.Generator) -> bool:
    """Whether the graph is like the nearest neighbours of one cloud.

    Its degrees are even, and edges between clusters lie in far more triangles than chance gives,
    and nearly half as many as those within clusters do.
    """
    ends = sample_edges(edges, 5000, rng)
    first, second = (edges[end] > 0 for end in ends)
    shared = (first * second).sum(axis=1) / (first + second).sum(axis=1)
    is_cut = labels[ends[0]] != labels[ends[1]]
    if is_cut.all() or not is_cut.any():
        return False
    degrees, across = np.diff(edges.indptr), shared[is_cut].mean()
    chance = degrees.mean() / len(degrees)
    is_even = degrees.std() < 0.4 * degrees.mean()
    return bool(is_even and across > max(0.45 * shared[~is_cut].mean(), 3 * chance))


def is_clustered(points: Array, rng: np.random.Generator) -> bool:
    """Whether k-means fits the leading components better than it fits random rotations of them.

    Rotating the samples among each other keeps the covariance exactly. It changes nothing about
    one Gaussian, and dissolves any clusters.
    """
    if len(points) < 2 * SETTINGS.least_group:
        return False
    if _is_tighter(
        points[sample_rows(len(points), NULL_ROWS, rng)], NULL_WIDTH, (2, 4, 8, 16), rng
    ):
        return True
    # Many faint clusters spread over more components, and it takes more rows to show them.
    is_large = len(points) > NULL_ROWS and points.shape[1] > NULL_WIDTH
    return is_large and _is_tighter(points, 2 * NULL_WIDTH, (8, 16), rng)


def _is_tighter(points: Array, width: int, counts: Sequence[int], rng: np.random.Generator) -> bool:
    points = points - points.mean(axis=0)
    leading = points @ principal_axes(points, width, rng)[0]
    scores, sizes, _ = np.linalg.svd(leading, full_matrices=False)
    if sizes[0] < 1e-6:
        return False
    noise = rng.standard_normal((NULL_DRAWS, *scores.shape))
    rotated = np.linalg.qr(noise - noise.mean(axis=1, keepdims=True))[0]
    clouds = (np.concatenate([scores[None], rotated]) * sizes / sizes[0]).astype(np.float32)
    counts = [count for count in counts if count * SETTINGS.least_group <= len(points)]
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
