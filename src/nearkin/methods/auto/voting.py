"""A partition into a given number of clusters, by a vote among the best of many."""

import numpy as np

from nearkin.core.cluster.kmeans import assign, cluster_means, kmeans, rough_kmeans
from nearkin.core.cluster.linkage import HALF_WARD, WARD, compact, groups_after, merges
from nearkin.core.cluster.measures import combined, kin_graph, modularity, resemblance, silhouette
from nearkin.core.rows import sample_rows, unit_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.judge import Verdict, verdicts_on
from nearkin.methods.auto.settings import SETTINGS

LINKAGES = {"merged pieces of like size": WARD, "merged pieces of any size": HALF_WARD}


def map_width(n_clusters: int) -> int:
    """The number of principal components in which to look for this many clusters."""
    return 2 * n_clusters + 4


def vote(
    components: Array,
    n_clusters: int,
    rng: np.random.Generator,
    on_sphere: bool = True,
    draws: int | None = None,
) -> tuple[Array, list[Verdict]]:
    """Labels for all rows, and the best silhouette of each way to get them."""
    if n_clusters == 1:
        return np.zeros(len(components), int), []
    rows = sample_rows(len(components), max(SETTINGS.judged_rows, 20 * n_clusters), rng)
    sample = components[rows]
    points = sample[:, : map_width(n_clusters)]
    points = unit_rows(points) if on_sphere else points
    names, labelings = list[str](), list[Array]()
    for _ in range(draws or SETTINGS.draws):
        pieces = cut_in_pieces(points, n_clusters, rng)
        drawn = {"k-means": assign(points, kmeans(points, n_clusters, rng, restarts=1))}
        for name, power in LINKAGES.items():
            drawn[name] = groups_after(merges(points, pieces, power), n_clusters)[pieces]
        names += drawn
        labelings += [sharpen(sample, labels, n_clusters, 2)[0] for labels in drawn.values()]
    scores = silhouettes = np.array([silhouette(points, labels) for labels in labelings])
    if on_sphere:
        # Smoothing draws a few strays into a tight knot, which the silhouette alone would prefer.
        graph = kin_graph(sample, np.arange(len(sample)), SETTINGS.n_neighbors)
        modularities = [modularity(graph, labels) for labels in labelings]
        scores = combined(silhouettes.tolist(), silhouettes.tolist(), modularities)
    voters = np.argsort(-scores, kind="stable")[: max(1, int(SETTINGS.voting_share * len(scores)))]
    agreed = _consensus([labelings[voter] for voter in voters], n_clusters)
    _, centers, whitening = sharpen(sample, agreed, n_clusters, 0)
    best = {name: float(silhouettes[np.equal(names, name)].max()) for name in names}
    return assign(components @ whitening, centers @ whitening), verdicts_on("partition", best)


def cut_in_pieces(points: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """Several times as many pieces as clusters. They need not be good, only small."""
    count = min(SETTINGS.pieces_per_cluster * (n_clusters + 2), max(len(points) // 3, n_clusters))
    return compact(assign(points, rough_kmeans(points, count, rng)))


def sharpen(
    points: Array, labels: Array, n_clusters: int, steps: int
) -> tuple[Array, Array, Array]:
    """Labels, centres and a whitening that damps the directions in which the clusters are wide.

    Each step is a shrunken discriminant analysis, and a new assignment to the nearest centre.
    """
    for step in range(steps + 1):
        centers = cluster_means(points, labels, n_clusters)
        # A cluster without members doubles another, and so loses every tie.
        centers[np.bincount(labels, minlength=n_clusters) == 0] = centers[labels.min()]
        residuals = points - centers[labels]
        spreads, directions = np.linalg.eigh(residuals.T @ residuals / len(points))
        whitening = directions / np.sqrt(spreads.clip(0) + spreads.mean() + 1e-6)
        if step == steps:
            break
        moved = assign(points @ whitening, centers @ whitening)
        if (moved == labels).all() or len(np.unique(moved)) < len(np.unique(labels)):
            break
        labels = moved
    return labels, centers, whitening


def _consensus(labelings: list[Array], n_clusters: int) -> Array:
    """The most typical labeling, with each sample moved to where most of the others put it."""
    ballots = np.hstack([np.eye(n_clusters, dtype=np.float32)[labels] for labels in labelings])
    typical = labelings[int(np.argmax(resemblance(labelings)))]
    agreed = assign(ballots, cluster_means(ballots, typical, n_clusters))
    return agreed if len(np.unique(agreed)) == len(np.unique(typical)) else typical
