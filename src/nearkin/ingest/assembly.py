"""The tables of several files, joined into one study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nearkin.data.dataset import Study
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest import matching, spelling
from nearkin.ingest.align import match_tables
from nearkin.ingest.blocks import spool
from nearkin.ingest.columns.cells import blank_rows
from nearkin.ingest.columns.text import check_has_text, with_vectors
from nearkin.ingest.doubts import twin_note
from nearkin.ingest.frames import unique_names
from nearkin.ingest.inference.distances import weigh
from nearkin.ingest.inference.orientation import orient
from nearkin.ingest.inference.tables import check_ids
from nearkin.ingest.joining import Graph, empty_rows_note, join
from nearkin.ingest.metadata import gather_sheets, with_batches
from nearkin.ingest.names import suggests
from nearkin.ingest.options import ReadOptions
from nearkin.ingest.remembered import remember
from nearkin.ingest.roles import add_views, set_aside
from nearkin.ingest.table import Table, with_role


def assemble(
    tables: list[Table], options: ReadOptions, is_new: bool = False, lazy: bool = False
) -> Study:
    """`is_new` is for samples to predict, whose views need no sample in common.

    With `lazy`, what comes in blocks is left unread. The columns set aside join `tables`.
    """
    features = with_role(tables, "features")
    graphs = with_role(tables, "graph")
    as_written = {name for table in tables for name in table.names}
    _settle_samples(tables, options)
    if not (is_new or options.fitted):
        _check_flags_used(tables, as_written, options)
    tables += [sheet for table in features if (sheet := set_aside(table))]
    _settle_views(features, options)
    fitted = [t for t in features if t.views]
    places = ", ".join(dict.fromkeys(map(str, features)))
    if not fitted and not graphs:
        raise InputError(
            f"{places}: no column of numbers, categories or prose is left to cluster. Name "
            "one with --category-column or --text-column, or see `nearkin inspect`."
        )
    loose = [table.name for table in fitted if table.ids is None and not table.oriented]
    notes = [f"Joined by position, for want of ids: {listing(loose)}."] * bool(loose and fitted[1:])
    for graph in graphs:
        weigh(graph)
        matching.match_nodes(graph, fitted, is_new)
        notes += filter(None, [twin_note(() if graph.ids is None else graph.ids, str(graph))])
    if not (graphs or is_new):
        matching.check_shared_ids(fitted)
    if options.match_ids != "exact":
        spelling.doubt_spellings(tables)

    views = [replace(view, ids=table.ids) for table in fitted for view in table.views]
    dataset = join(views, *(Graph(graph.values, graph.ids, str(graph)) for graph in graphs))
    dataset = replace(dataset, reading=options.fitted or remember(fitted + graphs, options))
    dataset = dataset if lazy else spool(dataset)
    metadata, labels = gather_sheets(with_role(tables, "sheet"), dataset.ids, options, notes)
    dataset = with_batches(dataset, tables, metadata, options) if options.batch else dataset
    if options.fitted is None:
        check_has_text(dataset, options.text_model)
    dataset = with_vectors(dataset, (options.fitted or options).text_model)
    frames = {}
    for table in fitted:
        if table.whole is not None:
            table.whole.index = dataset.ids if table.ids is None else table.ids
            frames[table.name] = table.whole
    notes = [
        *(n for t in tables for n in t.source.notes),
        *notes,
        *empty_rows_note(dataset, places),
    ]
    return Study(dataset, metadata, labels, tuple(dict.fromkeys(notes)), frames)


def _settle_samples(tables: list[Table], options: ReadOptions) -> None:
    """Which side of each table holds the samples, and under which ids."""
    matching.match_id_columns(tables)
    orient(tables)
    for table in with_role(tables, "features"):
        check_ids(table)
    spelling.cut_ids(tables)
    if options.match_ids != "exact":
        spelling.join_spellings(tables, is_loose=options.match_ids == "loose")
    matching.sort_unordered(tables)
    # In a table without ids, an empty row is a sample only where another file has one there.
    blanks = {
        t: blank_rows(t.values)
        if t.ids is None and t.is_frame
        else np.zeros(t.values.shape[0], bool)
        for t in tables
        if t.role in ("features", "graph")
    }
    for table, blank in blanks.items():
        if blank.any():
            table.take(~np.all([own for own in blanks.values() if len(own) == len(blank)], axis=0))


def _settle_views(features: list[Table], options: ReadOptions) -> None:
    """Name each table, after the fitted one that it continues if any, and encode its columns."""
    names = unique_names(table.name or table.source.name for table in features)
    if options.fitted is not None:
        given = {n: t.names for n, t in zip(names, features, strict=True) if t.values.shape[1]}
        matches = match_tables(given, options.fitted)
        names = [matches.get(name, name) for name in names]
    for table, name in zip(features, names, strict=True):
        table.name = name
        add_views(table, [*names, *(view.name for other in features for view in other.views)])


def _check_flags_used(tables: list[Table], as_written: set[str], options: ReadOptions) -> None:
    """A misspelt name would leave its column among the features."""
    names = pd.Index([]).append([table.names for table in tables if table.role != "coordinates"])
    wanted = list(options.roles.items())
    for own in (table.options for table in tables):
        wanted += [(f"--{kind}-column", name) for name, kind in own.kinds.items()]
        wanted += [("--ignore-column", n) for n in own.ignore_columns if n not in as_written]
    found = {None, "none", *(table.id_name for table in tables)}
    for table in tables:
        if table.may_turn and table.is_frame and (name := table.options.id_column) not in found:
            table.note(f"it has no column {name!r}.")
            if table.ids is None or not suggests(table.id_name, "first", "id", "gene"):
                raise InputError(
                    f"{table} has no column {name!r}. Correct --id-column, or give it to one "
                    "file, as in --for FILE:id-column=NAME. `nearkin inspect` shows the columns."
                )
    for flag, name in wanted:
        if name not in names:
            raise InputError(
                f"{flag}: no view and no sample sheet has a column {name!r}. The columns are "
                f"{listing(names.unique(), 12) or 'unnamed'}. Correct the name, or pass the sheet "
                "that has it with --metadata."
            )
