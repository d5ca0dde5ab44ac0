"""One table encoded as views, and the doubts about zeros that may stand for gaps."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import View
from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.data.matrices import LazyRows, matrix_view, nonzero_cells, row_blocks
from nearkin.data.reading import TableReading
from nearkin.ingest.columns.numeric import without_codes
from nearkin.ingest.columns.parsing import thinned
from nearkin.ingest.columns.vectorizer import apply_table, describe_columns, fit_table
from nearkin.ingest.matching import twin_note
from nearkin.ingest.names import unique_names
from nearkin.ingest.table import Table

CURE = "If they stand for values that were not measured, replace them with NaN."
CHANCE_DEVIATIONS = 4  # Of a Poisson count, which chance may add to the expected rows of zeros.
LOOKED_AT = 1000  # Rows, and columns.
# Fewer zeros do not matter, and more are a sparse table's own.
LEAST_ZEROS = 0.005
MOST_ZEROS = 0.6
VARIED_VALUES = 8  # A column with fewer different values is a scale, or codes.
# A column stays far from zero if its least value is some deviations above it, or is well above the
# 1 of counts and their logarithms and no small part of the median.
FAR_DEVIATIONS = 3
ABOVE_COUNTS = 5
MEDIAN_TO_LEAST = 20


def add_views(table: Table, taken: Collection[str]) -> None:
    """Encode the table's columns. The view of a text gets none of the `taken` names."""
    if table.is_file and not table.n_columns:
        return
    place = str(table)
    fitted = table.options.fitted.tables[table.name] if table.options.fitted else None
    if not table.is_frame:
        views = [_matrix_view(table, fitted)]
    elif fitted:
        views = apply_table(table.name, table.values, place, fitted, table.decimal)
    else:
        views, decided, codes = fit_table(
            table.name, table.values, place, table.kinds, taken, table.decimal
        )
        _tell_decisions(table, decided, codes)
        columns = {**table.reading.columns, **decided.columns}
        table.reading = replace(decided, columns=columns, flags=table.reading.flags)
        for view in views:
            for column, levels in view.categories.items():
                if doubt := twin_note(levels, f"{place}, column {column!r}"):
                    table.source.notes.append(doubt)
    views = [replace(view, table=table.passed_as or table.name, place=place) for view in views]
    if table.is_file:  # An object's zeros are judged once `present` has been applied.
        views = [_with_zeros_judged(view, table) for view in views]
    elif not (views or table.part):  # A graph's attributes need not hold a feature.
        raise InputError(f"{table} holds no numbers, categories or prose. Give it some.")
    table.views = tuple(views)


def _matrix_view(table: Table, fitted: TableReading | None) -> View:
    columns = None if table.columns is None else unique_names(table.columns)
    view = matrix_view(table.name, table.values, str(table), columns, table.ids)
    table.reading = replace(table.reading, header=view.columns)
    if fitted:
        view = without_codes(view, fitted)
    present = view.present if table.present is None else view.present & table.present
    return replace(view, present=present, kind="listed" if table.listed else "table")


def _tell_decisions(table: Table, decided: TableReading, codes: Mapping[str, Any]) -> None:
    """`codes` may stand for gaps. A file has flags that settle that, so it stops for them."""
    unsaid = () if table.is_file else ("id", "category", "ordinal")
    table.source.notes += describe_columns(decided, str(table), unsaid)
    for column, code in codes.items():
        numbers = [f"{number:g}" for number in code]
        doubt = f"{table}, column {column!r}: {' or '.join(numbers)} may be a code for a gap"
        if table.is_file:
            gaps = (table.flag("missing-value", number) for number in numbers)
            alike = [table.flag("number-column", own) for own in codes if codes[own] == code]
            raise InputError(
                f"{doubt}, or a real value. If it is a code, pass {' '.join(gaps)}; if it is real, "
                f"pass {' '.join(alike[:LONG_LIST])}."
            )
        table.source.notes.append(
            f"{doubt}, and was read as a real value. If it is a code, replace it with NaN."
        )


def _with_zeros_judged(view: View, table: Table) -> View:
    if table.options.zero_rows == "absent":
        view = replace(view, present=view.present & (nonzero_cells(view) > 0))
    cure = f"If they were not measured, pass {table.flag('missing-value', '0')}."
    doubts = zero_gaps_note(view, cure)
    if not (table.options.zero_rows or table.options.node_kind):  # Some kinds have no features.
        cure = f"If these samples lack the view, pass {table.flag('zero-rows', 'absent')}."
        doubts += zero_rows_note(view, table.ids, cure)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return view


def zero_rows_note(view: View, ids: pd.Index | None, cure: str = CURE) -> list[str]:
    """Names the rows that are all zero, if they are more than chance explains."""
    empty = np.flatnonzero(_is_measured(view) and view.present & (nonzero_cells(view) == 0))
    if not len(empty):
        return []
    values = view.values
    parts = [slice(None)] if sparse.issparse(values) else row_blocks(values)
    n_filled = sum((values[part][view.present[part]] != 0).sum(axis=0) for part in parts)
    n_rows = view.present.sum()
    by_chance = n_rows * np.prod(1 - n_filled / n_rows)
    if len(empty) <= by_chance + CHANCE_DEVIATIONS * np.sqrt(by_chance):
        return []
    names = listing(empty if ids is None else ids[empty])
    return [f"{view.place}: rows that are all zero ({names}) are taken as measured. {cure}"]


def zero_gaps_note(view: View, cure: str = CURE) -> list[str]:
    """Speaks up if most zeros lie in varied columns that otherwise stay far from zero."""
    if not _is_measured(view):
        return []
    rows = thinned(np.flatnonzero(view.present), LOOKED_AT)
    cells = view.values[np.ix_(rows, thinned(range(view.values.shape[1]), LOOKED_AT))]
    cells = pd.DataFrame(cells.toarray() if sparse.issparse(cells) else cells, dtype=float)
    cells = cells[cells.any(axis=1)]
    zeros = (cells == 0).mean()
    if not LEAST_ZEROS < zeros.mean() < MOST_ZEROS:
        return []
    others = cells[cells != 0]
    least = others.min()
    is_far = least > FAR_DEVIATIONS * others.std()
    is_far |= (least > ABOVE_COUNTS) & (least > others.median() / MEDIAN_TO_LEAST)
    if 2 * zeros[is_far & (others.nunique() >= VARIED_VALUES)].sum() <= zeros.sum():
        return []
    return [
        f"{view.place}: {zeros.mean():.0%} of the values are zeros that look like gaps, "
        f"far below all else in their columns. {cure}"
    ]


def _is_measured(view: View) -> bool:
    return (
        not isinstance(view.values, LazyRows) and view.kind != "words" and bool(view.present.any())
    )
