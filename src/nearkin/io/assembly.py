"""The tables of several files, joined into one study."""

import numpy as np
import pandas as pd

from nearkin.data.blocks import spool
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.data.frames import unique_names
from nearkin.data.joining import Graph, Part, check_every_sample_seen, join
from nearkin.data.samples import with_batch
from nearkin.data.wording import listing
from nearkin.io.cells import blank_rows
from nearkin.io.inference.matching import check_shared_ids, match_nodes, match_row_numbers
from nearkin.io.inference.orientation import orient
from nearkin.io.inference.roles import as_view, set_aside
from nearkin.io.options import ReadOptions
from nearkin.io.sheets import aligned, gather_sheets
from nearkin.io.table import Table, with_role


def assemble(
    tables: list[Table], options: ReadOptions, is_new: bool = False, lazy: bool = False
) -> Study:
    """`is_new` is for samples to predict, whose views need no sample in common.

    With `lazy`, what comes in blocks is left unread.
    """
    features, graphs = with_role(tables, "features"), with_role(tables, "graph")
    names = unique_names(table.name or table.source.name for table in features)
    as_written = [table.names for table in tables]
    match_row_numbers(tables)
    orient(tables)
    _drop_empty_rows([*features, *graphs])
    if not is_new:
        _check_flags_used([table.names for table in tables], as_written, options)
    sheets = with_role(tables, "sheet") + [s for table in features if (s := set_aside(table))]
    views = {t: view for t, n in zip(features, names, strict=True) if (view := as_view(t, n))}
    places = ", ".join(dict.fromkeys(map(str, features)))
    if not views and not graphs:
        raise InputError(
            f"{places}: no column of numbers or categories is left to cluster. Check the "
            "separator, or name a column of categories with --category-column."
        )
    notes = []
    loose = [view.name for t, view in views.items() if t.ids is None and not t.oriented]
    if loose and len(views) > 1:
        notes.append(f"Joined by position, for want of ids: {listing(loose)}.")
    if graphs:
        match_nodes(graphs[0], list(views), is_new)
    elif not is_new:
        check_shared_ids(list(views))
    parts = [Part(view, table.ids, str(table)) for table, view in views.items()]
    dataset = join(parts, *(Graph(graph.values, graph.ids, str(graph)) for graph in graphs))
    dataset = dataset if lazy else spool(dataset)
    check_every_sample_seen(dataset, places)
    metadata, labels = gather_sheets(sheets, dataset.ids, options)
    if labels is not None and not options.label_column:
        notes.append(f"The labels in {labels.name!r} serve only to score and colour.")
    if options.batch:
        dataset = _with_batches(dataset, list(views), sheets, metadata, options.batch)
    of_files = [note for table in tables for note in table.source.notes]
    return Study(dataset, metadata, labels, tuple(dict.fromkeys(of_files + notes)))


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


def _check_flags_used(
    names: list[pd.Index], as_written: list[pd.Index], options: ReadOptions
) -> None:
    """A misspelt name would leave its column among the features."""
    for flag, given in {
        "--label-column": [options.label_column],
        "--batch": [options.batch],
        "--ignore-column": options.ignore_columns,
        "--category-column": options.category_columns,
    }.items():
        known = names + as_written if flag == "--ignore-column" else names
        if unknown := [name for name in given if name and not any(name in own for own in known)]:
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
    column: str,
) -> Dataset:
    """A view's own column of batches comes before the sample sheet's."""
    if metadata is None or column not in metadata:
        raise InputError(f"--batch: no file has a column {column!r}. Pass one with --metadata.")
    own = {(s.source, s.part): aligned(s, dataset.ids) for s in sheets if column in s.names}
    batches = {
        view.name: own.get((table.source, table.part), metadata)[column].to_numpy()
        for view, table in zip(dataset.views, features, strict=True)
    }
    return with_batch(dataset, batches)
