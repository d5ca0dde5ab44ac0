"""Whatever a user passes to an estimator, as a checked data set.

One pass: unpack the containers (`sources`), encode each table (`matrices`, `frames`, `graphs`),
join them (`joining`), and add what is said of the samples (`samples`).
"""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from nearkin.data.blocks import spool
from nearkin.data.dataset import Dataset
from nearkin.data.doubts import level_notes, twin_note, zero_notes
from nearkin.data.errors import InputError
from nearkin.data.frames import (
    frame_view,
    free_text_note,
    is_numbering,
    spread_vectors,
    text_of,
    unique_names,
    with_id_column,
)
from nearkin.data.graphs import as_graph, class_attributes, node_attributes
from nearkin.data.ids import can_join_on, id_columns
from nearkin.data.joining import Graph, Part, empty_rows_note, join
from nearkin.data.matrices import matrix_view
from nearkin.data.samples import by_id as by_id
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
from nearkin.data.wording import listing


def as_dataset(
    X: Any,
    *,
    present: Any = None,
    adjacency: Any = None,
    batch: Any = None,
    wary: bool = False,
    lazy: bool = False,
    reading: Mapping[str, Any] | None = None,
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
        tables = dict.fromkeys(view.name for view in X.views)
        dataset = X if graph is None else _with_graph(X, graph)
    else:
        tables = {name: as_pandas(table) for name, table in named_tables(X, notes).items()}
        parts = _parts(tables, graph, is_graph(X), wary, notes)
        dataset = join(_matched_to_graph(parts, graph), graph)
        dataset = replace(dataset, reading=reading or {"text_model": text_model})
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


def _place(name: str, tables: Mapping[str, Any]) -> str:
    return "X" if list(tables) == [default_name(0)] else f"View {name!r}"


def _parts(
    tables: Mapping[str, Any], graph: Graph | None, of_nodes: bool, wary: bool, notes: list[str]
) -> list[Part]:
    """`of_nodes` says that the table is a graph's attributes, which need not hold a feature."""
    frames = {name: table for name, table in tables.items() if isinstance(table, pd.DataFrame)}
    keys = {} if of_nodes else id_columns(frames)
    parts = []
    for name, table in tables.items():
        if table is None:
            continue
        if part := _part(name, table, keys.get(name), _place(name, tables), notes):
            parts.append(part)
        elif of_nodes:
            notes.append(free_text_note(_place(name, tables), table.columns))
        else:
            raise InputError(
                f"{_place(name, tables)} holds only free text. Give it numbers or categories."
            )
    if not parts and graph is None:
        raise InputError("X holds no view. Pass a matrix, or a list or a dict of matrices.")
    if keys:
        columns = {name: pd.Index(frames[name][key]) for name, key in keys.items()}
        parts = _named_by_columns(parts, columns, graph, wary, notes)
    if len({len(p.ids) for p in parts if p.ids is not None and is_numbering(p.ids)}) > 1:
        notes.append(
            "DataFrames of different lengths have the default index, so row i of each is taken "
            "to be the same sample. If it is not, make the ids the index with set_index."
        )
    return parts


def _part(name: str, table: Any, key: Any, place: str, notes: list[str]) -> Part | None:
    if is_anndata(table):
        if table.X is None:
            raise InputError(f"{place} has no .X. Pass one of its layers or .obsm instead.")
        values, ids = table.X[:] if table.isbacked else table.X, table.obs_names
        return Part(
            matrix_view(name, values, place, unique_names(table.var_names), ids), ids, place
        )
    if not isinstance(table, pd.DataFrame):
        return Part(matrix_view(name, table, place), None, place)
    table = spread_vectors(table)
    if (view := frame_view(name, table if key is None else table.drop(columns=key), place)) is None:
        return None
    if text_of(view):
        notes.append(free_text_note(place, text_of(view)))
    return Part(view if key is None else with_id_column(view, table, key), table.index, place)


def _named_by_columns(
    parts: list[Part],
    columns: Mapping[str, pd.Index],
    graph: Graph | None,
    wary: bool,
    notes: list[str],
) -> list[Part]:
    others = [p.ids for p in parts if p.ids is not None and p.view.name not in columns]
    names = listing(dict.fromkeys(ids.name for ids in columns.values()))
    if not can_join_on(list(columns.values()), others, graph.ids if graph else None):
        notes.append(
            f"The ids in {names} do not match those of the other views or the graph, so they are "
            "left out and rows are joined by their index. To choose the ids, use set_index."
        )
        return parts
    for part in parts:
        if (ids := columns.get(part.view.name)) is not None and ids.hasnans:
            raise InputError(f"{part.place}: some rows have no id in {ids.name!r}. Give them one.")
    if wary:
        notes.append(f"Took the ids from {names}, which is no feature. To choose, use set_index.")
    return [
        replace(part, ids=columns.get(part.view.name))
        if part.view.name in columns or (part.ids is not None and is_numbering(part.ids))
        else part
        for part in parts
    ]


def _matched_to_graph(parts: list[Part], graph: Graph | None) -> list[Part]:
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
    joined = join([Part(view, ids, f"View {view.name!r}") for view in dataset.views], graph)
    if len(joined) != len(dataset):
        raise InputError("adjacency has nodes that are not samples of the data set. Remove them.")
    return replace(dataset, ids=joined.ids, adjacency=joined.adjacency)


def _doubts(dataset: Dataset, tables: Mapping[str, Any]) -> list[str]:
    notes = [twin_note(dataset.ids, "The ids") if dataset.ids.dtype.kind == "O" else None]
    for view in dataset.views:
        place, table = _place(view.name, tables), tables[view.name]
        notes += [*zero_notes(view, dataset.ids, place), *level_notes(view, place)]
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
