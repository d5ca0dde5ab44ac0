"""K-means, and clusters as centres that assign any point with a confidence."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from nearkin.core.graph.matrices import neighbor_matrix
from nearkin.core.rows import in_blocks, sample_rows
from nearkin.data.dataset import Array

KMEANS_ROWS = 10_000
ROUNDING = 1e-6


def kmeans(
    points: Array,
    n_clusters: int,
    rng: np.random.Generator,
    restarts: int = 10,
    start: Array | None = None,
) -> Array:
    """The centres of the best restart on a sample of the points, or those reached from `start`."""
    sample = points[sample_rows(len(points), max(KMEANS_ROWS, 20 * n_clusters), rng)]
    model = KMeans(n_clusters, n_init=restarts, random_state=rng.integers(2**31))
    if start is not None:
        model.set_params(init=start, n_init=1)
    # One thread sums in one order, so that the result is the same in every run.
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct points than clusters.
        return model.fit(sample).cluster_centers_


def squared_distances(points: Array, centers: Array) -> Array:
    squares = np.square(points).sum(axis=1, keepdims=True) + np.square(centers).sum(axis=1)
    return squares - 2 * points @ centers.T


def assign(points: Array, centers: Array) -> Array:
    return squared_distances(points, centers).argmin(axis=1)


def cluster_means(points: Array, labels: Array, n_clusters: int) -> Array:
    """Zeros for a cluster without members."""
    sizes = np.bincount(labels, minlength=n_clusters).astype(points.dtype)
    return neighbor_matrix(labels[:, None], n_clusters).T @ points / np.maximum(sizes, 1)[:, None]


@dataclass(frozen=True)
class Clusters:
    centers: Array
    temperature: float

    @classmethod
    def fit(cls, embedding: Array, centers: Array, rng: np.random.Generator) -> Self:
        """Settle the centres on the embedding, and number them by falling size."""
        centers = kmeans(embedding, len(centers), rng, start=centers).astype(float)
        sample = embedding[sample_rows(len(embedding), KMEANS_ROWS, rng)]
        closest = np.sort(squared_distances(sample, centers), axis=1)[:, :2]
        # In units of the usual margin the probabilities neither flatten nor round to 1.
        temperature = max(float(np.ptp(closest, axis=1).mean()) / 4, ROUNDING)
        labels = cls(centers, temperature).probabilities(embedding).argmax(axis=1)
        order = np.argsort(-np.bincount(labels, minlength=len(centers)), kind="stable")
        return cls(centers[order], temperature)

    def probabilities(self, embedding: Array) -> Array:
        def block(rows: slice) -> Array:
            # Centres that differ only by rounding tie, so that identical samples stay together.
            distances = np.maximum(squared_distances(embedding[rows], self.centers), ROUNDING)
            return softmax(-distances / self.temperature, 1)

        return in_blocks(block, len(embedding), len(self.centers))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
