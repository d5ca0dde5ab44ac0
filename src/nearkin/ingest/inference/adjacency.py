"""A matrix as a graph: square, with a kind of node on each side, or pairs of row numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.ingest.columns.cells import (
    as_names,
    blank_rows,
    checked_numbers,
    has_numbers,
    is_number,
)
from nearkin.ingest.graphs import as_graph, from_edges
from nearkin.ingest.inference.distances import TOUCHING
from nearkin.ingest.inference.header import MAX_EDGE_COLUMNS
from nearkin.ingest.joining import check_unique
from nearkin.ingest.names import paired, suggest
from nearkin.ingest.source import BYTES_PER_NAME, check_fits
from nearkin.ingest.table import Table


def matrix_graph(table: Table, n_nodes: int = 0) -> Table:
    """An adjacency matrix, or edges between row numbers in two rows or in two or three columns."""
    matrix = table.values
    is_sparse, (n_rows, n_columns) = sparse.issparse(matrix), matrix.shape
    check_fits(max(matrix.shape) * BYTES_PER_NAME * is_sparse, table)
    if is_sparse or n_rows == n_columns or (table.options.bipartite and min(matrix.shape) > 3):
        return _graph(table, matrix, table.ids, table.ids)
    return pairs_graph(replace(table, values=matrix.T if n_rows == 2 else matrix), n_nodes)


def pairs_graph(table: Table, n_nodes: int) -> Table:
    """A row for each edge: two row numbers, and perhaps a weight."""
    edges = table.values
    if edges.shape[1] not in (2, 3) or (edges[:, :2] % 1 != 0).any() or table.options.bipartite:
        raise InputError(
            f"{table} has shape {edges.shape}. A graph is a square matrix, or pairs of row numbers "
            "of one kind of node. Save other edges as CSV, and pass features with --features."
        )
    ends = edges[:, :2].astype(np.int64)
    if ends.size and ends.min() > 0 and ends.max() == n_nodes:  # MATLAB and R count from 1.
        ends -= 1
    n_nodes = n_nodes or int(ends.max(initial=0)) + 1
    check_fits(n_nodes * BYTES_PER_NAME, table)
    weights = edges[:, 2] if edges.shape[1] == 3 else None
    return table.as_graph(
        from_edges(ends[:, 0], ends[:, 1], weights, n_nodes, str(table)), table.ids
    )


def adjacency_table(table: Table) -> Table | None:
    """The graph in a table of text, or None if that is an edge list."""
    frame = table.values
    options = table.options
    width = len(table.names)
    is_list = options.source or suggest(table.names[:MAX_EDGE_COLUMNS], "source").any()
    if names_its_rows(table):
        rows = pd.Index(as_names(frame.iloc[:, 0]))
        frame = frame.iloc[:, 1:]
        rows = rows[is_filled := (rows != "") | ~blank_rows(frame)]
        frame = frame[is_filled]
        columns = None if table.columns is None else frame.columns
    elif is_list or options.bipartite:
        return None
    elif len(frame) == width > 3 and all(map(is_number, as_names(frame.iloc[:, 0]))):
        rows = columns = table.columns
    elif width > MAX_EDGE_COLUMNS and not paired(table.names[:100]):
        raise InputError(
            f"{table} has {len(frame):,} rows and {width:,} columns. An adjacency matrix must be "
            "square, with the same ids on both sides; for an edge list, name the ends with "
            "--source and --target; for two kinds of node, pass --bipartite."
        )
    else:
        return None
    table.note("read as an adjacency matrix.")
    numbers = [checked_numbers(cells, table.decimal, str(table)) for _, cells in frame.items()]
    return _graph(table, np.column_stack(numbers), rows, columns)


def names_its_rows(table: Table) -> bool:
    """Whether a table is a matrix with nodes down its first column, and others along its top."""
    frame = table.values
    options = table.options
    top = table.names[1:]
    if options.bipartite:  # Unlike an edge list, it has a row for each node.
        is_list = len(top) < 3 or options.source or suggest(top[:2], "source", "actor").any()
        is_matrix = not is_list and frame.iloc[:, 0].is_unique
        return is_matrix and has_numbers(frame.iloc[:, 1], table.decimal)
    if options.fitted_ids is not None and top.isin(options.fitted_ids).sum() > 3:
        return True  # New nodes, by the fitted ones.
    is_square = table.columns is not None and 1 < len(top) <= len(frame) <= 2 * len(top)
    return is_square and sorted(filter(None, as_names(frame.iloc[:, 0]))) == sorted(top)


def kind_prefix(table: Table, kept: Any, others: Any, kind: str) -> str:
    """What goes before the ids of the second kind of node, if one could be of either kind."""
    # Numbers are renamed even if none clash, so that later files name them the same way.
    clash = pd.Index(others).isin(kept).any() or all(map(str.isdecimal, [*kept, *others]))
    if (fitted := table.options.fitted_ids) is not None:
        clash = fitted.str.startswith(f"{kind}:").any()
    example = f", the second with ids such as '{kind}:{others[0]}'" if clash else ""
    table.note(f"two kinds of node, {len(kept):,} and {len(others):,}{example}.")
    table.id_name = kind if clash else ""
    return f"{kind}:" if clash else ""


def _graph(table: Table, matrix: Any, rows: Any, columns: Any) -> Table:
    """Each cell links the node of its row to that of its column."""
    options = table.options
    if options.distances and not sparse.issparse(matrix) and np.mean(matrix != 0) > 0.4:
        matrix = np.where(matrix == 0, TOUCHING, matrix)
    if table.is_frame:
        matrix = np.where(np.isnan(matrix), 0, matrix)
    if options.bipartite:
        rows, columns = (
            pd.RangeIndex(length).astype(str) if names is None else names
            for names, length in zip((rows, columns), matrix.shape, strict=True)
        )
        columns = kind_prefix(table, rows, columns, "column") + columns
    if rows is None or rows is columns:
        return table.as_graph(as_graph(matrix, str(table)).adjacency, rows)
    check_unique(rows, str(table))
    check_unique(columns, str(table))
    ids = rows.append(columns).unique()
    cells = sparse.coo_array(matrix)
    targets = ids.get_indexer(columns)[cells.col]
    links = from_edges(cells.row, targets, cells.data, len(ids), str(table))
    return table.as_graph(links + links.T if options.bipartite else links, ids)
