"""Whatever a user passes to an estimator, as a checked data set."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError
from nearkin.data.frames import frame_view, free_text_note, is_numbering, text_of, unique_names
from nearkin.data.graphs import (
    as_graph,
    class_attributes,
    is_geometric,
    is_instance,
    is_networkx,
    node_attributes,
)
from nearkin.data.joining import Part, check_every_sample_seen, check_unique, join
from nearkin.data.matrices import matrix_view
from nearkin.data.wording import as_text, listing


def as_dataset(X: Any, *, present: Any = None, adjacency: Any = None, batch: Any = None) -> Dataset:
    """Check and join the views and the graph. A view given as None is left out of the result."""
    if isinstance(X, Dataset):
        names = [view.name for view in X.views]
        dataset = X if adjacency is None else _with_graph(X, adjacency)
    else:
        tables = named_tables(X)
        names = list(tables)
        if adjacency is None and (is_networkx(X) or is_geometric(X)):
            adjacency = X
        dataset = _join_tables(tables, adjacency, is_graph=is_networkx(X))
    if present is not None:
        dataset = _with_presence(dataset, present, names)
    if not isinstance(X, Dataset) or present is not None:
        check_every_sample_seen(dataset, "X")
    return dataset if batch is None else with_batch(dataset, batch)


def default_name(position: int) -> str:
    return f"view_{position}"


def is_view_list(X: Any) -> bool:
    """Whether X is a list of views, as opposed to a list of rows."""
    return isinstance(X, list | tuple) and (not X or any(map(_is_table, X[:1000])))


def named_tables(X: Any) -> dict[str, Any]:
    """Each view of X under its name, not yet converted."""
    if X is None:
        return {}
    if is_instance(X, "mudata", "MuData"):
        return dict(X.mod)
    if is_networkx(X):
        attributes = node_attributes(X)
        if classes := class_attributes(attributes):
            _warn(f"The node attributes {listing(classes)} look like labels, and are left out.")
        features = attributes.drop(columns=classes)
        return {default_name(0): features} if features.shape[1] else {}
    if is_geometric(X):
        return {} if X.x is None else {default_name(0): X.x}
    if isinstance(X, Mapping):
        return {str(name): _as_column(table) for name, table in X.items()}
    if is_view_list(X):
        return {default_name(position): _as_column(table) for position, table in enumerate(X)}
    return {default_name(0): X.to_frame() if isinstance(X, pd.Series) else X}


def with_batch(dataset: Dataset, batch: Any) -> Dataset:
    """Give each view its batches: one label a sample, or a dict of such by view name."""
    names = [view.name for view in dataset.views]
    by_view = batch if isinstance(batch, Mapping) else dict.fromkeys(names, batch)
    by_view = {str(name): labels for name, labels in by_view.items() if labels is not None}
    if unknown := by_view.keys() - set(names):
        raise InputError(f"batch names {listing(unknown)}, but the views are {listing(names, 20)}.")
    views = tuple(
        replace(view, batch=_batch_labels(by_view[view.name], view, dataset.ids))
        if view.name in by_view
        else view
        for view in dataset.views
    )
    return replace(dataset, views=views)


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=4)


def _is_table(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and np.ndim(item[0]) > 0
    return item is None or isinstance(item, pd.Series) or len(getattr(item, "shape", ())) > 1


def _as_column(table: Any) -> Any:
    """Among views, a vector is a view of one column."""
    if isinstance(table, pd.Series):
        return table.to_frame()
    return table[:, None] if isinstance(table, np.ndarray) and table.ndim == 1 else table


def _join_tables(tables: Mapping[str, Any], adjacency: Any, is_graph: bool) -> Dataset:
    parts = []
    for name, table in tables.items():
        if table is None:
            continue
        place = "X" if list(tables) == [default_name(0)] else f"View {name!r}"
        if part := _as_part(name, table, place):
            parts.append(part)
        elif is_graph:
            _warn(free_text_note(place, table.columns))
        else:
            raise InputError(f"{place} holds only free text. Give it numbers or categories.")
    if not parts and adjacency is None:
        raise InputError("X holds no view. Pass a matrix, or a list or a dict of matrices.")
    numbered = [part.ids for part in parts if part.ids is not None and is_numbering(part.ids)]
    if len({len(ids) for ids in numbered}) > 1:
        _warn(
            "DataFrames of different lengths have the default index, so row i of each is taken "
            "to be the same sample. If it is not, make the ids the index with set_index."
        )
    graph = None if adjacency is None else as_graph(adjacency)
    if graph and graph.ids is not None and parts:
        if len(numbered) == len(parts) and graph.ids.dtype.kind != "i":
            parts = [replace(part, ids=None) for part in parts]
        named = [part.ids for part in parts if part.ids is not None]
        if named and not any(ids.isin(graph.ids).any() for ids in named):
            raise InputError(
                f"The graph's nodes ({listing(graph.ids, 3)}) share no id with the features "
                f"({listing(named[0], 3)}). Give both the same ids, of the same type."
            )
    return join(parts, graph)


def _as_part(name: str, table: Any, place: str) -> Part | None:
    if is_instance(table, "anndata", "AnnData"):
        if table.X is None:
            raise InputError(f"{place} has no .X. Pass one of its layers or .obsm instead.")
        values = table.X[:] if table.isbacked else table.X
        columns = unique_names(table.var_names)
        ids = table.obs_names
        return Part(matrix_view(name, values, place, columns, ids), ids, place)
    if not isinstance(table, pd.DataFrame):
        return Part(matrix_view(name, table, place), None, place)
    if (view := frame_view(name, table, place)) is None:
        return None
    if text_of(view):
        _warn(free_text_note(place, text_of(view)))
    return Part(view, table.index, place)


def _with_graph(dataset: Dataset, adjacency: Any) -> Dataset:
    graph = as_graph(adjacency)
    if not dataset.views:
        return join([], graph)
    ids = None if is_numbering(dataset.ids) else dataset.ids
    joined = join([Part(view, ids, f"View {view.name!r}") for view in dataset.views], graph)
    if len(joined) != len(dataset):
        raise InputError("adjacency has nodes that are not samples of the data set. Remove them.")
    return joined


def by_id(values: Any, ids: pd.Index, place: str) -> Any:
    """A Series or a DataFrame with ids is joined on them; anything else goes by position."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    if len(values) == len(ids) and (is_numbering(ids) or is_numbering(values.index)):
        return values
    check_unique(values.index, place)
    return values.reindex(ids)


def _with_presence(dataset: Dataset, present: Any, names: list[str]) -> Dataset:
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
    views = tuple(
        replace(view, present=view.present & mask[:, names.index(view.name)].astype(bool))
        for view in dataset.views
    )
    return replace(dataset, views=views)


def _batch_labels(batch: Any, view: View, ids: pd.Index) -> Array:
    batch = by_id(batch, ids, "batch")
    if np.shape(batch) != (len(ids),):
        raise InputError(
            f"batch must hold one label for each of the {len(ids)} samples; "
            f"it has shape {np.shape(batch)}."
        )
    labels = as_text(batch)
    unknown = pd.isna(labels)
    if (unknown & view.present).any():
        raise InputError(
            f"batch has no label for the samples {listing(ids[unknown & view.present])} of view "
            f"{view.name!r}. Give each of them a batch."
        )
    labels[unknown] = ""
    return labels.astype(str)
