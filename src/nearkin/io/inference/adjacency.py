"""A matrix as a graph: an adjacency matrix, or pairs of row numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.cells import as_names, checked_numbers, has_numbers, is_number
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.graphs import as_graph, from_edges
from nearkin.data.joining import check_unique
from nearkin.data.names import paired, suggest, suggests
from nearkin.io.inference.bipartite import from_biadjacency
from nearkin.io.inference.distances import TOUCHING
from nearkin.io.inference.header import MAX_EDGE_COLUMNS
from nearkin.io.source import BYTES_PER_NAME, check_fits
from nearkin.io.table import Table


def matrix_graph(table: Table, n_nodes: int = 0) -> Table:
    """A square matrix, or edges between row numbers in two rows or in two or three columns."""
    matrix = table.values
    is_sparse = sparse.issparse(matrix)
    check_fits(max(matrix.shape) * BYTES_PER_NAME * is_sparse, table)
    if table.options.bipartite and (is_sparse or min(matrix.shape) > 3):
        return from_biadjacency(table, matrix, None, None)
    if is_sparse or matrix.shape[0] == matrix.shape[1]:
        if table.options.distances and not is_sparse and np.mean(matrix > 0) > 0.4:
            matrix = np.where(matrix == 0, TOUCHING, matrix)
        return table.as_graph(as_graph(matrix, str(table)).adjacency, table.ids)
    return pairs_graph(replace(table, values=matrix.T if len(matrix) == 2 else matrix), n_nodes)


def pairs_graph(table: Table, n_nodes: int) -> Table:
    """A row for each edge: two row numbers, and perhaps a weight."""
    edges = table.values
    if table.options.bipartite:
        raise InputError(f"{table}: for --bipartite, save the pairs of nodes as a CSV file.")
    if edges.shape[1] not in (2, 3) or (edges[:, :2] % 1 != 0).any():
        raise InputError(
            f"{table} has shape {edges.shape}. A graph is a square matrix, or a list of edges as "
            "pairs of row numbers. Pass a table of features with --features."
        )
    ends = edges[:, :2].astype(np.int64)
    if ends.size and ends.min() > 0 and ends.max() == n_nodes:  # MATLAB and R count from 1.
        ends -= 1
    n_nodes = n_nodes or int(ends.max(initial=0)) + 1
    check_fits(n_nodes * BYTES_PER_NAME, table)
    weights = edges[:, 2] if edges.shape[1] == 3 else None
    adjacency = from_edges(ends[:, 0], ends[:, 1], weights, n_nodes, str(table))
    return table.as_graph(adjacency, table.ids)


def matrix_ids(table: Table) -> pd.Index | None:
    """The ids of a matrix that names the same nodes along its top and down its side."""
    frame = table.values
    if table.columns is None or not 2 < frame.shape[1] == len(frame) + 1:
        return None
    ids = pd.Index(as_names(frame.iloc[:, 0]))
    return ids if set(ids) == set(frame.columns[1:]) else None


def adjacency_table(table: Table) -> Table | None:
    """The graph in a table of text, or None if that is an edge list."""
    frame = table.values
    if table.options.bipartite:
        return _biadjacency_table(table)
    if (ids := matrix_ids(table)) is not None:
        check_unique(ids, str(table))
        frame = frame.iloc[:, 1:][ids]
    elif (fitted := table.options.fitted_ids) is not None and frame.columns[1:].isin(
        fitted
    ).sum() > 3:
        return _links_table(table)
    elif table.options.source or any(suggests(name, "source") for name in frame.columns):
        return None
    elif len(frame) == frame.shape[1] > 3 and all(map(is_number, as_names(frame.iloc[:, 0]))):
        ids = table.columns
    elif frame.shape[1] > MAX_EDGE_COLUMNS and not paired(frame.columns[:100]):
        raise InputError(
            f"{table} has {len(frame):,} rows and {frame.shape[1]:,} columns. An adjacency matrix "
            "must be square, with the same ids on both sides; for an edge list, name the ends "
            "with --source and --target; for two kinds of node, pass --bipartite."
        )
    else:
        return None
    table.note("read as an adjacency matrix.")
    matrix = _numbers(frame, table)
    if table.options.distances and np.mean(matrix > 0) > 0.4:
        matrix[matrix == 0] = TOUCHING
    matrix[np.isnan(matrix)] = 0
    return table.as_graph(as_graph(matrix, str(table)).adjacency, ids)


def _links_table(table: Table) -> Table:
    """A row for each new node, and a column for each of the nodes that it may link to."""
    rows, columns = pd.Index(as_names(table.values.iloc[:, 0])), table.names[1:]
    check_unique(rows, str(table))
    ids, matrix = rows.append(columns).unique(), _numbers(table.values.iloc[:, 1:], table)
    if table.options.distances:
        matrix[matrix == 0] = TOUCHING
    sources, targets = np.nonzero(np.nan_to_num(matrix))
    ends = sources, ids.get_indexer(columns)[targets]
    return table.as_graph(from_edges(*ends, matrix[sources, targets], len(ids), str(table)), ids)


def _biadjacency_table(table: Table) -> Table | None:
    """Unlike an edge list, such a matrix has a row for each node, and numbers throughout."""
    frame, names = table.values, table.names
    if len(names) <= 3 or table.options.source or suggest(names[:3], "source", "actor")[1:].any():
        return None
    ids = pd.Index(as_names(frame.iloc[:, 0]))
    if ids.has_duplicates or not has_numbers(frame.iloc[:, 1], table.decimal):
        return None
    matrix = _numbers(frame.iloc[:, 1:], table)
    matrix[np.isnan(matrix)] = 0
    return from_biadjacency(table, matrix, ids, None if table.columns is None else names[1:])


def _numbers(frame: pd.DataFrame, table: Table) -> Array:
    columns = [checked_numbers(cells, table.decimal, str(table)) for _, cells in frame.items()]
    return np.column_stack(columns)
