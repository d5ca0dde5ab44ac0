"""A table as a view: labels, batches and ignored columns are set aside, and the rest is encoded."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import View
from nearkin.data.errors import InputError
from nearkin.data.frames import MAX_LEVELS, frame_view, free_text_note, text_of, unique_names
from nearkin.data.matrices import ListedView, matrix_view
from nearkin.data.wording import listing
from nearkin.io.cells import as_words, interpreted
from nearkin.io.inference.names import is_bookkeeping, suggests
from nearkin.io.source import BYTES_PER_NAME, check_fits
from nearkin.io.table import Table


def set_aside(table: Table) -> Table | None:
    """Remove the columns that are not features. Those that are not ignored make a sheet."""
    names, options = table.names, table.options
    ignored = names.isin(options.ignore_columns)
    known = names.isin([options.label_column, options.batch])
    if (flagged := known | ignored).any():
        table.note(f"{listing(names[flagged], 10)} left out of the features.")
    if table.is_frame:
        by_name = np.array([suggests(n, "class") or is_bookkeeping(str(n)) for n in names], bool)
        by_name &= ~flagged & ~names.isin(options.category_columns)
        if by_name.any():
            table.note(
                f"left out {listing(names[by_name], 10)}: named like classes, ids or dates. To fit "
                "such a column, rename it or pass --category-column."
            )
        known |= by_name
    sheet = None
    if known.any():
        cells = table.select(known)
        taken = pd.DataFrame(cells.toarray() if sparse.issparse(cells) else cells)
        sheet = as_sheet(table, taken.set_axis(unique_names(names[known]), axis=1))
    table.drop(known | ignored)
    return sheet


def as_sheet(table: Table, frame: pd.DataFrame) -> Table:
    """Numbers or words. Batches and classes stay as they are written: "1.1" is not "1.10"."""
    options = table.options
    as_written = {name for name in (options.label_column, options.batch) if name and name in frame}
    others = interpreted(frame.drop(columns=list(as_written)), table.decimal or ".", str(table))
    frame = others.assign(**{name: as_words(frame[name]) for name in as_written})[frame.columns]
    return replace(table, values=frame, columns=frame.columns, role="sheet")


def as_view(table: Table, name: str) -> View | None:
    """The view of a table, or None if no feature is left in it."""
    if not table.values.shape[0]:
        raise InputError(f"{table} has no rows of data. Export it again.")
    if not table.values.shape[1]:
        return None
    if table.is_frame:
        return _frame_view(table, name)
    if sparse.issparse(table.values):
        check_fits(sum(table.values.shape) * BYTES_PER_NAME, table)
    columns = None if table.columns is None else unique_names(table.columns)
    view = matrix_view(name, table.values, str(table), columns, table.ids)
    present = view.present if table.present is None else view.present & table.present
    return (ListedView if table.listed else View)(name, view.values, present, view.columns)


def _frame_view(table: Table, name: str) -> View | None:
    frame = interpreted(table.values, table.decimal, str(table)).copy(deep=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1) if table.ids is None else table.ids
    for position in np.flatnonzero(frame.columns.isin(table.options.category_columns)):
        levels = frame.iloc[:, position].astype("category")
        if len(levels.cat.categories) > MAX_LEVELS:
            raise InputError(
                f"{table}, column {levels.name!r}: a category may have {MAX_LEVELS} levels, and "
                f"this has {len(levels.cat.categories):,}. Merge some, or use --ignore-column."
            )
        frame.isetitem(position, levels)
    view = frame_view(name, frame, str(table))
    if text := list(frame.columns if view is None else text_of(view)):
        table.source.notes.append(free_text_note(str(table), text))
    if view and view.categories:
        table.note(f"encoded the categories {listing(view.categories)}.")
    return view
