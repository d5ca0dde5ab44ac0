"""A graph on its way into a data set: its relations, and their sum."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.edge_blocks import renumbered
from nearkin.data.errors import InputError
from nearkin.data.matrices import undirected
from nearkin.data.reading import Reading
from nearkin.ingest.align import reading_of

EDGES = "edges"  # The name of a graph's only relation.
UNKNOWN = "unknown"  # The kind of a node or of an edge for which none is given.

Relations = Mapping[str, csr_array]


@dataclass(frozen=True)
class Graph:
    """One relation or more, over the graph's own nodes. `ids` is None if they have no names."""

    relations: Relations
    ids: pd.Index | None = None
    place: str = ""
    directed: bool = False
    node_kind: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return next(iter(self.relations.values())).shape

    @property
    def adjacency(self) -> csr_array:
        return sum_relations(self.relations, relation_units(self.relations))

    def over(self, ids: pd.Index) -> Relations:
        """The relations with a row and a column for each of these ids, which include its own."""
        if self.ids is None or self.ids.equals(ids):
            return self.relations
        rows = ids.get_indexer(self.ids)
        return {name: renumbered(edges, rows, len(ids)) for name, edges in self.relations.items()}


def is_plain(relations: Relations) -> bool:
    """Whether there is one relation, without negative weights."""
    first, *others = relations.values()
    return not others and first.data.min(initial=0) >= 0


def relation_units(relations: Relations) -> dict[str, float]:
    """Each relation's median weight, whatever the sign. A plain graph keeps its own scale."""
    if is_plain(relations):
        return {}
    sizes = {name: np.abs(edges.data[edges.data != 0]) for name, edges in relations.items()}
    return {name: float(np.median(own)) if len(own) else 1.0 for name, own in sizes.items()}


def sum_relations(relations: Relations, units: Mapping[str, float]) -> csr_array:
    """The positive edges of all relations, each divided by its unit if it has one.

    New edges take the units of the fit, `Reading.relation_units`, so that their weights compare.
    The matrices need not be square.
    """
    if not units and is_plain(relations):
        return reduce(add, relations.values())
    return reduce(add, (own.multiply(own > 0) / units.get(n, 1) for n, own in relations.items()))


def named_as(relations: Relations, names: Collection[str]) -> Relations:
    """New edges by a fit's relations. An only one takes all, and plain edges count for each."""
    is_unnamed = list(relations) == [EDGES] and EDGES not in names
    if relations and (len(names) == 1 or is_unnamed):
        return dict.fromkeys(names, reduce(add, relations.values()))
    return relations


def with_edges(dataset: Dataset, graph: Graph, fitted: Reading | None) -> Dataset:
    """The graph's nodes are among the samples. Its relations stay apart if those of the fit did."""
    units = fitted.relation_units if fitted else relation_units(graph.relations)
    relations = named_as(graph.over(dataset.ids), units or [EDGES])
    adjacency = sum_relations(relations, units)
    checksum = fitted.edge_checksum if fitted else _checksum(adjacency)
    return replace(
        dataset,
        adjacency=adjacency,
        directed=graph.directed,
        relations=relations if units or not is_plain(relations) else {},
        reading=replace(reading_of(dataset), relation_units=units, edge_checksum=checksum),
    )


def is_fitted_graph(dataset: Dataset, fitted_ids: pd.Index) -> bool:
    """Whether new edges are the fitted ones again. Without a checksum, the nodes alone tell."""
    same = (None, _checksum(dataset.adjacency))
    return dataset.ids.equals(fitted_ids) and reading_of(dataset).edge_checksum in same


def _checksum(adjacency: csr_array) -> int:
    return crc32(adjacency.indptr.astype(np.int64))


def with_links(
    dataset: Dataset, ties: csr_array, rows: Array, directed: bool
) -> tuple[Dataset, dict[str, Any]]:
    """These rows with the edges among the new nodes, and their links and backlinks.

    `ties` is nodes by fitted nodes, with a 1 where they are the same. Such a node is linked to its
    own fitted place if it has no edge to another.
    """
    is_new = sparse.diags_array(1 - ties.sum(axis=1))
    is_alone = (undirected(dataset.adjacency) @ ties).sum(axis=1) == 0
    loops = sparse.diags_array(is_alone, dtype=float)
    relations = dataset.relations or {EDGES: dataset.adjacency}
    if not directed:  # As in the fit, so that the weights compare.
        relations = {name: undirected(edges) for name, edges in relations.items()}

    def to_fitted(edges: csr_array) -> csr_array:
        return csr_array((edges + loops) @ ties)[rows]

    links = {"links": {name: to_fitted(edges) for name, edges in relations.items()}}
    if directed:
        links["backlinks"] = {name: to_fitted(edges.T) for name, edges in relations.items()}
    among = {name: csr_array(is_new @ edges @ is_new) for name, edges in relations.items()}
    graph = Graph(among, directed=dataset.directed)
    return with_edges(dataset, graph, dataset.reading).take(rows), links


def from_edges(sources: Any, targets: Any, weights: Any, n_nodes: int, place: str) -> csr_array:
    """The adjacency of edges between row numbers. Repeated edges add up."""
    if len(sources) and not 0 <= np.min([sources, targets]) <= np.max([sources, targets]) < n_nodes:
        raise InputError(f"{place}: edges must name nodes by row number, from 0 to {n_nodes - 1}.")
    weights = np.ones(len(sources), np.float32) if weights is None else np.asarray(weights, float)
    return finite(csr_array((weights, (sources, targets)), shape=(n_nodes, n_nodes)), place)


def finite(adjacency: csr_array, place: str) -> csr_array:
    if not np.isfinite(adjacency.data).all():
        raise InputError(f"{place} has weights that are NaN or infinite. Remove those edges.")
    return adjacency


def mirrored(edges: csr_array) -> csr_array:
    """With each edge in both directions. A loop counts once."""
    return edges + edges.T - sparse.diags_array(edges.diagonal())
