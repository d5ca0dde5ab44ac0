"""Whatever a user passes to an estimator, as raw tables and then as a checked data set."""

import warnings
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Dataset, FileData
from nearkin.data.errors import EXAMPLES, InputError, listing
from nearkin.data.matrices import as_matrix, is_dask
from nearkin.data.reading import Reading
from nearkin.ingest.align import default_name, match_tables, reading_of
from nearkin.ingest.assembly import (
    assemble,
    computed,
    empty_rows_note,
    join,
    with_batch,
    with_node_kind,
)
from nearkin.ingest.columns.parsing import without_missing
from nearkin.ingest.columns.vectorizer import NUMERIC, as_floats, have_dtypes, spread_vectors
from nearkin.ingest.containers import (
    as_graph,
    as_pandas,
    by_id,
    class_attributes,
    is_anndata,
    is_graph,
    is_network,
    named_views,
    node_attributes,
)
from nearkin.ingest.edge_lists import dask_graph
from nearkin.ingest.graphs import Graph, with_edges
from nearkin.ingest.ids import own_column
from nearkin.ingest.matching import join_spellings, match_id_columns, strays, take_ids, twin_note
from nearkin.ingest.metadata import drop_controls
from nearkin.ingest.names import is_numbering, lacks_ids, unique_names
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table, ids_by_table, with_role
from nearkin.ingest.table_views import zero_gaps_note, zero_rows_note

USERS_CALL = 4  # The stack level of the call to an estimator.


def as_dataset(
    X: Any,
    *,
    present: Any = None,
    adjacency: Any = None,
    node_kind: Any = None,
    batch: Any = None,
    wary: bool = False,
    lazy: bool = False,
    reading: Reading | None = None,
    text_model: str | None = None,
    device: str | None = None,
) -> Dataset:
    """Check and join the views and the graph. A view given as None is left out of the result.

    `adjacency` may be a dict of relations. `node_kind` has each node's kind, by position or by id,
    or it names a node attribute or a column, which is then no feature.
    With `wary`, as for a fit, it also warns of what is valid but probably not meant.
    With `lazy`, Dask arrays are left unread.
    `reading` is that of an earlier data set, whose decisions then hold for this one.
    `text_model` names a sentence-transformers model, which makes a second view of each text on
    `device`.
    """
    is_named = isinstance(node_kind, str)
    column = node_kind if is_named else reading.flags.get("node_kind") if reading else None
    options = ReadOptions(text_model=text_model, device=device, fitted=reading, node_kind=column)
    if adjacency is None and is_graph(X):
        adjacency = X
    graph = None if adjacency is None else dask_graph(adjacency, X) or as_graph(adjacency)
    kinds = _kinds_in(X, adjacency, column) if column else []
    if isinstance(X, FileData):
        X = _without_labels(X, reading)
    is_raw = not isinstance(X, Dataset)
    notes: list[str] = []
    if is_raw:
        passed = named_tables(X, reading, column)
        tables = _as_tables(flat_tables(passed), graph, options, is_graph(X))
        notes += _settle_ids(tables, wary)
        for table in with_role(tables, "features"):
            if column in table.names:
                kinds.append(pd.Series(table.values[column].to_numpy(), table.ids))
                table.drop(table.names == column)
            _unpack(table)
        study = assemble(tables, options, lazy=lazy)
        dataset = study.dataset
        notes += study.notes
    else:
        passed = dict.fromkeys(view.table or view.name for view in X.views)
        dataset = computed(X if graph is None else _with_graph(X, graph, reading), options, lazy)
    if not (is_named or node_kind is None):
        kinds = [pd.Series(node_kind) if isinstance(node_kind, Mapping) else node_kind]
    dataset = with_node_kind(dataset, *kinds)
    if node_kind is not None and dataset.node_kind is None:
        raise InputError(
            "node_kind gives no node a kind. Pass a sequence, a Series with the nodes' ids, or the "
            "name of a node attribute or of a column."
        )
    if present is not None:
        dataset = _with_presence(dataset, present, list(passed))
        notes += empty_rows_note(dataset)
    if batch is not None:
        if not dataset.views:
            raise InputError("batch corrects features, and there are none. Leave it out.")
        dataset = with_batch(dataset, batch)
    if is_raw and wary:
        notes += _doubts(dataset, passed)
    for note in dict.fromkeys(notes):
        warnings.warn(note, UserWarning, stacklevel=USERS_CALL)
    return dataset


def _kinds_in(X: Any, adjacency: Any, column: str) -> list[pd.Series]:
    """That attribute of any graph's nodes, and that column of `.obs` or of a file's sheet."""
    graphs = adjacency.values() if isinstance(adjacency, Mapping) else [adjacency]
    frames = [node_attributes(graph) for graph in (X, *graphs) if is_network(graph)]
    frames.append(X.metadata if isinstance(X, FileData) else getattr(X, "obs", None))
    return [own[column] for own in frames if isinstance(own, pd.DataFrame) and column in own]


def named_tables(X: Any, fitted: Reading | None, node_kind: str | None = None) -> dict[str, Any]:
    """Each view of X under its name, not yet converted."""
    if not is_network(X):
        return named_views(X)
    if fitted and not fitted.tables:  # Its attributes held no feature.
        return {}
    attributes = node_attributes(X).drop(columns=[node_kind], errors="ignore")
    classes = class_attributes(attributes)
    if classes and not fitted:
        note = f"The node attributes {listing(classes)} look like labels, and are left out."
        warnings.warn(note, stacklevel=USERS_CALL + 1)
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
    tables = reading_of(dataset).tables
    return [
        n for name, table in tables.items() for n in table.header or [None] * widths.get(name, 0)
    ]


def _as_tables(
    passed: Mapping[str, Any], graph: Graph | None, options: ReadOptions, of_nodes: bool
) -> list[Table]:
    """`of_nodes` says that the table is a graph's attributes, which have their ids."""
    if not passed and graph is None:
        raise InputError("X holds no view. Pass a matrix, or a list or a dict of matrices.")
    reading = options.fitted
    names = fitted_names(passed, reading) if reading else {}
    source = partial(Source, Path(), "features", options)
    tables = []
    for name, data in passed.items():
        table = Table(source(), data, name=names.get(name, name), passed_as=name)
        table.place = "X" if list(passed) == [default_name(0)] else f"View {name!r}"
        table.part = "node attributes" if of_nodes else ""
        if table.is_frame or is_anndata(data):
            table.ids = data.index if table.is_frame else data.obs_names
        if reading:
            table.reading = reading.tables[table.name]
            if (per := reading.flags.get("per")) in table.names:
                raise InputError(
                    f"The model was fitted on one sample for each {per!r}, and X has single rows. "
                    f"Save them to a file, and pass nearkin.read(file, per={per!r})."
                )
        tables.append(table)
    if graph:
        tables.append(Table(source(), graph, graph.ids, role="graph", place=graph.place))
    return tables


def _settle_ids(tables: list[Table], wary: bool) -> list[str]:
    """Give ids to the frames whose index only numbers their rows, and say what that assumes."""
    bare = [t for t in tables if t.is_frame and lacks_ids(t.values.index) and not t.part]
    for table in bare:
        _take_own_ids(table)
    match_id_columns(tables)
    join_spellings(tables, "exact")
    keyed = ids_by_table(bare)
    are_used = bool(keyed) and _can_join(tables, bare)
    for table, ids in keyed.items():
        name = str(table.id_name)
        table.kinds[name] = "id"
        if are_used and ids.hasnans:
            raise InputError(f"{table}: some rows have no id in {name!r}. Give them one.")
        if are_used:
            table.reading = replace(table.reading, flags={**table.reading.flags, "id_column": name})
    notes = []
    names = listing(dict.fromkeys(table.id_name for table in keyed))
    if keyed and not are_used:
        notes.append(
            f"The ids in {names} repeat, have gaps, or do not match those of the other views or "
            "the graph. They are left out, and the index names the rows. To choose, use set_index."
        )
    elif keyed and wary:
        notes.append(f"Took the ids from {names}, which is no feature. To choose, use set_index.")
    for table in () if are_used else bare:
        table.ids = table.values.index
    return notes + _match_indexes(tables)


def _take_own_ids(table: Table) -> None:
    """By the rules for a file. For new samples, what the fit decided comes first."""
    table.ids = None
    if table.reading.id_column in table.names:
        take_ids(table, table.reading.id_column)
    elif table.values.size and table.names.dtype.kind == "O":
        table.oriented = False  # As with a file, the other tables may still choose its ids.
        name = own_column(table.values)
        take_ids(table, None if str(name) in table.reading.fitted else name)


def _can_join(tables: list[Table], bare: list[Table]) -> bool:
    """Whether the columns of ids name the samples of the other tables."""
    keyed = ids_by_table(bare)
    first = next(iter(keyed.values()))
    if len(tables) == 1:
        return first.is_unique and not first.hasnans
    for nodes in ids_by_table(with_role(tables, "graph")).values():
        if is_numbering(nodes) and not first.isin(nodes).all():
            return False
    # A frame without such a column can still go by position, unless it has lost some rows.
    others = (table.values.index for table in bare if table not in keyed)
    if not all(is_numbering(index) and len(index) == len(first) for index in others):
        return False
    # New samples may have one view each, so ids that joined the fitted ones need share nothing.
    return all(t.reading.flags.get("id_column") == t.id_name for t in keyed) or not strays(tables)


def _match_indexes(tables: list[Table]) -> list[str]:
    """Check that the graph's nodes are the samples, and doubt frames that go by row number."""
    named = ids_by_table(with_role(tables, "features"))
    lengths = [len(ids) for ids in named.values() if is_numbering(ids)]
    for graph, nodes in ids_by_table(with_role(tables, "graph")).items():
        if len(lengths) == len(named) and nodes.dtype.kind != "i":
            for table in named:
                table.ids = None
        elif graph in strays(tables):
            first, *_ = named.values()
            raise InputError(
                f"The graph's nodes ({listing(nodes, EXAMPLES)}) share no id with the features "
                f"({listing(first, EXAMPLES)}). Give both the same ids, of the same type."
            )
    if len(set(lengths)) < 2:
        return []
    return [
        "DataFrames of different lengths have the default index, so row i of each is taken "
        "to be the same sample. If it is not, make the ids the index with set_index."
    ]


def _unpack(table: Table) -> None:
    """Make a matrix of an AnnData, and of a frame of numbers whose columns have no names."""
    data = table.values
    if is_anndata(data):
        if data.X is None:
            raise InputError(f"{table} has no .X. Pass one of its layers or .obsm instead.")
        table.values = data.X[:] if data.isbacked else data.X
        table.columns = data.var_names
    elif table.is_frame and is_numbering(data.columns) and have_dtypes(data, NUMERIC).all():
        table.values = as_floats(data)
    if not table.options.fitted:
        drop_controls(table)
    elif table.is_frame:
        if table.reading.header is None:  # The fit saw a matrix, without the ids.
            table.drop(table.names.isin(table.kinds))
    elif table.reading.missing and not is_dask(table.values):
        values = as_matrix(table.values, str(table))
        if isinstance(values, np.ndarray):
            table.values = without_missing(values, table.reading.missing)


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


def _with_graph(dataset: Dataset, graph: Graph, fitted: Reading | None) -> Dataset:
    if not dataset.views:
        return with_edges(join([], graph), graph, fitted)
    ids = None if is_numbering(dataset.ids) else dataset.ids
    joined = join([replace(view, ids=ids, place="X") for view in dataset.views], graph)
    if len(joined) != len(dataset):
        raise InputError("adjacency has nodes that are not samples of the data set. Remove them.")
    return with_edges(replace(dataset, ids=joined.ids), graph, fitted)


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
        if dataset.node_kind is None:  # Otherwise they may be the nodes of another kind.
            notes += zero_rows_note(view, dataset.ids)
        notes += zero_gaps_note(view)
        if is_anndata(adata := passed[view.table]):
            unused = [f".layers[{name!r}]" for name in adata.layers if name is not None]
            if adata.raw is not None:
                unused.append(".raw")
            if unused:
                notes.append(
                    f"{view.place}: used .X, and not {' or '.join(unused)}. To choose, call "
                    "nearkin.tl.cluster(adata, layer=...), or pass adata.raw.to_adata()."
                )
    return notes
