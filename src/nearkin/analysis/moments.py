"""Each cluster's count, sum and sum of squares in each column, with counts at one depth.

"Moments" are these three, stacked along a first axis. Only observed values are in them.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from nearkin.analysis.partitions import cluster_sizes
from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.matrices import TINY, missing_cells, row_blocks, row_slices
from nearkin.numerics.kmeans import membership
from nearkin.numerics.rows import BLOCK_CELLS, dense, row_cells
from nearkin.preprocessing.scaling import choose_preparation, large_offsets

_FEWEST_COUNT_COLUMNS = 10  # The sum of fewer counts than this is a feature, not a depth.
_INSPECTED_CELLS = 1_000_000
_MOST_AT_CEILING = 0.02  # Pixels, ratings and flags reach their largest value more often.
_LEAST_VARIANCE = TINY / 10  # Over the mean square.


def count_depth(view: View) -> Array | None:
    """Each sample's total, if the view holds counts. An empty cell counts as the sample's mean."""
    values = view.values
    n_columns = values.shape[1]
    if n_columns < _FEWEST_COUNT_COLUMNS or view.categories or not _are_counts(_some_rows(view)):
        return None
    if isinstance(values, csr_array):
        return values.sum(axis=1, dtype=float)
    totals = [np.nansum(values[rows], axis=1, dtype=float) for rows in row_blocks(values)]
    return np.concatenate(totals) / (n_columns - missing_cells(view)) * n_columns


def depth_scale(view: View) -> Array | None:
    """What brings each sample to the median depth, where a fit removes the depth too."""
    depth = count_depth(view)
    if depth is None or choose_preparation(_some_rows(view)) not in ("counts", "words"):
        return None
    is_counted = view.present & (depth > 0)
    return np.divide(np.median(depth[is_counted]), depth, np.ones(len(depth)), where=is_counted)


def without_offsets(view: View) -> tuple[View, Array]:
    """The view with its columns near enough to 0 for sums of squares, and what each has lost."""
    is_dense = isinstance(view.values, np.ndarray) and view.present.any()
    offsets = large_offsets(_some_rows(view)) if is_dense else None
    if offsets is None:
        return view, np.zeros(view.values.shape[1])
    return replace(view, values=view.values - offsets), offsets


def _some_rows(view: View) -> Matrix:
    rows = np.flatnonzero(view.present)
    return view.values[rows[:: 1 + len(rows) * view.values.shape[1] // _INSPECTED_CELLS]]


def _are_counts(values: Matrix) -> bool:
    """Whole numbers with no ceiling."""
    cells = values.data if isinstance(values, csr_array) else values[np.abs(values) > 0]
    is_whole = len(cells) > 0 and np.array_equal(cells, np.abs(np.round(cells)))
    return is_whole and bool(np.mean(cells == cells.max()) < _MOST_AT_CEILING)


def cluster_moments(view: View, labels: Array, scale: Array | None = None) -> Array:
    """Of shape (3, clusters, features). Each sample's values are multiplied by its `scale`."""
    values = view.values
    n_clusters = labels.max(initial=0) + 1
    moments = np.zeros((3, n_clusters, values.shape[1]))
    count, sums, squares = moments
    count += cluster_sizes(labels[view.present], n_clusters)[:, None]
    counted = np.flatnonzero(view.present & (labels >= 0))
    for part in row_slices(len(counted), row_cells(values), BLOCK_CELLS):
        rows = counted[part]
        block = values[rows].astype(float, copy=False)
        members = csr_array(membership(labels[rows], n_clusters), dtype=float)
        if isinstance(block, np.ndarray) and (gaps := np.isnan(block)).any():
            block[gaps] = 0
            count -= members @ gaps
        if scale is not None:
            members.data = scale[rows[members.indices]]
        sums += dense(members @ block)
        squares += dense(members**2 @ block**2)
    return moments


def mean_of(moments: Array) -> Array:
    """NaN where there is no value."""
    count, sums, _ = moments
    return sums / np.where(count > 0, count, np.nan)


def variance_of(moments: Array) -> Array:
    """0 where there is no value, or a constant but for rounding."""
    count, _, squares = moments
    mean_square = squares / np.maximum(count, 1)
    variance = mean_square - mean_of(moments) ** 2
    return np.where(variance > _LEAST_VARIANCE * mean_square, variance, 0)


def binary_columns(moments: Array) -> Array:
    """True for each column of zeros and ones, which alone are their own squares."""
    _, sums, squares = moments
    return (sums == squares).all(axis=0)


def sums_of_squares(moments: Array) -> tuple[Array, Array]:
    """Each column's, between the clusters and in all, less what chance would give."""
    count = moments[0]
    n = count.sum(axis=0)
    total = n * variance_of(moments.sum(axis=1))
    within = (count * variance_of(moments)).sum(axis=0)
    total *= (n - np.count_nonzero(count, axis=0)) / np.maximum(n - 1, 1)
    return total - within, total
