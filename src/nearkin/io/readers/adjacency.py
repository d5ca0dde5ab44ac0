"""A matrix as a graph: an adjacency matrix, or pairs of row numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.graphs import as_graph, from_edges
from nearkin.data.joining import Graph, check_unique
from nearkin.io.readers.cells import as_names, checked_numbers, is_number
from nearkin.io.readers.contents import Table
from nearkin.io.readers.files import BYTES_PER_NAME, check_fits
from nearkin.io.readers.names import suggests
from nearkin.io.readers.options import ReadOptions

MAX_EDGE_COLUMNS = 20  # Where no name says which are the ends.


def matrix_graph(matrix: Any, place: str, n_nodes: int = 0) -> Graph:
    """A square matrix, or edges between row numbers in two rows or in two or three columns."""
    if sparse.issparse(matrix) or matrix.shape[0] == matrix.shape[1]:
        check_fits(max(matrix.shape) * BYTES_PER_NAME, place)
        return as_graph(matrix, place)
    return pairs_graph(matrix.T if len(matrix) == 2 else matrix, place, n_nodes)


def pairs_graph(edges: Array, place: str, n_nodes: int) -> Graph:
    """A row for each edge: two row numbers, and perhaps a weight."""
    if edges.shape[1] not in (2, 3) or (edges[:, :2] % 1 != 0).any():
        raise InputError(
            f"{place} has shape {edges.shape}. A graph is a square matrix, or a list of edges as "
            "pairs of row numbers. Pass a table of features with --features."
        )
    ends = edges[:, :2].astype(np.int64)
    if ends.size and ends.min() > 0 and ends.max() == n_nodes:  # MATLAB and R count from 1.
        ends -= 1
    n_nodes = n_nodes or int(ends.max(initial=0)) + 1
    check_fits(n_nodes * BYTES_PER_NAME, place)
    weights = edges[:, 2] if edges.shape[1] == 3 else None
    return Graph(from_edges(ends[:, 0], ends[:, 1], weights, n_nodes, place), None, place)


def matrix_ids(table: Table) -> pd.Index | None:
    """The ids of a matrix that names the same nodes along its top and down its side."""
    frame = table.frame
    if not table.has_header or not 2 < frame.shape[1] == len(frame) + 1:
        return None
    ids = pd.Index(as_names(frame.iloc[:, 0]))
    return ids if set(ids) == set(frame.columns[1:]) else None


def adjacency_table(table: Table, options: ReadOptions) -> Graph | None:
    frame, place = table.frame, table.place
    if (ids := matrix_ids(table)) is not None:
        check_unique(ids, place)
        frame = frame.iloc[:, 1:][ids]
    elif options.source or any(suggests(name, "source") for name in frame.columns):
        return None
    elif len(frame) == frame.shape[1] > 3 and all(map(is_number, as_names(frame.iloc[:, 0]))):
        ids = frame.columns if table.has_header else None
    elif frame.shape[1] > MAX_EDGE_COLUMNS:
        raise InputError(
            f"{place} has {len(frame):,} rows and {frame.shape[1]:,} columns. An adjacency matrix "
            "must be square, with the same ids on both sides; for an edge list, name the ends "
            "with --source and --target."
        )
    else:
        return None
    columns = [checked_numbers(cells, table.decimal, place) for _, cells in frame.items()]
    matrix = np.column_stack(columns)
    matrix[np.isnan(matrix)] = 0
    table.notes.append(f"{place}: read as an adjacency matrix.")
    return Graph(as_graph(matrix, place).adjacency, ids, place)
