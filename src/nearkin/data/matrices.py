"""Arrays, sparse matrices and Dask arrays as checked views."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.edge_blocks import blocks_of
from nearkin.data.errors import InputError

TINY = 1e-12  # Keeps a divisor or the argument of a logarithm above 0.
ROUNDING = 1e-6  # A relative difference that float32 arithmetic can make by itself.
BLOCK_CELLS = 1 << 20
ASYMMETRY = 1e-9  # The relative error of a float64 product, above which edges have a direction.


@dataclass(frozen=True)
class LazyRows:
    """Some rows of a Dask array, which stand in for a view's values until they are read."""

    chunks: Sequence[Any]  # Delayed matrices, each of whole rows.
    bounds: Array  # Where each chunk starts, and where the last one ends.
    positions: Array  # -1 is a row that the array lacks.
    n_columns: int

    @classmethod
    def of(cls, array: Any, place: str) -> Self:
        if np.isnan(array.shape).any():
            array = array.copy().compute_chunk_sizes()
        if array.ndim != 2 or not array.size:
            raise InputError(f"{place} has shape {array.shape}. It must be samples by features.")
        if array.numblocks[1] > 1:
            array = array.rechunk({0: "auto", 1: -1})
        bounds = np.cumsum([0, *array.chunks[0]])
        return cls(array.to_delayed().ravel(), bounds, np.arange(bounds[-1]), array.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), self.n_columns

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, positions=self.positions[rows])

    def pieces(self) -> list[Any]:
        """For each chunk that has some of the rows, a task that gives where they go, and them."""
        from dask import delayed

        owners = np.searchsorted(self.bounds, self.positions, side="right") - 1
        pieces = []
        for chunk in np.unique(owners[owners >= 0]):
            slots = np.flatnonzero(owners == chunk)
            rows = self.positions[slots] - self.bounds[chunk]
            pieces.append(delayed(_piece)(self.chunks[chunk], _compact(slots), _compact(rows)))
        return pieces


def _piece(chunk: Any, slots: slice | Array, rows: slice | Array) -> tuple[Array, Any]:
    chunk = chunk.tocsr() if hasattr(chunk, "tocsr") else chunk
    return np.r_[slots], chunk[rows]


def _compact(rows: Array) -> slice | Array:
    """Consecutive rows as a slice, which keeps the graph of tasks small."""
    return slice(int(rows[0]), int(rows[-1]) + 1) if (np.diff(rows) == 1).all() else rows


def row_slices(n_rows: int, row_cells: int, limit: int) -> list[slice]:
    """Runs of rows that hold at most `limit` numbers each, or one row. There is always one run."""
    step = max(1, limit // max(1, row_cells))
    return [slice(start, start + step) for start in range(0, max(1, n_rows), step)]


def row_blocks(values: Matrix) -> list[slice]:
    return row_slices(values.shape[0], values.shape[1], BLOCK_CELLS)


def as_matrix(data: Any, place: str) -> Matrix:
    """Floats, dense or CSR. Floats and memory-mapped arrays are not copied."""
    data = data.compute() if is_dask(data) else from_tensor(data)
    is_narrow = isinstance(getattr(data, "dtype", None), np.dtype) and data.dtype.itemsize <= 2
    floats = [np.float32] if is_narrow else [np.float64, np.float32]
    is_mapped = isinstance(data, np.memmap)
    is_plain = is_mapped or type(data) is np.ndarray
    if is_plain and data.ndim == 2 and data.size and data.dtype.kind in "biuf":
        return data if is_mapped or data.dtype in floats else data.astype(floats[0])
    from sklearn.utils import check_array  # A second to import, which `inspect` need not wait.

    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    if isinstance(data, np.matrix):
        data = np.asarray(data)
    try:
        values = check_array(data, accept_sparse="csr", dtype=floats, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"{place}: {error}") from error
    except TypeError as error:  # scikit-learn's checks expect this type, and NumPy's words.
        raise TypeError(f"{place} must be a matrix of numbers or a data frame: {error}") from error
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
    present = np.ones(values.shape[0], bool)
    for rows, block in _unclean_rows(values):
        for row, column in np.argwhere(np.isinf(block))[:1]:
            raise InputError(
                f"{place} contains infinity, in row {rows[row] if ids is None else ids[rows[row]]}"
                f", column {column if columns is None else columns[column]}. Replace it with a "
                "number, or with NaN or an empty cell if the value is unknown."
            )
        are_gaps = np.isnan(block)
        present[rows] = ~are_gaps.all(axis=1)
        if sparse.issparse(values) and (mixed := are_gaps.any(axis=1) & present[rows]).any():
            raise InputError(
                f"{place}: row {rows[mixed][0]} of a sparse matrix holds NaN beside other values. "
                "Only a dense table can have missing cells: make it dense."
            )
    if sparse.issparse(values) and not present.all():
        values = spread(values[present], np.flatnonzero(present), len(present))
    return View(name, values, present, names)


def spread(values: Any, rows: Array, n_rows: int) -> Any:
    """The values with row i moved to `rows[i]`. The other rows are empty."""
    if np.array_equal(rows, np.arange(n_rows)):
        return values
    if isinstance(values, LazyRows):
        positions = np.full(n_rows, -1)
        positions[rows] = values.positions
        return replace(values, positions=positions)
    shape = (n_rows, *values.shape[1:])
    if sparse.issparse(values):
        entries = values.tocoo()
        return sparse.csr_array((entries.data, (rows[entries.row], entries.col)), shape)
    moved = np.full(shape, None, np.result_type(values.dtype, np.float32))  # NaN among floats.
    moved[rows] = values
    return moved


def stacked(parts: Sequence[Any]) -> Matrix:
    """The rows of several matrices, sparse if any of them is. One alone is not copied."""
    if len(parts) == 1:
        return parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.vstack(parts)


def missing_cells(view: View) -> Array:
    """The number of empty cells in each row that the view has."""
    counts = np.zeros(len(view.present), int)
    for rows, block in () if sparse.issparse(view.values) else _unclean_rows(view.values):
        counts[rows] = np.isnan(block).sum(axis=1)
    return counts * view.present


def nonzero_cells(view: View) -> Array:
    """The number of cells in each row that are neither 0 nor empty."""
    if isinstance(values := view.values, sparse.csr_array):
        return np.diff((values if values.data.all() else values != 0).indptr)
    return np.concatenate([(np.abs(values[rows]) > 0).sum(axis=1) for rows in row_blocks(values)])


def _unclean_rows(values: Matrix) -> Iterator[tuple[Array, Array]]:
    """In dense blocks, the rows that may hold NaN or infinity. A sum clears the others quickly."""
    with np.errstate(all="ignore"):
        rows = np.flatnonzero(~np.isfinite(values.sum(axis=1)))
    for part in row_slices(len(rows), values.shape[1], BLOCK_CELLS):
        block = values[rows[part]]
        yield rows[part], block if isinstance(block, np.ndarray) else block.toarray()


def undirected(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Symmetric, without loops or stored zeros. The input is never changed."""
    if blocks_of(adjacency):
        return adjacency
    if adjacency.diagonal().any() or not adjacency.data.all():
        adjacency = adjacency - sparse.diags_array(adjacency.diagonal(), dtype=adjacency.dtype)
    # A random probe tells symmetry for a fraction of the cost of transposing.
    probe = np.random.default_rng(0).standard_normal(adjacency.shape[0])
    forward = adjacency @ probe
    if np.abs(forward - adjacency.T @ probe).max() > ASYMMETRY * np.abs(forward).max():
        adjacency = adjacency + adjacency.T
    return sparse.csr_array(adjacency)


def from_tensor(data: Any) -> Any:
    """A PyTorch tensor as an array or a sparse matrix; anything else as it is."""
    if not hasattr(data, "detach"):
        return data
    tensor = data.detach().cpu()
    if str(tensor.layout) == "torch.strided":
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    where = tuple(entries.indices().numpy())
    return sparse.csr_array((entries.values().numpy(), where), shape=tuple(entries.shape))


def is_instance(package: str, name: str, data: Any) -> bool:
    """`isinstance` for a class that need not be installed. If it is not loaded, nothing is one."""
    return isinstance(data, getattr(sys.modules.get(package), name, ()))


is_dask = partial(is_instance, "dask.array", "Array")
