"""Whatever a user passes to an estimator, as a checked data set.

One pass: unpack the containers (`sources`), encode each table (`unpacked`, `graphs`),
join them (`joining`), and add what is said of the samples (`samples`).
"""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from nearkin.data.dataset import Dataset
from nearkin.data.errors import InputError
from nearkin.data.reading import Reading
from nearkin.data.wording import listing
from nearkin.ingest.align import reading_of
from nearkin.ingest.blocks import spool
from nearkin.ingest.columns.text import check_has_text, with_vectors
from nearkin.ingest.containers import (
    as_pandas,
    default_name,
    is_anndata,
    is_graph,
    is_igraph,
    is_networkx,
    named_views,
)
from nearkin.ingest.doubts import level_notes, twin_note, zero_gaps_note, zero_rows_note
from nearkin.ingest.frames import is_numbering, spread_vectors
from nearkin.ingest.graphs import as_graph, class_attributes, node_attributes
from nearkin.ingest.ids import id_columns
from nearkin.ingest.joining import Graph, empty_rows_note, join
from nearkin.ingest.samples import with_batch, with_presence
from nearkin.ingest.unpacked import fit_views, new_views, place_of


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
        tables = named_tables(X, notes)
        dataset = _joined(flat_tables(tables), is_graph(X), graph, reading, wary, notes)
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


def flat_tables(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given, with any frame as one of pandas whose cells are single values."""
    given = {name: as_pandas(table) for name, table in tables.items() if table is not None}
    return {n: spread_vectors(t) if isinstance(t, pd.DataFrame) else t for n, t in given.items()}


def input_columns(dataset: Dataset) -> list[str | None]:
    """The names of the columns that the user gave, with None for each that has none."""
    widths = {view.name: view.values.shape[1] for view in dataset.views}
    tables = (dataset.reading or reading_of(dataset.views)).tables
    return [
        n for name, table in tables.items() for n in table.header or [None] * widths.get(name, 0)
    ]


def _joined(
    tables: Mapping[str, Any],
    of_nodes: bool,
    graph: Graph | None,
    reading: Reading | None,
    wary: bool,
    notes: list[str],
) -> Dataset:
    """`of_nodes` says that the table is a graph's attributes, which need not hold a feature."""
    keys = {} if of_nodes else id_columns(tables)
    nodes = graph.ids if graph else None
    if reading is None:
        views, reading = fit_views(tables, keys, nodes, notes, wary)
    else:
        views = new_views(tables, keys, nodes, notes, reading)
    for name in () if of_nodes else tables.keys() - {view.table for view in views}:
        place = place_of(name, tables)
        raise InputError(f"{place} holds no numbers, categories or prose. Give it some.")
    if not views and graph is None:
        raise InputError("X holds no view. Pass a matrix, or a list or a dict of matrices.")
    named = [view.ids for view in views if view.ids is not None]
    if len({len(ids) for ids in named if is_numbering(ids)}) > 1:
        notes.append(
            "DataFrames of different lengths have the default index, so row i of each is taken "
            "to be the same sample. If it is not, make the ids the index with set_index."
        )
    if named and nodes is not None:
        if all(map(is_numbering, named)) and nodes.dtype.kind != "i":
            views = [replace(view, ids=None) for view in views]
        elif not any(ids.isin(nodes).any() for ids in named):
            raise InputError(
                f"The graph's nodes ({listing(nodes, 3)}) share no id with the features "
                f"({listing(named[0], 3)}). Give both the same ids, of the same type."
            )
    return replace(join(views, graph), reading=reading)


def _with_graph(dataset: Dataset, graph: Graph) -> Dataset:
    if not dataset.views:
        return join([], graph)
    ids = None if is_numbering(dataset.ids) else dataset.ids
    joined = join([replace(view, ids=ids, place="X") for view in dataset.views], graph)
    if len(joined) != len(dataset):
        raise InputError("adjacency has nodes that are not samples of the data set. Remove them.")
    return replace(dataset, ids=joined.ids, adjacency=joined.adjacency)


def _doubts(dataset: Dataset, tables: Mapping[str, Any]) -> list[str]:
    notes = [twin_note(dataset.ids, "The ids") if dataset.ids.dtype.kind == "O" else None]
    for view in dataset.views:
        place = view.place
        table = tables[view.table]
        notes += [zero_rows_note(view, dataset.ids, place), zero_gaps_note(view, place)]
        notes += level_notes(view, place)
        if is_anndata(table):
            unused = [f".layers[{name!r}]" for name in table.layers if name is not None]
            if unused := unused + [".raw"] * (table.raw is not None):
                notes.append(
                    f"{place}: used .X, and not {' or '.join(unused)}. To choose, call "
                    "nearkin.tl.cluster(adata, layer=...), or pass adata.raw.to_adata()."
                )
    return [note for note in notes if note]
