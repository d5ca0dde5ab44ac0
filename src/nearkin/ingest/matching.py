"""Whether the ids of different files name the same samples."""

from itertools import product

import pandas as pd

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import as_ids, natural_order
from nearkin.ingest.ids import matching_column, shared_column
from nearkin.ingest.spelling import advice, overlap
from nearkin.ingest.table import Table, with_role


def numbering(ids: pd.Index, n_rows: int) -> pd.Index | None:
    """The rows' numbers from 0, or from 1 if the ids reach `n_rows`; None if the ids are others."""
    first = int(str(n_rows) in ids)
    numbers = pd.RangeIndex(first, first + n_rows).astype(str)
    return numbers if len(ids) and ids.isin(numbers).all() else None


def match_id_columns(tables: list[Table]) -> None:
    """A table whose ids match no other file goes by another of its columns that does."""
    for graph, table in product(with_role(tables, "graph"), tables):
        if table is not graph and table.ids is not None and table.id_name == graph.id_name != "":
            table.ids = f"{graph.id_name}:" + table.ids  # As the graph renamed that kind of node.
        if overlap(table.row_numbers, graph.ids) and not overlap(table.ids, graph.ids):
            table.note("the edges name its rows by their numbers.")
            table.ids = table.row_numbers
    free = [t for t in tables if t.is_frame and not (t.options.id_column or t.options.transpose)]
    if len(free) == len(tables) > 1 and all(table.ids is None for table in tables):
        name = shared_column([table.values for table in tables])
        for table in tables if name not in (None, *tables[0].options.roles.values()) else ():
            _take_column(table, name)
    for table in tables:
        is_told = table.options.id_column in ("none", table.id_name) or table.options.transpose
        if table.oriented or is_told or not table.is_frame:
            continue
        others = [other for other in tables if other.source is not table.source]
        sides = [o.ids.rename(o.id_name or None) for o in others if o.ids is not None]
        sides += [o.columns for o in others if o.may_turn and o.columns is not None]
        own = [table.ids, table.columns if table.may_turn else None]
        if sides and not any(overlap(ours, *sides) for ours in own):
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
    table.ids = ids
    table.id_name = name


def sort_unordered(tables: list[Table]) -> None:
    """Rows in no order of their own go by id, unless another file is joined by position."""
    all_named = all(table.ids is not None for table in tables)
    for table in tables:
        ids = table.ids if table.unordered else None
        if ids is not None and (all_named or ids.str.isdecimal().all()):
            table.take(natural_order(ids))


def check_shared_ids(tables: list[Table]) -> None:
    named = [table for table in tables if table.ids is not None]
    for table in named:
        others = [other for other in named if other is not table]
        if others and not overlap(table.ids, *(other.ids for other in others)):
            raise no_shared_id(table, table.ids, others[0], others[0].ids)


def match_nodes(graph: Table, features: list[Table], is_new: bool) -> None:
    """Where the graph or the features have no ids, their rows' numbers stand in."""
    named = {table: table.ids for table in features if table.ids is not None}
    if not named:
        if features and graph.ids is not None:
            table = features[0]
            n_rows = features[0].values.shape[0]
            if (numbers := numbering(graph.ids, n_rows)) is None:
                raise InputError(
                    f"{table} has no ids, and the nodes of {graph} ({listing(graph.ids, 3)}) are "
                    f"not the numbers of its {n_rows:,} rows. Give it a column of ids, or name "
                    "the one it has with --id-column."
                )
            table.ids = numbers
            table.note(f"it has no ids, so its first row is node {numbers[0]}.")
        return
    featured = pd.Index([], dtype=object).append(list(named.values())).unique()
    if graph.ids is None:
        graph.ids = numbers = numbering(featured, graph.values.shape[0])
        how = f"the rows of {features[0]}" if numbers is None else f"numbered from {numbers[0]}"
        graph.note(f"it has no ids, so its nodes are {how}.")
    elif not is_new:
        for table, ids in named.items():
            if not overlap(ids, graph.ids):
                raise no_shared_id(graph, graph.ids, table, ids)
        for ids, others, text in (
            (graph.ids, featured, "are named only by edges, and are kept without features"),
            (featured, graph.ids, "have features and no edge"),
        ):
            if len(alone := ids[~ids.isin(others)]):
                graph.note(f"{len(alone):,} nodes {text}: {listing(alone, 3)}.")


def no_shared_id(first: object, ours: pd.Index, second: object, theirs: pd.Index) -> InputError:
    cure = advice(ours, theirs) or (
        "Spell the ids alike, name their column with --id-column, or cut them with --id-pattern. "
        "If the samples of a file are its columns, pass --transpose, or --for FILE:transpose."
    )
    return InputError(
        f"{first} ({listing(ours, 3)}) and {second} ({listing(theirs, 3)}) share no id. {cure}"
    )
