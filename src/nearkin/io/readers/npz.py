"""NumPy's .npz archives, with sparse matrices stored in parts."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.readers.contents import Contents
from nearkin.io.readers.files import check_fits, name_of, zipped_size
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.variables import interpret_variables

_PARTS = ("data", "indices", "indptr", "shape")


def read_npz(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    check_fits(2 * zipped_size(path), path)
    variables, pickled = {}, []
    with np.load(path, allow_pickle=False) as archive:
        for name in archive:
            try:
                variables[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                pickled.append(name)
    refusal = f"{path}: left out {listing(pickled)}: pickled objects, which are never loaded."
    if pickled and not any(array.ndim == 2 or "indptr" in n for n, array in variables.items()):
        raise InputError(f"{refusal} Save each view as a plain array of numbers.")
    if {"format", "shape", "data"} <= variables.keys():
        variables = {name_of(path): _checked(sparse.load_npz(path))}
    for prefix in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
        data, indices, indptr, shape = (variables.pop(prefix + part) for part in _PARTS)
        matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
        variables[prefix.rstrip("._") or name_of(path)] = _checked(matrix)
    contents = interpret_variables(variables, path, options, as_graph)
    contents.notes += [refusal] * bool(pickled)
    return contents


def _checked(matrix: Any) -> Any:
    if hasattr(matrix, "check_format"):  # An index out of range would be read from stray memory.
        matrix.check_format()
    return matrix
