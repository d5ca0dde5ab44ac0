"""The tables of several files, joined into one study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nearkin.data.align import match_tables
from nearkin.data.blocks import spool
from nearkin.data.cells import blank_rows
from nearkin.data.columns import MAX_LEVELS
from nearkin.data.dataset import Dataset, Study, View
from nearkin.data.doubts import twin_note
from nearkin.data.errors import InputError
from nearkin.data.frames import unique_names
from nearkin.data.joining import Graph, empty_rows_note, join
from nearkin.data.samples import with_batch
from nearkin.data.text import check_has_text, with_vectors
from nearkin.data.wording import listing
from nearkin.io.inference.matching import (
    check_shared_ids,
    doubt_spellings,
    match_id_columns,
    match_kinds,
    match_nodes,
    sort_unordered,
)
from nearkin.io.inference.orientation import orient
from nearkin.io.inference.roles import as_views, set_aside
from nearkin.io.inference.spelling import cut_ids, join_spellings
from nearkin.io.inference.tables import check_ids
from nearkin.io.options import ReadOptions
from nearkin.io.remembered import remember
from nearkin.io.sheets import aligned, gather_sheets
from nearkin.io.table import Table, with_role


def assemble(
    tables: list[Table], options: ReadOptions, is_new: bool = False, lazy: bool = False
) -> Study:
    """`is_new` is for samples to predict, whose views need no sample in common.

    With `lazy`, what comes in blocks is left unread.
    """
    return joined(tables, settle(tables, options, is_new), options, is_new, lazy)


def settle(
    tables: list[Table], options: ReadOptions, is_new: bool = False
) -> dict[Table, list[View]]:
    """Decide what each table's samples and features are. The columns set aside join `tables`."""
    features, as_written = with_role(tables, "features"), [table.names for table in tables]
    match_kinds(tables)
    match_id_columns(tables)
    orient(tables)
    for table in features:
        check_ids(table)
    cut_ids(tables)
    join_spellings(tables, options.match_ids)
    sort_unordered(tables)
    _drop_empty_rows(features + with_role(tables, "graph"))
    if not (is_new or options.fitted):
        _check_flags_used(tables, as_written, options)
    tables += [sheet for table in features if (sheet := set_aside(table))]
    names = unique_names(table.name or table.source.name for table in features)
    if options.fitted is not None:
        given = {
            n: table.names
            for n, table in zip(names, features, strict=True)
            if table.values.shape[1]
        }
        matches = match_tables(given, options.fitted)
        names = [matches.get(name, name) for name in names]
    views: dict[Table, list[View]] = {}
    for table, name in zip(features, names, strict=True):
        table.name = name
        if own := as_views(table, [*names, *(view.name for own in views.values() for view in own)]):
            views[table] = own
    return views


def joined(
    tables: list[Table],
    views: dict[Table, list[View]],
    options: ReadOptions,
    is_new: bool = False,
    lazy: bool = False,
) -> Study:
    """The study of settled tables."""
    graphs, sheets = with_role(tables, "graph"), with_role(tables, "sheet")
    places = ", ".join(dict.fromkeys(map(str, with_role(tables, "features"))))
    if not views and not graphs:
        raise InputError(
            f"{places}: no column of numbers, categories or prose is left to cluster. Name "
            "one with --category-column or --text-column, or see `nearkin inspect`."
        )
    notes = []
    loose = [t.name for t in views if t.ids is None and not t.oriented]
    if loose and len(views) > 1:
        notes.append(f"Joined by position, for want of ids: {listing(loose)}.")
    if graphs:
        match_nodes(graphs[0], list(views), is_new)
    elif not is_new:
        check_shared_ids(list(views))
    if options.match_ids != "exact":
        doubt_spellings(tables)
    parts = [view for own in views.values() for view in own]
    dataset = join(parts, *(Graph(graph.values, graph.ids, str(graph)) for graph in graphs))
    dataset = replace(dataset, reading=options.fitted or remember([*views, *graphs], options))
    dataset = dataset if lazy else spool(dataset)
    notes += empty_rows_note(dataset, places)
    metadata, labels = gather_sheets(sheets, dataset.ids, options)
    if labels is not None and not options.label_column:
        notes.append(f"The labels in {labels.name!r} serve only to score and colour.")
    if options.batch:
        dataset = _with_batches(dataset, list(views), sheets, metadata, options)
    notes += _twin_notes(graphs, metadata)
    of_files = [note for table in tables for note in table.source.notes]
    if options.fitted is None:
        check_has_text(dataset, options.text_model)
    dataset = with_vectors(dataset, (options.fitted or options).text_model)
    frames = {table.name: table.whole for table in views if table.whole is not None}
    for table in views:
        if table.whole is not None:
            table.whole.index = dataset.ids if table.ids is None else table.ids
    return Study(dataset, metadata, labels, tuple(dict.fromkeys(of_files + notes)), frames)


def _drop_empty_rows(tables: list[Table]) -> None:
    """In a table without ids, an empty row is a sample only where another file has one there."""
    blanks = [
        blank_rows(t.values) if t.ids is None and t.is_frame else np.zeros(t.values.shape[0], bool)
        for t in tables
    ]
    for table, blank in zip(tables, blanks, strict=True):
        if blank.any():
            alike = [other for other in blanks if len(other) == len(blank)]
            table.values = table.values[~np.logical_and.reduce(alike)]


def _twin_notes(graphs: list[Table], metadata: pd.DataFrame | None) -> list[str]:
    names = {str(graph): graph.ids for graph in graphs if graph.ids is not None}
    for name, cells in () if metadata is None else metadata.items():
        if cells.dtype.kind == "O" and len(levels := cells.unique()) <= MAX_LEVELS:
            names[f"Column {name!r}"] = levels
    return [note for place, own in names.items() if (note := twin_note(own, place))]


def _check_flags_used(
    tables: list[Table], as_written: list[pd.Index], options: ReadOptions
) -> None:
    """A misspelt name would leave its column among the features."""
    names = [table.names for table in tables if table.role != "coordinates"]
    for flag, given in {
        **{flag: [name] for flag, name in options.roles.items()},
        "--ignore-column": [name for table in tables for name in table.options.ignore_columns],
        **{
            f"--{kind}-column": [name]
            for table in tables
            for name, kind in table.options.kinds.items()
            if not any(name in own for own in names)
        },
    }.items():
        known = names + as_written if flag == "--ignore-column" else names
        if unknown := [name for name in given if not any(name in own for own in known)]:
            offered = dict.fromkeys(name for own in names for name in own)
            raise InputError(
                f"{flag}: no view and no sample sheet has a column {unknown[0]!r}. The columns are "
                f"{listing(offered, 12) or 'unnamed'}. Correct the name, or pass the sheet that "
                "has it with --metadata."
            )


def _with_batches(
    dataset: Dataset,
    features: list[Table],
    sheets: list[Table],
    metadata: pd.DataFrame | None,
    options: ReadOptions,
) -> Dataset:
    """A view's own column of batches comes before the sample sheet's."""
    column = options.batch
    if metadata is None or column not in metadata:
        if options.fitted and options.fitted.flags.get("batch") == column:
            return dataset  # The model warns that it was fitted with batches.
        raise InputError(f"--batch: no file has a column {column!r}. Pass one with --metadata.")
    own = {(s.source, s.part): aligned(s, dataset.ids) for s in sheets if column in s.names}
    batches = {
        table.name: own.get((table.source, table.part), metadata)[column].to_numpy()
        for table in features
    }
    return with_batch(dataset, batches)
