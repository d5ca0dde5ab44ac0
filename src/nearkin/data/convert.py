"""Whatever a user passes to an estimator, as a checked data set.

One pass: unpack the containers (`sources`), encode each table (`unpacked`, `graphs`),
join them (`joining`), and add what is said of the samples (`samples`).
"""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from nearkin.data.align import reading_of
from nearkin.data.blocks import spool
from nearkin.data.dataset import Dataset, View
from nearkin.data.doubts import level_notes, twin_note, zero_gaps_note, zero_rows_note
from nearkin.data.errors import InputError
from nearkin.data.frames import is_numbering
from nearkin.data.graphs import as_graph, class_attributes, node_attributes
from nearkin.data.ids import can_join_on
from nearkin.data.joining import Graph, empty_rows_note, join
from nearkin.data.reading import Reading, TableReading
from nearkin.data.samples import with_batch, with_presence
from nearkin.data.sources import (
    as_pandas,
    default_name,
    is_anndata,
    is_graph,
    is_igraph,
    is_networkx,
    named_views,
)
from nearkin.data.text import check_has_text, with_vectors
from nearkin.data.unpacked import own_views, place_of
from nearkin.data.wording import listing


def as_dataset(
    X: Any,
    *,
    present: Any = None,
    adjacency: Any = None,
    batch: Any = None,
    wary: bool = False,
    lazy: bool = False,
    reading: Reading | None = None,
    text_model: str | None = None,
) -> Dataset:
    """Check and join the views and the graph. A view given as None is left out of the result.

    With `wary`, as for a fit, it also warns of what is valid but probably not meant.
    With `lazy`, Dask arrays are left unread.
    `reading` is that of an earlier data set, whose decisions then hold for this one.
    `text_model` names a sentence-transformers model, for a second view of each text.
    """
    notes: list[str] = []
    if adjacency is None and is_graph(X):
        adjacency = X
    graph = None if adjacency is None else as_graph(adjacency)
    if isinstance(X, Dataset):
        tables = dict.fromkeys(view.table or view.name for view in X.views)
        dataset = X if graph is None else _with_graph(X, graph)
    else:
        tables = {name: as_pandas(table) for name, table in named_tables(X, notes).items()}
        views, decided = own_views(tables, is_graph(X), reading, notes)
        if not views and graph is None:
            raise InputError("X holds no view. Pass a matrix, or a list or a dict of matrices.")
        views = _named_by_columns(views, tables, decided, graph, wary, notes)
        if len({len(v.ids) for v in views if v.ids is not None and is_numbering(v.ids)}) > 1:
            notes.append(
                "DataFrames of different lengths have the default index, so row i of each is taken "
                "to be the same sample. If it is not, make the ids the index with set_index."
            )
        dataset = join(_matched_to_graph(views, graph), graph)
        dataset = replace(dataset, reading=reading or Reading(decided))
    if reading is None:
        check_has_text(dataset, text_model)
    dataset = with_vectors(dataset, reading.text_model if reading else text_model)
    if not lazy:
        dataset = spool(dataset)
    if present is not None:
        dataset = with_presence(dataset, present, list(tables))
    if not isinstance(X, Dataset) or present is not None:
        notes += empty_rows_note(dataset, "X")
    if batch is not None:
        dataset = with_batch(dataset, batch)
    if wary and not isinstance(X, Dataset):
        notes += _doubts(dataset, tables)
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=4)
    return dataset


def named_tables(X: Any, notes: list[str]) -> dict[str, Any]:
    """Each view of X under its name, not yet converted."""
    if not (is_networkx(X) or is_igraph(X)):
        return named_views(X)
    attributes = node_attributes(X)
    if classes := class_attributes(attributes):
        notes.append(f"The node attributes {listing(classes)} look like labels, and are left out.")
    features = attributes.drop(columns=classes)
    return {default_name(0): features} if features.shape[1] else {}


def input_columns(dataset: Dataset) -> list[str | None]:
    """The names of the columns that the user gave, with None for each that has none."""
    widths = {view.name: view.values.shape[1] for view in dataset.views}
    tables = (dataset.reading or reading_of(dataset.views)).tables
    return [
        n for name, table in tables.items() for n in table.header or [None] * widths.get(name, 0)
    ]


def _named_by_columns(
    views: list[View],
    tables: Mapping[str, Any],
    decided: Mapping[str, TableReading],
    graph: Graph | None,
    wary: bool,
    notes: list[str],
) -> list[View]:
    keys = {name: table.id_column for name, table in decided.items() if table.id_column}
    if not (columns := {n: pd.Index(tables[n].rename(columns=str)[k]) for n, k in keys.items()}):
        return views
    others = [view.ids for view in views if view.ids is not None and view.table not in columns]
    names, first = listing(dict.fromkeys(keys.values())), next(iter(columns.values()))
    if len(decided) == 1 and graph is None and (first.has_duplicates or first.hasnans):
        notes.append(f"The ids in {names} repeat or have gaps, so the index names the rows.")
        return views
    if not can_join_on(columns.values(), others, graph.ids if graph else None):
        notes.append(
            f"The ids in {names} do not match those of the other views or the graph, so they are "
            "left out and rows are joined by their index. To choose the ids, use set_index."
        )
        return views
    for view in views:
        if (ids := columns.get(view.table)) is not None and ids.hasnans:
            raise InputError(f"{view.place}: some rows have no id in {ids.name!r}. Give them one.")
    if wary:
        notes.append(f"Took the ids from {names}, which is no feature. To choose, use set_index.")
    return [
        replace(view, ids=columns.get(view.table))
        if view.table in columns or (view.ids is not None and is_numbering(view.ids))
        else view
        for view in views
    ]


def _matched_to_graph(parts: list[View], graph: Graph | None) -> list[View]:
    if graph is None or graph.ids is None:
        return parts
    named = [part.ids for part in parts if part.ids is not None]
    if len(named) == len(parts) and all(map(is_numbering, named)) and graph.ids.dtype.kind != "i":
        return [replace(part, ids=None) for part in parts]
    if named and not any(ids.isin(graph.ids).any() for ids in named):
        raise InputError(
            f"The graph's nodes ({listing(graph.ids, 3)}) share no id with the features "
            f"({listing(named[0], 3)}). Give both the same ids, of the same type."
        )
    return parts


def _with_graph(dataset: Dataset, graph: Graph) -> Dataset:
    if not dataset.views:
        return join([], graph)
    ids = None if is_numbering(dataset.ids) else dataset.ids
    joined = join(
        [replace(view, ids=ids, place=f"View {view.name!r}") for view in dataset.views], graph
    )
    if len(joined) != len(dataset):
        raise InputError("adjacency has nodes that are not samples of the data set. Remove them.")
    return replace(dataset, ids=joined.ids, adjacency=joined.adjacency)


def _doubts(dataset: Dataset, tables: Mapping[str, Any]) -> list[str]:
    notes = [twin_note(dataset.ids, "The ids") if dataset.ids.dtype.kind == "O" else None]
    for view in dataset.views:
        place, table = place_of(view.table, tables), tables[view.table]
        notes += [zero_rows_note(view, dataset.ids, place), zero_gaps_note(view, place)]
        notes += level_notes(view, place)
        if is_anndata(table):
            notes.append(_unused_matrices_note(table, place))
    return [note for note in notes if note]


def _unused_matrices_note(adata: Any, place: str) -> str | None:
    unused = [f".layers[{name!r}]" for name in adata.layers if name is not None]
    unused += [] if adata.raw is None else [".raw"]
    if not unused:
        return None
    return (
        f"{place}: used .X, and not {' or '.join(unused)}. To choose, call "
        "nearkin.tl.cluster(adata, layer=...), or pass adata.raw.to_adata()."
    )
