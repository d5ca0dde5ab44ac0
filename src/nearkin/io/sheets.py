"""Sample sheets, joined to the samples and to each other."""

import pandas as pd

from nearkin.data.cells import blank_rows
from nearkin.data.errors import InputError
from nearkin.data.frames import is_numbering
from nearkin.data.joining import check_unique
from nearkin.data.names import suggests
from nearkin.data.wording import as_text
from nearkin.io.inference.matching import as_row_numbers, no_shared_id
from nearkin.io.options import ReadOptions
from nearkin.io.table import Table


def gather_sheets(
    sheets: list[Table], ids: pd.Index, options: ReadOptions
) -> tuple[pd.DataFrame | None, pd.Series | None]:
    """The metadata and the labels. Where sheets have the same column, the first has its way."""
    columns: dict[str, pd.Series] = {}
    for sheet in sheets:
        for name, cells in aligned(sheet, ids).items() if len(sheet.names) else ():
            if name in sheet.options.ignore_columns and name not in options.roles.values():
                continue
            if name in columns and columns[name].hasnans:
                known = columns[name].astype(object)
                columns[name] = known.where(known.notna(), cells.astype(object))
            columns.setdefault(name, cells)
    label = options.label_column or label_of(sheets)
    labels = pd.Series(as_text(columns[label]), ids, name=label) if label in columns else None
    kept = {name: cells for name, cells in columns.items() if name not in options.ignore_columns}
    return pd.DataFrame(kept) if kept else None, labels


def label_of(sheets: list[Table]) -> str | None:
    """The column that a format keeps its classes in, or that is named like classes."""
    stated = [sheet.label for sheet in sheets if sheet.label]
    named = [
        name
        for sheet in sheets
        for name, cells in sheet.values.items()
        if suggests(name, "class") and 2 * cells.nunique() <= cells.count()
    ]
    return next(iter(stated + named), None)


def aligned(sheet: Table, ids: pd.Index) -> pd.DataFrame:
    """The sheet with a row for each sample: by id, by row number, or else by position."""
    frame, own = sheet.values, sheet.ids
    if own is not None and is_numbering(ids):
        rows = as_row_numbers(own, len(ids))
        own = None if rows is None else pd.Index(rows)
    if own is None:
        frame = frame if len(frame) == len(ids) else frame[~blank_rows(frame)]
        if len(frame) != len(ids):
            raise InputError(
                f"{sheet} has {len(frame):,} rows for {len(ids):,} samples, and cannot be joined "
                "by id. Give it and the data the same ids, or a row for each sample."
            )
        if sheet.ids is not None or not is_numbering(ids):
            sheet.note("joined to the samples by position, for want of ids.")
        return frame.set_axis(ids)
    check_unique(own, str(sheet))
    if not own.isin(ids).any():
        raise no_shared_id(sheet, own.astype(str), "the samples", ids.astype(str))
    return frame.set_axis(own).reindex(ids)
