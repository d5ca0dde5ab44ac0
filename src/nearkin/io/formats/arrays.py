"""NumPy's .npy and .npz, with sparse matrices stored in parts, and Matrix Market."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.formats import tenx
from nearkin.io.source import BYTES_PER_CELL, BYTES_PER_NAME, Source, check_fits, zipped_size
from nearkin.io.table import Table

_PARTS = ("data", "indices", "indptr", "shape")


def load_npy(source: Source) -> Array:
    try:
        return np.lib.format.open_memmap(source.path, mode="r")
    except ValueError as error:
        if "Python objects" in str(error):
            raise InputError(
                f"{source} holds pickled Python objects, which could run code and are never "
                "loaded. Save a plain array of numbers."
            ) from error
        raise


def load_npz(source: Source) -> dict[str, Any]:
    check_fits(2 * zipped_size(source.path), source)
    variables, pickled = {}, []
    with np.load(source.path, allow_pickle=False) as archive:
        for name in archive:
            try:
                variables[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                pickled.append(name)
    if pickled:
        source.note(f"left out {listing(pickled)}: pickled objects, which are never loaded.")
        if not any(array.ndim == 2 or "indptr" in name for name, array in variables.items()):
            raise InputError(f"{source.notes[-1]} Save each view as a plain array of numbers.")
    if {"format", "shape", "data"} <= variables.keys():
        return {source.name: _checked(sparse.load_npz(source.path))}
    for prefix in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
        data, indices, indptr, shape = (variables.pop(prefix + part) for part in _PARTS)
        matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
        variables[prefix.rstrip("._") or source.name] = _checked(matrix)
    return variables


def load_matrix_market(source: Source) -> Any:
    """A matrix, or tables where the files of 10x Genomics beside it name its rows and columns."""
    matrix = _matrix_market(source)
    return (source.role != "graph" and tenx.listed_tables(matrix, source, source.path)) or matrix


def load_tenx(source: Source) -> list[Table]:
    """An output folder of 10x Genomics, or a matrix of theirs in HDF5."""
    path = tenx.matrix_in(source.path) or source.path
    if path.suffix.lower() == ".h5":
        return tenx.load_hdf5(source, path)
    if tables := tenx.listed_tables(_matrix_market(replace(source, path=path)), source, path):
        return tables
    raise InputError(f"{path} has no barcodes.tsv and features.tsv beside it. Copy them too.")


def _matrix_market(source: Source) -> Any:
    check_fits(2 * source.size(), source)
    with source.open() as stream:
        text = stream.read()
    n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(text))
    check_fits(2 * n_entries * BYTES_PER_CELL + (n_rows + n_columns) * BYTES_PER_NAME, source)
    return scipy.io.mmread(io.BytesIO(text))


def _checked(matrix: Any) -> Any:
    if hasattr(matrix, "check_format"):  # An index out of range would be read from stray memory.
        matrix.check_format()
    return matrix
