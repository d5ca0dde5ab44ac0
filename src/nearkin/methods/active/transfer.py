"""Graph transfer: neighbours in a view that a sample lacks, borrowed from the views that it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil
from operator import matmul
from typing import Self

import numpy as np
from numpy.random import Generator, default_rng
from scipy.special import bdtr

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.model.imputation.reference import like_groups, mean_weights
from nearkin.numerics.graphs import neighbor_mean
from nearkin.numerics.kmeans import GROUP_SIZE
from nearkin.numerics.linalg import principal_axes
from nearkin.numerics.neighbors import (
    NeighborIndex,
    Search,
    exact_search,
    first_kept,
    nearest_others,
)
from nearkin.numerics.rows import unit_rows

LEADING_WIDTH = 16  # So many components of each view tell which samples are alike.


@dataclass(frozen=True)
class Transfer:
    """Finds neighbours among reference samples, which have `points` where they are `present`.

    Those of the `k` nearest that lack the target view are dropped. With `refill`, which only older
    models have, the search is among the samples that have the target view too, so it finds `k`.
    """

    points: tuple[Array, ...]
    present: Array
    k: int
    refill: bool
    indexes: dict[tuple[int, int], NeighborIndex]  # In the first view, of those that have both.
    reach: int = 0  # The neighbours that `supported` asks. With 0, every view is supported.
    significance: float = 0.01

    @classmethod
    def fit(cls, points: tuple[Array, ...], present: Array, k: int, reach: int = 0) -> Self:
        indexes = {
            (a, b): NeighborIndex.fit(unit_rows(points[a][present[:, a] & present[:, b]]))
            for a, b in product(range(len(points)), repeat=2)
        }
        return cls(points, present, k, False, indexes, reach)

    def pooled(self) -> Self:
        """For a model to keep: means of a few like samples that have the same views.

        It asks for that many times fewer. Samples with a rare mix of views are grouped together.
        """
        leading = np.hstack([_leading_components(view) for view in self.points])
        groups = like_groups(leading, self.present, GROUP_SIZE)
        weights = [  # No view may vanish.
            mean_weights(groups, has, min(GROUP_SIZE, max(groups @ has))) for has in self.present.T
        ]
        points = tuple(map(matmul, weights, self.points))
        present = np.transpose([own.sum(axis=1) > 0 for own in weights])
        return self.fit(points, present, ceil(self.k / GROUP_SIZE), self.reach)

    def completed(self, exact: Search = exact_search) -> tuple[list[Array], Array]:
        """The reference samples' filled views, and their graphs: views by samples by slots."""
        filled, graphs = self.fill(self.points, self.present, exact)
        for points, present, graph in zip(self.points, self.present.T, graphs, strict=True):
            own = nearest_others(unit_rows(points), present, self.k, exact)
            graph[present, : self.k] = own[present]
        return filled, np.stack(graphs)

    def fill(
        self, points: Sequence[Array], present: Array, exact: Search = exact_search
    ) -> tuple[list[Array], list[Array]]:
        """Each view with an absent row as the mean of its transferred neighbours, and those.

        The neighbours of a view are samples by slots, with -1 in unused slots and present rows.
        """
        filled = [view.copy() for view in points]
        known = present.copy()
        n_slots = self.k * max(1, len(points) - 1)
        graphs = [np.full((len(present), n_slots), -1, np.int32) for _ in points]
        # Later rounds look further for those left without neighbours, also through filled views.
        for refill in [self.refill] + [True] * (len(points) - 1):
            sources = known.copy()
            for target, graph in enumerate(graphs):
                rows = np.flatnonzero(~known[:, target])
                if not len(rows):
                    continue
                found = [
                    self._borrow(view[rows], sources[rows, source], source, target, refill, exact)
                    for source, view in enumerate(filled)
                    if source != target
                ]
                graph[rows] = _merged(found) if found else -1
                filled[target][rows] = neighbor_mean(graph[rows], self.points[target])
                known[rows, target] = graph[rows, 0] >= 0
        return filled, graphs

    def supported(
        self, points: Sequence[Array], present: Array, exact: Search = exact_search
    ) -> Array:
        """Samples by views: False where a sample lacks a view, as too many neighbours do.

        Whatever is transferred there comes from other clusters. The test is binomial, on the
        `reach` nearest in each view that the sample has.
        """
        tails = np.ones(present.shape)
        for source, view in enumerate(points):
            rows = np.flatnonzero(present[:, source] & ~present.all(axis=1))
            if self.reach and len(rows) and self.present[:, source].any():
                found = self.nearest(view[rows], source, source, self.reach, exact)
                counts = sum(self.present[slot] & (slot >= 0)[:, None] for slot in found.T)
                usual = self.present[self.present[:, source]].mean(axis=0)
                tail = bdtr(counts, (found >= 0).sum(axis=1, keepdims=True), usual)
                tails[rows] = np.minimum(tails[rows], tail)
        return present | (tails * present.sum(axis=1, keepdims=True).clip(1) >= self.significance)

    def _borrow(
        self,
        points: Array,
        has_source: Array,
        source: int,
        target: int,
        refill: bool,
        exact: Search,
    ) -> Array:
        """Samples by `k`: neighbours that have view `target`, by these points in view `source`."""
        # Without refill one more than k, since a training sample finds itself first.
        among, k = (target, self.k) if refill else (source, self.k + 1)
        found = self.nearest(points[has_source], source, among, k, exact)
        neighbors = np.full((len(points), self.k), -1, np.int32)
        neighbors[has_source] = first_kept(found, self.present[found, target], self.k)
        return neighbors

    def nearest(
        self, queries: Array, view: int, among: int, k: int, exact: Search = exact_search
    ) -> Array:
        """The `k` nearest in `view` of the samples that have view `among` too, padded with -1."""
        pool = np.flatnonzero(self.present[:, view] & self.present[:, among])
        reference = unit_rows(self.points[view][pool])
        found = self.indexes[view, among].search(unit_rows(queries), reference, k, exact)
        return np.append(pool, -1)[found]


def transfer_neighbors(views: Sequence[Array], n_neighbors: int = 6) -> tuple[list[Array], Array]:
    """ACTIVE's graph transfer: each sample's neighbours in each view, also in those it lacks.

    A present sample has its K nearest others, by cosine. An absent one borrows its K nearest from
    each view that it has. Those that lack the view too are dropped, and the rest are merged. If
    none is left, the search goes on among the samples that have the view.

    Parameters
    ----------
    views : list of V arrays of shape (N, d_v)
        Dense and already scaled. An absent sample is a row of NaN.
    n_neighbors : int, default=6
        K.

    Returns
    -------
    filled : list of V arrays of shape (N, d_v)
        The views in float32, with each absent row as the mean of its neighbours.
    graphs : array of shape (V, N, K * max(V - 1, 1))
        The neighbours' row numbers, padded with -1. `draw_neighbors` takes a batch from it.

    Raises
    ------
    ValueError
        If a row has both NaN and numbers.

    Examples
    --------
    >>> import numpy as np
    >>> first = np.array([[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
    >>> second = np.array([[2, 3], [np.nan, np.nan], [5, 1], [6, 1]])
    >>> filled, graphs = transfer_neighbors([first, second], n_neighbors=1)
    >>> filled[1][1].tolist(), graphs[1, 1].tolist()
    ([2.0, 3.0], [0])
    """
    views = [np.asarray(view, np.float32) for view in views]
    present = np.transpose([~np.isnan(view).all(axis=1) for view in views])
    if any(np.isnan(view[has]).any() for view, has in zip(views, present.T, strict=True)):
        raise InputError("A row has both NaN and numbers. Fill its empty cells first.")
    return Transfer.fit(tuple(map(np.nan_to_num, views)), present, n_neighbors).completed()


def draw_neighbors(graphs: Array, rows: Array, count: int, rng: Generator) -> Array:
    """So many neighbours of each sample of a batch, in each view, without padding.

    They are taken in turn from a random start, so one with fewer neighbours repeats them. A sample
    that has none stands for itself.

    Parameters
    ----------
    graphs : array of shape (V, N, n_slots)
        Row numbers, padded with -1, as from `transfer_neighbors`.
    rows : array of shape (M,)
        The batch.
    count : int
        K, or fewer for a quicker step.
    rng : numpy.random.Generator

    Returns
    -------
    array of shape (V, M, count)

    Examples
    --------
    >>> import numpy as np
    >>> graphs = np.array([[[1, -1], [0, 2], [-1, -1]]])
    >>> draw_neighbors(graphs, np.array([0, 2]), 2, np.random.default_rng(0)).tolist()
    [[[1, 1], [2, 2]]]
    """
    own = graphs[:, rows]
    counts = (own >= 0).sum(axis=-1, keepdims=True).clip(1)
    drawn = np.take_along_axis(own, (rng.integers(counts) + np.arange(count)) % counts, axis=-1)
    return np.where(drawn >= 0, drawn, rows[:, None])


def _leading_components(view: Array) -> Array:
    points = unit_rows(view)
    axes = principal_axes(points, LEADING_WIDTH, default_rng(0), power_steps=1)[0]
    return points @ axes


def _merged(graphs: Sequence[Array]) -> Array:
    """The union of each row's neighbours, without repeats."""
    merged = np.sort(np.hstack(graphs), axis=1)
    return first_kept(merged, np.diff(merged, axis=1, prepend=-1) > 0, merged.shape[1])
