"""Inputs that are read a block of rows at a time, as tables whose values are Dask arrays."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nearkin.data.cells import as_ids
from nearkin.data.errors import InputError
from nearkin.data.names import are_bookkeeping
from nearkin.data.wording import listing
from nearkin.io.formats import lazy
from nearkin.io.formats.scverse import annotated_tables, chosen_modalities
from nearkin.io.inference.roles import as_sheet
from nearkin.io.inference.tables import id_position
from nearkin.io.source import BYTES_PER_CELL, Source, hdf5_cells, memory
from nearkin.io.table import Table

_INDEX_NAMES = ("__index_level_0__", "__null_dask_index__")


def comes_in_blocks(source: Source) -> bool:
    """A Zarr store, a Parquet folder, and an .h5ad or .h5mu that is too large or asked to be."""
    if source.path.is_dir():
        return _is_zarr(source) or bool(lazy.parquet_files(source.path))
    if source.suffix not in (".h5ad", ".h5mu") or not h5py.is_hdf5(source.path):
        return False
    with h5py.File(source.path) as file:
        return source.options.backed or hdf5_cells(file) * BYTES_PER_CELL > memory()


def load_blocks(source: Source) -> list[Table]:
    if source.path.is_dir() and not _is_zarr(source):
        return _parquet_tables(source)
    data = (lazy.open_zarr if source.path.is_dir() else lazy.open_hdf5)(source.path)
    if not isinstance(data, dict):
        return annotated_tables(data, source)
    return [
        Table(source, data[name], name=name, part=name, oriented=not source.options.transpose)
        for name in chosen_modalities(list(data), source)
    ]


def _is_zarr(source: Source) -> bool:
    return any((source.path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def _parquet_tables(source: Source) -> list[Table]:
    """The numbers as a view. The other columns are read whole, as its ids and its sheet."""
    files, options = lazy.parquet_files(source.path), source.options
    schema = pq.read_schema(files[0])
    for file in files[1:]:
        if odd := set(schema.names) ^ set(pq.read_schema(file).names):
            raise InputError(
                f"{source}: {file.name} and {files[0].name} differ in the columns "
                f"{listing(sorted(odd))}. A folder is one table: give each view its own."
            )
    if options.transpose:
        raise InputError(f"{source}: a Parquet folder cannot be transposed. Make the samples rows.")

    def read(names: list[str]) -> pd.DataFrame:
        parts = [pq.read_table(file, columns=names, partitioning=None) for file in files]
        joined = pa.concat_tables(parts, promote_options="permissive")
        return joined.to_pandas(ignore_metadata=True, integer_object_nulls=True)

    key = _id_column(source, files, schema)
    names = [name for name in schema.names if name not in (key, *_INDEX_NAMES)]
    flagged = (*options.roles.values(), *options.ignore_columns)
    words = [name for name in names if not _is_number(schema.field(name).type)]
    by_name = pd.Index(names)[are_bookkeeping(names)]
    aside = list(dict.fromkeys([*words, *by_name, *(name for name in names if name in flagged)]))
    if wanted := set(options.category_columns) & set(names):
        raise InputError(
            f"{source}: categories such as {listing(wanted)} are not fitted from a Parquet folder. "
            "Pass them in a file of their own, with the ids."
        )
    if not (numbers := [name for name in names if name not in aside]):
        raise InputError(f"{source} has no column of numbers. Leave it out.")
    is_single = all(schema.field(name).type.bit_width <= 32 for name in numbers)
    values = lazy.open_parquet(files, numbers, np.float32 if is_single else np.float64)
    ids = None if key is None else pd.Index(as_ids(read([key])[key]), dtype=object)
    table = Table(source, values, ids, pd.Index(numbers))
    if not aside:
        return [table]
    table.note(f"{listing(aside, 10)} left out of the features: a folder is fitted on its numbers.")
    return [table, as_sheet(table, read(aside))]


def _id_column(source: Source, files: list[Path], schema: pa.Schema) -> str | None:
    """An index that pandas stored, unless it only numbers the rows; else as in any table."""
    index = [] if source.options.id_column else (schema.pandas_metadata or {}).get("index_columns")
    for field in (field for field in schema if field.name in (index or [])):
        if field.name not in _INDEX_NAMES or not _is_number(field.type):
            return field.name
    names = [name for name in schema.names if name not in _INDEX_NAMES]
    for file in files:
        with pq.ParquetFile(file) as opened:
            if (batch := next(opened.iter_batches(1000, columns=names), None)) is not None:
                head = batch.to_pandas(ignore_metadata=True)
                position = id_position(Table(source, head, columns=head.columns))
                return None if position is None else names[position]
    raise InputError(f"{source} has no rows of data. Export it again.")


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
