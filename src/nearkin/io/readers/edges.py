"""A table or a matrix as a graph: a list of edges, or an adjacency matrix."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.graphs import as_graph, from_edges
from nearkin.data.joining import Graph, check_unique
from nearkin.data.wording import listing
from nearkin.io.readers.cells import (
    as_ids,
    as_names,
    checked_numbers,
    is_number,
    is_text,
    is_word,
    numbers_or_words,
)
from nearkin.io.readers.contents import Contents, Table
from nearkin.io.readers.files import BYTES_PER_NAME, check_fits
from nearkin.io.readers.names import are_ends, suggests
from nearkin.io.readers.options import ReadOptions

MAX_EDGE_COLUMNS = 20  # Where no name says which are the ends.
YEAR_1973 = 1e8  # In seconds. Weights are rarely all larger.


def table_graph(table: Table, options: ReadOptions) -> Contents:
    graph = _adjacency_table(table, options) or _edge_table(table, options)
    return Contents(graph=graph, notes=table.notes)


def header_is_an_edge(table: Table, options: ReadOptions) -> bool:
    """Whether what looked like a header names nodes, as the first row of a list of names does."""
    names = list(table.frame.columns[:2])
    if not table.has_header or options.header or _matrix_ids(table) is not None:
        return False
    if not all(names) or options.source in names or are_ends(names):
        return False
    nodes = (as_names(cells.unique()) for _, cells in table.frame.iloc[:, :2].items())
    return any(pd.Index(column).isin(names).any() for column in nodes)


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


def _matrix_ids(table: Table) -> pd.Index | None:
    """The ids of a matrix that names the same nodes along its top and down its side."""
    frame = table.frame
    if not table.has_header or not 2 < frame.shape[1] == len(frame) + 1:
        return None
    ids = pd.Index(as_names(frame.iloc[:, 0]))
    return ids if set(ids) == set(frame.columns[1:]) else None


def _adjacency_table(table: Table, options: ReadOptions) -> Graph | None:
    frame, place = table.frame, table.place
    if (ids := _matrix_ids(table)) is not None:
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


def _edge_table(table: Table, options: ReadOptions) -> Graph:
    frame, place = table.frame, table.place
    positions = _ends(table, options)
    ends, names = _numbered_ends(frame.iloc[:, list(positions)])
    empty = (names == "")[ends]
    for row in np.flatnonzero(empty[:, 0] != empty[:, 1])[:1]:
        raise InputError(
            f"{place}, row {row + 1} of the data: the edge of {max(names[ends[row]])!r} has only "
            "one end. Complete the row, or remove it."
        )
    header = [frame.columns[position] for position in positions]
    is_header = (ends == pd.Index(names).get_indexer(header)).all(axis=1) & are_ends(header)
    for row in np.flatnonzero(is_header)[:1]:
        raise InputError(f"{place}, row {row + 1} of the data: the header again. Remove that row.")
    filled = ~empty[:, 0]
    if not filled.any():
        raise InputError(f"{place} has no edges. Export it again.")
    if not are_ends(header) and not (options.source or options.target):
        _check_ends_are_nodes(table, positions)
    weights = None
    if (weight := _weight_position(table, positions, options)) is not None:
        weights = _weights(frame.iloc[:, weight], filled, table)
        table.notes.append(f"{place}: column {frame.columns[weight]!r} holds the weights.")
    nodes, used = pd.factorize(ends[filled].ravel())
    adjacency = from_edges(nodes[::2], nodes[1::2], weights, len(used), place)
    return Graph(adjacency, pd.Index(names[used]), place)


def _numbered_ends(pairs: pd.DataFrame) -> tuple[Array, Array]:
    """Each end as a position among the names. Working on distinct names keeps long lists quick."""
    (sources, first), (targets, second) = (
        pd.factorize(cells, use_na_sentinel=False) for _, cells in pairs.items()
    )
    spellings = (as_names(first), as_names(second))
    ids = [as_ids(np.where(names == "-", "", names)) for names in spellings]
    positions, names = pd.factorize(np.concatenate(ids))
    return positions[np.column_stack([sources, targets + len(first)])], names


def _check_ends_are_nodes(table: Table, positions: tuple[int, int]) -> None:
    """Ends that only their position points to may be measurements, or kinds of relation."""
    head = [as_ids(cells) for _, cells in table.frame.iloc[:1000].items()]
    sources, targets = (set(head[position]) for position in positions)
    others = set().union(*(cells for n, cells in enumerate(head) if n not in positions))
    are_decimals = all(is_number(name) and "." in name for name in targets)
    if are_decimals or (not sources & targets and any(map(is_word, sources & others))):
        raise InputError(
            f"{table.place}: column {table.frame.columns[positions[1]]!r} does not seem to hold "
            "nodes. Name the ends of the edges with --source and --target; a table of features "
            "goes after --features."
        )


def _position(table: Table, column: str, flag: str) -> int:
    names = list(table.frame.columns)
    if column in names:
        return names.index(column)
    if column.isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    raise InputError(
        f"{table.place} has no column {column!r}. Give {flag} one of {listing(names, 20)}."
    )


def _ends(table: Table, options: ReadOptions) -> tuple[int, int]:
    names = list(table.frame.columns)
    found: dict[str, int] = {}
    for end, column in (("source", options.source), ("target", options.target)):
        if column:
            found[end] = _position(table, column, f"--{end}")
    for end in ("source", "target"):
        for position, name in enumerate(names):
            if position not in found.values() and suggests(name, end):
                found.setdefault(end, position)
    free = [position for position in range(len(names)) if position not in found.values()]
    if len(names) > 2 and free[0] == 0 and suggests(names[0], "counter"):
        free.pop(0)
    if len(found) == 1:
        free = [position for position in free if not suggests(names[position], "weight")]
    if len(found) + len(free) < 2 or len(set(found.values())) < len(found):
        raise InputError(
            f"{table.place}: an edge list needs two columns of nodes, and its columns are "
            f"{listing(names)}. Add the other, or name the two with --source and --target."
        )
    if table.has_header and len(found) < 2:
        table.notes.append(
            f"{table.place}: the first row, {listing(names)}, is a header. If it is an edge, pass "
            "--no-header."
        )
    source = found["source"] if "source" in found else free.pop(0)
    return source, found["target"] if "target" in found else free.pop(0)


def _weight_position(table: Table, ends: tuple[int, int], options: ReadOptions) -> int | None:
    if options.weight:
        return None if options.weight == "none" else _position(table, options.weight, "--weight")
    names = table.frame.columns
    others = [position for position in range(len(names)) if position not in ends]
    named = [position for position in others if suggests(names[position], "weight")]
    if exact := [position for position in named if "weight" in names[position].lower()]:
        return exact[0]
    numeric = [
        position
        for position in others
        if not suggests(names[position], "counter", "time")
        and _has_numbers(table.frame.iloc[:, position], table)
    ]
    if len(named) == 1 and named[0] in numeric:
        return named[0]
    if not numeric:
        return None
    if not table.has_header and numeric[0] == 2:
        values = checked_numbers(table.frame.iloc[:, 2], table.decimal, table.place)
        if not (values > YEAR_1973).all():
            return 2
    raise InputError(
        f"{table.place}: cannot tell whether the numbers in column {listing(names[numeric])} are "
        "weights. Pass --weight with the column that is, or --weight none."
    )


def _has_numbers(cells: pd.Series, table: Table) -> bool:
    if not is_text(cells.dtype):
        return cells.dtype.kind in "iuf" and cells.notna().any()
    values = numbers_or_words(cells[:1000], table.decimal or ".", table.place)
    return 2 * pd.to_numeric(pd.Series(values), errors="coerce").count() > len(values)


def _weights(cells: pd.Series, filled: Array, table: Table) -> Array:
    weights = checked_numbers(cells, table.decimal, table.place)
    for row in np.flatnonzero(filled & ~(np.isfinite(weights) & (weights >= 0)))[:1]:
        value = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise InputError(
            f"{table.place}, column {cells.name!r}, row {row + 1} of the data: the weight is "
            f"{value}, and must be finite and not negative. Correct it, or pass --weight none."
        )
    return weights[filled]
