"""A table as a view: labels, batches and ignored columns are set aside, and the rest is encoded."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import translate
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.cells import as_words, interpreted, is_number, number
from nearkin.data.dataset import View
from nearkin.data.doubts import level_notes, zero_notes
from nearkin.data.errors import InputError
from nearkin.data.frames import MAX_LEVELS, frame_view, free_text_note, text_of, unique_names
from nearkin.data.matrices import ListedView, matrix_view, row_blocks
from nearkin.data.names import are_bookkeeping
from nearkin.data.sources import is_dask
from nearkin.data.wording import listing
from nearkin.io.source import BYTES_PER_CELL, BYTES_PER_NAME, check_fits
from nearkin.io.table import Table


def keep_columns(table: Table, pattern: str) -> None:
    """Keep the columns that match, with wildcards or else as a regular expression."""
    names, options = table.names, table.options
    kept = names.astype(str).str.fullmatch(translate(pattern))
    if not kept.any():
        with suppress(re.error):
            if not re.search(pattern, ""):  # As a regular expression, "S*" would match any name.
                kept = np.array([bool(re.search(pattern, str(name))) for name in names], bool)
    if not kept.any():
        raise InputError(
            f"{table}: --columns {pattern!r} matches none of {listing(names, 12) or 'them'}. "
            "Correct the pattern, or give it to one file, as in --for FILE:columns=PATTERN."
        )
    table.note(f"kept {kept.sum():,} of {len(names):,} columns: {listing(names[kept], 3)}.")
    flagged = (*options.roles.values(), *options.ignore_columns, *options.category_columns)
    table.drop(~kept & ~names.isin(flagged))


def without_missing(values: Any, texts: Sequence[str]) -> Any:
    """The frame or the matrix with NaN for what --missing-value names."""
    numbers = [number(text, ".") or number(text, ",") or 0.0 for text in texts if is_number(text)]
    if isinstance(values, pd.DataFrame):
        return values.mask(values.isin([*texts, *numbers]).to_numpy()) if texts else values
    if not numbers:
        return values
    values = values.toarray() if sparse.issparse(values) else values
    own = np.array(numbers, values.dtype if values.dtype.kind == "f" else float)
    return np.where(np.isin(values, own), np.nan, values)


def set_aside(table: Table) -> Table | None:
    """Remove the columns that are not features. Those that are not ignored make a sheet."""
    names, options = table.names, table.options
    ignored = names.isin(options.ignore_columns)
    known = names.isin(options.roles.values())
    if (flagged := known | ignored).any():
        table.note(f"{listing(names[flagged], 10)} left out of the features.")
    if table.is_frame:
        by_name = are_bookkeeping(names) & ~flagged & ~names.isin(options.category_columns)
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
    as_written = {
        name for name in frame if name in (options.label_column, options.batch, options.section)
    }
    others = interpreted(frame.drop(columns=list(as_written)), table.decimal or ".", str(table))
    frame = others.assign(**{name: as_words(frame[name]) for name in as_written})[frame.columns]
    return replace(table, values=frame, columns=frame.columns, role="sheet")


def as_view(table: Table, name: str) -> View | None:
    """The view of a table, or None if no feature is left in it."""
    if not table.values.shape[0]:
        raise InputError(f"{table} has no rows of data. Export it again.")
    if not table.values.shape[1]:
        return None
    if is_dask(table.values) and (table.options.missing_values or table.options.zero_rows):
        raise InputError(
            f"{table} is read in blocks, and --missing-value and --zero-rows do not apply to that. "
            "Save it with NaN for the missing values."
        )
    if table.ids is not None and table.ids.equals(table.columns):
        table.note(
            "its rows and columns have the same names. If it is a graph, use `nearkin graph`."
        )
    if table.names.has_duplicates:
        repeated = table.names[table.names.duplicated()].unique()
        table.note(
            f"features that share a name are all kept, and numbered: {listing(repeated, 3)}."
        )
    view = _frame_view(table, name) if table.is_frame else _matrix_view(table, name)
    return view and _with_zeros_judged(view, table)


def _with_zeros_judged(view: View, table: Table) -> View:
    if table.options.zero_rows == "absent":
        blocks = (abs(view.values[rows]) > 0 for rows in row_blocks(view.values))
        has_values = np.concatenate([block.sum(axis=1) > 0 for block in blocks])
        if n_rows := (view.present & ~has_values).sum():
            table.note(f"{n_rows:,} rows of zeros are read as absent samples.")
        view = replace(view, present=view.present & has_values)
    absent, missing = table.flag("zero-rows", "absent"), table.flag("missing-value", "0")
    row_cure = f"If these samples lack the view, pass {absent}."
    gap_cure = f"If they were not measured, pass {missing}."
    for doubt in zero_notes(view, table.ids, str(table), row_cure, gap_cure):
        if not (table.options.zero_rows and doubt.endswith(row_cure)):
            warnings.warn(doubt, stacklevel=2)
    return view


def _matrix_view(table: Table, name: str) -> View:
    if any(map(is_number, table.options.missing_values)):
        check_fits(np.prod(table.values.shape, dtype=float) * BYTES_PER_CELL, table)
        table.values = without_missing(table.values, table.options.missing_values)
    if sparse.issparse(table.values):
        check_fits(sum(table.values.shape) * BYTES_PER_NAME, table)
    columns = None if table.columns is None else unique_names(table.columns)
    view = matrix_view(name, table.values, str(table), columns, table.ids)
    present = view.present if table.present is None else view.present & table.present
    return (ListedView if table.listed else View)(name, view.values, present, view.columns)


def _frame_view(table: Table, name: str) -> View | None:
    frame = interpreted(table.values, table.decimal, str(table))
    frame = without_missing(frame, table.options.missing_values).copy(deep=False)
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
        table.source.notes += level_notes(view, str(table))
    return view
