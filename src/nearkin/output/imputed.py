"""A filled view and the mask of what was filled, as CSV or Parquet, a block of rows at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from nearkin.data.dataset import Array, View
from nearkin.data.matrices import row_slices
from nearkin.data.reading import TableReading
from nearkin.data.wording import as_text
from nearkin.ingest.columns.filling import Blocks, fill_table, gaps, gathered
from nearkin.ingest.frames import unique_names
from nearkin.output.results import append_frame, append_numbers, with_ids

# For some rows: their ids, their cells, and which of those were filled.
Parts: TypeAlias = Iterable[tuple[pd.Index, pd.DataFrame, Array]]

_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_STEM = 50
_GROUP_CELLS = 1 << 25


def file_stems(view_names: Iterable[str]) -> dict[str, str]:
    """A name for each view that, with its mask's, is safe and distinct on any file system."""
    stems = {}
    taken = set[str]()
    for name in view_names:
        stem = re.sub(r"[^\w.-]+", "_", name)[:_LONGEST_STEM].strip(".-") or "view"
        if _DEVICE_NAMES.match(stem):
            stem = f"_{stem}"
        while taken & (pair := {stem.casefold(), f"{stem.casefold()}.mask"}):
            stem += "_"
        taken |= pair
        stems[name] = stem
    return stems


def mask_path(path: Path) -> Path:
    return path.with_suffix(f".mask{path.suffix}")


def matrix_parts(ids: pd.Index, view: View, blocks: Blocks, are_tall: bool) -> Parts:
    """A view that was a matrix in its file, and so may be far larger than memory when dense."""
    names = pd.Index(view.columns or list(map(str, range(view.values.shape[1]))))
    for rows, filled in _regrouped(blocks) if are_tall else blocks:
        yield ids[rows], pd.DataFrame(filled, columns=names), gaps(view, rows) & ~np.isnan(filled)


def table_parts(
    ids: pd.Index, view: View, blocks: Blocks, given: pd.DataFrame, table: TableReading
) -> Parts:
    """A view within the table that it was read from, which is indexed by id."""
    filled = gathered(blocks, len(ids))
    frame, mask = fill_table(given, given.index.get_indexer(ids), view, filled, table)
    for rows in row_slices(len(frame), frame.shape[1], _GROUP_CELLS):
        yield ids[rows], frame.iloc[rows], mask[rows]


def write_csv(path: Path, parts: Parts, raw: bool) -> None:
    """The table, and beside it 1 for each filled cell."""
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as table, mask_path(path).open("wb") as mask:
        for ids, cells, are_filled in parts:
            names = list(cells.columns)
            dtypes = set(cells.dtypes)
            if dtypes in ({np.dtype("f4")}, {np.dtype("f8")}):
                append_numbers(table, ids, names, cells.to_numpy(), raw)
            else:
                append_frame(table, with_ids(ids, _with_dates_as_text(cells)), raw)
            append_numbers(mask, ids, names, are_filled, raw)


def write_parquet(path: Path, parts: Parts) -> None:
    """As `write_csv`, with types, and with text as it is."""
    path.parent.mkdir(exist_ok=True)
    with _parquet(path) as table, _parquet(mask_path(path)) as mask:
        for ids, cells, are_filled in parts:
            own = pa.array(ids.to_numpy())
            header = unique_names(["id", *cells.columns])
            table([own, *(_typed(column) for _, column in cells.items())], header)
            mask([own, *np.asfortranarray(are_filled).T], header)


def _with_dates_as_text(cells: pd.DataFrame) -> pd.DataFrame:
    """pandas leaves the time out of a column of whole days."""
    cells = cells.copy(deep=False)
    for position in np.flatnonzero([dtype.kind == "M" for dtype in cells.dtypes]):
        dates = cells.iloc[:, position]
        cells.isetitem(position, dates.astype(str).where(dates.notna()))
    return cells


def _typed(column: pd.Series) -> pa.Array:
    is_words = column.dtype == object and infer_dtype(column) != "decimal"
    return pa.array(as_text(column), pa.string()) if is_words else pa.array(column)


def _regrouped(blocks: Blocks) -> Iterator[tuple[slice, Array]]:
    """Each column of each row group has a fixed cost, so a wide table needs tall blocks."""
    start = 0
    group = []
    for rows, block in blocks:
        group.append(block)
        if (rows.stop - start) * block.shape[1] >= _GROUP_CELLS:
            yield slice(start, rows.stop), np.vstack(group)
            start = rows.stop
            group = []
    if group:
        yield slice(start, None), np.vstack(group)


@contextmanager
def _parquet(path: Path) -> Iterator[Callable[[list[Array], list[str]], None]]:
    """Yield a function that appends columns. The first ones settle the types."""
    from pyarrow.parquet import ParquetWriter

    writers: list[ParquetWriter] = []

    def append(columns: list[Array], names: list[str]) -> None:
        table = pa.table(columns, names=names)
        if not writers:
            writers.append(ParquetWriter(path, table.schema, write_statistics=False))
        writers[0].write_table(table)

    try:
        yield append
    finally:
        for writer in writers:
            writer.close()
