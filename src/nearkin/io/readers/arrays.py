"""Files of one matrix: NumPy's .npy and Matrix Market."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io

from nearkin.data.errors import InputError
from nearkin.io.readers import files
from nearkin.io.readers.adjacency import matrix_graph
from nearkin.io.readers.contents import Block, Contents, Sheet
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.tenx import tenx_contents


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
    named = None if as_graph else tenx_contents(matrix, path, options)
    return named or _one_matrix(matrix, path, as_graph)


def _one_matrix(matrix: Any, path: Path, as_graph: bool) -> Contents:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds an array of shape {matrix.shape} and type {matrix.dtype}. Save a "
            "matrix of real numbers, with a row for each sample."
        )
    if as_graph:
        return Contents(graph=matrix_graph(matrix, str(path)))
    return Contents([Block(files.name_of(path), str(path), matrix)])
