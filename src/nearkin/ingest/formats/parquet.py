"""A Parquet file, or a folder of them as one table, which comes in blocks if it is large."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nearkin.data.dataset import Array
from nearkin.data.errors import SHORT_LIST, InputError, import_extra, listing
from nearkin.ingest.columns.parsing import as_ids
from nearkin.ingest.columns.vectorizer import spread_vectors
from nearkin.ingest.inference.raw_tables import id_position
from nearkin.ingest.metadata import as_sheet
from nearkin.ingest.names import are_bookkeeping
from nearkin.ingest.source import BYTES_PER_CELL, Source, check_fits
from nearkin.ingest.table import Table

FOLDER_BYTES = 1 << 28  # A smaller folder is read whole.
HEAD_ROWS = 1000
FLOAT64_BYTES = 8
FLOAT32_BITS = 32
_NUMBER_TYPES = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_boolean,
    pa.types.is_decimal,
)
_INDEX_NAMES = ("__index_level_0__", "__null_dask_index__")


def load_parquet(source: Source) -> Table | list[Table]:
    dataset = open_parquet(source)
    source.assume(header=True)
    n_rows = dataset.count_rows()
    head = dataset.head(HEAD_ROWS)
    widths = _number_widths(head)
    is_large = source.options.backed or FLOAT64_BYTES * n_rows * sum(widths.values()) > FOLDER_BYTES
    if is_large and n_rows and source.path.is_dir() and source.role == "features":
        return _in_blocks(dataset, as_table(head, source), widths)
    check_fits(n_rows * len(dataset.schema) * BYTES_PER_CELL, source)
    return as_table(dataset.to_table(), source)


def parquet_files(folder: Path) -> list[str]:
    """In the order of their numbers, without a writer's own, such as Spark's _temporary/."""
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
    files = parquet_files(source.path)
    base = source.path.resolve().as_posix()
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


def row_groups(dataset: Any) -> list[Any]:
    return [group for file in dataset.get_fragments() for group in file.split_by_row_group()]


def as_table(stored: pa.Table, source: Source) -> Table:
    """With a stored index as its first columns, and a column for each element of a list."""
    # As floats, long ids with a gap among them would lose digits.
    frame = stored.to_pandas(integer_object_nulls=True, date_as_object=False)
    # Unnamed row numbers are what pandas leaves behind after a filter or a shuffle.
    is_leftover = frame.index.dtype.kind == "i" and frame.index.name in (None, *_INDEX_NAMES)
    names = [name or "" for name in frame.index.names]
    frame = frame.reset_index(drop=is_leftover, names=names, allow_duplicates=True)
    frame = spread_vectors(frame).rename(columns=str)
    return Table(source, frame, columns=frame.columns, oriented=False)


def _number_widths(head: pa.Table) -> dict[str, int]:
    """How many numbers a cell holds, for each column of numbers or of lists of them."""
    widths = {}
    for name, cells in zip(head.column_names, head.columns, strict=True):
        if any(is_type(_element_type(cells)) for is_type in _NUMBER_TYPES):
            widths[name] = _longest(cells) if _are_lists(cells) else 1
    return widths


def _are_lists(cells: Any) -> bool:
    return pa.types.is_nested(cells.type) and hasattr(cells.type, "value_type")


def _element_type(cells: Any) -> Any:
    return cells.type.value_type if _are_lists(cells) else cells.type


def _longest(lists: Any) -> int:
    return pc.max(pc.list_value_length(lists)).as_py() or 0


def _in_blocks(dataset: Any, head: Table, widths: dict[str, int]) -> list[Table]:
    """The numbers as a Dask array. The other columns are read whole, as its ids and its sheet."""
    source = head.source
    options = head.options
    import_extra("dask", f"Reading {source} in blocks")
    import dask.array as da
    from dask import delayed

    position = id_position(head)
    key = [] if position is None else [head.names[position] or _INDEX_NAMES[0]]
    names = pd.Index(dataset.schema.names).difference([*key, *_INDEX_NAMES], sort=False)
    is_aside = names.isin([*options.roles.values(), *options.ignore_columns])
    is_aside |= are_bookkeeping(names)
    widths = {name: widths[name] for name in names[~is_aside] if name in widths}
    if options.transpose or names.isin(options.category_columns).any() or not widths:
        raise InputError(
            f"{source} is read in blocks, so it cannot be transposed, and only its columns of "
            "numbers are fitted. Pass any categories in a file of their own, with the ids."
        )
    columns = [n if w == 1 else f"{n}_{i}" for n, w in widths.items() for i in range(w)]
    n_bits = max(_element_type(dataset.schema.field(name)).bit_width for name in widths)
    dtype = "f4" if n_bits <= FLOAT32_BITS else "f8"
    shared = delayed((dataset.schema, widths), traverse=False)
    chunks = [
        da.from_delayed(delayed(_row_group)(group, shared, dtype), (n_rows, len(columns)), dtype)
        for group in row_groups(dataset)
        if (n_rows := group.row_groups[0].num_rows)
    ]
    aside = [name for name in names if name not in widths]
    sheet = dataset.to_table(key + aside).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    ids = pd.Index(as_ids(sheet.pop(*key)), dtype=object) if key else None
    view = Table(source, da.concatenate(chunks), ids, pd.Index(columns))
    if aside:
        view.note(
            f"left out {listing(aside, SHORT_LIST)}: in blocks, only measured numbers are fitted."
        )
    return [view, as_sheet(view, sheet)]


def _row_group(group: Any, shared: tuple[pa.Schema, dict[str, int]], dtype: str) -> Array:
    """Rows by numbers. A short list ends in gaps."""
    schema, widths = shared
    table = group.to_table(schema, columns=list(widths), use_threads=False)
    blocks = []
    for (name, width), cells in zip(widths.items(), table.columns, strict=True):
        if _are_lists(cells):
            if _longest(cells) > width:
                raise InputError(f"Column {name!r}: later lists are longer than the first ones.")
            padded = pc.list_slice(cells, 0, width, return_fixed_size_list=True)
            cells = padded.combine_chunks().values
        blocks.append(np.reshape(cells.cast(dtype, safe=False), (-1, width)).T)
    return np.vstack(blocks).T
