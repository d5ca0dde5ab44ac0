"""Whatever a user passes to an estimator, as raw tables and then as a checked data set."""

import warnings
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Dataset, FileData, Graph
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import as_matrix, is_dask
from nearkin.data.reading import Reading, TableReading
from nearkin.ingest.align import default_name, match_tables, reading_of
from nearkin.ingest.assembly import assemble, computed, empty_rows_note, join, with_batch
from nearkin.ingest.columns.parsing import without_missing
from nearkin.ingest.columns.vectorizer import as_floats, spread_vectors
from nearkin.ingest.containers import (
    as_graph,
    as_pandas,
    by_id,
    class_attributes,
    is_anndata,
    is_graph,
    is_igraph,
    is_networkx,
    named_views,
    node_attributes,
)
from nearkin.ingest.ids import id_columns, row_ids
from nearkin.ingest.matching import twin_note
from nearkin.ingest.names import is_numbering, unique_names
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table
from nearkin.ingest.table_views import level_notes, zero_gaps_note, zero_rows_note

USERS_CALL = 4  # The stack level of the call to an estimator.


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
    device: str | None = None,
) -> Dataset:
    """Check and join the views and the graph. A view given as None is left out of the result.

    With `wary`, as for a fit, it also warns of what is valid but probably not meant.
    With `lazy`, Dask arrays are left unread.
    `reading` is that of an earlier data set, whose decisions then hold for this one.
    `text_model` names a sentence-transformers model, which makes a second view of each text on
    `device`.
    """
    options = ReadOptions(text_model=text_model, device=device, fitted=reading)
    if adjacency is None and is_graph(X):
        adjacency = X
    graph = None if adjacency is None else as_graph(adjacency)
    if isinstance(X, FileData):
        X = _without_labels(X, reading)
    is_raw = not isinstance(X, Dataset)
    notes: list[str] = []
    if is_raw:
        source = Source(Path(), "features", options)
        passed = named_tables(X, source.notes)
        tables = _as_tables(flat_tables(passed), graph, source, is_graph(X), wary)
        study = assemble(tables, options, lazy=lazy)
        dataset = study.dataset
        notes += study.notes
    else:
        passed = dict.fromkeys(view.table or view.name for view in X.views)
        dataset = computed(X if graph is None else _with_graph(X, graph), options, lazy)
    if present is not None:
        dataset = _with_presence(dataset, present, list(passed))
    if is_raw or present is not None:
        notes += empty_rows_note(dataset, "X")
    if batch is not None:
        if not dataset.views:
            raise InputError("batch corrects features, and there are none. Leave it out.")
        dataset = with_batch(dataset, batch)
    if is_raw and wary:
        notes += _doubts(dataset, passed)
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=USERS_CALL)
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


def fitted_names(tables: Mapping[str, Any], reading: Reading) -> dict[str, str]:
    """By the name under which each table was passed, that of the fitted one which it continues."""
    return match_tables({name: _header(table) for name, table in tables.items()}, reading)


def input_columns(dataset: Dataset) -> list[str | None]:
    """The names of the columns that the user gave, with None for each that has none."""
    widths = {view.name: view.values.shape[1] for view in dataset.views}
    tables = (dataset.reading or reading_of(dataset.views)).tables
    return [
        n for name, table in tables.items() for n in table.header or [None] * widths.get(name, 0)
    ]


def _as_tables(
    passed: Mapping[str, Any], graph: Graph | None, source: Source, of_nodes: bool, wary: bool
) -> list[Table]:
    """`of_nodes` says that the table is a graph's attributes, which have their ids."""
    if not passed and graph is None:
        raise InputError("X holds no view. Pass a matrix, or a list or a dict of matrices.")
    reading = source.options.fitted
    names = fitted_names(passed, reading) if reading else {}
    fitted = {name: reading.tables[own] for name, own in names.items()} if reading else {}
    keys = {} if of_nodes else id_columns(passed, fitted)
    # New samples may have one view each, so ids that joined the fitted ones need share nothing.
    are_proven = all(n in fitted and fitted[n].flags.get("id_column") == keys[n] for n in keys)
    ids, are_used = row_ids(passed, keys, graph.ids if graph else None, source.notes, are_proven)
    if are_used and wary and not reading:
        source.notes.append(
            f"Took the ids from {listing(dict.fromkeys(keys.values()))}, which is no feature. To "
            "choose, use set_index."
        )
    tables = []
    for name, data in passed.items():
        table = Table(source, data, ids[name], name=names.get(name, name), passed_as=name)
        table.place = "X" if list(passed) == [default_name(0)] else f"View {name!r}"
        table.part = "node attributes" if of_nodes else ""
        _unpack(table, fitted.get(name))
        if name in keys:
            key = str(keys[name])
            table.kinds[key] = "id"
            table.reading = TableReading(flags={"id_column": key} if are_used else {})
            if reading and fitted[name].header is None:  # The fit saw a matrix, without the ids.
                table.values = data.drop(columns=keys[name])
        tables.append(table)
    if graph:
        tables.append(Table(source, graph.adjacency, graph.ids, role="graph", place=graph.place))
    return tables


def _unpack(table: Table, fitted: TableReading | None) -> None:
    """Make a matrix of an AnnData, and of a frame of numbers whose columns have no names."""
    data = table.values
    if is_anndata(data):
        if data.X is None:
            raise InputError(f"{table} has no .X. Pass one of its layers or .obsm instead.")
        table.values = data.X[:] if data.isbacked else data.X
        table.columns = data.var_names
    elif table.is_frame:
        if not is_numbering(data.columns) or any(d.kind not in "biufc" for d in set(data.dtypes)):
            return
        table.values = as_floats(data)
    if fitted and fitted.missing and not is_dask(table.values):
        values = as_matrix(table.values, str(table))
        if isinstance(values, np.ndarray):
            table.values = without_missing(values, fitted.missing)


def _header(data: Any) -> list[str]:
    if is_anndata(data):
        return unique_names(data.var_names)
    is_named = isinstance(data, pd.DataFrame) and not is_numbering(data.columns)
    return unique_names(data.columns) if is_named else []


def _without_labels(data: FileData, fitted: Reading | None) -> Dataset:
    """For a model of other samples, the files are read again by its decisions."""
    if fitted is None or fitted == data.reading:
        return Dataset(*(getattr(data, field.name) for field in fields(Dataset)))
    dataset = data.read_again(fitted).dataset
    if len(dataset) != len(data) or not (is_numbering(data.ids) or data.ids.equals(dataset.ids)):
        raise InputError(
            "Read as the model's own were, these files hold other samples than nearkin.read found. "
            "Read them again, with the options of the fitted files."
        )
    return dataset


def _with_graph(dataset: Dataset, graph: Graph) -> Dataset:
    if not dataset.views:
        return join([], graph)
    ids = None if is_numbering(dataset.ids) else dataset.ids
    joined = join([replace(view, ids=ids, place="X") for view in dataset.views], graph)
    if len(joined) != len(dataset):
        raise InputError("adjacency has nodes that are not samples of the data set. Remove them.")
    return replace(dataset, ids=joined.ids, adjacency=joined.adjacency)


def _with_presence(dataset: Dataset, present: Any, names: list[str]) -> Dataset:
    """`present` is samples by the views in `names`, some of which may have been given as None."""
    present = as_pandas(present)
    if isinstance(present, pd.DataFrame) and set(present.columns) == set(names):
        present = present[names]
    mask = np.asarray(by_id(present, dataset.ids, "present"))
    mask = mask[:, None] if mask.ndim == 1 else mask
    shape = (len(dataset), len(names))
    if mask.shape != shape or not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"present must hold True or False for each sample and view, in shape {shape}; "
            f"it has shape {mask.shape} and dtype {mask.dtype}."
        )
    has = dict(zip(names, mask.T.astype(bool), strict=True))
    views = (replace(v, present=v.present & has[v.table or v.name]) for v in dataset.views)
    return replace(dataset, views=tuple(views))


def _doubts(dataset: Dataset, passed: Mapping[str, Any]) -> list[str]:
    """What is valid input, but probably not what the user meant."""
    notes = []
    if dataset.ids.dtype.kind == "O" and (twins := twin_note(dataset.ids, "The ids")):
        notes.append(twins)
    for view in dataset.views:
        place = view.place
        notes += zero_rows_note(view, dataset.ids, place)
        notes += zero_gaps_note(view, place)
        notes += level_notes(view, place)
        if is_anndata(adata := passed[view.table]):
            unused = [f".layers[{name!r}]" for name in adata.layers if name is not None]
            if adata.raw is not None:
                unused.append(".raw")
            if unused:
                notes.append(
                    f"{place}: used .X, and not {' or '.join(unused)}. To choose, call "
                    "nearkin.tl.cluster(adata, layer=...), or pass adata.raw.to_adata()."
                )
    return notes
