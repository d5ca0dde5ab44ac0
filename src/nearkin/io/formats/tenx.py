"""The matrix.mtx of 10x Genomics, with the lists of barcodes and features beside it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.errors import InputError
from nearkin.io.formats.scverse import chosen_modalities
from nearkin.io.source import Source
from nearkin.io.table import Table


def tenx_tables(matrix: Any, source: Source) -> list[Table]:
    """A view for each type of feature, such as genes and antibodies. None without the lists."""
    barcodes, features = _beside(source.path, "barcodes"), _beside(source.path, "features", "genes")
    if barcodes is None or features is None:
        return []
    if matrix.shape != (len(features), len(barcodes)):
        raise InputError(
            f"{source} has shape {matrix.shape}, but the files beside it name {len(features)} "
            f"features and {len(barcodes)} barcodes. Copy the three again."
        )
    ids, names = pd.Index(barcodes[0].to_numpy()), features.get(1, features[0]).to_numpy()
    types = features[2].to_numpy() if 2 in features else np.full(len(names), source.name)
    source.note("its columns are the barcodes in the file beside it.")
    matrix = csr_array(matrix)
    return [
        Table(source, matrix[types == kind].T, ids, pd.Index(names[types == kind]), name=str(kind))
        for kind in chosen_modalities(list(pd.unique(types)), source)
    ]


def _beside(path: Path, *kinds: str) -> pd.DataFrame | None:
    prefix, matrix, _ = path.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{kind}.tsv{end}" for kind in kinds for end in ("", ".gz")):
        if matrix and path.with_name(name).is_file():
            return pd.read_table(path.with_name(name), header=None, dtype=str, na_filter=False)
    return None
