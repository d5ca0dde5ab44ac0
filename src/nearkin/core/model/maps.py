"""Steps that map each row by itself. `Reduction` and `KernelRidge` are two more."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.graph.neighbors import NeighborIndex
from nearkin.core.rows import in_blocks, unit_rows
from nearkin.data.dataset import Array


@dataclass(frozen=True)
class Linear:
    axes: Array
    mean: Array | None = None

    def __call__(self, points: Array) -> Array:
        mean = 0 if self.mean is None else self.mean
        return in_blocks(lambda rows: (points[rows] - mean) @ self.axes, *points.shape)


@dataclass(frozen=True)
class Columns:
    """Keeps the columns from `start` to before `stop`."""

    start: int
    stop: int | None

    def __call__(self, points: Array) -> Array:
        return points[:, self.start : self.stop]


@dataclass(frozen=True)
class Normalize:
    """Brings each row to length 1."""

    def __call__(self, points: Array) -> Array:
        return unit_rows(points)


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
