"""What only upgraded models use. No fit makes these, and their answers must never change."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Matrix
from nearkin.numerics.linalg import column_moments
from nearkin.numerics.neighbors import NeighborIndex
from nearkin.numerics.rows import in_blocks, unit_rows
from nearkin.preprocessing.batches import Placement


@dataclass(frozen=True)
class Centering:
    """Format 1's atlas: a new batch's origin is its mean, with the overall mean as one more row."""

    overall: Array

    def place(self, scaled: Matrix, rng: np.random.Generator) -> tuple[Array, Placement]:
        counts = scaled.shape[0] if sparse.issparse(scaled) else (~np.isnan(scaled)).sum(axis=0)
        origin = (counts * column_moments(scaled)[0] + self.overall) / (counts + 1)
        return origin, Placement(np.zeros(0))


@dataclass(frozen=True)
class NeighborMean:
    """The direction of the nearest landmarks' `values`. The most similar landmarks count most.

    Points and landmarks have length 1. A point of zeros stays one.
    """

    landmarks: Array
    values: Array
    n_neighbors: int
    index: NeighborIndex

    def __call__(self, points: Array) -> Array:
        found = self.index.search(points, self.landmarks, self.n_neighbors)

        def mean(rows: slice) -> Array:
            similarities = np.einsum("ij,ikj->ik", points[rows], self.landmarks[found[rows]])
            counts = (found[rows] >= 0) * points[rows].any(axis=1, keepdims=True)
            pulls = counts / (1.01 - similarities)
            return unit_rows(np.einsum("ik,ikj->ij", pulls, self.values[found[rows]]))

        return in_blocks(mean, len(points), self.n_neighbors * points.shape[1])
