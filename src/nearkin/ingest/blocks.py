"""Views that stay in Dask arrays, and are read a block of rows at a time.

A data set of such views is joined, and has rows taken from it, as any other. Its `present` cannot
yet know of rows of NaN. `load` and `map_blocks` check each block as it is read.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.matrices import LazyRows, as_matrix, matrix_view, row_slices, spread, stacked

# Of a block, whatever the chunks are.
FEWEST_ROWS = 2000
MOST_ROWS = 100_000
MEMORY_BYTES = 1 << 28  # The most that is fetched at once, or kept of a result in memory.
SPARSE_CELL_BYTES = 12  # A float64 and its column.


def is_lazy(dataset: Dataset) -> bool:
    return any(isinstance(view.values, LazyRows) for view in dataset.views)


def load(dataset: Dataset) -> Dataset:
    """The data set in memory."""
    return _delayed(dataset).compute() if is_lazy(dataset) else dataset


def spool(dataset: Dataset) -> Dataset:
    """As `load`, but a large dense view goes to a memory-mapped temporary file."""
    views = []
    for view in dataset.views:
        if isinstance(view.values, LazyRows):
            first = _some_rows(view)
            if isinstance(first, np.ndarray) and _row_bytes(first) * len(dataset) > MEMORY_BYTES:
                blocks = map_blocks(_values_or_nan, Dataset(dataset.ids, (view,)), first)
                view = _with_values(view, gather(blocks), dataset.ids)
        views.append(view)
    return load(replace(dataset, views=tuple(views)))


def map_blocks(function: Callable[[Dataset], Array], dataset: Dataset, like: Array) -> Any:
    """A Dask array of `function` over blocks of rows. `like` has its columns and its dtype."""
    import dask.array as da
    from dask import delayed

    shared = delayed(partial(function), traverse=False)  # It reaches each worker only once.
    lazy = (view.values for view in dataset.views if isinstance(view.values, LazyRows))
    chunk_rows = min(int(np.diff(values.bounds).max()) for values in lazy)
    step = min(chunk_rows * ceil(FEWEST_ROWS / chunk_rows), MOST_ROWS)
    # No block needs the ids of a whole table.
    dataset = replace(dataset, views=tuple(replace(view, ids=None) for view in dataset.views))
    blocks = [
        da.from_delayed(shared(_delayed(block)), (len(block), *like.shape[1:]), meta=like[:0])
        for block in map(dataset.take, row_slices(len(dataset), 1, step))
    ]
    return da.concatenate(blocks)


def gather(array: Any) -> Array:
    """A dense Dask array, computed into memory or, if it is large, into a temporary file."""
    if array.nbytes <= MEMORY_BYTES:
        return array.compute()
    block_bytes = max(array.chunks[0]) * array.shape[1] * array.dtype.itemsize
    with TemporaryFile() as file:
        for blocks in row_slices(array.numblocks[0], block_bytes, MEMORY_BYTES // 2):
            np.ascontiguousarray(array.blocks[blocks].compute()).tofile(file)
        file.flush()
        return np.memmap(file, array.dtype, "r", shape=array.shape)


def row_bytes(dataset: Dataset) -> int:
    """What a row of all views takes in memory, to judge by the first chunk of each."""
    return sum(_row_bytes(_some_rows(view)) for view in dataset.views)


def _some_rows(view: View) -> Matrix:
    """Its values, or if those are lazy, the first chunk that is not empty."""
    values: Any = view.values
    if isinstance(values, LazyRows):
        first = np.flatnonzero(np.diff(values.bounds))[0]
        return as_matrix(values.chunks[first].compute(), view.place)
    return values


def _row_bytes(values: Any) -> int:
    if sparse.issparse(values):
        return SPARSE_CELL_BYTES * values.nnz // values.shape[0] + 1
    return values.shape[1] * np.result_type(values, np.float32).itemsize


def _delayed(dataset: Dataset) -> Any:
    """A task that gives the data set in memory. It depends only on the chunks that it needs."""
    from dask import delayed

    views = []
    pieces = {}
    for view in dataset.views:
        if isinstance(view.values, LazyRows):
            pieces[view.name] = view.values.pieces()
            view = replace(view, values=sparse.csr_array(view.values.shape, dtype=np.float32))
        views.append(view)
    return delayed(partial(_filled, replace(dataset, views=tuple(views))))(pieces)


def _filled(outline: Dataset, pieces: dict[str, list[tuple[Array, Any]]]) -> Dataset:
    views = []
    for view in outline.views:
        if parts := pieces.get(view.name):
            slots, chunks = zip(*parts, strict=True)
            rows = np.concatenate(slots)
            values = stacked([as_matrix(chunk, view.place) for chunk in chunks])
            view = _with_values(view, spread(values, rows, len(outline)), outline.ids)
        views.append(view)
    return replace(outline, views=tuple(views))


def _with_values(view: View, values: Matrix, ids: pd.Index) -> View:
    """Checked, and without its rows of NaN."""
    read = matrix_view(view.name, values, view.place, view.columns, ids)
    return replace(view, values=read.values, present=view.present & read.present)


def _values_or_nan(dataset: Dataset) -> Array:
    (view,) = dataset.views
    values = view.values.toarray() if isinstance(view.values, sparse.csr_array) else view.values
    return np.where(view.present[:, None], values, np.nan)
