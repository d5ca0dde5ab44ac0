"""Files of one matrix: NumPy's .npy and Matrix Market."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io

from nearkin.data.errors import InputError
from nearkin.io.readers import files
from nearkin.io.readers.contents import Block, Contents, Sheet
from nearkin.io.readers.edges import matrix_graph
from nearkin.io.readers.options import ReadOptions


def read_npy(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        if "Python objects" in str(error):
            raise InputError(
                f"{path} holds pickled Python objects, which could run code and are never loaded. "
                "Save a plain array of numbers."
            ) from error
        raise
    if array.dtype.names:
        frame = pd.DataFrame(np.asarray(array))
        return Contents([Block(files.name_of(path), str(path), frame, columns=frame.columns)])
    if array.dtype.kind in "US" and array.ndim == 1:
        return Contents(sheets=[Sheet(pd.DataFrame({"label": array.astype(str)}), None, str(path))])
    return _one_matrix(array[:, None] if array.ndim == 1 else array, path, as_graph)


def read_matrix_market(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    with files.open_bytes(path) as stream:
        files.check_fits(2 * files.unpacked_size(path), path)
        text = stream.read()
    n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(text))
    n_bytes = 2 * n_entries * files.BYTES_PER_CELL + (n_rows + n_columns) * files.BYTES_PER_NAME
    files.check_fits(n_bytes, path)
    matrix = scipy.io.mmread(io.BytesIO(text))
    contents = _one_matrix(matrix, path, as_graph)
    barcodes, features = _beside(path, "barcodes"), _beside(path, "features", "genes")
    if not as_graph and barcodes is not None and features is not None:
        if matrix.shape != (len(features), len(barcodes)):
            raise InputError(
                f"{path} has shape {matrix.shape}, but the files beside it name {len(features)} "
                f"features and {len(barcodes)} barcodes. Copy the three again."
            )
        (block,) = contents.blocks
        block.values, block.oriented = matrix.T, True
        block.ids = pd.Index(barcodes[0].to_numpy())
        block.columns = pd.Index(features[min(1, features.shape[1] - 1)].to_numpy())
        contents.notes.append(f"{path}: its columns are the barcodes in the file beside it.")
    return contents


def _one_matrix(matrix: Any, path: Path, as_graph: bool) -> Contents:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds an array of shape {matrix.shape} and type {matrix.dtype}. Save a "
            "matrix of real numbers, with a row for each sample."
        )
    if as_graph:
        return Contents(graph=matrix_graph(matrix, str(path)))
    return Contents([Block(files.name_of(path), str(path), matrix)])


def _beside(path: Path, *kinds: str) -> pd.DataFrame | None:
    """The list of names that 10x Genomics writes beside its matrix.mtx."""
    prefix, matrix, _ = path.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{kind}.tsv{end}" for kind in kinds for end in ("", ".gz")):
        if matrix and path.with_name(name).is_file():
            return pd.read_table(path.with_name(name), header=None, dtype=str, na_filter=False)
    return None
