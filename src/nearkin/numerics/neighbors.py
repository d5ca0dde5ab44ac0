"""Nearest neighbours among points of length 1: exact, or by FAISS's inverted lists when many.

On macOS, FAISS and PyTorch each bring an OpenMP runtime, and a process that has loaded both can
crash in either. So FAISS is never loaded into the user's process there, but into a worker process.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, parallel_config

from nearkin.data.dataset import Array
from nearkin.numerics.rows import allowed_threads, in_blocks, thread_pools

FAISS_IS_SAFE = sys.platform != "darwin"

EXACT_POINTS = 5000
PROBED_LISTS = 8
CACHE_FACTOR = 8  # Blocks of distances that are so many times smaller than usual stay in the cache.

# Takes queries, reference points and k; gives each query's k reference rows, nearest first.
Search = Callable[[Array, Array, int], Array]


def exact_search(queries: Array, reference: Array, k: int) -> Array:
    """That of saved models, whose answers depend on which of several tied points FAISS takes."""
    if not FAISS_IS_SAFE:
        return plain_search(queries, reference, k)
    import faiss

    return _with_faiss(faiss.knn, queries, reference, k, faiss.METRIC_INNER_PRODUCT)[1]


def plain_search(queries: Array, reference: Array, k: int) -> Array:
    """Also exact. FAISS would save less time than its import takes."""
    cells = CACHE_FACTOR * len(reference)
    return in_blocks(lambda rows: _least(-queries[rows] @ reference.T, k), len(queries), cells)


@dataclass(frozen=True)
class NeighborIndex:
    """How a set of reference points is searched. It is learned once, and stored with a model.

    The points stay with their owner. A query's answer does not depend on the other queries.
    """

    centroids: Array | None  # None searches all points.
    lists: Array | None  # Each point's nearest centroid.
    probes: int  # The lists in which a query looks.

    @classmethod
    def fit(
        cls, reference: Array, exact_points: int = EXACT_POINTS, probes: int = PROBED_LISTS
    ) -> Self:
        """Among up to `exact_points` the search is exact."""
        if len(reference) <= exact_points:
            return cls(None, None, probes)
        centroids, lists = _with_faiss(_train_lists, reference)
        return cls(centroids, lists, probes)

    def search(
        self, queries: Array, reference: Array, k: int, exact: Search = exact_search
    ) -> Array:
        """Each query's `k` nearest rows of the reference that was fitted, padded with -1."""
        found = np.full((len(queries), k), -1)
        reach = min(k, len(reference))
        if not found[:, :reach].size:
            return found
        if self.centroids is None:
            found[:, :reach] = exact(queries, reference, reach)
        else:
            found[:, :reach] = _with_faiss(_search_lists, self, queries, reference, reach)
        return found


def nearest_others(points: Array, present: Array, k: int, exact: Search = plain_search) -> Array:
    """Each present row's `k` nearest other present rows. Absent rows get -1."""
    rows = np.flatnonzero(present)
    own = points[rows]
    found = NeighborIndex.fit(own).search(own, own, k + 1, exact)
    is_other = found != np.arange(len(rows))[:, None]
    neighbors = np.full((len(points), k), -1)
    neighbors[rows] = first_kept(np.append(rows, -1)[found], is_other, k)
    return neighbors


def closest_others(points: Array, k: int, queries: Array | None = None) -> Array:
    """Among a bounded number of points of any length, the `k` nearest to each one, or query."""
    mean = points.mean(axis=0)
    centered = (points - mean).astype(np.float32)
    halves = np.square(centered).sum(axis=1) / 2
    asking = centered if queries is None else (queries - mean).astype(np.float32)

    def block(rows: slice) -> Array:
        distances = -asking[rows] @ centered.T  # A point's own squared length cancels.
        distances += halves
        if queries is None:
            np.fill_diagonal(distances[:, rows], np.inf)
        return _least(distances, k)

    return in_blocks(block, len(asking), CACHE_FACTOR * len(points))


def first_kept(candidates: Array, keep: Array, k: int) -> Array:
    """The first `k` candidates of each row where `keep` holds, padded with -1."""
    keep = keep & (candidates >= 0)
    order = np.argsort(~keep, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(np.where(keep, candidates, -1), order, axis=1)


def _least(distances: Array, k: int) -> Array:
    """The columns of each row's `k` least entries, in rising order."""
    found = np.argpartition(distances, k - 1)[:, :k]
    return np.take_along_axis(found, np.take_along_axis(distances, found, 1).argsort(), 1)


def _with_faiss(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result, from a process in which FAISS may be loaded."""
    n_threads = allowed_threads()
    if FAISS_IS_SAFE:
        # A limit that was set before FAISS was loaded has not reached it.
        with thread_pools("faiss").limit(limits=n_threads, user_api="openmp"):
            return function(*arguments)
    with parallel_config("loky", inner_max_num_threads=n_threads):
        return Parallel(n_jobs=2)([delayed(function)(*arguments)])[0]  # One job would run here.


def _train_lists(reference: Array) -> tuple[Array, Array]:
    """The centroids, and each point's nearest. Models of format 1 depend on their number."""
    n_lists = int(2 * np.sqrt(len(reference)))
    index = _inverted_lists(reference.shape[1], n_lists)
    index.cp.min_points_per_centroid = 1
    index.train(reference)
    lists = index.quantizer.assign(reference, 1).ravel().astype(np.int32)
    return index.quantizer.reconstruct_n(0, n_lists), lists


def _search_lists(stored: NeighborIndex, queries: Array, reference: Array, k: int) -> Array:
    from faiss.contrib.ivf_tools import add_preassigned

    centroids = np.asarray(stored.centroids)
    index = _inverted_lists(reference.shape[1], len(centroids))
    index.quantizer.add(centroids)
    index.is_trained = True
    index.nprobe = stored.probes
    points = np.ascontiguousarray(reference, np.float32)
    add_preassigned(index, points, np.asarray(stored.lists, np.int64))
    found = in_blocks(  # FAISS has threads of its own.
        lambda rows: index.search(queries[rows], k)[1], len(queries), index.d, max_threads=1
    )
    is_lost = found[:, 0] < 0
    if is_lost.any():
        found[is_lost] = exact_search(queries[is_lost], reference, k)
    return found


def _inverted_lists(width: int, n_lists: int) -> Any:
    import faiss

    return faiss.index_factory(width, f"IVF{n_lists},Flat", faiss.METRIC_INNER_PRODUCT)
