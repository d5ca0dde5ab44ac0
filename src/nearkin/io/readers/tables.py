"""A table as a view or a sample sheet: which column holds the ids, and which rows are samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.frames import unique_names
from nearkin.data.joining import check_unique
from nearkin.data.wording import listing
from nearkin.io.escape import escape_all, unescape_all
from nearkin.io.readers.cells import (
    NO_NUMBER,
    as_names,
    as_words,
    interpreted,
    is_text,
    is_word,
    text_positions,
)
from nearkin.io.readers.contents import Block, Contents, Sheet, Table
from nearkin.io.readers.listed import is_long, long_block
from nearkin.io.readers.names import ends_in_id, suggests
from nearkin.io.readers.options import ReadOptions

SURELY_DISTINCT = 20  # Among fewer rows, measurements too may all differ.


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
    block = _block(table, "", replace(options, transpose=False), is_sheet=True)
    frame = block.values.set_axis(unique_names(block.values.columns), axis=1)
    if block.ids is not None:
        check_unique(block.ids, table.place)
    return Sheet(sheet_columns(frame, table.decimal, table.place, options), block.ids, table.place)


def sheet_columns(
    frame: pd.DataFrame, decimal: str | None, place: str, options: ReadOptions
) -> pd.DataFrame:
    """Numbers or words. Batches and classes stay as they are written: "1.1" is not "1.10"."""
    as_written = {options.label_column, options.batch} & set(frame.columns)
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
    frame, place = _without_spare_columns(table), table.place
    if not table.has_header and options.header is None:
        table.notes.append(f"{place}: the first row is data. If it is a header, pass --header.")
    position = _id_position(frame, table, options, is_sheet)
    ids, id_name = None, ""
    if position is not None:
        id_name = frame.columns[position]
        ids = pd.Index(as_names(frame.iloc[:, position]), dtype=object)
        frame = (
            frame.iloc[:, 1:]
            if position == 0
            else frame.iloc[:, np.arange(frame.shape[1]) != position]
        )
        frame, ids = _sample_rows(frame, ids, table)
    columns = frame.columns if table.has_header else None
    named = suggests(id_name, "samples")
    return Block(
        name, place, frame, ids, columns, decimal=table.decimal, rows_named_as_samples=named
    )


def _without_spare_columns(table: Table) -> pd.DataFrame:
    """Without the empty, unnamed columns that spare separators make."""
    frame = table.frame
    unnamed = np.flatnonzero(frame.columns == "") if table.has_header else [frame.shape[1] - 1]
    spare = [position for position in unnamed if _is_blank(frame.iloc[:, position]).all()]
    return frame.iloc[:, np.delete(np.arange(frame.shape[1]), spare)] if spare else frame


def _id_position(
    frame: pd.DataFrame, table: Table, options: ReadOptions, is_sheet: bool
) -> int | None:
    names = list(frame.columns)
    if options.id_column in names:
        return names.index(options.id_column)
    if options.id_column == "none" or len(names) < 2:
        return None
    if options.id_column and not is_sheet:
        _check_has_usual_ids(table, options.id_column)
    named = [position for position, name in enumerate(names) if suggests(name, "id")]
    first = as_names(frame.iloc[:1000, 0])
    first = first[first != ""]
    if named and not options.transpose:
        # Of two id columns the first counts, unless it only numbers the rows.
        is_counter = all(cell.isdigit() for cell in first) and not suggests(names[0], "samples")
        if is_counter or not suggests(names[0], "first"):
            return named[0]
    if suggests(names[0], "first") or ends_in_id(names[0]):
        return 0
    if names[0] in (options.label_column, options.batch, *options.category_columns):
        return None
    n_distinct = len(set(first))
    if 2 * sum(map(is_word, first)) > len(first):
        return 0 if n_distinct > 0.7 * len(first) else None
    if not len(first) or not _are_numbers_that_name(first, frame.iloc[:1000, 1], is_sheet):
        return None
    table.notes.append(
        f"{table.place}: column {names[0]!r} holds the ids. If it is a feature, pass "
        "--id-column none."
    )
    return 0


def _check_has_usual_ids(table: Table, id_column: str) -> None:
    """A file that lacks the column named for another may still have ids under a usual name."""
    names = table.frame.columns
    if not suggests(names[0], "first") and not any(suggests(name, "id") for name in names):
        raise InputError(
            f"{table.place} has no column {id_column!r}, only {listing(names)}. Correct "
            "--id-column, or give the id column the same name in every file."
        )
    table.notes.append(f"{table.place} has no column {id_column!r}, so its usual ids are used.")


def _are_numbers_that_name(cells: Array, next_column: pd.Series, is_sheet: bool) -> bool:
    digits = [cell for cell in cells if cell.isascii() and cell.isdigit()]
    if any(len(cell) > 15 or (len(cell) > 1 and cell[0] == "0") for cell in digits):
        return len(set(cells)) > 0.7 * len(cells)
    others = [cell for cell in cells if not cell.isdigit()]
    if len(set(cells)) < len(cells) or len(others) > len(digits) or not all(map(is_word, others)):
        return False
    numbers = list(map(int, digits))
    if is_sheet or (len(numbers) > 3 and max(numbers) - min(numbers) == len(numbers) - 1):
        return True
    beside = as_names(next_column)
    are_counts = all(cell.isdigit() for cell in beside) and len(set(beside)) > 0.8 * len(beside)
    return len(cells) >= SURELY_DISTINCT and not are_counts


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
