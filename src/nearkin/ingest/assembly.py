"""The one way in: raw tables, from files or from Python, become a study.

`read.py` and `convert.py` make the tables and find their ids. `assemble` does the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Dataset, Graph, Study, View
from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.data.matrices import spread
from nearkin.data.reading import Reading
from nearkin.ingest.blocks import spool
from nearkin.ingest.containers import check_unique, labels_by_id
from nearkin.ingest.matching import match_files, match_objects
from nearkin.ingest.metadata import batches_of, gather_sheets
from nearkin.ingest.pooling import offer_pooling, pool_rows
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.table import Table, with_role
from nearkin.ingest.table_views import add_views
from nearkin.ingest.text_model import with_vectors


def assemble(
    tables: list[Table], options: ReadOptions, is_new: bool = False, lazy: bool = False
) -> Study:
    """Encode the tables, join them, and add what is said of the samples.

    `is_new` is for samples to predict, whose views need no sample in common. With `lazy`, what
    comes in blocks is left unread.
    """
    features = with_role(tables, "features")
    graphs = with_role(tables, "graph")
    are_files = all(table.is_file for table in tables)

    per = options.fitted and options.fitted.flags.get("per")
    if not are_files and any(per in table.names for table in features):
        raise InputError(
            f"The model was fitted on one sample for each {per!r}, and X has single rows. Save "
            f"them to a file, and pass nearkin.read(file, per={per!r})."
        )
    taken = [table.name for table in features]
    for table in features:
        if not are_files or table.n_columns:
            add_views(table, taken)
        taken += [view.name for view in table.views]
    if are_files and options.per is not None:
        pool_rows(tables, options.per)
    elif are_files:
        for table in features:
            offer_pooling(table)
    notes = match_files(tables, options, is_new) if are_files else match_objects(features, graphs)

    encoded = [table for table in features if table.views]
    views = [replace(view, ids=table.ids) for table in encoded for view in table.views]
    dataset = join(views, *(Graph(graph.values, graph.ids, str(graph)) for graph in graphs))
    dataset = replace(dataset, reading=options.fitted or _remembered(encoded, graphs, options))
    dataset = computed(dataset, options, lazy)

    sheets = with_role(tables, "sheet")
    metadata, labels = gather_sheets(sheets, dataset.ids, options, notes)
    if options.batch:
        dataset = with_batch(dataset, batches_of(encoded, sheets, metadata, options))
    if are_files:  # In Python, `present` is still to come.
        notes += empty_rows_note(dataset, ", ".join(dict.fromkeys(map(str, features))))
    frames = {}
    for table in encoded:
        if table.whole is not None:
            table.whole.index = dataset.ids if table.ids is None else table.ids
            frames[table.name] = table.whole
    return Study(dataset, metadata, labels, all_notes(tables, notes), frames)


def all_notes(tables: list[Table], others: Sequence[str]) -> tuple[str, ...]:
    """What was noted of each table's source, and then the others, each once."""
    return tuple(dict.fromkeys([*(n for table in tables for n in table.source.notes), *others]))


def computed(dataset: Dataset, options: ReadOptions, lazy: bool) -> Dataset:
    """With the text model's vectors and, unless `lazy`, with its blocks read."""
    dataset = with_vectors(dataset, options)
    return dataset if lazy else spool(dataset)


def with_batch(dataset: Dataset, batch: Any) -> Dataset:
    """Give each view its batches: one label a sample, or a dict of such by view name."""
    names = [view.table or view.name for view in dataset.views]
    by_view = batch if isinstance(batch, Mapping) else dict.fromkeys(names, batch)
    by_view = {str(name): labels for name, labels in by_view.items() if labels is not None}
    if unknown := by_view.keys() - set(names):
        raise InputError(
            f"batch names {listing(unknown)}, but the views are {listing(names, LONG_LIST)}."
        )
    views = []
    for name, view in zip(names, dataset.views, strict=True):
        if name in by_view:
            labels = labels_by_id(by_view[name], dataset.ids, f"batch of {name!r}", view.present)
            view = replace(view, batch=labels)
        views.append(view)
    return replace(dataset, views=tuple(views))


def empty_rows_note(dataset: Dataset, place: str) -> list[str]:
    """Names the samples of which nothing is known."""
    empty = ~dataset.presence().any(axis=1)
    if dataset.adjacency is not None or not empty.any():
        return []
    return [f"{place}: some samples have no value in any view: {listing(dataset.ids[empty])}."]


def join(views: Sequence[View], graph: Graph | None = None) -> Dataset:
    """Join on the union of the ids, in order of first appearance, or by position without ids."""
    ids = _union(views, graph)
    adjacency = graph.adjacency if graph else None
    if graph and graph.ids is not None and not graph.ids.equals(ids):
        rows = ids.get_indexer(graph.ids)
        edges = graph.adjacency.tocoo()
        adjacency = csr_array((edges.data, (rows[edges.row], rows[edges.col])), (len(ids),) * 2)
    return Dataset(ids, tuple(_over(view, ids) for view in views), adjacency)


def _union(views: Sequence[View], graph: Graph | None) -> pd.Index:
    parts: Any = [*views, graph] if graph else views
    sizes = [len(view.present) for view in views] + ([graph.adjacency.shape[0]] if graph else [])
    named = [part for part in parts if part.ids is not None]
    ids = named[0].ids if named else pd.RangeIndex(sizes[0])
    for part in named:
        check_unique(part.ids, part.place)
        if not ids.equals(part.ids):
            ids = ids.append(part.ids[ids.get_indexer(part.ids) < 0])
    for view in (view for view in views if view.ids is None):
        if len(view.present) != len(ids):
            lengths = (f"{part.place} has {size}" for part, size in zip(parts, sizes, strict=True))
            raise InputError(
                f"Views of different lengths cannot be joined by position: {', '.join(lengths)} "
                "rows. Give each of them ids, or a row for every sample, with NaN for an absent "
                "one."
            )
        if not all(other.ids is None or other.ids.equals(ids) for other in views):
            raise InputError(
                f"{view.place} has no ids, and the other views list their samples in different "
                "orders, so its rows cannot be matched to theirs. Give it ids."
            )
    if graph and graph.ids is None and sizes[-1] != len(ids):
        raise InputError(
            f"{graph.place} has shape {graph.adjacency.shape}, but there are {len(ids)} "
            "samples. It must be square, with a row and a column for each sample."
        )
    return ids


def _over(view: View, ids: pd.Index) -> View:
    if view.ids is None or view.ids.equals(ids):
        return view
    rows = ids.get_indexer(view.ids)
    present = np.zeros(len(ids), bool)
    present[rows] = view.present
    texts = None if view.texts is None else spread(view.texts, rows, len(ids))
    return replace(view, values=spread(view.values, rows, len(ids)), present=present, texts=texts)


def _remembered(features: list[Table], graphs: list[Table], options: ReadOptions) -> Reading:
    """What was decided of the tables, with the flags that held for each."""
    decided = {table.name: table.reading for table in features}
    edge_flags = graphs[0].reading.flags if graphs else {}
    return Reading(decided, options.text_model, options.given("model"), edge_flags)
