"""Sample sheets, joined to the samples and to each other."""

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.frames import is_numbering
from nearkin.data.joining import check_unique
from nearkin.data.wording import as_text, listing
from nearkin.io.readers.contents import Contents, Sheet
from nearkin.io.readers.names import suggests
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.tables import blank_rows


def all_sheets(contents: Contents) -> list[Sheet]:
    own = [Sheet(b.sheet, b.ids, b.place) for b in contents.blocks if b.sheet is not None]
    return [sheet for sheet in (*contents.sheets, *own) if sheet.frame.shape[1]]


def gather_sheets(
    contents: Contents, ids: pd.Index, options: ReadOptions
) -> tuple[pd.DataFrame | None, pd.Series | None]:
    """The metadata and the labels. Where sheets have the same column, the first has its way."""
    sheets = all_sheets(contents)
    columns: dict[str, pd.Series] = {}
    for sheet in sheets:
        for name, cells in aligned(sheet, ids, contents.notes).items():
            if name in columns and columns[name].hasnans:
                known = columns[name].astype(object)
                columns[name] = known.where(known.notna(), cells.astype(object))
            columns.setdefault(name, cells)
    label = options.label_column or label_of(sheets)
    labels = pd.Series(as_text(columns[label]), ids, name=label) if label in columns else None
    if labels is not None and not options.label_column:
        contents.notes.append(f"The labels in {label!r} serve only to score and colour.")
    kept = {name: cells for name, cells in columns.items() if name not in options.ignore_columns}
    return pd.DataFrame(kept) if kept else None, labels


def label_of(sheets: list[Sheet]) -> str | None:
    """The column that a format keeps its classes in, or that is named like classes."""
    stated = [sheet.label for sheet in sheets if sheet.label]
    named = [
        name
        for sheet in sheets
        for name, cells in sheet.frame.items()
        if suggests(name, "class") and 2 * cells.nunique() <= cells.count()
    ]
    return next(iter(stated + named), None)


def as_row_numbers(ids: pd.Index, n_rows: int) -> Array | None:
    """The rows that ids count from 0, or from 1 if they reach `n_rows`; None if they do not."""
    if not len(ids) or not ids.str.fullmatch(r"0|[1-9][0-9]{0,17}").all():
        return None
    numbers = ids.to_numpy().astype(np.int64)
    rows = numbers - (numbers.max() == n_rows)
    return rows if rows.min() >= 0 and rows.max() < n_rows else None


def aligned(sheet: Sheet, ids: pd.Index, notes: list[str]) -> pd.DataFrame:
    """The sheet with a row for each sample: by id, by row number, or else by position."""
    frame, own = sheet.frame, sheet.ids
    if own is not None and is_numbering(ids):
        rows = as_row_numbers(own, len(ids))
        own = None if rows is None else pd.Index(rows)
    if own is None:
        frame = frame if len(frame) == len(ids) else frame[~blank_rows(frame)]
        if len(frame) != len(ids):
            raise InputError(
                f"{sheet.place} has {len(frame):,} rows for {len(ids):,} samples, and cannot be "
                "joined by id. Give it and the data the same ids, or a row for each sample."
            )
        if sheet.ids is not None or not is_numbering(ids):
            notes.append(f"{sheet.place}: joined to the samples by position, for want of ids.")
        return frame.set_axis(ids)
    check_unique(own, sheet.place)
    if not own.isin(ids).any():
        raise InputError(
            f"{sheet.place} ({listing(own, 3)}) shares no id with the samples ({listing(ids, 3)}). "
            "Spell the ids alike, or name their column with --id-column."
        )
    return frame.set_axis(own).reindex(ids)
