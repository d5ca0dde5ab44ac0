"""Other libraries' containers, unpacked into matrices, pandas frames and checked graphs."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import chain
from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, as_text
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import as_matrix, from_tensor, is_dask, is_instance
from nearkin.ingest.align import default_name
from nearkin.ingest.columns.vectorizer import spread_vectors
from nearkin.ingest.graphs import EDGES, Graph, finite, from_edges, mirrored
from nearkin.ingest.names import is_label_name, is_numbering, lacks_ids
from nearkin.ingest.table import union

# The first items of a list show whether it holds views or rows, and whether it holds texts.
ITEMS_FOR_VIEWS = 1000
ITEMS_FOR_TEXTS = 100
# What --graph-format writes of each node, besides its cluster and label.
_EXPORTED = ("cluster_name", "confidence", "kind", "degree", "centrality", "bridging")

is_anndata = partial(is_instance, "anndata", "AnnData")
is_mudata = partial(is_instance, "mudata", "MuData")
is_networkx = partial(is_instance, "networkx", "Graph")
is_igraph = partial(is_instance, "igraph", "Graph")


def is_network(data: Any) -> bool:
    return is_networkx(data) or is_igraph(data)


def is_geometric(data: Any) -> bool:
    return not isinstance(data, pd.DataFrame) and hasattr(data, "edge_index")


def is_graph(data: Any) -> bool:
    return is_network(data) or is_geometric(data)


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
        return {str(name): _as_table(table) for name, table in X.items()}
    if is_view_list(X):
        return {default_name(position): _as_table(table) for position, table in enumerate(X)}
    is_array = isinstance(X, np.ndarray) and not (_are_texts(X) or _are_records(X))
    return {default_name(0): X if is_array else _as_table(X)}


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
    if _are_records(item):
        return True
    if isinstance(item, list | tuple):
        return bool(item) and np.ndim(item[0]) > 0
    if item is None or isinstance(item, pd.Series) or other_frame(item) is not None:
        return True
    return len(getattr(item, "shape", ())) > 1


def _are_texts(data: Any) -> bool:
    is_flat = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1)
    return is_flat and any(isinstance(cell, str) for cell in data[:ITEMS_FOR_TEXTS])


def _are_records(data: Any) -> bool:
    """Whether these are rows with named fields: a structured array, or a list of dicts."""
    if isinstance(data, np.ndarray):
        return bool(data.dtype.names)
    has_rows = isinstance(data, list | tuple) and len(data) > 0
    return has_rows and all(isinstance(row, dict) for row in data)


def _as_table(table: Any) -> Any:
    """Among views, a vector is a view of one column. Records are a frame."""
    if _are_records(table):
        return pd.DataFrame(table)
    if isinstance(table, pd.Series):
        return table.to_frame()
    if _are_texts(table):
        return pd.DataFrame({"text": table})
    if isinstance(series := other_frame(table), nw.Series):
        return series.to_frame().to_native()
    is_vector = (isinstance(table, np.ndarray) or is_dask(table)) and table.ndim == 1
    return table[:, None] if is_vector else table


def as_graph(data: Any, place: str = "adjacency") -> Graph:
    """An adjacency matrix or frame, another library's graph, or a dict of them by relation."""
    if isinstance(data, Mapping):
        if any(isinstance(own, Mapping) for own in data.values()):
            raise InputError(
                f"{place} is a dict of dicts. Give one graph for each relation. If it holds each "
                "node's neighbours, pass networkx.Graph(neighbours)."
            )
        return _merged({str(n): as_graph(own, f"{place}[{n!r}]") for n, own in data.items()}, place)
    if is_network(data):
        return _network_graph(data, place)
    ids = None
    if is_geometric(data):
        sources, targets = np.asarray(from_tensor(data.edge_index))
        weights = from_tensor(getattr(data, "edge_weight", None))
        data = from_edges(sources, targets, weights, data.num_nodes, place)
    elif isinstance(data := as_pandas(data), pd.DataFrame):
        ids = None if is_numbering(data.index) else data.index
        data = (data if ids is None else _in_order_of_rows(data, place)).to_numpy()
    return Graph({EDGES: as_adjacency(data, place)}, ids, place)


def as_adjacency(matrix: Any, place: str) -> csr_array:
    if len(shape := np.shape(matrix)) == 2 and shape[0] != shape[1]:
        raise InputError(
            f"{place} has shape {shape}. It must be square, with a row and a column for each "
            "sample. If it lists edges, pass networkx.from_pandas_edgelist(edges)."
        )
    return finite(csr_array(as_matrix(matrix, place)), place)


def _merged(graphs: Mapping[str, Graph], place: str) -> Graph:
    """Each graph as one relation, over all their nodes."""
    named = [graph.ids for graph in graphs.values() if graph.ids is not None]
    for graph in graphs.values():
        if graph.ids is not None:
            check_unique(graph.ids, graph.place)
    ids = _row_numbers(union(named)) if named else None
    relations = {name: graph.over(ids)[EDGES] for name, graph in graphs.items()}
    shapes = {edges.shape for edges in relations.values()}
    if len(shapes) != 1 or (0 < len(named) < len(graphs) and not is_numbering(ids)):
        raise InputError(
            f"{place} must hold one relation or more, over the same nodes. Give all of them ids, "
            "or else each a row and a column for every sample."
        )
    return Graph(relations, ids, place, any(graph.directed for graph in graphs.values()))


def _network_graph(graph: Any, place: str) -> Graph:
    ids = node_ids(graph)
    if is_igraph(graph):
        weights = graph.es["weight"] if graph.is_weighted() else [1] * graph.ecount()
    else:
        weights = [weight for *_, weight in graph.edges(data="weight")]
    weights = pd.to_numeric([1 if own is None else own for own in weights], errors="coerce")
    sources, targets = edge_ends(graph, ids).T
    edges = from_edges(sources, targets, weights, len(ids), place)
    directed = graph.is_directed()
    return Graph({EDGES: edges if directed else mirrored(edges)}, ids, place, directed)


def edge_ends(graph: Any, ids: pd.Index) -> Array:
    """Edges by 2, as positions among the graph's `node_ids`."""
    if is_igraph(graph):
        return np.array(graph.get_edgelist(), int).reshape(-1, 2)
    ends = pd.Index(list(chain.from_iterable(graph.edges())), tupleize_cols=False)
    return ids.get_indexer(ends).reshape(-1, 2)


def node_ids(graph: Any) -> pd.Index:
    if is_igraph(graph):
        names = graph.vs["name"] if graph.is_named() else range(graph.vcount())
        return pd.Index(names, tupleize_cols=False)
    return _row_numbers(pd.Index(list(graph), tupleize_cols=False))


def _row_numbers(ids: pd.Index) -> pd.Index:
    """Nodes that are the numbers 0 to n - 1 are row numbers, whatever order they were added in."""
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
    """The node attributes that by their name hold classes or results, and so are never features."""
    is_export = {"cluster_name", "bridging"}.issubset(attributes)
    return [
        name
        for name, cells in attributes.items()
        if (is_export and name in _EXPORTED)
        or (
            (is_label_name(name) or str(name).lower() == "value")
            and not (cells.dtype.kind == "f" and (cells.dropna() % 1).any())
        )
    ]


def _in_order_of_rows(frame: pd.DataFrame, place: str) -> pd.DataFrame:
    """An adjacency whose columns have the ids of its rows, or none."""
    if frame.shape[0] == frame.shape[1]:
        check_unique(frame.index, place)
        if frame.index.isin(frame.columns).all():
            return frame[frame.index]
        if not is_numbering(frame.columns):
            raise InputError(f"{place} must be square, with the same ids for its rows and columns.")
    return frame
