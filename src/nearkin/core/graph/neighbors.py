"""Nearest neighbours among points of length 1: exact, or by FAISS's inverted lists when many."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from nearkin.core.rows import in_blocks
from nearkin.data.dataset import Array

EXACT_POINTS = 5000
PROBED_LISTS = 8

# Takes queries, reference points and k; gives each query's k reference rows, nearest first.
Search = Callable[[Array, Array, int], Array]


def exact_search(queries: Array, reference: Array, k: int) -> Array:
    return faiss.knn(queries, reference, k, faiss.METRIC_INNER_PRODUCT)[1]


def approximate_search(queries: Array, reference: Array, k: int) -> Array:
    """As `exact_search`, but only in the lists nearest each query, with -1 where they run out."""
    n_points, width = reference.shape
    n_lists = max(1, int(2 * np.sqrt(n_points)))
    index: Any = faiss.index_factory(width, f"IVF{n_lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = 1
    index.train(reference)
    index.add(reference)
    index.nprobe = PROBED_LISTS
    found = in_blocks(lambda rows: index.search(queries[rows], k)[1], len(queries), width)
    if (lost := found[:, 0] < 0).any():
        found[lost] = exact_search(queries[lost], reference, k)
    return found


def nearest(queries: Array, reference: Array, k: int, exact: Search = exact_search) -> Array:
    """Each query's `k` nearest reference rows, padded with -1.

    The search is chosen by the reference alone, so a query's answer does not depend on the others.
    """
    found = np.full((len(queries), k), -1)
    if reach := min(k, len(reference)) if len(queries) else 0:
        search = exact if len(reference) <= EXACT_POINTS else approximate_search
        found[:, :reach] = search(queries, reference, reach)
    return found


def nearest_others(points: Array, present: Array, k: int, exact: Search = exact_search) -> Array:
    """Each present row's `k` nearest other present rows. Absent rows get -1."""
    rows = np.flatnonzero(present)
    found = nearest(points[rows], points[rows], k + 1, exact)
    neighbors = np.full((len(points), k), -1)
    neighbors[rows] = first_kept(
        np.append(rows, -1)[found], found != np.arange(len(rows))[:, None], k
    )
    return neighbors


def first_kept(candidates: Array, keep: Array, k: int) -> Array:
    """The first `k` candidates of each row where `keep` holds, padded with -1."""
    keep = keep & (candidates >= 0)
    order = np.argsort(~keep, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(np.where(keep, candidates, -1), order, axis=1)
