"""Other libraries' containers, unpacked into matrices, pandas frames and checked graphs."""

import re
from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Graph, as_text
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import as_matrix, from_tensor, is_dask, is_instance
from nearkin.ingest.align import default_name
from nearkin.ingest.columns.vectorizer import spread_vectors
from nearkin.ingest.names import is_label_name, is_numbering, lacks_ids

# The first items of a list show whether it holds views or rows, and whether it holds texts.
ITEMS_FOR_VIEWS = 1000
ITEMS_FOR_TEXTS = 100

is_anndata = partial(is_instance, "anndata", "AnnData")
is_mudata = partial(is_instance, "mudata", "MuData")
is_networkx = partial(is_instance, "networkx", "Graph")
is_igraph = partial(is_instance, "igraph", "Graph")


def is_geometric(data: Any) -> bool:
    return not isinstance(data, pd.DataFrame) and hasattr(data, "edge_index")


def is_graph(data: Any) -> bool:
    return is_networkx(data) or is_igraph(data) or is_geometric(data)


def is_view_list(X: Any) -> bool:
    """Whether X is a list of views, as opposed to a list of rows."""
    return isinstance(X, list | tuple) and (not X or any(map(_is_table, X[:ITEMS_FOR_VIEWS])))


def named_views(X: Any) -> dict[str, Any]:
    """Each view of X under its name, as the user holds it. X is no NetworkX or igraph graph."""
    if X is None:
        return {}
    given = X.values() if isinstance(X, Mapping) else X if isinstance(X, list | tuple) else [X]
    if given and all(map(_is_path, given)):
        raise InputError(
            "X names files. Read them first, with nearkin.read or pandas.read_csv, or give them to "
            "the command `nearkin views`."
        )
    if is_mudata(X):
        return dict(X.mod)
    if is_geometric(X):
        return {} if X.x is None else {default_name(0): X.x}
    if isinstance(X, Mapping):
        return {str(name): _as_column(table) for name, table in X.items()}
    if is_view_list(X):
        return {default_name(position): _as_column(table) for position, table in enumerate(X)}
    is_array = isinstance(X, np.ndarray) and not _are_texts(X)
    return {default_name(0): X if is_array else _as_column(X)}


def other_frame(data: Any) -> Any:
    """The Narwhals form of a frame or a series that is not pandas', or None."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return None
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.LazyFrame | nw.Series) else None


def as_pandas(data: Any) -> Any:
    """Any library's frame or series as pandas'; anything else as it is."""
    if (frame := other_frame(data)) is None:
        return data
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_pandas()


def check_unique(ids: pd.Index, place: str, cure: str = "") -> None:
    if ids.has_duplicates:
        raise InputError(
            f"{place}: duplicate ids, each on more than one row: "
            f"{listing(ids[ids.duplicated()].unique())}. Remove, merge or rename those rows.{cure}"
        )


def by_id(values: Any, ids: pd.Index, place: str) -> Any:
    """A Series or a DataFrame with ids is joined on them; anything else goes by position."""
    values = as_pandas(values)
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    own = values.index
    if len(own) == len(ids):
        if is_numbering(ids) or is_numbering(own):
            return values
        if lacks_ids(own) and ids.name is not None and not own.isin(ids).all():
            return values  # Row numbers left over from a filter, beside ids from a column.
    check_unique(own, place)
    return values.reindex(ids)


def labels_by_id(values: Any, ids: pd.Index, place: str, is_needed: Array | bool = True) -> Array:
    """A label for each sample, as text. It may be lacking, and is "", where it is not needed."""
    values = by_id(values, ids, place)
    if np.shape(values) != (len(ids),):
        raise InputError(
            f"{place} must hold one label for each of the {len(ids):,} samples; "
            f"it has shape {np.shape(values)}."
        )
    labels = as_text(values)
    unknown = pd.isna(labels)
    if len(lacking := ids[unknown & is_needed]):
        raise InputError(
            f"{place} has no label for the samples {listing(lacking)}. Give each of them one."
        )
    labels[unknown] = ""
    return labels.astype(str)


def _is_path(item: Any) -> bool:
    is_named = isinstance(item, str) and re.fullmatch(r"\S+\.[a-z]\w{1,6}", item)
    return isinstance(item, PathLike) or bool(is_named)


def _is_table(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and np.ndim(item[0]) > 0
    if item is None or isinstance(item, pd.Series) or other_frame(item) is not None:
        return True
    return len(getattr(item, "shape", ())) > 1


def _are_texts(data: Any) -> bool:
    is_flat = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return is_flat and any(isinstance(cell, str) for cell in data[:ITEMS_FOR_TEXTS])


def _as_column(table: Any) -> Any:
    """Among views, a vector is a view of one column."""
    if isinstance(table, pd.Series):
        return table.to_frame()
    if _are_texts(table):
        return pd.DataFrame({"text": table})
    if isinstance(series := other_frame(table), nw.Series):
        return series.to_frame().to_native()
    is_vector = (isinstance(table, np.ndarray) or is_dask(table)) and table.ndim == 1
    return table[:, None] if is_vector else table


def as_graph(data: Any, place: str = "adjacency") -> Graph:
    """An adjacency matrix or frame, a NetworkX or igraph graph, or PyTorch Geometric data."""
    if is_networkx(data):
        return networkx_graph(data, place)
    if is_igraph(data):
        weights = data.es["weight"] if data.is_weighted() else [1] * data.ecount()
        weights = [1 if weight is None else weight for weight in weights]
        ends = np.array(data.get_edgelist(), int).reshape(-1, 2).T
        return _listed_graph(data, ends, weights, node_ids(data), place)
    if is_geometric(data):
        sources, targets = np.asarray(from_tensor(data.edge_index))
        weights = from_tensor(getattr(data, "edge_weight", None))
        return Graph(from_edges(sources, targets, weights, data.num_nodes, place), None, place)
    if isinstance(data := as_pandas(data), pd.DataFrame):
        return _frame_graph(data, place)
    return Graph(_checked(data, place), None, place)


def networkx_graph(graph: Any, place: str, weight: str | None = "weight") -> Graph:
    ids = node_ids(graph)
    listed = list(graph.edges(data=weight or "", default=1))
    edges = pd.DataFrame(listed, columns=["from", "to", "weight"])
    ends = [ids.get_indexer(pd.Index(edges[end], tupleize_cols=False)) for end in ("from", "to")]
    return _listed_graph(graph, ends, edges["weight"], ids, place)


def _listed_graph(graph: Any, ends: Any, weights: Any, ids: pd.Index, place: str) -> Graph:
    sources, targets = ends
    edges = from_edges(sources, targets, pd.to_numeric(weights, errors="coerce"), len(ids), place)
    return Graph(edges if graph.is_directed() else edges.maximum(edges.T).tocsr(), ids, place)


def from_edges(sources: Any, targets: Any, weights: Any, n_nodes: int, place: str) -> csr_array:
    """The adjacency of edges between row numbers. Repeated edges add up."""
    if len(sources) and not 0 <= np.min([sources, targets]) <= np.max([sources, targets]) < n_nodes:
        raise InputError(f"{place}: edges must name nodes by row number, from 0 to {n_nodes - 1}.")
    weights = np.ones(len(sources), np.float32) if weights is None else np.asarray(weights, float)
    _check_weights(weights, place)
    return csr_array((weights, (sources, targets)), shape=(n_nodes, n_nodes))


def node_ids(graph: Any) -> pd.Index:
    """Nodes that are the numbers 0 to n - 1 are row numbers, whatever order they were added in."""
    if is_igraph(graph):
        names = graph.vs["name"] if graph.is_named() else range(graph.vcount())
        return pd.Index(names, tupleize_cols=False)
    ids = pd.Index(list(graph), tupleize_cols=False)
    numbering = pd.RangeIndex(len(ids))
    return numbering if ids.dtype.kind == "i" and ids.sort_values().equals(numbering) else ids


def node_attributes(graph: Any) -> pd.DataFrame:
    """A column per attribute of a graph's nodes, or per element of a vector attribute."""
    ids = node_ids(graph)
    if is_igraph(graph):  # Its readers and converters keep their own ids as attributes.
        names = (name for name in graph.vs.attributes() if name not in ("name", "id", "_nx_name"))
        return spread_vectors(pd.DataFrame({name: graph.vs[name] for name in names}, ids))
    return spread_vectors(pd.DataFrame([graph.nodes[node] for node in ids], index=ids))


def class_attributes(attributes: pd.DataFrame) -> list[str]:
    """The node attributes that by their name hold true classes, and so are never features."""
    return [
        name
        for name, cells in attributes.items()
        if (is_label_name(name) or str(name).lower() == "value")
        and not (cells.dtype.kind == "f" and (cells.dropna() % 1).any())
    ]


def _frame_graph(frame: pd.DataFrame, place: str) -> Graph:
    ids = None if is_numbering(frame.index) else frame.index
    if ids is not None and frame.shape[0] == frame.shape[1]:
        check_unique(ids, place)
        if ids.isin(frame.columns).all():
            frame = frame[ids]
        elif not is_numbering(frame.columns):
            raise InputError(f"{place} must be square, with the same ids for its rows and columns.")
    return Graph(_checked(frame.to_numpy(), place), ids, place)


def _checked(matrix: Any, place: str) -> csr_array:
    if len(shape := np.shape(matrix)) == 2 and shape[0] != shape[1]:
        raise InputError(
            f"{place} has shape {shape}. It must be square, with a row and a column for each "
            "sample. If it lists edges, pass networkx.from_pandas_edgelist(edges)."
        )
    adjacency = csr_array(as_matrix(matrix, place))
    _check_weights(adjacency.data, place)
    return adjacency


def _check_weights(weights: Any, place: str) -> None:
    if not np.isfinite(weights).all():
        raise InputError(f"{place} has weights that are NaN or infinite. Remove those edges.")
    if (weights < 0).any():
        raise InputError(
            f"{place} has negative weights, down to {weights.min():g}. A weight is the strength "
            "of a link: remove those edges, or make the weights positive."
        )
