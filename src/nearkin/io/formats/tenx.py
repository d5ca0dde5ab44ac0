"""What 10x Genomics' Cell Ranger, Space Ranger and Xenium write: a folder, or its matrix."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table

# These say which sample or guide a cell had, or how well the assay ran, and nothing of the cell.
TAGS = (
    *("Multiplexing Capture", "CRISPR Guide Capture", "Negative Control Probe", "Genomic Control"),
    *("Negative Control Codeword", "Unassigned Codeword", "Deprecated Codeword", "Blank Codeword"),
)
# Of Visium HD's bins, 10x advises those of 8 µm.
_BINS = ("square_008um", "binned_outputs/square_008um", "outs/binned_outputs/square_008um")
_FOLDERS = (".", "outs", "count", *_BINS)
_MATRICES = (
    *("*filtered_feature_bc_matrix.h5", "*filtered_feature_bc_matrix/matrix.mtx*"),
    *("cell_feature_matrix.h5", "cell_feature_matrix/matrix.mtx*", "*matrix.mtx*"),
)
_POSITIONS = ["barcode", "in_tissue", "array_row", "array_col", "y", "x"]


def matrix_in(folder: Path) -> Path | None:
    """The matrix of called cells, or of spots under the tissue, in an output folder."""
    for place, pattern in ((place, pattern) for place in _FOLDERS for pattern in _MATRICES):
        if len(found := sorted((folder / place).glob(pattern))) > 1:
            raise InputError(f"{folder} holds {listing(p.name for p in found)}. Name each file.")
        if found:
            return found[0]
    return None


def load_hdf5(source: Source, path: Path) -> list[Table]:
    with h5py.File(path) as file:
        # Before its version 3, Cell Ranger named the group after the genome.
        groups = [g for g in file.values() if isinstance(g, h5py.Group) and "barcodes" in g]
        if len(groups) != 1 or "indptr" not in groups[0]:
            raise InputError(
                f"{source} is HDF5, but not one matrix of 10x Genomics. If it is an AnnData, end "
                "its name in .h5ad; otherwise save it as one."
            )
        (group,) = groups
        check_fits(group["data"].size * BYTES_PER_CELL, source)
        parts = (group["data"].astype(np.float32), group["indices"], group["indptr"])
        matrix = sparse.csc_array(tuple(part[:] for part in parts), tuple(group["shape"]))
        matrix.check_format()  # An index out of range would be read from stray memory.
        names = ("barcodes", "features/name", "gene_names", "features/feature_type")
        barcodes, *features = (group[name].asstr()[:] for name in names if name in group)
    return _tables(matrix, barcodes, source, path, *features)


def listed_tables(matrix: Any, source: Source, path: Path) -> list[Table]:
    """Of a matrix.mtx with its lists of barcodes and features beside it. None without those."""
    barcodes, features = _beside(path, "barcodes"), _beside(path, "features", "genes")
    if barcodes is None or features is None:
        return []
    if matrix.shape != (len(features), len(barcodes)):
        raise InputError(
            f"{source} has shape {matrix.shape}, but the files beside it name {len(features)} "
            f"features and {len(barcodes)} barcodes. Copy the three again."
        )
    names = features.get(1, features[0]).to_numpy()
    types = features[2].to_numpy() if 2 in features else None
    return _tables(sparse.csc_array(matrix), barcodes[0].to_numpy(), source, path, names, types)


def chosen_modalities(names: list[str], source: Source) -> list[str]:
    if not (wanted := source.options.variables):
        if set(names) - set(TAGS) and (tags := [name for name in names if name in TAGS]):
            note_tags(tags, source)
            return [name for name in names if name not in tags]
        return names
    if not (chosen := [name for name in names if name in wanted]):
        raise InputError(
            f"{source} has no modality {listing(wanted)}. Give --variable one of "
            f"{listing(names, 20)}."
        )
    return chosen


def note_tags(types: Iterable[str], source: Source) -> None:
    source.note(f"left out {listing(types, 8)}: tags and controls, which say nothing of a cell.")


def _tables(
    matrix: Any, barcodes: Array, source: Source, path: Path, names: Array, types: Any = None
) -> list[Table]:
    """A view for each type of feature, such as genes and antibodies, and any positions."""
    inside = f"read {path.relative_to(source.path)}, whose" if path != source.path else "its"
    source.note(f"{inside} columns are the barcodes.")
    source.has_barcodes = True
    counts, ids, tables = matrix.T, pd.Index(barcodes, dtype=object), []
    if (places := _positions(path)) is not None:
        places = places.reindex(ids)
        if (outside := (places["in_tissue"] == 0).to_numpy()).any():
            source.note(f"left out {outside.sum():,} spots that are not under the tissue.")
            counts, ids, places = counts[~outside], ids[~outside], places[~outside]
        tables.append(Table(source, places[["x", "y"]], ids, role="coordinates", part="positions"))
    types = np.full(len(names), source.name) if types is None else types
    for kind in chosen_modalities(list(map(str, pd.unique(types))), source):
        own = counts if (types == kind).all() else counts[:, types == kind]
        tables.append(Table(source, own, ids, pd.Index(names[types == kind]), name=kind))
    return tables


def _positions(matrix: Path) -> pd.DataFrame | None:
    """By barcode, from the files of the same run."""
    matrix = matrix.absolute()
    is_nested = matrix.name.startswith("matrix.mtx") and matrix.parent.name.endswith("_matrix")
    named = matrix.parent if is_nested else matrix
    if named.name.startswith("cell_feature_matrix") and named.with_name("cells.parquet").is_file():
        cells = pd.read_parquet(named.with_name("cells.parquet"))
        ids = [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells["cell_id"]]
        places = {"x": cells["x_centroid"], "y": cells["y_centroid"], "in_tissue": 1}
        return pd.DataFrame(places).set_axis(ids)
    # In an archive such as GEO, the files of many runs lie together, each with its run's prefix.
    prefix = named.name.split("filtered_")[0].split("raw_")[0].split("matrix.mtx")[0]
    beside = [*named.parent.glob("*tissue_positions*"), *named.parent.glob("spatial/tissue_pos*")]
    is_alone = len([*named.parent.glob("*filtered_feature_bc_matrix.h5")]) == 1
    for path in sorted(beside):
        if path.name.startswith(f"{prefix}tissue_") or (is_alone and path.parent.name == "spatial"):
            if path.suffix == ".parquet":
                places = pd.read_parquet(path).set_axis(_POSITIONS, axis=1)
            else:  # It has had a header since version 2.
                places = pd.read_csv(path, names=_POSITIONS, dtype=str).query(
                    "barcode != 'barcode'"
                )
            return places.set_index("barcode").astype(float)
    return None


def _beside(path: Path, *kinds: str) -> pd.DataFrame | None:
    prefix, matrix, _ = path.name.rpartition("matrix.mtx")
    for name in (f"{prefix}{kind}.tsv{end}" for kind in kinds for end in ("", ".gz")):
        if matrix and path.with_name(name).is_file():
            return pd.read_table(path.with_name(name), header=None, dtype=str, na_filter=False)
    return None
