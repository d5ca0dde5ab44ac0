"""Nearest neighbours among points of length 1: exact, or by FAISS's inverted lists when many."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from nearkin.data.dataset import Array
from nearkin.numerics.rows import in_blocks

EXACT_POINTS = 5000
PROBED_LISTS = 8

# Takes queries, reference points and k; gives each query's k reference rows, nearest first.
Search = Callable[[Array, Array, int], Array]


def exact_search(queries: Array, reference: Array, k: int) -> Array:
    return faiss.knn(queries, reference, k, faiss.METRIC_INNER_PRODUCT)[1]


@dataclass(frozen=True)
class NeighborIndex:
    """How a set of reference points is searched. It is learned once, and stored with a model.

    The points stay with their owner. A query's answer does not depend on the other queries.
    """

    centroids: Array | None  # None searches all points.
    lists: Array | None  # Each point's nearest centroid.
    probes: int  # The lists in which a query looks.

    @classmethod
    def fit(cls, reference: Array) -> Self:
        n_lists = _n_lists(reference) if len(reference) > EXACT_POINTS else 0
        return cls.train(reference, n_lists, PROBED_LISTS)

    @classmethod
    def train(cls, reference: Array, n_lists: int, probes: int) -> Self:
        """With 0 lists the search is exact."""
        if not n_lists:
            return cls(None, None, probes)
        index = _inverted_lists(reference.shape[1], n_lists)
        index.cp.min_points_per_centroid = 1
        index.train(reference)
        lists = index.quantizer.assign(reference, 1).ravel().astype(np.int32)
        return cls(index.quantizer.reconstruct_n(0, n_lists), lists, probes)

    def search(
        self, queries: Array, reference: Array, k: int, exact: Search = exact_search
    ) -> Array:
        """Each query's `k` nearest rows of the reference that was fitted, padded with -1."""
        found = np.full((len(queries), k), -1)
        if reach := min(k, len(reference)) if len(queries) else 0:
            search = exact if self.centroids is None else self._search_lists
            found[:, :reach] = search(queries, reference, reach)
        return found

    def _search_lists(self, queries: Array, reference: Array, k: int) -> Array:
        centroids = np.asarray(self.centroids)
        index = _inverted_lists(reference.shape[1], len(centroids))
        index.quantizer.add(centroids)
        index.is_trained = True
        index.nprobe = self.probes
        points = np.ascontiguousarray(reference, np.float32)
        add_preassigned(index, points, np.asarray(self.lists, np.int64))
        found = in_blocks(  # FAISS has threads of its own.
            lambda rows: index.search(queries[rows], k)[1], len(queries), index.d, max_threads=1
        )
        if (lost := found[:, 0] < 0).any():
            found[lost] = exact_search(queries[lost], reference, k)
        return found


def _n_lists(reference: Array) -> int:
    return max(1, int(2 * np.sqrt(len(reference))))


def _inverted_lists(width: int, n_lists: int) -> Any:
    return faiss.index_factory(width, f"IVF{n_lists},Flat", faiss.METRIC_INNER_PRODUCT)


def approximate_search(queries: Array, reference: Array, k: int) -> Array:
    """As `exact_search`, but only in the lists nearest each query, with -1 where they run out."""
    index = NeighborIndex.train(reference, _n_lists(reference), PROBED_LISTS)
    return index.search(queries, reference, k)


def nearest(queries: Array, reference: Array, k: int, exact: Search = exact_search) -> Array:
    """Each query's `k` nearest reference rows, padded with -1. A model keeps its own index."""
    if not len(queries):
        return np.full((0, k), -1)
    return NeighborIndex.fit(reference).search(queries, reference, k, exact)


def nearest_others(points: Array, present: Array, k: int, exact: Search = exact_search) -> Array:
    """Each present row's `k` nearest other present rows. Absent rows get -1."""
    rows = np.flatnonzero(present)
    found = nearest(points[rows], points[rows], k + 1, exact)
    neighbors = np.full((len(points), k), -1)
    neighbors[rows] = first_kept(
        np.append(rows, -1)[found], found != np.arange(len(rows))[:, None], k
    )
    return neighbors


def closest_others(points: Array, k: int) -> Array:
    """Each of a bounded number of points' `k` nearest others, whatever the points' lengths.

    For 2,000 points, selecting by NumPy takes a third of the time that FAISS's heaps do.
    """
    points = (points - points.mean(axis=0)).astype(np.float32)
    halves = np.square(points).sum(axis=1) / 2

    def block(rows: slice) -> Array:
        distances = points[rows] @ -points.T  # A point's own squared length cancels.
        distances += halves
        np.fill_diagonal(distances[:, rows], np.inf)
        found = np.argpartition(distances, k - 1)[:, :k]
        return np.take_along_axis(found, np.take_along_axis(distances, found, 1).argsort(), 1)

    return in_blocks(block, len(points), 8 * len(points))  # Small blocks stay in the cache.


def first_kept(candidates: Array, keep: Array, k: int) -> Array:
    """The first `k` candidates of each row where `keep` holds, padded with -1."""
    keep = keep & (candidates >= 0)
    order = np.argsort(~keep, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(np.where(keep, candidates, -1), order, axis=1)
