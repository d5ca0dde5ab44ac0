"""NumPy's .npy and .npz, with sparse matrices stored in parts."""

from typing import Any

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.source import Source, check_fits, zipped_size

_PARTS = ("data", "indices", "indptr", "shape")
_PICKLED = "pickled objects, which could run code and are never loaded"


def load_npy(source: Source) -> Array:
    try:
        return np.lib.format.open_memmap(source.path, mode="r")
    except ValueError as error:
        if "Python objects" in str(error):
            raise InputError(f"{source} holds {_PICKLED}. Save an array of numbers.") from error
        raise


def load_npz(source: Source) -> dict[str, Any]:
    check_fits(2 * zipped_size(source.path), source)
    variables = {}
    pickled = []
    with np.load(source.path, allow_pickle=False) as archive:
        for name in archive:
            try:
                variables[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                pickled.append(name)
    if pickled:
        source.note(f"left out {listing(pickled)}: {_PICKLED}.")
        if not any(array.ndim == 2 or "indptr" in name for name, array in variables.items()):
            raise InputError(f"{source.notes[-1]} Save each view as a plain array of numbers.")
    if {"format", "shape", "data"} <= variables.keys():
        variables = {source.name: sparse.load_npz(source.path)}
    for prefix in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
        *parts, shape = (variables.pop(prefix + part) for part in _PARTS)
        variables[prefix.rstrip("._") or source.name] = sparse.csr_array(tuple(parts), tuple(shape))
    for matrix in variables.values():
        if hasattr(matrix, "check_format"):  # An index out of range would read stray memory.
            matrix.check_format()
    return variables
