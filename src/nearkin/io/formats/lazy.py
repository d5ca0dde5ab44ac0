"""Zarr stores, HDF5 files and Parquet folders, opened as Dask arrays of whole rows."""

import re
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import h5py
import numpy as np
import pyarrow.parquet as pq

from nearkin.data.dataset import Array
from nearkin.data.errors import import_extra

CHUNK_CELLS = 1 << 23


def open_zarr(path: Path) -> Any:
    """An AnnData or a MuData with lazy matrices, or else the store's matrices by name."""
    import_extra("dask", f"Reading {path}")
    import dask.array as da
    import zarr

    root = zarr.open(path.resolve(), mode="r")
    if isinstance(root, zarr.Group) and "obs" in root:
        return _annotated(root, path)
    arrays = {"": root} if isinstance(root, zarr.Array) else dict(sorted(root.arrays()))
    matrices = {name: array for name, array in arrays.items() if array.ndim == 2}
    return {name: da.from_zarr(array, chunks=_chunks(array)) for name, array in matrices.items()}


def open_hdf5(path: Path) -> Any:
    """An AnnData or a MuData with lazy matrices, each block of which opens the file anew."""
    import_extra("dask", f"Reading {path} in blocks")
    with h5py.File(path.resolve()) as root:
        return _annotated(root, path)


def parquet_files(folder: Path) -> list[Path]:
    """In the order of their numbers, which puts part.2 before part.10."""

    def order(path: Path) -> list[Any]:
        return [int(run) if run.isdecimal() else run for run in re.split(r"(\d+)", str(path))]

    files = (path for path in folder.resolve().rglob("*") if path.suffix in (".parquet", ".pq"))
    return sorted(
        (path for path in files if path.is_file() and path.name[0] not in "._"), key=order
    )


def open_parquet(files: Sequence[Path], columns: Sequence[str], dtype: Any) -> Any:
    """These columns of the files, one below the other, with a chunk for each row group."""
    import_extra("dask", f"Reading {files[0].parent}")
    import dask.array as da
    from dask import delayed

    chunks, names = [], delayed(np.array(columns, object))
    for file in files:
        metadata = pq.read_metadata(file)
        for group in range(metadata.num_row_groups):
            if n_rows := metadata.row_group(group).num_rows:
                task = delayed(_row_group)(str(file), group, names, dtype)
                chunks.append(da.from_delayed(task, (n_rows, len(columns)), dtype))
    return da.concatenate(chunks)


def _row_group(path: str, group: int, columns: Array, dtype: Any) -> Array:
    with pq.ParquetFile(path) as file:
        table = file.read_row_group(group, list(columns))
    values = np.empty((table.num_rows, len(columns)), dtype, order="F")
    for position, name in enumerate(columns):
        values[:, position] = table[name].to_numpy()
    return values


def _annotated(group: Any, path: Path) -> Any:
    anndata = import_extra("anndata", f"Reading {path}")
    obs = anndata.io.read_elem(group["obs"])
    if "mod" in group:  # MuData itself would join all the modalities' tables, for nothing.
        names = group["mod"].attrs.get("mod-order", sorted(group["mod"]))
        modalities = {name: _annotated(group["mod"][name], path) for name in names}
        return SimpleNamespace(mod=modalities, obs=obs, obs_names=obs.index, obsm={}, obsp={})

    def matrix(stored: Any) -> Any:
        if chunks := _chunks(stored):
            return anndata.experimental.read_elem_lazy(stored, chunks=chunks)
        return anndata.io.read_elem(stored)

    slots = {
        slot: {name: matrix(group[slot][name]) for name in group[slot]}
        for slot in ("layers", "obsm", "obsp")
        if slot in group
    }
    X = matrix(group["X"]) if "X" in group else None
    return anndata.AnnData(X, obs, anndata.io.read_elem(group["var"]), **slots)


def _chunks(stored: Any) -> tuple[int, int] | None:
    """Whole rows, in step with the stored chunks. None for what is not a matrix of features."""
    kind = stored.attrs.get("encoding-type", "array")
    if kind == "csc_matrix":  # It is stored by columns, and Dask has to deal them out.
        n_rows, n_columns = map(int, stored.attrs["shape"])
        return n_rows, max(1, CHUNK_CELLS * n_columns // max(1, 2 * stored["data"].shape[0]))
    if kind == "csr_matrix":
        n_rows, n_columns = map(int, stored.attrs["shape"])
        return max(1, CHUNK_CELLS * n_rows // max(1, 2 * stored["data"].shape[0])), n_columns
    if kind != "array" or stored.ndim != 2:
        return None
    n_rows, step = max(1, CHUNK_CELLS // max(1, stored.shape[1])), (stored.chunks or (1,))[0]
    return max(step, n_rows - n_rows % step) if step < 4 * n_rows else n_rows, stored.shape[1]
