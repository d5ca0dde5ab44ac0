"""The columns that are no features: set aside from a file's table, and joined as metadata."""

import re
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, as_text
from nearkin.data.errors import EXAMPLES, InputError, listing
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import MAX_LEVELS, Cells
from nearkin.ingest.columns.parsing import as_words, blank_rows, is_text, parse_numbers
from nearkin.ingest.columns.vectorizer import bookkeeping, describe_columns
from nearkin.ingest.containers import check_unique
from nearkin.ingest.matching import no_shared_id, numbering, twin_note
from nearkin.ingest.names import are_bookkeeping, are_controls, is_numbering, suggests, unique_names
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.table import Table, ids_by_table

SHOWN_COLUMNS = 12  # To correct a name by.


def keep_columns(table: Table, pattern: str) -> None:
    """Keep the columns that match, with wildcards or else as a regular expression."""
    names = table.names
    kept = [name for name in names if fnmatchcase(str(name), pattern)]
    with suppress(re.error):
        # As a regular expression, "S*" would match any name.
        if not kept and not re.search(pattern, ""):
            kept = [name for name in names if re.search(pattern, str(name))]
    if not kept:
        raise InputError(
            f"{table}: --columns {pattern!r} matches none of "
            f"{listing(names, SHOWN_COLUMNS) or 'them'}. Correct the pattern, or give it to one "
            "file, as in --for FILE:columns=PATTERN."
        )
    table.drop(~names.isin([*kept, *table.options.named_columns]))


def check_flags_used(tables: list[Table], as_written: set[str], options: ReadOptions) -> None:
    """A misspelt name would leave its column among the features.

    `as_written` has the names of the columns before any table was transposed.
    """
    if options.match_ids and len(ids_by_table(tables)) < 2:
        raise InputError("--match-ids does nothing, since no two files have ids. Leave it out.")
    id_names = [table.id_name for table in tables if table.id_name]
    names = [name for table in tables if table.role != "coordinates" for name in table.names]
    shown = listing(dict.fromkeys(id_names + names), SHOWN_COLUMNS) or "unnamed"
    if options.per not in (None, *(table.id_name for table in tables if table.is_view)):
        raise InputError(
            f"--per: no view has a column {options.per!r}, which must be in the table of the rows "
            f"themselves, and not in a sample sheet. The columns are {shown}."
        )

    def check(flag: str, name: str) -> None:
        if name not in names:
            raise InputError(
                f"{flag}: no view and no sample sheet has a column {name!r}. The columns are "
                f"{shown}. Correct the name, or pass the sheet that has it with --metadata."
            )

    for flag, name in options.roles.items():
        check(flag, name)
    for table in tables:
        for name, kind in table.options.kinds.items():
            check(f"--{kind}-column", name)
        for name in sorted(set(table.options.ignore_columns) - as_written):
            check("--ignore-column", name)
        wanted = table.options.id_column
        has_sure_ids = table.ids is not None and suggests(table.id_name, "first", "id", "gene")
        is_met = has_sure_ids or wanted in (None, "", "none", *id_names)
        if table.may_transpose and table.is_frame and not is_met:
            raise InputError(
                f"{table} has no column {wanted!r}. Correct --id-column, or give it to one file, "
                "as in --for FILE:id-column=NAME. `nearkin inspect` shows the columns."
            )


def set_aside(table: Table) -> list[Table]:
    """Remove the columns that are not features. Those that are not ignored make a sheet."""
    names = table.names
    options = table.options
    ignored = names.isin(options.ignore_columns)
    known = names.isin(options.roles.values())
    columns = dict.fromkeys(names[ignored], Column("ignored", "named by a flag"))
    columns |= dict.fromkeys(names[known], Column("label", "named by a flag"))
    if table.id_name and not table.transposed:
        columns[table.id_name] = Column("id", "the ids")
    if table.is_frame:
        table.whole = table.values.copy(deep=False)
        by_name = are_bookkeeping(names) & ~(known | ignored) & _are_free(table)
        columns |= {name: bookkeeping(name) for name in names[by_name]}
        known |= by_name
    table.reading = replace(table.reading, columns=columns)
    table.source.notes += describe_columns(table.reading, str(table), unsaid=["id"])
    sheets = []
    if known.any():
        cells = table.select(known)
        taken = pd.DataFrame(cells.toarray() if sparse.issparse(cells) else cells)
        sheets.append(as_sheet(table, taken.set_axis(unique_names(names[known]), axis=1)))
    table.drop(known | ignored)
    drop_controls(table)
    return sheets


def drop_controls(table: Table) -> None:
    """Remove the control probes of a panel of genes."""
    controls = are_controls(table.names, table.id_name == "cell_ID") & _are_free(table)
    if controls.any():
        table.note(
            f"left out {controls.sum():,} control probes, which measure no gene: "
            f"{listing(table.names[controls], EXAMPLES)}. To fit one, rename it, or give it to "
            "the command's --number-column."
        )
    table.drop(controls)


def _are_free(table: Table) -> Array:
    """Which columns have got no type from the user or from a fit."""
    return ~table.names.isin([*table.options.kinds, *table.options.fitted_columns])


def as_sheet(table: Table, frame: pd.DataFrame) -> Table:
    """Numbers or words. Batches and classes stay as they are written: "1.1" is not "1.10"."""
    options = table.options
    as_written = (options.label_column, options.batch, options.section)
    columns = dict(frame.items())
    for name, cells in columns.items():
        if name in as_written:
            columns[name] = as_words(cells)
        elif is_text(cells.dtype):
            numbers, words = parse_numbers(cells, table.decimal or ".", "")
            columns[name] = as_words(cells) if len(words) else numbers
    forms = {n: Column(form=Cells(own, None, "").notation) for n, own in frame.items()}
    reading = replace(table.reading, columns=forms)
    frame = pd.DataFrame(columns, frame.index)
    return replace(table, values=frame, columns=frame.columns, role="sheet", reading=reading)


def gather_sheets(
    sheets: list[Table], ids: pd.Index, options: ReadOptions, notes: list[str]
) -> tuple[pd.DataFrame | None, pd.Series | None]:
    """The metadata and the labels. Where sheets have the same column, the first has its way."""
    columns: dict[str, pd.Series] = {}
    for sheet in sheets:
        for name, cells in aligned(sheet, ids).items() if sheet.n_columns else ():
            if name in sheet.options.ignore_columns and name not in options.roles.values():
                continue
            first = columns.setdefault(name, cells)
            if first is not cells and first.hasnans:
                filled = first.astype(object).mask(first.isna(), cells.astype(object))
                columns[name] = filled.infer_objects()
    label = options.label_column or label_of(sheets)
    labels = pd.Series(as_text(columns[label]), ids, name=label) if label in columns else None
    if labels is not None and not options.label_column:
        notes.append(f"The labels in {label!r} serve only to score and colour.")
    for name, cells in columns.items():
        if cells.nunique() <= MAX_LEVELS:
            notes += filter(None, [twin_note(cells.dropna().unique(), f"Column {name!r}")])
    metadata = pd.DataFrame(columns)
    # The report writes the numbers as the sheets do.
    metadata.attrs["notations"] = {
        name: own.form
        for sheet in sheets
        for name, own in sheet.reading.columns.items()
        if own.form
    }
    return metadata if columns else None, labels


def batches_of(
    features: list[Table], sheets: list[Table], metadata: pd.DataFrame | None, options: ReadOptions
) -> dict[str, Any]:
    """By table, each sample's batch. A table's own column comes before the sample sheet's."""
    column = options.batch
    if metadata is None or column not in metadata:
        if options.fitted and options.fitted.flags.get("batch") == column:
            return {}  # The model warns that it was fitted with batches.
        raise InputError(f"--batch: no file has a column {column!r}. Pass one with --metadata.")
    own = {(s.source, s.part): aligned(s, metadata.index) for s in sheets if column in s.names}
    return {t.name: own.get((t.source, t.part), metadata)[column].to_numpy() for t in features}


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
    if own is not None:
        if own.equals(ids):
            return frame.set_axis(ids)
        keys = numbering(own, len(ids)) if is_numbering(ids) else ids
        if keys is not None:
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
