"""Folders, and inputs that are read a block of rows at a time, as tables of Dask arrays."""

import h5py
import pandas as pd

from nearkin.data.cells import as_ids
from nearkin.data.errors import InputError
from nearkin.data.names import are_bookkeeping
from nearkin.data.wording import listing
from nearkin.io.formats import lazy, parquet, scverse, tenx
from nearkin.io.inference.roles import as_sheet
from nearkin.io.inference.tables import id_position
from nearkin.io.source import BYTES_PER_CELL, Source, hdf5_cells, memory
from nearkin.io.table import Table

FOLDER_BYTES = 1 << 28  # A smaller Parquet folder is read whole.
HEAD_ROWS = 1000
_INDEX_NAMES = ("__index_level_0__", "__null_dask_index__")


def folder_format(source: Source) -> str:
    """The suffix of the format that a folder holds."""
    folder = source.path
    if any((folder / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup")):
        return ".zarr"
    if tenx.matrix_in(folder):
        return ".h5"
    files = parquet.parquet_files(folder)
    if source.role == "features" and any("tissue_positions" in file for file in files):
        raise InputError(
            f"{folder} holds positions from Space Ranger, but no filtered_feature_bc_matrix. Name "
            "the folder that has both it and spatial/, such as binned_outputs/square_016um."
        )
    if not files:
        raise InputError(
            f"{folder} is a folder, but not of Zarr, Parquet or 10x Genomics. Name its files."
        )
    return ".parquet"


def comes_in_blocks(source: Source) -> bool:
    """A Zarr store, and a Parquet folder, .h5ad or .h5mu that is large or is asked to."""
    if source.suffix == ".parquet" and source.path.is_dir() and source.role == "features":
        dataset = parquet.open_parquet(source)
        widths = parquet.number_widths(dataset.head(HEAD_ROWS)).values()
        n_cells = dataset.count_rows() * sum(width or 1 for width in widths)
        return source.options.backed or 8 * n_cells > FOLDER_BYTES
    if source.suffix not in (".h5ad", ".h5mu") or not h5py.is_hdf5(source.path):
        return source.suffix == ".zarr" and source.path.is_dir()
    with h5py.File(source.path) as file:
        return source.options.backed or hdf5_cells(file) * BYTES_PER_CELL > memory()


def load_blocks(source: Source) -> list[Table]:
    if source.suffix == ".parquet":
        return _parquet_tables(source)
    if source.suffix != ".zarr":
        return scverse.load_annotated(source, in_blocks=True)
    root = lazy.open_zarr(source)
    if hasattr(root, "arrays") and "obs" in root:
        return scverse.annotated_tables(scverse.Stored(root, source, in_blocks=True))
    arrays = dict(sorted(root.arrays())) if hasattr(root, "arrays") else {"": root}
    names = [name for name, array in arrays.items() if array.ndim == 2]
    oriented = not source.options.transpose
    return [
        Table(source, lazy.lazy_matrix(arrays[n], source), name=n, part=n, oriented=oriented)
        for n in tenx.chosen_modalities(names, source)
    ]


def _parquet_tables(source: Source) -> list[Table]:
    """The numbers as a view. The other columns are read whole, as its ids and its sheet."""
    dataset, options = parquet.open_parquet(source), source.options
    if options.transpose:
        raise InputError(f"{source} is read in blocks, and cannot be transposed.")
    if not (head := dataset.head(HEAD_ROWS)).num_rows:
        raise InputError(f"{source} has no rows of data. Export it again.")

    def read(names: list[str]) -> pd.DataFrame:
        return dataset.to_table(names).to_pandas(ignore_metadata=True, integer_object_nulls=True)

    first = parquet.as_frame(head)
    position = id_position(Table(source, first, columns=first.columns))
    key = None if position is None else first.columns[position] or _INDEX_NAMES[0]
    names = pd.Index(head.column_names).difference([key, *_INDEX_NAMES], sort=False)
    if wanted := set(options.category_columns) & set(names):
        raise InputError(
            f"{source} is read in blocks, where categories such as {listing(wanted)} are not "
            "fitted. Pass them in a file of their own, with the ids."
        )
    flagged = names.isin([*options.roles.values(), *options.ignore_columns])
    widths = parquet.number_widths(head.select(list(names[~flagged & ~are_bookkeeping(names)])))
    if not widths:
        raise InputError(f"{source} has no column of numbers. Leave it out.")
    columns = [
        name if width in (None, 1) else f"{name}_{element}"
        for name, width in widths.items()
        for element in range(1 if width is None else width)
    ]
    ids = None if key is None else pd.Index(as_ids(read([key])[key]), dtype=object)
    table = Table(source, parquet.lazy_numbers(dataset, widths, source), ids, pd.Index(columns))
    if not (aside := [name for name in names if name not in widths]):
        return [table]
    table.note(
        f"{listing(aside, 10)} left out of the features: in blocks, only numbers are fitted."
    )
    return [table, as_sheet(table, read(aside))]
