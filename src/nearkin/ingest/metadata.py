"""Sample sheets, joined to the samples and to each other."""

import pandas as pd

from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError
from nearkin.data.wording import as_text
from nearkin.ingest.columns.cells import blank_rows
from nearkin.ingest.columns.decide import MAX_LEVELS
from nearkin.ingest.doubts import twin_note
from nearkin.ingest.frames import is_numbering
from nearkin.ingest.joining import check_unique
from nearkin.ingest.matching import no_shared_id, numbering
from nearkin.ingest.names import suggests
from nearkin.ingest.options import ReadOptions
from nearkin.ingest.samples import with_batch
from nearkin.ingest.table import Table, with_role


def gather_sheets(
    sheets: list[Table], ids: pd.Index, options: ReadOptions, notes: list[str]
) -> tuple[pd.DataFrame | None, pd.Series | None]:
    """The metadata and the labels. Where sheets have the same column, the first has its way."""
    columns: dict[str, pd.Series] = {}
    for sheet in sheets:
        for name, cells in aligned(sheet, ids).items() if len(sheet.names) else ():
            if name in sheet.options.ignore_columns and name not in options.roles.values():
                continue
            if (known := columns.setdefault(name, cells)) is not cells and known.hasnans:
                filled = known.astype(object).mask(known.isna(), cells.astype(object))
                columns[name] = filled.infer_objects()
    label = options.label_column or label_of(sheets)
    labels = pd.Series(as_text(columns[label]), ids, name=label) if label in columns else None
    if labels is not None and not options.label_column:
        notes.append(f"The labels in {label!r} serve only to score and colour.")
    kept = {name: cells for name, cells in columns.items() if name not in options.ignore_columns}
    for name, cells in kept.items():
        if cells.dtype.kind == "O" and len(levels := cells.unique()) <= MAX_LEVELS:
            notes += filter(None, [twin_note(levels, f"Column {name!r}")])
    return pd.DataFrame(kept) if kept else None, labels


def with_batches(
    dataset: Dataset, tables: list[Table], metadata: pd.DataFrame | None, options: ReadOptions
) -> Dataset:
    """A view's own column of batches comes before the sample sheet's."""
    column = options.batch
    if metadata is None or column not in metadata:
        if options.fitted and options.fitted.flags.get("batch") == column:
            return dataset  # The model warns that it was fitted with batches.
        raise InputError(f"--batch: no file has a column {column!r}. Pass one with --metadata.")
    sheets = (sheet for sheet in with_role(tables, "sheet") if column in sheet.names)
    own = {(sheet.source, sheet.part): aligned(sheet, dataset.ids) for sheet in sheets}
    batches = {t.name: own.get((t.source, t.part), metadata)[column] for t in tables if t.views}
    return with_batch(dataset, {name: cells.to_numpy() for name, cells in batches.items()})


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
    frame = sheet.values
    own = sheet.ids
    if own is not None and own.equals(ids):
        return frame.set_axis(ids)
    keys = None if own is None else numbering(own, len(ids)) if is_numbering(ids) else ids
    if own is not None and keys is not None:
        check_unique(own, str(sheet))
        if not own.isin(keys).any():
            raise no_shared_id(sheet, own.astype(str), "the samples", keys.astype(str))
        return frame.set_axis(own).reindex(keys).set_axis(ids)
    frame = frame if len(frame) == len(ids) else frame[~blank_rows(frame)]
    if len(frame) != len(ids):
        raise InputError(
            f"{sheet} has {len(frame):,} rows for {len(ids):,} samples, and cannot be joined by "
            "id. Give it and the data the same ids, or a row for each sample."
        )
    if own is not None or not is_numbering(ids):
        sheet.note("joined to the samples by position, for want of ids.")
    return frame.set_axis(ids)
