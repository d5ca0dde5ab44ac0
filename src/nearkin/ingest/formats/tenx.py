"""Matrix Market with the tables that name its sides, and the output folders of 10x Genomics."""

import csv
import io
import re
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.ingest.columns.parsing import as_ids, has_digit
from nearkin.ingest.formats.delimited import load_text
from nearkin.ingest.inference.raw_tables import from_table
from nearkin.ingest.names import matches
from nearkin.ingest.read_options import ReadOptions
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
    "*cell_feature_matrix.h5",
    "*.mtx*",
)
# What the tables of a matrix's two sides are called.
_CELLS = "barcodes?|cells?|cell_?(ids|names|info|annotations?)|meta(data)?|obs|samples|colnames"
_FEATURES = "(features?|genes?|peaks)(_?(ids|names|info|annotations?|metadata))?|var|rownames"
_TEXT = r"\.(tsv|csv|txt)(\.(gz|bz2|xz))?"
_HDF5_LISTS = ("barcodes", "features/name", "gene_names", "features/feature_type")
_POSITIONS = ["barcode", "in_tissue", "array_row", "array_col", "y", "x"]


def matrix_in(folder: Path) -> Path | None:
    """The matrix of called cells, or of spots under the tissue, in an output folder."""
    for place, pattern in product((".", "outs", "count", "DGE_filtered", *_BINS), _MATRICES):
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
    if source.role == "graph":
        return matrix
    of_features = _beside(path, _FEATURES)
    of_cells = [file for file in _beside(path, _CELLS) if file not in of_features]
    is_run = source.path.is_dir() or any("barcodes" in file.name for file in of_cells)
    if source.options.fitted and not source.options.fitted_columns and not is_run:
        return matrix  # The model knows its columns only by position.
    # A square matrix has its features as rows, as those of 10x Genomics have.
    for counts in (matrix, matrix.T):
        features = _side(of_features, counts.shape[0], source)
        cells = features and _side(of_cells, counts.shape[1], source)
        if features and cells:
            return _named_run(source, path, sparse.csc_array(counts), cells, features)
    if is_run:
        raise InputError(
            f"{path} has shape {matrix.shape}, but no barcodes.tsv and features.tsv of those "
            "lengths beside it, nor tables such as cells.csv and genes.csv. Copy the three again, "
            "or move the matrix to another folder to read it without names."
        )
    return matrix


def _beside(matrix: Path, names: str) -> list[Path]:
    """The tables so named in its folder. Those that start most as it does are of its own run."""
    pattern = re.compile(rf"(?i)(.*[\W_])?({names})([\W_](un)?filtered)?{_TEXT}")
    found = [file for file in sorted(matrix.parent.iterdir()) if pattern.fullmatch(file.name)]
    starts = [matrix.name[: mark.start()] for mark in re.finditer(r"^|(?<=[\W_])", matrix.name)]
    runs = ([file for file in found if file.name.startswith(start)] for start in starts[::-1])
    return next(filter(None, runs), [])


def _side(files: list[Path], length: int, source: Source) -> Table | None:
    """The first of the tables that has so many rows, with or without a header."""
    for path in files:
        file = Source(path, "sheet", ReadOptions(header=True, encoding=source.options.encoding))
        lines = filter(None, file.whole().decode(file.encoding).splitlines())
        rows = list(csv.reader(lines, delimiter="," if file.suffix == ".csv" else "\t"))
        if len(rows) == length:
            return Table(file, pd.DataFrame(rows))
        # A first line that looks like the second is one row too many, and no header.
        looks = {(len(row[0]), has_digit(row[0])) for row in rows[:2]}
        if len(rows) == length + 1 and len(looks) > 1:
            return load_text(file)
    return None


def _named_run(source: Source, path: Path, matrix: Any, cells: Table, features: Table) -> Any:
    """The tables of a matrix of features by cells. What else is said of the cells is a sheet."""
    source.note(f"its names are from {cells} and {features}.")
    columns = features.values.to_numpy().T
    if features.columns is None:
        names_and_types = list(columns[1:3]) or columns  # The first column holds accessions.
    else:
        names = columns[matches(features.names, "(?i)symbol|name").argmax()]
        names = np.where(as_ids(names) == "", columns[0], names)
        names_and_types = [as_ids(names), *columns[matches(features.names, "^feature_types?$")]]
    barcodes = as_ids(cells.values.iloc[:, 0])
    sheets = []
    if cells.columns is not None and cells.n_columns > 1:
        sheet = from_table(cells, cells.source)[0]
        barcodes = barcodes if sheet.ids is None else sheet.ids.to_numpy()
        part = cells.source.path.name
        sheets.append(replace(sheet, source=source, ids=pd.Index(barcodes), part=part))
    return [*_tables(source, path, matrix, barcodes, *names_and_types), *sheets]


def _hdf5_run(source: Source, path: Path) -> list[Table]:
    import h5py  # Slow to import.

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
    if source.path.is_dir():
        source.note(f"read {path.relative_to(source.path)}.")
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
    # In an archive such as GEO, the files of many runs lie together, each with its run's prefix.
    prefix = re.split("filtered_|raw_|cell_feature_|matrix.mtx", named.name)[0]
    for path in sorted(named.parent.glob(f"{prefix}cells.*"), reverse=True):
        file = Source(path, "coordinates", ReadOptions())
        if file.suffix in (".parquet", ".csv"):
            with file.open() as stream:
                cells = (pd.read_csv if file.suffix == ".csv" else pd.read_parquet)(stream)
            if {"cell_id", "x_centroid", "y_centroid"} <= set(cells):  # As Xenium writes them.
                ids = cells["cell_id"].to_numpy(str)  # They may be bytes or numbers.
                places = {"x": cells["x_centroid"], "y": cells["y_centroid"], "in_tissue": 1}
                return pd.DataFrame(places).set_axis(ids)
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
