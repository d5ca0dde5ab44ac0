"""Named matrices, frames and AnnData objects as views, each over its own rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.align import match_tables
from nearkin.data.dataset import View
from nearkin.data.encoding import as_floats
from nearkin.data.errors import InputError
from nearkin.data.frames import is_numbering, spread_vectors, unique_names
from nearkin.data.ids import id_columns, lacks_ids
from nearkin.data.matrices import matrix_view
from nearkin.data.reading import Column, Reading, TableReading
from nearkin.data.sources import default_name, is_anndata
from nearkin.data.tables import Told, apply_table, describe_columns, fit_table


def place_of(name: str, tables: Collection[str]) -> str:
    return "X" if list(tables) == [default_name(0)] else f"View {name!r}"


def own_views(
    tables: Mapping[str, Any], of_nodes: bool, reading: Reading | None, notes: list[str]
) -> tuple[list[View], dict[str, TableReading]]:
    """The views, and by given name what holds for each table.

    `of_nodes` says that the table is a graph's attributes, which need not hold a feature.
    """
    given = {name: table for name, table in tables.items() if table is not None}
    frames = {n: spread_vectors(t) for n, t in given.items() if isinstance(t, pd.DataFrame)}
    given, keys = given | frames, {} if of_nodes else id_columns(frames)
    headers = {name: header_of(table) or () for name, table in given.items()}
    fitted_name = match_tables(headers, reading) if reading else {}
    views, decided = list[View](), {}
    for name, table in given.items():
        own_name, told = fitted_name.get(name, name), Told(place_of(name, tables))
        known = reading.tables[own_name] if reading else None
        if (key := _key(table, keys.get(name), known)) is not None:
            told = replace(told, settled={str(key): Column("id", "the ids")})
        if known is not None:
            own = _new_views(own_name, table, told, known)
            found = TableReading(columns=told.settled)
        else:
            own, found = _first_views(name, table, told, [*given, *(v.name for v in views)], notes)
        if own:
            ids = table.obs_names if is_anndata(table) else table.index if name in frames else None
            views += [replace(view, table=name, ids=ids, place=told.place) for view in own]
            decided[name] = found
        elif not of_nodes:
            raise InputError(f"{told.place} holds no numbers, categories or prose. Give it some.")
    return views, decided


def _first_views(
    name: str, table: Any, told: Told, taken: list[str], notes: list[str]
) -> tuple[list[View], TableReading]:
    if _is_matrix(table):
        return [_matrix_view(name, table, told.place)], TableReading(header_of(table))
    views, decided, doubts = fit_table(name, table, told, taken)
    notes += describe_columns(decided, told.place, unsaid=("id", "category"))
    notes += [
        f"{told.place}, column {column!r}: {code:g} may be a code for a gap, and was read as a "
        "real value. If it is a code, replace it with NaN."
        for column, code in doubts.items()
    ]
    return views, decided


def _new_views(name: str, table: Any, told: Told, known: TableReading) -> list[View]:
    if not _is_matrix(table):
        return apply_table(name, table, told, known)
    view = _matrix_view(name, table, told.place)
    has_codes = known.flags.get("missing_values") or any(c.codes for c in known.columns.values())
    if not (has_codes and isinstance(view.values, np.ndarray)):
        return [view]
    names = view.columns or known.fitted  # The fitted table, as an array, has the same gaps.
    if len(names) != view.values.shape[1]:
        return [view]
    return apply_table(name, pd.DataFrame(view.values, columns=names), told, known)


def _key(table: Any, found: Any, known: TableReading | None) -> Any:
    """The id column: the fitted one, and never one that was fitted as a feature."""
    if known is None or not isinstance(table, pd.DataFrame):
        return found
    if known.id_column in table and lacks_ids(table.index):
        return known.id_column
    return None if str(found) in known.fitted else found


def header_of(table: Any) -> tuple[str, ...] | None:
    if is_anndata(table):
        return tuple(unique_names(table.var_names))
    is_named = isinstance(table, pd.DataFrame) and not is_numbering(table.columns)
    return tuple(unique_names(table.columns)) if is_named else None


def _is_matrix(table: Any) -> bool:
    if not isinstance(table, pd.DataFrame):
        return True
    return is_numbering(table.columns) and all(d.kind in "biufc" for d in set(table.dtypes))


def _matrix_view(name: str, table: Any, place: str) -> View:
    if isinstance(table, pd.DataFrame):
        return matrix_view(name, as_floats(table), place, None, table.index)
    if not is_anndata(table):
        return matrix_view(name, table, place)
    if table.X is None:
        raise InputError(f"{place} has no .X. Pass one of its layers or .obsm instead.")
    values = table.X[:] if table.isbacked else table.X
    return matrix_view(name, values, place, header_of(table), table.obs_names)
