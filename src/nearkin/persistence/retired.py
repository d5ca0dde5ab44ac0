"""What only upgraded models use. No fit makes these, and their answers must never change."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, Matrix
from nearkin.data.matrices import missing_cells
from nearkin.model.assignment import Centers
from nearkin.model.imputation.evidence import Evidence, Rows
from nearkin.model.imputation.reference import Reference
from nearkin.model.steps import Model
from nearkin.numerics.kmeans import squared_distances
from nearkin.numerics.neighbors import NeighborIndex
from nearkin.numerics.rows import in_blocks, unit_rows
from nearkin.numerics.statistics import column_moments
from nearkin.preprocessing.batches import Placement

PULL_OFFSET = 1.01  # Just over the greatest similarity, so that no landmark pulls without limit.


@dataclass(frozen=True)
class Centering:
    """Format 1's atlas: a new batch's origin is its mean, with the overall mean as one more row."""

    overall: Array

    def place(self, scaled: Matrix, rng: Generator) -> tuple[Array, Placement]:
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
            pulls = counts / (PULL_OFFSET - similarities)
            return unit_rows(np.einsum("ik,ikj->ij", pulls, self.values[found[rows]]))

        return in_blocks(mean, len(points), self.n_neighbors * points.shape[1])


@dataclass(frozen=True, kw_only=True)
class WhitenedCenters(Centers):
    """Format 2 could take the distances to the centres, but not to the leaves, after a map."""

    metric: Array

    def distances(self, points: Array) -> Array:
        squares = squared_distances(points @ self.metric, self.points @ self.metric)
        return squares.clip(self.rounding)


class GapCentered(Reference):
    """Format 1 centred a new batch on its rows that lack the view, or on those with empty cells."""

    def evidence(self, model: Model, dataset: Dataset, needed: Array) -> Evidence:
        return _GapEvidence(self, model, dataset, needed)


@dataclass
class _GapEvidence(Evidence):
    by_gap: dict[tuple[int, bool], Rows] = field(default_factory=dict)

    def others(self, rows: Array, view: int) -> Rows:
        own = self.dataset.views[view]
        has_view = own.present[rows[0]]
        if (view, has_view) not in self.by_gap:
            alike = missing_cells(own) > 0 if has_view else ~own.present
            self.by_gap[view, has_view] = self.describe_only(alike)
        return self.by_gap[view, has_view].without(rows, view)
