"""A table as a view or a sample sheet: which column holds the ids, and which rows are samples."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.frames import unique_names
from nearkin.data.joining import check_unique
from nearkin.io.escape import escape_all, unescape_all
from nearkin.io.readers.cells import (
    NO_NUMBER,
    as_ids,
    as_words,
    interpreted,
    is_text,
    text_positions,
)
from nearkin.io.readers.contents import Block, Contents, Sheet, Table
from nearkin.io.readers.ids import count_row_numbers, has_ids, id_position
from nearkin.io.readers.listed import is_long, long_block
from nearkin.io.readers.names import suggests
from nearkin.io.readers.options import ReadOptions


def unescaped(table: Table) -> Table:
    """Undo the escape of nearkin's own outputs, in each column that can be one of theirs."""
    frame = table.frame
    frame.columns = _unescaped(np.array(frame.columns, dtype=object))
    for position in text_positions(frame):
        cells = frame.iloc[:, position].to_numpy()
        if (plain := _unescaped(cells)) is not cells:
            frame.isetitem(position, plain)
    return table


def table_contents(table: Table, name: str, options: ReadOptions) -> Contents:
    table = _without_row_numbers(_without_spare_columns(table), options)
    if is_long(table):
        note = f"{table.place}: read as rows of id, feature and value. Pairs not listed are 0."
        return Contents([long_block(table, name)], notes=[*table.notes, note])
    if len(table.short_lines) == 1:  # Many are a way of writing, but one is a slip.
        raise InputError(
            f"{table.place}, line {table.short_lines[0]}: the row has fewer cells than the others. "
            "Add the missing ones, empty if their values are unknown."
        )
    block = _block(table, name, options)
    if block.ids is None and options.id_column != "none" and not options.transpose:
        table.notes.append(f"{table.place} has no column of ids. If it has, pass --id-column.")
    return Contents([block], notes=table.notes)


def table_sheet(table: Table, options: ReadOptions) -> Sheet:
    table = _without_row_numbers(_without_spare_columns(table), options)
    block = _block(table, "", replace(options, transpose=False), is_sheet=True)
    frame = block.values.set_axis(unique_names(block.values.columns), axis=1)
    if block.ids is not None:
        check_unique(block.ids, table.place)
    frame = sheet_columns(frame, table.decimal, table.place, options)
    return Sheet(frame, block.ids, table.place, row_numbers=block.row_numbers)


def sheet_columns(
    frame: pd.DataFrame, decimal: str | None, place: str, options: ReadOptions
) -> pd.DataFrame:
    """Numbers or words. Batches and classes stay as they are written: "1.1" is not "1.10"."""
    as_written = {name for name in (options.label_column, options.batch) if name and name in frame}
    others = interpreted(frame.drop(columns=list(as_written)), decimal or ".", place)
    return others.assign(**{name: as_words(frame[name]) for name in as_written})[frame.columns]


def blank_rows(frame: pd.DataFrame) -> Array:
    """Which rows hold nothing."""
    rows = np.arange(len(frame))
    for _, cells in frame.items():
        if not len(rows := rows[_is_blank(cells.iloc[rows] if len(rows) < len(frame) else cells)]):
            break
    return np.isin(np.arange(len(frame)), rows)


def _is_blank(cells: pd.Series) -> Array:
    blank = cells.isna().to_numpy()
    return blank | cells.isin(NO_NUMBER).to_numpy() if is_text(cells.dtype) else blank


def _unescaped(cells: Array) -> Array:
    if pd.api.types.infer_dtype(cells, skipna=False) != "string" or "'" not in "".join(cells):
        return cells
    plain = unescape_all(cells)
    return np.array(plain, dtype=object) if escape_all(plain) == list(cells) else cells


def _block(table: Table, name: str, options: ReadOptions, is_sheet: bool = False) -> Block:
    frame, place = table.frame, table.place
    if not table.has_header and options.header is None:
        table.notes.append(f"{place}: the first row is data. If it is a header, pass --header.")
    position = id_position(table, options, is_sheet)
    ids, id_name = None, ""
    if position is not None:
        id_name = frame.columns[position]
        ids = pd.Index(as_ids(frame.iloc[:, position]), dtype=object)
        frame, ids = _sample_rows(_without_columns(frame, [position]), ids, table)
    columns = frame.columns if table.has_header else None
    block = Block(name, place, frame, ids, columns, decimal=table.decimal, id_name=id_name)
    if table.row_numbers is not None:
        block.row_numbers = pd.Index(as_ids(table.row_numbers[frame.index]))
    return block


def _without_row_numbers(table: Table, options: ReadOptions) -> Table:
    """Row numbers are no feature, and serve as ids only if the table has no others."""
    n_numberings = count_row_numbers(table.frame)
    if not n_numberings or options.id_column in table.frame.columns[:n_numberings]:
        return table
    numbers = table.frame.iloc[:, n_numberings - 1]
    rest = replace(table, frame=table.frame.iloc[:, n_numberings:])
    if options.id_column in ("none", *rest.frame.columns):
        return rest
    if is_long(rest) or has_ids(rest.frame):
        table.notes.append(f"{table.place}: the numbers that start the rows are no feature.")
        return replace(rest, row_numbers=numbers)
    table.notes.append(f"{table.place}: the numbers that start the rows are their ids.")
    return replace(table, frame=table.frame.iloc[:, n_numberings - 1 :])


def _without_spare_columns(table: Table) -> Table:
    """Without the empty, unnamed columns that spare separators make."""
    frame = table.frame
    unnamed = np.flatnonzero(frame.columns == "") if table.has_header else [frame.shape[1] - 1]
    spare = [position for position in unnamed if _is_blank(frame.iloc[:, position]).all()]
    return replace(table, frame=_without_columns(frame, spare)) if spare else table


def _without_columns(frame: pd.DataFrame, positions: list[Any]) -> pd.DataFrame:
    if positions == [0]:  # A slice makes no copy.
        return frame.iloc[:, 1:]
    return frame.iloc[:, np.delete(np.arange(frame.shape[1]), positions)]


def _sample_rows(frame: pd.DataFrame, ids: pd.Index, table: Table) -> tuple[pd.DataFrame, pd.Index]:
    """Without the empty rows and the row of totals."""
    keep = ids != ""
    if not keep.all():
        filled = np.flatnonzero(~keep)[~blank_rows(frame[~keep])]
        if len(filled):
            raise InputError(
                f"{table.place}, row {filled[0] + 1} of the data: there are values but no id. "
                "Give the row an id or remove it; if the table has no ids, pass --id-column none."
            )
    for last in np.flatnonzero(keep)[-1:]:
        if suggests(ids[last], "total"):
            table.notes.append(f"{table.place}: left out the last row, {ids[last]!r}.")
            keep[last] = False
    return (frame, ids) if keep.all() else (frame[keep], ids[keep])
