"""A filled view and the mask of what was filled, as CSV or Parquet, a block of rows at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, View
from nearkin.data.frames import decoded_frame, level_columns, unique_names
from nearkin.io.results import append_frame, append_numbers, with_ids

Blocks: TypeAlias = Iterable[tuple[slice, Array]]

_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_STEM = 50
_GROUP_CELLS = 1 << 25


def file_stems(view_names: Iterable[str]) -> dict[str, str]:
    """A name for each view that, with its mask's, is safe and distinct on any file system."""
    stems, taken = {}, set[str]()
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


def gaps(view: View, rows: slice) -> Array:
    """True for each cell of these rows that is to be filled. A sparse view's zeros are not."""
    absent = ~view.present[rows, None]
    if isinstance(view.values, csr_array):
        return np.broadcast_to(absent, (len(absent), view.values.shape[1]))
    return absent | np.isnan(view.values[rows])


def write_csv(path: Path, ids: pd.Index, view: View, blocks: Blocks, raw: bool) -> None:
    """The view in the user's own columns, and beside it 1 for each filled cell."""
    path.parent.mkdir(exist_ok=True)
    names, firsts = _table_columns(view)
    with path.open("wb") as table, mask_path(path).open("wb") as mask:
        for rows, filled in blocks:
            if view.categories:
                append_frame(table, with_ids(ids[rows], _decoded(view, filled)), raw)
            else:
                append_numbers(table, ids[rows], names, filled, raw)
            append_numbers(mask, ids[rows], names, gaps(view, rows)[:, firsts], raw)


def write_parquet(path: Path, ids: pd.Index, view: View, blocks: Blocks) -> None:
    """As `write_csv`, with types, and with text as it is."""
    path.parent.mkdir(exist_ok=True)
    names, firsts = _table_columns(view)
    header = unique_names(["id", *names])
    with _parquet(path, header) as table, _parquet(mask_path(path), header) as mask:
        for rows, filled in _regrouped(blocks):
            own = pa.array(ids[rows].to_numpy())
            if view.categories:
                frame = _decoded(view, filled)
                table([own, *(_typed(column) for _, column in frame.items())])
            else:
                table([own, *np.asfortranarray(filled).T])
            mask([own, *np.asfortranarray(gaps(view, rows)[:, firsts]).T])


def _table_columns(view: View) -> tuple[list[str], Array | slice]:
    """The user's columns, and where each starts: a category has a column for each level."""
    names = list(view.columns or map(str, range(view.values.shape[1])))
    if not view.categories:
        return names, slice(None)
    positions = {name: position for position, name in enumerate(names)}
    for name, levels in view.categories.items():
        first, *_ = (positions.pop(column) for column in level_columns(name, levels))
        names[first], positions[name] = name, first
    firsts = np.sort(list(positions.values()))
    return [names[first] for first in firsts], firsts


def _decoded(view: View, filled: Array) -> pd.DataFrame:
    return decoded_frame(replace(view, values=filled), pd.RangeIndex(len(filled)))


def _typed(column: pd.Series) -> pa.Array:
    return pa.array(column, None if column.dtype.kind == "f" else pa.string())


def _regrouped(blocks: Blocks) -> Iterator[tuple[slice, Array]]:
    """Each column of each row group has a fixed cost, so a wide table needs tall blocks."""
    start, group = 0, []
    for rows, block in blocks:
        group.append(block)
        if (rows.stop - start) * block.shape[1] >= _GROUP_CELLS:
            yield slice(start, rows.stop), np.vstack(group)
            start, group = rows.stop, []
    if group:
        yield slice(start, None), np.vstack(group)


@contextmanager
def _parquet(path: Path, names: list[str]) -> Iterator[Callable[[list[Array]], None]]:
    """Yield a function that appends columns. The first ones settle the types."""
    from pyarrow.parquet import ParquetWriter

    writers: list[ParquetWriter] = []

    def append(columns: list[Array]) -> None:
        table = pa.table(columns, names=names)
        if not writers:
            writers.append(ParquetWriter(path, table.schema, write_statistics=False))
        writers[0].write_table(table)

    try:
        yield append
    finally:
        for writer in writers:
            writer.close()
