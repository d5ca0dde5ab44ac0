"""A table as a view: labels, batches and ignored columns are set aside, and the rest is encoded."""

import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from fnmatch import translate

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import View
from nearkin.data.errors import InputError
from nearkin.data.matrices import is_dask, matrix_view, nonzero_cells
from nearkin.data.reading import Column, TableReading
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import as_words, is_number, numbers_or_words, without_missing
from nearkin.ingest.columns.decide import bookkeeping
from nearkin.ingest.columns.tables import apply_table, describe_columns, fit_table
from nearkin.ingest.doubts import level_notes, zero_gaps_note, zero_rows_note
from nearkin.ingest.frames import unique_names
from nearkin.ingest.names import are_bookkeeping
from nearkin.ingest.source import BYTES_PER_CELL, BYTES_PER_NAME, check_fits
from nearkin.ingest.table import Table


def keep_columns(table: Table, pattern: str) -> None:
    """Keep the columns that match, with wildcards or else as a regular expression."""
    names = table.names
    options = table.options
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
    flagged = (*options.roles.values(), *options.ignore_columns, *options.kinds)
    table.drop(~kept & ~names.isin(flagged))


def set_aside(table: Table) -> Table | None:
    """Remove the columns that are not features. Those that are not ignored make a sheet."""
    names = table.names
    options = table.options
    ignored = names.isin(options.ignore_columns)
    known = names.isin(options.roles.values())
    if (flagged := known | ignored).any():
        table.note(f"{listing(names[flagged], 10)} left out of the features.")
    columns = {name: Column("ignored", "named by a flag") for name in names[ignored]}
    columns |= {name: Column("label", "named by a flag") for name in names[known]}
    if table.id_name and not table.turned:
        columns[table.id_name] = Column("id", "the ids")
    if table.is_frame:
        table.whole = table.values.copy(deep=False)
        by_name = are_bookkeeping(names) & ~flagged
        by_name &= ~names.isin([*options.kinds, *options.fitted_columns])
        columns |= {name: bookkeeping(name) for name in names[by_name]}
        if by_name.any():
            table.note(
                f"left out {listing(names[by_name], 10)}: named like classes, ids or dates. To fit "
                "such a column, pass --category-column or --number-column."
            )
        known |= by_name
    table.reading = TableReading(columns=columns)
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
    as_written = (options.label_column, options.batch, options.section)
    frame = pd.DataFrame(
        {
            name: as_words(cells)
            if name in as_written
            else numbers_or_words(cells, table.decimal or ".", str(table))
            for name, cells in frame.items()
        },
        frame.index,
    )
    return replace(table, values=frame, columns=frame.columns, role="sheet")


def add_views(table: Table, taken: Collection[str]) -> None:
    """Encode the table's columns. The view of a text gets none of the `taken` names."""
    if not table.values.shape[0]:
        raise InputError(f"{table} has no rows of data. Export it again.")
    if not table.values.shape[1]:
        return
    if is_dask(table.values) and (table.options.missing_values or table.options.zero_rows):
        raise InputError(
            f"{table} is read in blocks, and --missing-value and --zero-rows do not apply to that. "
            "Save it with NaN for the missing values."
        )
    if table.ids is not None and table.ids.equals(table.columns):
        table.note("its rows and columns have the same names. For a graph, use `nearkin graph`.")
    if len(repeated := table.names[table.names.duplicated()].unique()):
        table.note(f"features of one name are all kept, and numbered: {listing(repeated, 3)}.")
    views = _frame_views(table, taken) if table.is_frame else [_matrix_view(table)]
    views = [_with_zeros_judged(view, table) for view in views]
    table.views = tuple(replace(view, table=table.name, place=str(table)) for view in views)


def _with_zeros_judged(view: View, table: Table) -> View:
    if table.options.zero_rows == "absent":
        if (are_zero := view.present & (nonzero_cells(view) == 0)).any():
            table.note(f"{are_zero.sum():,} rows of zeros are read as absent samples.")
        view = replace(view, present=view.present & ~are_zero)
    cure = f"If they were not measured, pass {table.flag('missing-value', '0')}."
    doubts = [zero_gaps_note(view, str(table), cure)]
    if not table.options.zero_rows:
        cure = f"If these samples lack the view, pass {table.flag('zero-rows', 'absent')}."
        doubts.append(zero_rows_note(view, table.ids, str(table), cure))
    for doubt in filter(None, doubts):
        warnings.warn(doubt, stacklevel=2)
    return view


def _matrix_view(table: Table) -> View:
    if any(map(is_number, table.options.missing_values)):
        check_fits(np.prod(table.values.shape, dtype=float) * BYTES_PER_CELL, table)
        table.values = without_missing(table.values, table.options.missing_values)
    if sparse.issparse(table.values):
        check_fits(sum(table.values.shape) * BYTES_PER_NAME, table)
    columns = None if table.columns is None else unique_names(table.columns)
    view = matrix_view(table.name, table.values, str(table), columns, table.ids)
    present = view.present if table.present is None else view.present & table.present
    assert table.reading is not None
    table.reading = replace(table.reading, header=view.columns)
    return replace(view, present=present, kind="listed" if table.listed else "table")


def _frame_views(table: Table, taken: Collection[str]) -> list[View]:
    options = table.options
    frame = table.values.copy(deep=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1) if table.ids is None else table.ids
    frame = without_missing(frame, options.missing_values)
    name = table.name
    place = str(table)
    if options.fitted is not None:
        return apply_table(name, frame, place, options.fitted.tables[name], table.decimal)
    views, decided, doubts = fit_table(name, frame, place, options.kinds, taken, table.decimal)
    for column, code in doubts.items():
        raise InputError(
            f"{table}, column {column!r}: {code:g} may be a code for a gap, or a real value. If it "
            f"is a code, pass {table.flag('missing-value', f'{code:g}')}; if it is real, pass "
            f"{table.flag('number-column', column)}."
        )
    table.source.notes += describe_columns(decided, str(table))
    table.source.notes += [note for view in views for note in level_notes(view, str(table))]
    assert table.reading is not None
    table.reading = replace(decided, columns={**table.reading.columns, **decided.columns})
    return views
