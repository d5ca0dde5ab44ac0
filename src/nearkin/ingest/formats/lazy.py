"""Matrices in HDF5 files and Zarr stores, opened as Dask arrays of whole rows."""

from itertools import product
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError, import_extra
from nearkin.ingest.source import Source

CHUNK_CELLS = 1 << 23
CHANCE_ZEROS = 64  # So few cells, as at a matrix's corner, may well all be zeros.
_SPARSE = ("csr_matrix", "csc_matrix")


def is_matrix(stored: Any) -> bool:
    return stored.attrs.get("encoding-type") in _SPARSE or getattr(stored, "ndim", 0) == 2


def lazy_matrix(stored: Any, source: Source) -> Any:
    """Each block of an HDF5 file opens it anew, so that another process can read it."""
    import_extra("dask", f"Reading {source} in blocks")
    import dask.array as da

    is_sparse = stored.attrs.get("encoding-type") in _SPARSE
    chunks = _chunks(stored)
    if not isinstance(stored, h5py.HLObject):
        for array in (stored["data"], stored["indices"]) if is_sparse else (stored,):
            _check_whole(array, source)
    if is_sparse:
        from anndata.experimental import read_elem_lazy

        return read_elem_lazy(stored, chunks=chunks)
    if not isinstance(stored, h5py.Dataset):
        return da.from_zarr(stored, chunks=chunks)
    chunks = da.core.normalize_chunks(chunks, stored.shape)
    meta = np.empty((0, 0), stored.dtype)
    path = source.path.resolve()
    name = stored.name
    return da.map_blocks(_hdf5_rows, chunks=chunks, meta=meta, path=path, dataset=name)


def _hdf5_rows(path: Path, dataset: str, block_info: Any) -> Array:
    with h5py.File(path) as file:
        return file[dataset][slice(*block_info[None]["array-location"][0])]


def _check_whole(array: Any, source: Source) -> None:
    """Zarr leaves out a chunk of zeros, and so reads a chunk that was lost as zeros too."""
    if source.options.unlisted == "zero" or array.fill_value != array.fill_value:  # NaN is a gap.
        return
    steps = array.shards or array.chunks
    grid = product(*(range(-(-size // n)) for size, n in zip(array.shape, steps, strict=True)))
    for place in grid:
        chunk = source.path / array.path / array.metadata.encode_chunk_key(place)
        n_cells = np.minimum(steps, array.shape - np.multiply(place, steps)).prod()
        if not chunk.is_file() and (array.ndim == 1 or n_cells > CHANCE_ZEROS):
            raise InputError(
                f"{source} lacks the chunk {chunk}. Copy the store again, or pass --unlisted zero "
                "if it was left out for holding only zeros."
            )


def _chunks(stored: Any) -> tuple[int, int]:
    """Whole rows, in step with the stored chunks."""
    if (kind := stored.attrs.get("encoding-type")) in _SPARSE:
        n_rows, n_columns = map(int, stored.attrs["shape"])
        share = CHUNK_CELLS / max(1, 2 * stored["data"].shape[0])
        if kind == "csc_matrix":  # It is stored by columns, and Dask has to deal them out.
            return n_rows, max(1, int(share * n_columns))
        return max(1, int(share * n_rows)), n_columns
    n_rows = max(1, CHUNK_CELLS // max(1, stored.shape[1]))
    step = (stored.chunks or (1,))[0]
    return max(step, n_rows - n_rows % step) if step < 4 * n_rows else n_rows, stored.shape[1]
