"""Counts: whether a view holds them, and how much was counted in each sample."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.core.preprocessing.scaling import choose_preparation
from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.matrices import row_blocks

_FEW_COLUMNS = 10  # The sum of fewer counts than this is a feature, not a depth.
_CELLS_TO_JUDGE = 1_000_000


def count_depth(view: View) -> Array | None:
    """Each sample's total, if the view holds counts. An empty cell counts as the sample's mean."""
    values = view.values
    if values.shape[1] < _FEW_COLUMNS or view.categories or not _are_counts(_some_rows(view)):
        return None
    if isinstance(values, csr_array):
        return values.sum(axis=1, dtype=float)
    means = [
        np.nansum(block, axis=1, dtype=float) / np.maximum((~np.isnan(block)).sum(axis=1), 1)
        for block in (values[rows] for rows in row_blocks(values))
    ]
    return np.concatenate(means) * values.shape[1]


def depth_scale(view: View) -> Array | None:
    """What brings each sample to the median depth, where a fit removes the depth too."""
    depth = count_depth(view)
    if depth is None or choose_preparation(_some_rows(view)) not in ("counts", "words"):
        return None
    is_counted = view.present & (depth > 0)
    return np.divide(np.median(depth[is_counted]), depth, np.ones(len(depth)), where=is_counted)


def _some_rows(view: View) -> Matrix:
    rows = np.flatnonzero(view.present)
    return view.values[rows[:: 1 + len(rows) * view.values.shape[1] // _CELLS_TO_JUDGE]]


def _are_counts(values: Matrix) -> bool:
    """Whole numbers with no ceiling. Pixels, ratings and flags often reach their largest value."""
    cells = values.data if isinstance(values, csr_array) else values[np.abs(values) > 0]
    is_whole = len(cells) > 0 and np.array_equal(cells, np.abs(np.round(cells)))
    return is_whole and bool(np.mean(cells == cells.max()) < 0.02)
