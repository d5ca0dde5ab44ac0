"""The matrix.mtx of 10x Genomics, with the lists of barcodes and features beside it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.errors import InputError
from nearkin.io.readers.contents import Block, Contents
from nearkin.io.readers.files import name_of
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.scverse import chosen_modalities


def tenx_contents(matrix: Any, path: Path, options: ReadOptions) -> Contents | None:
    """A view for each type of feature, such as genes and antibodies. None without the lists."""
    barcodes, features = _beside(path, "barcodes"), _beside(path, "features", "genes")
    if barcodes is None or features is None:
        return None
    if matrix.shape != (len(features), len(barcodes)):
        raise InputError(
            f"{path} has shape {matrix.shape}, but the files beside it name {len(features)} "
            f"features and {len(barcodes)} barcodes. Copy the three again."
        )
    ids, names = pd.Index(barcodes[0].to_numpy()), features.get(1, features[0]).to_numpy()
    types = features[2].to_numpy() if 2 in features else np.full(len(names), name_of(path))
    matrix, blocks = csr_array(matrix), []
    for name in chosen_modalities(list(pd.unique(types)), path, options):
        rows = np.flatnonzero(types == name)
        columns = pd.Index(names[rows])
        blocks.append(Block(str(name), str(path), matrix[rows].T, ids, columns, oriented=True))
    return Contents(blocks, notes=[f"{path}: its columns are the barcodes in the file beside it."])


def _beside(path: Path, *kinds: str) -> pd.DataFrame | None:
    prefix, matrix, _ = path.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{kind}.tsv{end}" for kind in kinds for end in ("", ".gz")):
        if matrix and path.with_name(name).is_file():
            return pd.read_table(path.with_name(name), header=None, dtype=str, na_filter=False)
    return None
