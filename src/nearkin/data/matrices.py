"""Arrays and sparse matrices as checked views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.errors import InputError
from nearkin.data.lazy import LazyRows
from nearkin.data.sources import from_tensor, is_dask

BLOCK_CELLS = 1 << 20


def row_slices(n_rows: int, row_cells: int, limit: int) -> list[slice]:
    """Runs of rows that hold at most `limit` numbers each, or one row. There is always one run."""
    step = max(1, limit // max(1, row_cells))
    return [slice(start, start + step) for start in range(0, max(1, n_rows), step)]


def row_blocks(values: Matrix) -> list[slice]:
    return row_slices(values.shape[0], values.shape[1], BLOCK_CELLS)


def as_matrix(data: Any, place: str) -> Matrix:
    """Floats, dense or CSR. Floats and memory-mapped arrays are not copied."""
    data = data.compute() if is_dask(data) else from_tensor(data)
    if isinstance(data, np.memmap) and data.ndim == 2 and data.size and data.dtype.kind in "biuf":
        return data
    if type(data) is np.ndarray and data.ndim == 2 and data.size and data.dtype in ("f4", "f8"):
        return data
    from sklearn.utils import check_array  # A second to import, which `inspect` need not wait.

    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    if isinstance(data, np.matrix):
        data = np.asarray(data)
    is_narrow = isinstance(getattr(data, "dtype", None), np.dtype) and data.dtype.itemsize <= 2
    floats = [np.float32] if is_narrow else [np.float64, np.float32]
    try:
        values = check_array(data, accept_sparse="csr", dtype=floats, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"{place}: {error}") from error
    if sparse.issparse(values):
        values = sparse.csr_array(values)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
    return values


def matrix_view(
    name: str, data: Any, place: str, columns: Sequence[str] | None = None, ids: Any = None
) -> View:
    """A view in which rows of NaN are absent. `place` and `ids` only serve error messages."""
    names = None if columns is None else tuple(columns)
    if is_dask(data):
        lazy: Any = LazyRows.of(data, place)
        return View(name, lazy, np.ones(lazy.shape[0], bool), names)
    values = as_matrix(data, place)
    if cell := _first_infinity(values):
        row, column = cell
        raise InputError(
            f"{place} contains infinity, in row {row if ids is None else ids[row]}, "
            f"column {column if columns is None else columns[column]}. "
            "Replace it with a number, or with NaN or an empty cell if the value is unknown."
        )
    if sparse.issparse(values):
        values, present = _drop_nan_rows(values, place)
    else:
        present = observed_rows(values)
    return View(name, values, present, names)


def observed_rows(values: Array) -> Array:
    return np.concatenate([~np.isnan(values[rows]).all(axis=1) for rows in row_blocks(values)])


def missing_cells(view: View) -> Array:
    """The number of empty cells in each row that the view has."""
    if isinstance(values := view.values, sparse.csr_array):
        return np.zeros(len(view.present), dtype=int)
    counts = [np.isnan(values[rows]).sum(axis=1) for rows in row_blocks(values)]
    return np.concatenate(counts) * view.present


def nonzero_cells(view: View) -> Array:
    """The number of cells in each row that are neither 0 nor empty."""
    if isinstance(values := view.values, sparse.csr_array):
        return np.diff((values if values.data.all() else values != 0).indptr)
    return np.concatenate([(np.abs(values[rows]) > 0).sum(axis=1) for rows in row_blocks(values)])


def _first_infinity(values: Any) -> tuple[int, int] | None:
    if sparse.issparse(values):
        if not len(entries := np.flatnonzero(np.isinf(values.data))):
            return None
        row = np.searchsorted(values.indptr, entries[0], side="right") - 1
        return int(row), int(values.indices[entries[0]])
    for rows in row_blocks(values):
        if (infinite := np.isinf(values[rows])).any():
            row, column = np.argwhere(infinite)[0]
            return rows.start + int(row), int(column)
    return None


def _drop_nan_rows(values: sparse.csr_array, place: str) -> tuple[sparse.csr_array, Array]:
    gaps = np.flatnonzero(np.isnan(values.data))
    rows = np.searchsorted(values.indptr, gaps, side="right") - 1
    n_gaps = np.bincount(rows, minlength=values.shape[0])
    present = n_gaps < values.shape[1]
    if n_gaps[present].any():
        raise InputError(
            f"{place}: row {np.flatnonzero(present & (n_gaps > 0))[0]} of a sparse matrix holds "
            "NaN beside other values. Only a dense table can have missing cells: make it dense."
        )
    if len(gaps):
        values = values.copy()
        values.data[gaps] = 0
        values.eliminate_zeros()
    return values, present
