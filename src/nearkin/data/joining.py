"""Views and a graph, each over its own samples, joined into one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.errors import InputError
from nearkin.data.lazy import LazyRows
from nearkin.data.wording import listing


@dataclass(frozen=True)
class Graph:
    """An adjacency over its own nodes. `ids` is None if they have no names."""

    adjacency: csr_array
    ids: pd.Index | None
    place: str


def join(parts: Sequence[View], graph: Graph | None = None) -> Dataset:
    """Join on the union of the ids, in order of first appearance, or by position without ids."""
    pieces: list[View | Graph] = [*parts, *([graph] if graph else [])]
    ids = _union(pieces)
    views = tuple(_spread_view(part, _rows(part.ids, ids), len(ids)) for part in parts)
    if graph is None:
        return Dataset(ids, views)
    adjacency = graph.adjacency
    if (rows := _rows(graph.ids, ids)) is not None:
        adjacency = renumbered(adjacency, rows, len(ids))
    return Dataset(ids, views, adjacency)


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


def _size(piece: View | Graph) -> int:
    return len(piece.present) if isinstance(piece, View) else piece.adjacency.shape[0]


def _union(pieces: Sequence[View | Graph]) -> pd.Index:
    ids: pd.Index | None = None
    for piece in pieces:
        if piece.ids is not None:
            check_unique(piece.ids, piece.place)
            if ids is None:
                ids = piece.ids
            elif not ids.equals(piece.ids):
                ids = ids.append(piece.ids[ids.get_indexer(piece.ids) < 0])
    ids = pd.RangeIndex(_size(pieces[0])) if ids is None else ids
    for piece in pieces:
        if piece.ids is None:
            _check_position(piece, pieces, ids)
    return ids


def _check_position(piece: View | Graph, pieces: Sequence[View | Graph], ids: pd.Index) -> None:
    if isinstance(piece, Graph):
        if _size(piece) != len(ids):
            raise InputError(
                f"{piece.place} has shape {piece.adjacency.shape}, but there are {len(ids)} "
                "samples. It must be square, with a row and a column for each sample."
            )
    elif _size(piece) != len(ids):
        lengths = ", ".join(f"{other.place} has {_size(other)}" for other in pieces)
        raise InputError(
            f"Views of different lengths cannot be joined by position: {lengths} rows. "
            "Give each of them ids, or give each absent sample a row of NaN."
        )
    elif any(
        isinstance(other, View) and other.ids is not None and not other.ids.equals(ids)
        for other in pieces
    ):
        raise InputError(
            f"{piece.place} has no ids, and the other views list their samples in different "
            "orders, so its rows cannot be matched to theirs. Give it ids."
        )


def _rows(own: pd.Index | None, ids: pd.Index) -> Array | None:
    return None if own is None or own.equals(ids) else ids.get_indexer(own)


def _spread_view(view: View, rows: Array | None, n_samples: int) -> View:
    view = replace(view, ids=None, place="")
    if rows is None:
        return view
    present = np.zeros(n_samples, dtype=bool)
    present[rows] = view.present
    if view.texts is not None:
        texts = np.full(n_samples, None, object)
        texts[rows] = view.texts
        view = replace(view, texts=texts)
    return replace(view, values=_spread(view.values, rows, n_samples), present=present)


def _spread(values: Matrix, rows: Array, n_samples: int) -> Matrix:
    if isinstance(values, LazyRows):
        return values.spread(rows, n_samples)
    shape = (n_samples, *values.shape[1:])
    if isinstance(values, csr_array):
        entries = values.tocoo()
        return csr_array((entries.data, (rows[entries.row], entries.col)), shape)
    spread = np.full(shape, np.nan, dtype=np.result_type(values.dtype, np.float32))
    spread[rows] = values
    return spread
