"""Whether the ids of different files name the same samples."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

from nearkin.data.cells import as_ids, natural_order
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.ids import matching_column, shared_column
from nearkin.data.joining import renumbered
from nearkin.data.wording import listing
from nearkin.io.inference.spelling import advice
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


def match_kinds(tables: list[Table]) -> None:
    """Where a graph renamed one kind of node, so do the tables whose id column names that kind."""
    for graph in with_role(tables, "graph"):
        for table in tables:
            if (
                table is not graph
                and table.ids is not None
                and table.id_name == graph.id_name != ""
            ):
                table.ids = f"{graph.id_name}:" + table.ids


def match_id_columns(tables: list[Table]) -> None:
    """A table whose ids match no other file goes by another of its columns that does."""
    for graph, table in product(with_role(tables, "graph"), tables):
        if overlap(table.row_numbers, graph.ids) and not overlap(table.ids, graph.ids):
            table.note("the edges name its rows by their numbers.")
            table.ids = table.row_numbers
    free = [t for t in tables if t.is_frame and not (t.options.id_column or t.options.transpose)]
    if len(free) == len(tables) > 1 and all(table.ids is None for table in free):
        name = shared_column([table.values for table in free])
        for table in (
            free if name is not None and name not in free[0].options.roles.values() else ()
        ):
            _take_column(table, name)
    for table in tables:
        is_told = table.options.id_column in ("none", table.id_name) or table.options.transpose
        if table.oriented or is_told or not table.is_frame:
            continue
        others = [other for other in tables if other.source is not table.source]
        sides = [o.ids if o.ids is None else o.ids.rename(o.id_name or None) for o in others]
        sides += [other.columns for other in with_role(others, "features") if not other.oriented]
        sides = [names for names in sides if names is not None]
        own = [table.ids, table.columns if table.role == "features" else None]
        if sides and not any(overlap(ours, theirs) for ours, theirs in product(own, sides)):
            kept = [*table.options.roles.values(), *table.options.fitted_columns]
            cells = table.select(~table.names.isin(kept))
            if cells.shape[1] and (position := matching_column(cells, sides)) is not None:
                _take_column(table, cells.columns[position])


def _take_column(table: Table, name: str) -> None:
    ids = pd.Index(as_ids(table.values.iloc[:, table.position(name, "")]))
    table.source.notes[:] = [note for note in table.source.notes if "--id-column" not in note]
    table.note(f"joined by column {name!r}, which matches the other files.")
    table.drop(table.names == name)
    if table.role == "sheet" and table.id_name:
        table.values = table.values.assign(**{table.id_name: table.ids})
        table.columns = table.names
    table.ids, table.id_name = ids, name


def sort_unordered(tables: list[Table]) -> None:
    """Rows in no order of their own go by id, unless another file is joined by position."""
    all_named = all(table.ids is not None for table in tables)
    for table in tables:
        ids = table.ids if table.unordered else None
        if ids is not None and (all_named or ids.str.isdecimal().all()):
            table.take(natural_order(ids))


def doubt_spellings(tables: list[Table]) -> None:
    """Warn of files that share some ids, and would share more but for a pattern."""
    known, places = None, list[str]()
    for table in tables:
        if (ids := table.ids) is None or ids is known:
            continue
        if known is not None and not known.equals(ids):
            if overlap(known, ids) and (found := advice(known, ids)):
                warnings.warn(
                    f"{' and '.join([*places, str(table.source)])}: {found}", stacklevel=2
                )
            ids = known.append(ids).unique()
        known, places = ids, list(dict.fromkeys([*places, str(table.source)]))


def check_shared_ids(tables: list[Table]) -> None:
    named = [table for table in tables if table.ids is not None]
    for table in named:
        others = [other for other in named if other is not table]
        if others and not any(overlap(table.ids, other.ids) for other in others):
            raise no_shared_id(table, table.ids, others[0], others[0].ids)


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
        with_ids = (table for table in features if table.ids is not None)
        if apart := next((t for t in with_ids if not overlap(t.ids, graph.ids)), None):
            raise no_shared_id(graph, graph.ids, apart, apart.ids)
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


def no_shared_id(first: object, ours: pd.Index, second: object, theirs: pd.Index) -> InputError:
    cure = advice(ours, theirs) or (
        "Spell the ids alike, name their column with --id-column, or cut them with --id-pattern. "
        "If the samples of a file are its columns, pass --transpose, or --for FILE:transpose."
    )
    return InputError(
        f"{first} ({listing(ours, 3)}) and {second} ({listing(theirs, 3)}) share no id. {cure}"
    )
