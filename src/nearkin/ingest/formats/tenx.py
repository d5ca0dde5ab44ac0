"""Matrix Market, and what 10x Genomics' Cell Ranger, Space Ranger and Xenium write."""

import io
import re
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.ingest.source import BYTES_PER_CELL, BYTES_PER_NAME, Source, check_fits
from nearkin.ingest.table import Table

# These say which sample or guide a cell had, or how well the assay ran, and nothing of the cell.
TAGS = (
    "Multiplexing Capture",
    "CRISPR Guide Capture",
    "Negative Control Probe",
    "Genomic Control",
    "Negative Control Codeword",
    "Unassigned Codeword",
    "Deprecated Codeword",
    "Blank Codeword",
)
# Of Visium HD's bins, 10x advises those of 8 µm.
_BINS = ("square_008um", "binned_outputs/square_008um", "outs/binned_outputs/square_008um")
_MATRICES = (
    "*filtered_feature_bc_matrix.h5",
    "*filtered_feature_bc_matrix/matrix.mtx*",
    "cell_feature_matrix.h5",
    "cell_feature_matrix/matrix.mtx*",
    "*matrix.mtx*",
)
_HDF5_LISTS = ("barcodes", "features/name", "gene_names", "features/feature_type")
_POSITIONS = ["barcode", "in_tissue", "array_row", "array_col", "y", "x"]


def matrix_in(folder: Path) -> Path | None:
    """The matrix of called cells, or of spots under the tissue, in an output folder."""
    for place, pattern in product((".", "outs", "count", *_BINS), _MATRICES):
        found = sorted((folder / place).glob(pattern))
        if len(found) > 1:
            raise InputError(f"{folder} holds {listing(p.name for p in found)}. Name each file.")
        if found:
            return found[0]
    return None


def load_matrix(source: Source) -> Any:
    """The tables of a run, from its folder or its matrix. Any other .mtx file is a bare matrix."""
    path = matrix_in(source.path) or source.path
    if path.suffix.lower() == ".h5":
        return _hdf5_run(source, path)
    matrix = _matrix_market(replace(source, path=path))
    barcodes = _beside(path, "barcodes")
    features = _beside(path, "features", "genes")
    if source.role == "graph" or not (barcodes and features):
        if source.path.is_dir():
            raise InputError(
                f"{path} has no barcodes.tsv and features.tsv beside it. Copy them too."
            )
        return matrix
    if matrix.shape != (len(features[0]), len(barcodes[0])):
        raise InputError(
            f"{source} has shape {matrix.shape}, but the files beside it name {len(features[0])} "
            f"features and {len(barcodes[0])} barcodes. Copy the three again."
        )
    names_and_types = features[1:3] or features  # The first column holds accessions.
    return _tables(source, path, sparse.csc_array(matrix), barcodes[0], *names_and_types)


def _hdf5_run(source: Source, path: Path) -> list[Table]:
    with h5py.File(path) as file:
        # Before its version 3, Cell Ranger named the group after the genome.
        groups = [g for g in file.values() if isinstance(g, h5py.Group) and "barcodes" in g]
        if len(groups) != 1:
            raise InputError(f"{source} is not one matrix of 10x Genomics. Save it as .h5ad.")
        group = groups[0]
        check_fits(group["data"].size * BYTES_PER_CELL, source)
        parts = (group["data"].astype(np.float32)[:], group["indices"][:], group["indptr"][:])
        matrix = sparse.csc_array(parts, tuple(group["shape"]))
        matrix.check_format()  # An index out of range would read stray memory.
        lists = [group[name].asstr()[:] for name in _HDF5_LISTS if name in group]
    return _tables(source, path, matrix, *lists)


def _matrix_market(file: Source) -> Any:
    check_fits(2 * file.size(), file)
    with file.open() as stream:
        text = stream.read()
    n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(text))
    check_fits(2 * n_entries * BYTES_PER_CELL + (n_rows + n_columns) * BYTES_PER_NAME, file)
    return scipy.io.mmread(io.BytesIO(text))


def chosen_modalities(names: list[str], source: Source) -> list[str]:
    """Those that --variable names, or else all but the tags."""
    wanted = source.options.variables
    if not wanted:
        tags = left_out_tags(names, source)
        return [name for name in names if name not in tags]
    chosen = [name for name in names if name in wanted]
    if not chosen:
        raise InputError(
            f"{source} has no modality {listing(wanted)}. Give --variable one of "
            f"{listing(names, LONG_LIST)}."
        )
    return chosen


def left_out_tags(types: list[str], source: Source, are_all: bool = True) -> list[str]:
    """The tags among the types of feature, unless those `are_all` that the file has."""
    tags = [name for name in types if name in TAGS]
    if not tags or (are_all and tags == types):
        return []
    source.note(
        f"left out {listing(tags, len(TAGS))}: tags and controls, which say nothing of a cell."
    )
    return tags


def _tables(
    source: Source, path: Path, matrix: Any, barcodes: Any, names: Any, types: Any = None
) -> list[Table]:
    """A view for each type of feature, and any positions. `matrix` is features by barcodes."""
    read = path.relative_to(source.path) if source.path.is_dir() else path.name
    source.note(f"read {read}, whose columns are the barcodes.")
    source.has_barcodes = True
    counts = matrix.T
    ids = pd.Index(barcodes, dtype=object)
    tables = []
    places = _positions(path.absolute())
    if places is not None:
        inside = places["in_tissue"].reindex(ids).to_numpy() != 0
        if not inside.all():
            source.note(f"left out {(~inside).sum():,} spots that are not under the tissue.")
            counts = counts[inside]
            ids = ids[inside]
        points = places.reindex(ids, columns=["x", "y"])
        tables.append(Table(source, points, ids, role="coordinates", part="positions"))
    types = np.full(len(names), source.name, object) if types is None else types
    for kind in chosen_modalities(list(pd.unique(types)), source):
        own = types == kind
        values = counts if own.all() else counts[:, own]
        tables.append(Table(source, values, ids, pd.Index(names[own]), name=kind))
    return tables


def _positions(matrix: Path) -> pd.DataFrame | None:
    """By barcode, from the files of the same run."""
    is_nested = matrix.name.startswith("matrix.mtx") and matrix.parent.name.endswith("_matrix")
    named = matrix.parent if is_nested else matrix
    xenium = named.with_name("cells.parquet")
    if named.name.startswith("cell_feature_matrix") and xenium.is_file():
        cells = pd.read_parquet(xenium)
        ids = [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells["cell_id"]]
        places = {"x": cells["x_centroid"], "y": cells["y_centroid"], "in_tissue": 1}
        return pd.DataFrame(places).set_axis(ids)
    # In an archive such as GEO, the files of many runs lie together, each with its run's prefix.
    prefix = re.split("filtered_|raw_|matrix.mtx", named.name)[0]
    found = list(named.parent.glob(f"{prefix}tissue_positions*"))
    if not prefix or len(list(named.parent.glob("*filtered_feature_bc_matrix.h5"))) == 1:
        found += named.parent.glob("spatial/tissue_positions*")
    if not found:
        return None
    path = min(found)
    if path.suffix == ".parquet":
        places = pd.read_parquet(path).set_axis(_POSITIONS, axis=1)
    else:  # It has had a header since version 2.
        places = pd.read_csv(path, names=_POSITIONS, dtype=str).query("barcode != 'barcode'")
    return places.set_index("barcode").astype(float)


def _beside(path: Path, *kinds: str) -> list[Any]:
    """The columns of a list that belongs to a matrix.mtx, if there is one."""
    prefix, matrix, _ = path.name.rpartition("matrix.mtx")
    for kind, end in product(kinds, (".tsv", ".tsv.gz")):
        file = path.with_name(prefix + kind + end)
        if matrix and file.is_file():
            return list(pd.read_table(file, header=None, dtype=str, na_filter=False).to_numpy().T)
    return []
