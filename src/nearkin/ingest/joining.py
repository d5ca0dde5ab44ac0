"""Views and a graph, each over its own samples, joined into one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.errors import InputError
from nearkin.data.matrices import spread
from nearkin.data.wording import listing


@dataclass(frozen=True)
class Graph:
    """An adjacency over its own nodes. `ids` is None if they have no names."""

    adjacency: csr_array
    ids: pd.Index | None
    place: str


def join(views: Sequence[View], graph: Graph | None = None) -> Dataset:
    """Join on the union of the ids, in order of first appearance, or by position without ids."""
    ids = _union([*views, graph] if graph else views)
    adjacency = graph.adjacency if graph else None
    if graph and graph.ids is not None and not graph.ids.equals(ids):
        adjacency = renumbered(graph.adjacency, ids.get_indexer(graph.ids), len(ids))
    return Dataset(ids, tuple(_over(view, ids) for view in views), adjacency)


def renumbered(adjacency: csr_array, rows: Array, n_nodes: int) -> csr_array:
    """The adjacency with node i moved to `rows[i]`."""
    edges = adjacency.tocoo()
    return csr_array((edges.data, (rows[edges.row], rows[edges.col])), (n_nodes, n_nodes))


def check_unique(ids: pd.Index, place: str) -> None:
    if ids.has_duplicates:
        raise InputError(
            f"{place}: duplicate ids, each on more than one row: "
            f"{listing(ids[ids.duplicated()].unique())}. Remove, merge or rename those rows."
        )


def empty_rows_note(dataset: Dataset, place: str) -> list[str]:
    """Names the samples of which nothing is known."""
    empty = ~dataset.presence().any(axis=1)
    if dataset.adjacency is not None or not empty.any():
        return []
    return [f"{place}: some samples have no value in any view: {listing(dataset.ids[empty])}."]


def _union(parts: Sequence[View | Graph]) -> pd.Index:
    named = [(part, part.ids) for part in parts if part.ids is not None]
    ids = named[0][1] if named else pd.RangeIndex(_size(parts[0]))
    for part, own in named:
        check_unique(own, part.place)
        ids = ids if ids.equals(own) else ids.append(own[ids.get_indexer(own) < 0])
    for part in (part for part in parts if part.ids is None):
        if isinstance(part, Graph) and _size(part) != len(ids):
            raise InputError(
                f"{part.place} has shape {part.adjacency.shape}, but there are {len(ids)} "
                "samples. It must be square, with a row and a column for each sample."
            )
        if _size(part) != len(ids):
            lengths = ", ".join(f"{other.place} has {_size(other)}" for other in parts)
            raise InputError(
                f"Views of different lengths cannot be joined by position: {lengths} rows. Give "
                "each of them ids, or a row for every sample, with NaN for an absent one."
            )
        in_order = (own.equals(ids) for other, own in named if isinstance(other, View))
        if isinstance(part, View) and not all(in_order):
            raise InputError(
                f"{part.place} has no ids, and the other views list their samples in different "
                "orders, so its rows cannot be matched to theirs. Give it ids."
            )
    return ids


def _size(part: View | Graph) -> int:
    return len(part.present) if isinstance(part, View) else part.adjacency.shape[0]


def _over(view: View, ids: pd.Index) -> View:
    if view.ids is None or view.ids.equals(ids):
        return view
    rows = ids.get_indexer(view.ids)
    present = np.zeros(len(ids), bool)
    present[rows] = view.present
    texts = None if view.texts is None else spread(view.texts, rows, len(ids))
    return replace(view, values=spread(view.values, rows, len(ids)), present=present, texts=texts)
