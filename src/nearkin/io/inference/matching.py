"""Whether the ids of different files name the same samples."""

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.joining import renumbered
from nearkin.data.wording import listing
from nearkin.io.table import Table, with_role


def overlap(first: pd.Index | None, second: pd.Index | None) -> bool:
    if first is None or second is None:
        return False
    return bool(first[:100].isin(second[:100]).any() or first.isin(second).any())


def as_row_numbers(ids: pd.Index, n_rows: int) -> Array | None:
    """The rows that ids count from 0, or from 1 if they reach `n_rows`; None if they do not."""
    if not len(ids) or not ids.str.fullmatch(r"0|[1-9][0-9]{0,17}").all():
        return None
    numbers = ids.to_numpy().astype(np.int64)
    rows = numbers - (numbers.max() == n_rows)
    return rows if rows.min() >= 0 and rows.max() < n_rows else None


def match_row_numbers(tables: list[Table]) -> None:
    """Edges may name nodes by the numbers that start a table's rows, though it has names too."""
    for graph in with_role(tables, "graph"):
        for table in tables:
            if overlap(table.row_numbers, graph.ids) and not overlap(table.ids, graph.ids):
                table.note("the edges name its rows by their numbers.")
                table.ids = table.row_numbers


def check_shared_ids(tables: list[Table]) -> None:
    named = [table for table in tables if table.ids is not None]
    for table in named:
        others = [other for other in named if other is not table]
        if others and not any(overlap(table.ids, other.ids) for other in others):
            raise _no_shared_id(table, others[0])


def match_nodes(graph: Table, features: list[Table], is_new: bool) -> None:
    """Name the nodes as the features name them."""
    named = [table.ids for table in features if table.ids is not None]
    if not named:
        if features and graph.ids is not None:
            _number_nodes(graph, graph.ids, features[0])
        return
    featured = named[0].append(named[1:]).unique()
    if graph.ids is None:
        n_nodes = graph.values.shape[0]
        if (rows := as_row_numbers(featured, n_nodes)) is None:
            graph.note(f"it has no ids, so its nodes are the rows of {features[0]}.")
        else:
            graph.ids = _numbers(featured, rows, n_nodes)
            graph.note(f"it has no ids, so its nodes are numbered from {graph.ids[0]}.")
    elif not is_new:
        check_shared = (table for table in features if table.ids is not None)
        if apart := next((t for t in check_shared if not overlap(t.ids, graph.ids)), None):
            raise _no_shared_id(graph, apart)
        for ids, others, text in (
            (graph.ids, featured, "are named only by edges, and are kept without features"),
            (featured, graph.ids, "have features and no edge"),
        ):
            if len(alone := ids[~ids.isin(others)]):
                graph.note(f"{len(alone):,} nodes {text}: {listing(alone, 3)}.")


def _number_nodes(graph: Table, nodes: pd.Index, features: Table) -> None:
    """Features without ids go with a graph whose nodes are the numbers of their rows."""
    n_rows = features.values.shape[0]
    if (rows := as_row_numbers(nodes, n_rows)) is None:
        raise InputError(
            f"{features} has no ids, and the nodes of {graph} ({listing(nodes, 3)}) are not the "
            f"numbers of its {n_rows:,} rows. Give it a column of ids, or name the one it has "
            "with --id-column."
        )
    graph.values, graph.ids = renumbered(graph.values, rows, n_rows), _numbers(nodes, rows, n_rows)
    features.note(f"it has no ids, so its first row is node {graph.ids[0]}.")


def _numbers(ids: pd.Index, rows: Array, n_rows: int) -> pd.Index:
    first = int(ids[0]) - int(rows[0])
    return pd.RangeIndex(first, first + n_rows).astype(str)


def _no_shared_id(first: Table, second: Table) -> InputError:
    first_ids, second_ids = (listing(() if t.ids is None else t.ids, 3) for t in (first, second))
    return InputError(
        f"{first} ({first_ids}) and {second} ({second_ids}) share no id. Spell the ids alike, or "
        "name their column with --id-column. Use --transpose only if the samples are the columns "
        "of every table."
    )
