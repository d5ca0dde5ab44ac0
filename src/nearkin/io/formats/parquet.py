"""A Parquet file, or a folder of them as one table."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError, import_extra
from nearkin.data.frames import spread_vectors
from nearkin.data.wording import listing
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table


def load_parquet(source: Source) -> Table:
    dataset = open_parquet(source)
    check_fits(dataset.count_rows() * len(dataset.schema) * BYTES_PER_CELL, source)
    frame = as_frame(dataset.to_table())
    return Table(source, frame, columns=frame.columns, oriented=False)


def as_frame(table: pa.Table) -> pd.DataFrame:
    """With a stored index as its first columns, and a column for each element of a list."""
    # As floats, long ids with a gap among them would lose digits.
    frame = table.to_pandas(integer_object_nulls=True, date_as_object=False)
    index = frame.index
    # Unnamed row numbers are what pandas leaves behind after a filter or a shuffle.
    is_leftover = index.dtype.kind == "i" and index.name in (None, "__null_dask_index__")
    frame = frame.reset_index(
        drop=is_leftover, names=[name or "" for name in index.names], allow_duplicates=True
    )
    return spread_vectors(frame).rename(columns=str)


def parquet_files(folder: Path) -> list[str]:
    """In the order of their numbers, which puts part.2 before part.10.

    Names that start with "_" or "." are a writer's own, as Spark's _temporary/ is.
    """
    import pyarrow.dataset as ds

    def order(path: str) -> list[Any]:
        return [int(run) if run.isdecimal() else run for run in re.split(r"(\d+)", path)]

    files = ds.dataset(folder.resolve(), schema=pa.schema([])).files
    return sorted((file for file in files if file.endswith((".parquet", ".pq"))), key=order)


def open_parquet(source: Source) -> Any:
    """An Arrow data set. Subfolders named COLUMN=VALUE, as Hive's are, give further columns."""
    import pyarrow.dataset as ds

    if source.path.is_file():
        return ds.dataset(source.path)
    files, base = parquet_files(source.path), source.path.resolve().as_posix()
    dataset = ds.dataset(files, partitioning="hive", partition_base_dir=base)
    schemas = [fragment.physical_schema for fragment in dataset.get_fragments()]
    for file, schema in zip(files, schemas, strict=True):
        if odd := set(schema.names) ^ set(schemas[0].names):
            raise InputError(
                f"{source}: {Path(file).name} and {Path(files[0]).name} differ in the columns "
                f"{listing(sorted(odd))}. A folder is one table: give each view its own."
            )
    schema = pa.unify_schemas([dataset.schema, *schemas], promote_options="permissive")
    return ds.dataset(files, schema, partitioning="hive", partition_base_dir=base)


def number_widths(head: pa.Table) -> dict[str, int | None]:
    """The columns of numbers, each with None, or with the length of its lists."""
    widths: dict[str, int | None] = {}
    for field in head.schema:
        is_list = pa.types.is_nested(field.type) and hasattr(field.type, "value_type")
        kind = field.type.value_type if is_list else field.type
        tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
        if any(test(kind) for test in tests):
            lengths = pc.list_value_length(head[field.name]) if is_list else None
            widths[field.name] = None if lengths is None else pc.max(lengths).as_py() or 0
    return widths


def lazy_numbers(dataset: Any, widths: dict[str, int | None], source: Source) -> Any:
    """These columns as a Dask array, with a chunk for each row group."""
    import_extra("dask", f"Reading {source} in blocks")
    import dask.array as da
    from dask import delayed

    kinds = [dataset.schema.field(name).type for name in widths]
    is_single = all(getattr(kind, "value_type", kind).bit_width <= 32 for kind in kinds)
    dtype, n_columns = (
        np.float32 if is_single else float,
        sum(w or w is None for w in widths.values()),
    )
    shared, chunks = delayed((dataset.schema, widths), traverse=False), []
    for file in dataset.get_fragments():
        for group in file.split_by_row_group():
            if n_rows := group.row_groups[0].num_rows:
                task = delayed(_row_group)(group, shared, dtype)
                chunks.append(da.from_delayed(task, (n_rows, n_columns), dtype))
    return da.concatenate(chunks)


def _row_group(group: Any, shared: tuple[pa.Schema, dict[str, int | None]], dtype: Any) -> Array:
    schema, widths = shared
    table, columns = group.to_table(schema, columns=list(widths), use_threads=False), []
    for name, width in widths.items():
        cells = table[name]
        if width is None:
            columns.append(_floats(cells, dtype)[None])
            continue
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        if lengths.max() > width:
            raise InputError(
                f"Column {name!r}: some lists are longer than those of the first rows."
            )
        block = np.full((len(cells), width), np.nan, dtype)
        block[np.arange(width) < lengths[:, None]] = _floats(pc.list_flatten(cells), dtype)
        columns.append(block.T)
    return np.vstack(columns).T


def _floats(cells: Any, dtype: Any) -> Array:
    return cells.cast(pa.from_numpy_dtype(dtype), safe=False).to_numpy()
