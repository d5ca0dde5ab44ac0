"""A matrix as a graph: square, with a kind of node on each side, or pairs of row numbers.

Whatever a graph was read from, its numbers may be distances, which are noticed and made weights.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csr_array

from nearkin.data.errors import InputError
from nearkin.data.matrices import ROUNDING, undirected
from nearkin.ingest.columns.parsing import (
    as_names,
    blank_rows,
    checked_numbers,
    has_numbers,
    is_number,
)
from nearkin.ingest.containers import as_adjacency, check_unique
from nearkin.ingest.graphs import EDGES, from_edges
from nearkin.ingest.inference.header import MAX_EDGE_COLUMNS
from nearkin.ingest.inference.relations import TOUCHING, attribute_relations
from nearkin.ingest.names import MANY_COLUMNS, paired, suggest, suggests
from nearkin.ingest.source import BYTES_PER_NAME, Named, check_fits
from nearkin.ingest.table import Table

EDGE_WIDTH = 3  # Two ends and a weight. A matrix that is no wider may be an edge list.

N_KEPT = 30  # Neighbours of a node. The weights of any others would be near 0.
SCALE_RANK = 7  # This neighbour's distance is a node's unit, as in self-tuning spectral clustering.
MAX_EXPONENT = 30  # The weight of the farthest neighbour stays above 0.

FULL = 0.8  # The share of all pairs of nodes that a full matrix has a number for.
N_COMPARED = 300  # Nodes that show whether the numbers are distances.
MIN_SURE_NODES = 10  # Among fewer, weights may look like distances by chance.
MIN_DISTINCT = 4  # Fewer different numbers give no rank correlation worth the name.
LIKE_DISTANCES = 0.5  # A rank correlation above this is refused,
LIKE_SIMILARITIES = -0.3  # and one below this needs no warning.


def matrix_graph(table: Table) -> Table:
    """An adjacency matrix, or edges between row numbers in two rows or in two or three columns."""
    matrix = table.values
    n_rows, n_columns = matrix.shape
    is_two_sided = table.options.bipartite and min(matrix.shape) > EDGE_WIDTH
    if sparse.issparse(matrix):
        check_fits(max(matrix.shape) * BYTES_PER_NAME, table)
    elif n_rows != n_columns and not is_two_sided:
        return pairs_graph(table, matrix.T if n_rows == 2 else matrix, 0, {})
    return _graph(table, matrix, table.ids, table.ids)


def pairs_graph(table: Table, edges: Any, n_nodes: int, attributes: Named) -> Table:
    """`edges` has a row for each edge: two row numbers, and perhaps a weight."""
    ends = edges[:, :2]
    if edges.shape[1] not in (2, EDGE_WIDTH) or (ends % 1).any() or table.options.bipartite:
        raise InputError(
            f"{table} has shape {edges.shape}. A graph is a square matrix, or pairs of row numbers "
            "of one kind of node. Save other edges as CSV, and pass features with --features."
        )
    ends = ends.astype(np.int64)
    last = int(ends.max(initial=0))
    if ends.all() and last == n_nodes:  # MATLAB and R count from 1.
        ends -= 1
    n_nodes = n_nodes or last + 1
    check_fits(n_nodes * BYTES_PER_NAME, table)
    weights = {"weight": edges[:, 2]} if edges.shape[1] == EDGE_WIDTH else {}
    table = replace(table, values=pd.DataFrame(weights | attributes), listed=True)
    return table.as_graph(attribute_relations(table, ends, n_nodes), table.ids)


def adjacency_table(table: Table) -> Table | None:
    """The graph in a table of text, or None if that is an edge list."""
    frame = table.values
    n_rows, width = frame.shape
    if names_its_rows(table):
        rows = pd.Index(as_names(frame.iloc[:, 0]))
        frame = frame.iloc[:, 1:]
        is_filled = (rows != "") | ~blank_rows(frame)
        rows = rows[is_filled]
        frame = frame[is_filled]
        columns = None if table.columns is None else frame.columns
    elif table.options.bipartite or _names_ends(table, table.names[:MAX_EDGE_COLUMNS], "source"):
        return None
    elif n_rows == width > EDGE_WIDTH and all(map(is_number, as_names(frame.iloc[:, 0]))):
        rows = columns = table.columns
    elif width > MAX_EDGE_COLUMNS and not paired(table.names[:MANY_COLUMNS]):
        raise InputError(
            f"{table} has {n_rows:,} rows and {width:,} columns. An adjacency matrix must be "
            "square, with the same ids on both sides; for an edge list, name the ends with "
            "--source and --target; for two kinds of node, pass --bipartite."
        )
    else:
        return None
    table.note("read as an adjacency matrix.")
    numbers = [checked_numbers(cells, table.decimal, str(table)) for _, cells in frame.items()]
    return _graph(table, np.column_stack(numbers), rows, columns)


def _names_ends(table: Table, names: Any, *roles: str) -> bool:
    return bool(table.options.source or suggest(names, *roles).any())


def names_its_rows(table: Table) -> bool:
    """Whether a table is a matrix with nodes down its first column, and others along its top."""
    side = table.values.iloc[:, 0]
    top = table.names[1:]
    if table.options.bipartite:  # Unlike an edge list, it has a row for each node.
        is_list = len(top) < EDGE_WIDTH or _names_ends(table, top[:2], "source", "actor")
        return (
            not is_list and side.is_unique and has_numbers(table.values.iloc[:, 1], table.decimal)
        )
    fitted_ids = table.options.fitted_ids
    if fitted_ids is not None and top.isin(fitted_ids).sum() > EDGE_WIDTH:
        return True  # New nodes, by the fitted ones.
    is_square = table.columns is not None and 1 < len(top) <= len(side) <= 2 * len(top)
    return is_square and sorted(filter(None, as_names(side))) == sorted(top)


def kind_prefix(table: Table, first: Any, second: Any, kind: str) -> str:
    """What goes before the ids of the second kind of node, if one could be of either kind."""
    fitted = table.options.fitted_ids
    prefix = f"{kind}:"
    if fitted is None:
        # Numbers are renamed even if none clash, so that later files name them the same way.
        if set(first).isdisjoint(second) and not all(map(str.isdecimal, [*first, *second])):
            prefix = ""
    elif not fitted.str.startswith(prefix).any():  # The column may have had another name.
        own = set(second)
        parts = (name.partition(":") for name in fitted)
        prefix = next((f"{head}:" for head, _, tail in parts if tail in own), "")
    table.id_name = prefix.removesuffix(":")
    table.note(f"two kinds of node, the second with ids such as '{prefix}{second[0]}'.")
    return prefix


def _graph(table: Table, matrix: Any, rows: Any, columns: Any) -> Table:
    """Each cell links the node of its row to that of its column."""
    options = table.options
    place = str(table)
    if options.distances and not sparse.issparse(matrix) and np.mean(matrix != 0) > FULL / 2:
        matrix = np.where(matrix == 0, TOUCHING, matrix)
    if table.is_frame:
        matrix = np.where(np.isnan(matrix), 0, matrix)
    kinds = None
    if options.bipartite:
        kinds = np.repeat(["row", "column"], matrix.shape)
        rows, columns = (
            pd.RangeIndex(length).astype(str) if names is None else names
            for names, length in zip((rows, columns), matrix.shape, strict=True)
        )
        columns = kind_prefix(table, rows, columns, "column") + columns
    if rows is columns:
        return table.as_graph({EDGES: as_adjacency(matrix, place)}, rows)
    check_unique(rows, place)
    check_unique(columns, place)
    ids = rows.append(columns).unique()
    cells = sparse.coo_array(matrix)
    links = from_edges(cells.row, ids.get_indexer(columns)[cells.col], cells.data, len(ids), place)
    return table.as_graph({EDGES: links + links.T if options.bipartite else links}, ids, kinds)


def weigh(graph: Table) -> None:
    """Under --distances, make the weights. Without, speak up if they seem to be distances."""
    relations = graph.values.relations
    if graph.options.distances:
        relations = {name: _similarities(edges, graph) for name, edges in relations.items()}
        graph.values = replace(graph.values, relations=relations)
        graph.note("the distances were turned into weights, on the scale of each node's nearest.")
    # A product with a random vector shows symmetry without a copy of the matrix.
    probe = np.random.default_rng(0).random(graph.n_rows)
    is_open = graph.options.directed is None and not graph.options.bipartite
    for edges in relations.values():
        if graph.options.distances is None:
            _doubt_weights(edges, graph)
        if is_open and not np.allclose(edges @ probe, probe @ edges, rtol=ROUNDING, atol=0):
            graph.note(
                "the direction of the edges is not used, and a pair linked both ways counts twice. "
                "To use it, pass --directed."
            )


def _similarities(lengths: csr_array, graph: Table) -> csr_array:
    """exp(-d² / (s_i s_j)), where s is a node's distance to its SCALE_RANK-th neighbour."""
    if (lengths.data == 1).all() or (lengths.data < 0).any():
        raise InputError(
            f"{graph} has no distances, or negative ones. Name their column with --weight."
        )
    edges = undirected(lengths.maximum(lengths.T)).tocoo()
    order = np.lexsort((edges.data, edges.row))
    rows = edges.row[order]
    columns = edges.col[order]
    distances = edges.data[order].astype(float)
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    units = np.full(edges.shape[0], TOUCHING)
    np.maximum.at(units, rows, distances * (ranks < SCALE_RANK))
    scales = units[columns]
    is_kept = ranks < N_KEPT
    # A fitted node's own neighbours are not in a file of new edges, so the new end sets the unit.
    if graph.ids is not None and graph.options.fitted_ids is not None:
        is_fitted = graph.ids.isin(graph.options.fitted_ids)
        if not is_fitted.all():
            scales = np.where(is_fitted[columns], units[rows], scales)
            is_kept &= is_fitted[columns] | ~is_fitted[rows]
    exponents = np.minimum(distances**2 / (units[rows] * scales), MAX_EXPONENT)
    weights = csr_array((np.exp(-exponents) * is_kept, (rows, columns)), edges.shape)
    return weights.maximum(weights.T)


def _doubt_weights(edges: csr_array, graph: Table) -> None:
    cure = "Pass --distances if smaller numbers mean closer nodes, or else --no-distances."
    said = "it has a number for every pair of nodes and zeros on its diagonal"
    correlation = _growth_with_difference(edges)
    if correlation > LIKE_DISTANCES and _could_be_metric(edges):
        raise InputError(f"{graph}: {said}, and looks like distances. {cure}")
    if suggests(graph.label or graph.part, "distance"):
        graph.warn(f"the weights are named like distances. {cure}")
    elif not np.isnan(correlation):
        say = graph.warn if correlation > LIKE_SIMILARITIES else graph.note
        say(f"{said}. They were read as weights. {cure}")


def _could_be_metric(adjacency: csr_array) -> bool:
    """Flows such as trade grow as rows differ too, but a few of them dwarf the rest."""
    is_even = 2 * np.median(adjacency.data) > adjacency.data.mean()
    return is_even and adjacency.shape[0] >= MIN_SURE_NODES


def _growth_with_difference(adjacency: csr_array) -> float:
    """How far the number for two nodes grows as their rows differ more, as a rank correlation.

    Distances do, and similarities fall. It is NaN unless the matrix is full, with a zero diagonal.
    """
    step = adjacency.shape[0] // N_COMPARED + 1
    matrix = adjacency[::step, ::step].toarray().astype(float)
    matrix = np.maximum(matrix, matrix.T)
    numbers = matrix[np.triu_indices_from(matrix, 1)]
    if len(set(numbers)) < MIN_DISTINCT or np.mean(numbers > 0) < FULL or matrix.trace():
        return np.nan
    from scipy.spatial.distance import pdist  # Slow to import.
    from scipy.stats import spearmanr

    differences = pdist(matrix, "sqeuclidean") - 2 * numbers**2  # Not in their own two columns.
    return spearmanr(numbers, differences).statistic
