"""Adjacency matrices, NetworkX and igraph graphs and PyTorch Geometric data as checked graphs."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.errors import InputError
from nearkin.data.matrices import as_matrix, from_tensor
from nearkin.ingest.containers import as_pandas, is_geometric, is_igraph, is_networkx
from nearkin.ingest.frames import is_numbering, spread_vectors
from nearkin.ingest.joining import Graph, check_unique
from nearkin.ingest.names import is_label_name


def as_graph(data: Any, place: str = "adjacency") -> Graph:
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
    edges = pd.DataFrame(list(graph.edges(data=weight or "", default=1)), columns=range(3))
    ends = [ids.get_indexer(pd.Index(edges[end], tupleize_cols=False)) for end in (0, 1)]
    return _listed_graph(graph, ends, edges[2], ids, place)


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
