"""Whether the samples of each table are its rows or its columns."""

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.cells import as_names, is_word, text_positions
from nearkin.io.inference.matching import as_row_numbers, overlap
from nearkin.io.inference.names import suggests
from nearkin.io.table import Table, with_role


def orient(tables: list[Table]) -> None:
    """Turn the tables that the user says to, or whose samples only match the others' that way."""
    loose = [table for table in with_role(tables, "features") if not table.oriented]
    for table in loose:
        if table.options.transpose:
            _turn(table)
    undecided = [table for table in loose if table.options.transpose is None]
    for table in _turned_by_ids(tables, undecided) + _turned_by_size(tables, undecided):
        table.note("the samples are the columns. If not, pass --no-transpose.")
        _turn(table)


def _turned_by_ids(tables: list[Table], undecided: list[Table]) -> list[Table]:
    fixed = [table.ids for table in tables if table not in undecided]
    turned: list[Table] = []
    for table in undecided:
        others = [other for other in undecided if other is not table]
        if any(overlap(table.ids, ids) for ids in fixed):
            continue
        columns_match = any(_columns_match(table, other, turned) for other in others)
        if any(overlap(table.columns, ids) for ids in fixed):
            is_turned = True
        elif suggests(table.id_name, "gene") and table.id_name != table.options.id_column:
            is_turned = columns_match or not (others or with_role(tables, "graph"))
        else:
            rows_match = any(overlap(table.ids, other.ids) for other in others)
            is_turned = columns_match and not (rows_match or suggests(table.id_name, "samples"))
        if is_turned:
            turned.append(table)
    return turned


def _columns_match(table: Table, other: Table, turned: list[Table]) -> bool:
    if other not in turned and overlap(table.columns, other.ids):
        return True
    return table.ids is not None and overlap(table.columns, other.columns)


def _turned_by_size(tables: list[Table], undecided: list[Table]) -> list[Table]:
    bare = [table for table in undecided if table.ids is None and table.columns is None]
    sizes = [table.values.shape[0] for table in with_role(tables, "features") if table not in bare]
    for graph in with_role(tables, "graph") if bare else ():
        n_nodes = graph.values.shape[0]
        if graph.ids is not None and as_row_numbers(graph.ids, n_nodes) is None:
            return []  # An edge list that leaves nodes out does not say how many there are.
        sizes.append(n_nodes)
    shapes = [table.values.shape for table in bare]
    for n_samples in sizes or (shapes[0] if shapes else ()):
        if all(n_samples in shape for shape in shapes):
            # Equally wide matrices of different lengths are more likely a mistake.
            are_alike = not sizes and len({width for _, width in shapes}) == 1
            if are_alike and n_samples < min(shapes)[0]:
                return []
            return [table for table in bare if table.values.shape[0] != n_samples]
    return []


def _turn(table: Table) -> None:
    if table.is_frame and table.columns is not None:
        leaving = table.columns.isin(table.options.ignore_columns) | _annotations(table.values)
        if leaving.any():
            table.note(f"left out {listing(table.columns[leaving], 10)}: not samples.")
        table.drop(leaving)
        if (table.columns == "").any():
            raise InputError(f"{table} has a column with no name. Give the sample an id.")
    if table.is_frame:
        names = np.arange(1, len(table.values) + 1).astype(str) if table.ids is None else table.ids
        table.values = pd.DataFrame(table.values.to_numpy().T, columns=names)
    else:
        table.values = table.values.T
    table.ids, table.columns = table.columns, table.ids


def _annotations(frame: pd.DataFrame) -> Array:
    """The columns that describe the features: those so named, and words among numbers."""
    are_words = np.zeros(frame.shape[1], dtype=bool)
    positions = text_positions(frame)
    for position, cells in zip(positions, frame.iloc[:20, positions].to_numpy().T, strict=True):
        are_words[position] = 2 * sum(map(is_word, as_names(cells))) > len(cells)
    are_named = np.array([suggests(name, "annotation") for name in frame.columns], dtype=bool)
    return are_named | (are_words & (2 * are_words[~are_named].sum() < (~are_named).sum()))
