"""MATLAB files: up to version 7 through SciPy, and version 7.3, which is HDF5."""

from math import prod
from typing import Any

import h5py
import numpy as np
import scipy.io
from scipy import sparse

from nearkin.ingest.source import BYTES_PER_CELL, Source, check_fits, hdf5_cells


def load_matlab(source: Source) -> dict[str, Any]:
    path = source.path
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            check_fits(hdf5_cells(file) * BYTES_PER_CELL, path)
            loaded = {name: _from_hdf5(item) for name, item in file.items() if name[0] != "#"}
    else:
        with path.open("rb") as stream:
            dense = [shape for _, shape, kind in scipy.io.whosmat(stream) if kind != "sparse"]
            check_fits(max(sum(map(prod, dense)) * BYTES_PER_CELL, path.stat().st_size), path)
            loaded = scipy.io.loadmat(stream)
        loaded = {name: _from_scipy(item) for name, item in loaded.items() if name[:2] != "__"}
    return _without_structs(loaded)


def _from_scipy(item: Any) -> Any:
    """A matrix, a text, a list for a cell array, or a dict for a struct."""
    if sparse.issparse(item):
        item.check_format()
        return item
    if item.dtype.names:
        return {name: _cell([_from_scipy(x) for x in item[name].flat]) for name in item.dtype.names}
    if item.dtype == object:
        return _cell([_from_scipy(element) for element in item.ravel(order="F")])
    return np.char.strip(item) if item.dtype.kind == "U" else np.asarray(item)


def _from_hdf5(item: Any) -> Any:
    if "MATLAB_sparse" in item.attrs:
        data, rows = (item[part][()] if part in item else () for part in ("data", "ir"))
        shape = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1)
        return _from_scipy(sparse.csc_array((data, rows, item["jc"][()]), shape=shape))
    if isinstance(item, h5py.Group):
        return {name: _from_hdf5(field) for name, field in item.items()}
    if item.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in item.attrs:
        return np.empty((0, 0))
    if h5py.check_ref_dtype(item.dtype):
        return _cell([_from_hdf5(item.file[reference]) for reference in item[()].flat])
    values = item[()].T  # MATLAB stores column by column.
    if item.attrs.get("MATLAB_class") == b"char":
        return np.array(["".join(map(chr, row)).strip() for row in values])
    return values


def _cell(elements: list[Any]) -> Any:
    if elements and all(isinstance(x, np.ndarray) and x.size == 1 for x in elements):
        return np.array([element.item() for element in elements])
    return elements[0] if len(elements) == 1 else elements


def _without_structs(variables: dict[str, Any]) -> dict[str, Any]:
    """The fields of each struct as variables, under their own names where those are free."""
    flat = {name: item for name, item in variables.items() if not isinstance(item, dict)}
    for name, item in variables.items():
        for field, value in _without_structs(item).items() if isinstance(item, dict) else ():
            flat[f"{name}_{field}" if field in flat else field] = value
    return flat
