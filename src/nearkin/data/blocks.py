"""Views that stay in Dask arrays, and are read a block of rows at a time.

A data set of such views is joined, and has rows taken from it, as any other. Its `present` cannot
yet know of rows of NaN. `load` and `map_blocks` check each block as it is read.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, Matrix
from nearkin.data.lazy import LazyRows, row_array
from nearkin.data.matrices import as_matrix, matrix_view, row_slices

FEWEST_ROWS, MOST_ROWS = 2000, 100_000  # Of a block, whatever the chunks are.
MEMORY_BYTES = 1 << 28  # The most that is fetched at once, or kept of a result in memory.


def is_lazy(dataset: Dataset) -> bool:
    return any(isinstance(view.values, LazyRows) for view in dataset.views)


def load(dataset: Dataset) -> Dataset:
    """The data set in memory."""
    if not is_lazy(dataset):
        return dataset
    import dask

    outline, pieces = _outline(dataset)
    return _filled(outline, dask.compute(pieces)[0])


def spool(dataset: Dataset) -> Dataset:
    """As `load`, but a large dense view goes to a memory-mapped temporary file."""
    if not is_lazy(dataset):
        return dataset
    views = []
    for view in dataset.views:
        alone = Dataset(dataset.ids, (view,))
        if is_lazy(alone) and row_bytes(alone) * len(alone) > MEMORY_BYTES:
            first = load(alone.take(np.array([view.present.argmax()]))).views[0].values
            if isinstance(first, np.ndarray):
                blocks = map_blocks(_values_or_nan, alone, first)
                values = matrix_view(view.name, gather(blocks), view.name)
                view = replace(view, values=values.values, present=values.present)
        views.append(view)
    return load(replace(dataset, views=tuple(views)))


def map_blocks(function: Callable[[Dataset], Array], dataset: Dataset, like: Array) -> Any:
    """A Dask array of `function` over blocks of rows. `like` has its columns and its dtype."""
    import dask.array as da
    from dask import delayed

    shared = delayed(partial(function), traverse=False)  # It reaches each worker only once.
    blocks = []
    for rows in _block_rows(dataset):
        outline, pieces = _outline(dataset.take(rows))
        task = delayed(partial(_apply, outline))(shared, pieces)
        blocks.append(da.from_delayed(task, (len(outline), *like.shape[1:]), meta=like[:0]))
    return da.concatenate(blocks)


def gather(array: Any) -> Array:
    """A dense Dask array, computed into memory or, if it is large, into a temporary file."""
    if array.nbytes <= MEMORY_BYTES:
        return array.compute()
    with TemporaryFile() as file:
        for part in _waves(array):
            np.ascontiguousarray(part.compute()).tofile(file)
        file.flush()
        return np.memmap(file, array.dtype, "r", shape=array.shape)


def row_bytes(dataset: Dataset) -> int:
    """What a row of all views takes in memory, to judge by the first chunk of each."""
    from dask import compute, delayed

    sizes = [
        delayed(_row_bytes)(values.chunks[np.flatnonzero(np.diff(values.bounds))[0]])
        if isinstance(values := view.values, LazyRows)
        else _row_bytes(values)
        for view in dataset.views
    ]
    return sum(compute(*sizes))


def _row_bytes(values: Any) -> int:
    if hasattr(values, "nnz"):
        return 12 * values.nnz // values.shape[0] + 1
    return values.shape[1] * (4 if values.dtype == np.float32 else 8)


def _waves(array: Any) -> Iterator[Any]:
    block_bytes = max(array.chunks[0]) * array.shape[1] * array.dtype.itemsize
    for blocks in row_slices(array.numblocks[0], block_bytes, MEMORY_BYTES // 2):
        yield array.blocks[blocks]


def _block_rows(dataset: Dataset) -> list[slice]:
    lazy = (view.values for view in dataset.views if isinstance(view.values, LazyRows))
    chunk_rows = min(int(np.diff(values.bounds).max()) for values in lazy)
    step = min(chunk_rows * -(-FEWEST_ROWS // chunk_rows), MOST_ROWS)
    return row_slices(len(dataset), 1, step)


def _outline(dataset: Dataset) -> tuple[Dataset, dict[int, list[Any]]]:
    """The data set with empty matrices for its lazy views, and the tasks that read those."""
    views, pieces = list(dataset.views), {}
    for position, view in enumerate(views):
        if isinstance(view.values, LazyRows):
            pieces[position] = view.values.pieces()
            views[position] = replace(view, values=sparse.csr_array(view.values.shape, dtype="f"))
    return replace(dataset, views=tuple(views)), pieces


def _apply(outline: Dataset, function: Callable[[Dataset], Array], pieces: Any) -> Array:
    return function(_filled(outline, pieces))


def _filled(outline: Dataset, pieces: dict[int, list[Any]]) -> Dataset:
    views = list(outline.views)
    for position, parts in pieces.items():
        if parts:
            view = views[position]
            place = f"View {view.name!r}"
            values = _stacked(parts, len(outline), place)
            read = matrix_view(view.name, values, place, view.columns, outline.ids)
            views[position] = replace(view, values=read.values, present=view.present & read.present)
    return replace(outline, views=tuple(views))


def _stacked(parts: list[tuple[Any, Any]], n_rows: int, place: str) -> Matrix:
    slots = np.concatenate([row_array(where) for where, _ in parts])
    matrices = [as_matrix(values, place) for _, values in parts]
    if len(parts) == 1 and np.array_equal(slots, np.arange(n_rows)):
        return matrices[0]
    if any(map(sparse.issparse, matrices)):
        rows = sparse.vstack(list(map(sparse.csr_array, matrices)), format="csr")
        placing = np.ones(len(slots), rows.dtype), (slots, np.arange(len(slots)))
        return sparse.csr_array(placing, (n_rows, len(slots))) @ rows
    stacked = np.full((n_rows, matrices[0].shape[1]), np.nan, matrices[0].dtype)
    for (where, _), values in zip(parts, matrices, strict=True):
        stacked[row_array(where)] = values
    return stacked


def _values_or_nan(dataset: Dataset) -> Array:
    (view,) = dataset.views
    values = view.values.toarray() if isinstance(view.values, sparse.csr_array) else view.values
    return np.where(view.present[:, None], values, np.nan)
