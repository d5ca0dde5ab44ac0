"""The one way in: raw tables, from files or from Python, become a study.

`read.py` and `convert.py` make the tables and find their ids. `assemble` does the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Dataset, Study, View
from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.data.matrices import spread
from nearkin.data.reading import Reading
from nearkin.ingest.blocks import spool
from nearkin.ingest.containers import check_unique, labels_by_id
from nearkin.ingest.graphs import UNKNOWN, Graph, with_edges
from nearkin.ingest.matching import match_files
from nearkin.ingest.metadata import batches_of, gather_sheets
from nearkin.ingest.pooling import pool_rows
from nearkin.ingest.read_options import PLAIN_EDGES, ReadOptions
from nearkin.ingest.table import Table, union, with_role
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
    taken = [table.name for table in features]
    for table in features:
        add_views(table, taken)
        taken += [view.name for view in table.views]
    notes = []
    if all(table.is_file for table in tables):  # What goes wrong here is cured by flags.
        pool_rows(tables, options.per)
        notes = match_files(tables, options, is_new)

    encoded = [table for table in features if table.views]
    views = [replace(view, ids=table.ids) for table in encoded for view in table.views]
    decided = {table.name: table.reading for table in encoded}
    reading = Reading(decided, options.text_model, options.given("model"))
    graph = None
    for table in with_role(tables, "graph"):
        graph = replace(table.values, ids=table.ids, place=str(table))
        reading = replace(reading, edge_flags=_edge_flags(table.options))
    dataset = replace(join(views, graph), reading=options.fitted or reading)
    if graph:
        dataset = with_edges(dataset, graph, options.fitted)
    dataset = computed(dataset, options, lazy)

    sheets = with_role(tables, "sheet")
    metadata, labels = gather_sheets(sheets, dataset.ids, options, notes)
    if options.batch:
        dataset = with_batch(dataset, batches_of(encoded, sheets, metadata, options))
    if graph and graph.node_kind is not None:
        dataset = with_node_kind(dataset, pd.Series(graph.node_kind, graph.ids))
    if metadata is not None and options.node_kind in metadata:
        dataset = with_node_kind(dataset, metadata[options.node_kind])
    frames = {}
    for table in encoded:
        if table.whole is not None:
            table.whole.index = dataset.ids if table.ids is None else table.ids
            frames[table.name] = table.whole
    notes += empty_rows_note(dataset)
    return Study(dataset, metadata, labels, all_notes(tables, notes), frames)


def _edge_flags(options: ReadOptions) -> dict[str, Any]:
    flags = {name: getattr(options, name) for name in PLAIN_EDGES} | {"distances": False}
    flags |= options.given("file")
    flags.pop("header", None)  # The fitted nodes show whether a first row is an edge.
    return flags


def with_node_kind(dataset: Dataset, *given: Any) -> Dataset:
    """Each node gets the first kind that is given for it, by id or by position.

    Failing that, it gets the kind of the others in its table of features, if they agree.
    """
    kinds = np.full(len(dataset), "", object)
    for own in given:
        kinds = np.where(kinds == "", labels_by_id(own, dataset.ids, "node_kind", False), kinds)
    if not any(kinds):
        return dataset
    for view in dataset.views:
        found = set(kinds[view.present]) - {""}
        if len(found) == 1:
            kinds[view.present] = found.pop()
    return replace(dataset, node_kind=np.where(kinds == "", UNKNOWN, kinds).astype(str))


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


def empty_rows_note(dataset: Dataset) -> list[str]:
    """Names the samples of which nothing is known."""
    empty = ~dataset.presence().any(axis=1)
    if dataset.adjacency is not None or not empty.any():
        return []
    return [f"Some samples have no value in any view: {listing(dataset.ids[empty])}."]


def join(views: Sequence[View], graph: Graph | None = None) -> Dataset:
    """The views over all ids, the graph's too, as they first appear. Without ids, by position."""
    ids = _union(views, graph)
    return Dataset(ids, tuple(_over(view, ids) for view in views))


def _union(views: Sequence[View], graph: Graph | None) -> pd.Index:
    parts: list[Any] = [(view, len(view.present)) for view in views]
    if graph:
        parts.append((graph, graph.shape[0]))
    named = [part for part, _ in parts if part.ids is not None]
    for part in named:
        check_unique(part.ids, part.place)
    ids = union(part.ids for part in named) if named else pd.RangeIndex(parts[0][1])
    if any(part.ids is None and size != len(ids) for part, size in parts):
        lengths = ", ".join(f"{part.place} has {size}" for part, size in parts)
        raise InputError(
            f"Tables of different lengths cannot be joined by position: {lengths} rows, and there "
            f"are {len(ids)} samples. Give each of them ids, or a row for every sample: NaN where "
            "a view lacks it, and zeros in an adjacency."
        )
    unnamed = [view.place for view in views if view.ids is None]
    if unnamed and not all(view.ids is None or view.ids.equals(ids) for view in views):
        raise InputError(
            f"{unnamed[0]} has no ids, and the other views list their samples in different "
            "orders, so its rows cannot be matched to theirs. Give it ids."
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
