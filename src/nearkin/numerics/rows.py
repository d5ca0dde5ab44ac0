"""Working on rows: sampling them, and taking them in blocks and threads with bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from threading import current_thread, main_thread
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator
from threadpoolctl import ThreadpoolController

from nearkin.data.dataset import Array, Matrix
from nearkin.data.matrices import TINY, row_slices

BLOCK_CELLS = 1 << 21
SPARSE = 6  # A sparse matrix with fewer cells than this for each entry is worked on as dense.
CELLS_AN_ENTRY = 10  # The work space that is allowed for each.
BLOCK_THREADS = 4  # Each holds a block in memory.
T = TypeVar("T")


def dense(values: Matrix | LinearOperator) -> Array:
    if isinstance(values, LinearOperator):
        return values @ np.eye(values.shape[1], dtype=np.float32)
    return values.toarray() if isinstance(values, csr_array) else np.asarray(values)


def row_cells(values: Matrix) -> int:
    """A bound on the numbers that a scaled row takes. Only sparse words stay much smaller."""
    if isinstance(values, csr_array):
        return min(values.shape[1], CELLS_AN_ENTRY * (values.nnz // max(values.shape[0], 1)) + 1)
    return values.shape[1]


def row_lengths(points: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", points, points))


def unit_rows(points: Array) -> Array:
    """Each row at length 1. A row of zeros stays as it is."""
    return points / np.maximum(row_lengths(points), TINY)[:, None]


def row_shares(amounts: Any) -> Any:
    """Each row over its sum, dense or sparse. A row of zeros stays as it is."""
    sums = amounts.sum(axis=1)
    return amounts / np.where(sums, sums, 1)[:, None]


def sample_rows(rows: Array | int, limit: int, rng: Generator) -> Array:
    """At most `limit` of the rows, in their order."""
    rows = np.arange(rows) if isinstance(rows, int) else rows
    return rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))


def ranks_within(groups: Array, *keys: Array) -> Array:
    """Each row's place in its group, from 0: by the `keys`, or else by its position."""
    sizes = np.bincount(groups)
    starts = sizes.cumsum() - sizes
    return np.argsort(np.lexsort((*keys, groups))) - starts[groups]


def covering_rows(groups: Array, limit: int, rng: Generator, least: int = 10) -> Array:
    """`limit` rows in their order, with `least` of each group where half the limit allows."""
    order = rng.permutation(len(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    sizes = np.bincount(groups)
    ranks = ranks_within(groups[order])
    is_first = ranks < min(least, limit // (2 * len(sizes)))
    turns = np.where(is_first, -1, (ranks + rng.random(len(ranks))) / sizes[groups[order]])
    return np.sort(order[np.argsort(turns, kind="stable")[:limit]])


def in_blocks(
    function: Callable[[slice], Array],
    n_rows: int,
    cells: int,
    max_threads: int = BLOCK_THREADS,
) -> Array:
    """Stack `function` over blocks of rows, when a row needs `cells` numbers of work space."""
    head, *rest = row_slices(n_rows, cells, BLOCK_CELLS)
    first = function(head)
    if not rest:
        return first
    result = np.empty((n_rows, *first.shape[1:]), first.dtype)
    result[head] = first

    def fill(rows: slice) -> None:
        result[rows] = function(rows)

    in_threads(fill, rest, max_threads)
    return result


def in_threads(function: Callable[[T], None], items: Sequence[T], max_threads: int) -> None:
    """For work in NumPy and SciPy, much of which uses one core."""
    n_threads = min(max_threads, allowed_threads(), len(items))
    # Other threads, such as Dask's, already share out the cores.
    if n_threads < 2 or current_thread() is not main_thread():
        list(map(function, items))
        return
    with one_thread("blas"), ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(function, items))


def allowed_threads() -> int:
    """The OpenMP limit, which `OMP_NUM_THREADS` and threadpoolctl set."""
    pools = thread_pools().select(user_api="openmp").info()
    return min((pool["num_threads"] for pool in pools), default=1)


@contextmanager
def one_thread(libraries: str | None = None) -> Iterator[None]:
    """For small matrices, on which threads mostly wait for each other. It may be a decorator."""
    # BLAS has one limit for the whole process, which two threads would restore in the wrong order.
    libraries = libraries if current_thread() is main_thread() else "openmp"
    with thread_pools().limit(limits=1, user_api=libraries):
        yield


@cache
def thread_pools(package: str = "sklearn") -> ThreadpoolController:
    import_module(package)  # Only the libraries that are loaded are found.
    return ThreadpoolController()
