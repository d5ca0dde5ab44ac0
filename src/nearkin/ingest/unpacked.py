"""Named matrices, frames and AnnData objects as views, each with the ids of its own rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import View
from nearkin.data.errors import InputError
from nearkin.data.matrices import matrix_view
from nearkin.data.reading import Kind, Reading, TableReading
from nearkin.data.wording import listing
from nearkin.ingest.align import match_tables
from nearkin.ingest.columns.cells import without_missing
from nearkin.ingest.columns.codes import without_codes
from nearkin.ingest.columns.encoding import as_floats
from nearkin.ingest.columns.tables import apply_table, describe_columns, fit_table
from nearkin.ingest.containers import default_name, is_anndata
from nearkin.ingest.frames import is_numbering, lacks_ids, unique_names
from nearkin.ingest.ids import row_ids

Tables = Mapping[str, Any]
Keys = Mapping[str, Any]  # By table, the column that seems to hold its ids.


def fit_views(
    tables: Tables, keys: Keys, nodes: Any, notes: list[str], wary: bool
) -> tuple[list[View], Reading]:
    """The views, and what was decided of each table."""
    ids, used = row_ids(tables, keys, nodes, notes)
    if used and wary:
        names = listing(dict.fromkeys(keys.values()))
        notes.append(f"Took the ids from {names}, which is no feature. To choose, use set_index.")
    views = list[View]()
    decided = {}
    for name, table in tables.items():
        place = place_of(name, tables)
        if _is_matrix(table):
            own = [_matrix_view(name, table, place)]
            decided[name] = TableReading(header_of(table))
        else:
            asked: dict[str, Kind] = {str(keys[name]): "id"} if name in keys else {}
            taken = [*tables, *(view.name for view in views)]
            own, found, doubts = fit_table(name, table, place, asked, taken)
            decided[name] = replace(found, flags={"id_column": found.id_column} if used else {})
            notes += describe_columns(found, place, unsaid=("id", "category"))
            notes += [
                f"{place}, column {column!r}: {code:g} may be a code for a gap, and was read as a "
                "real value. If it is a code, replace it with NaN."
                for column, code in doubts.items()
            ]
        views += [replace(view, table=name, ids=ids[name], place=place) for view in own]
    return views, Reading({view.table: decided[view.table] for view in views})


def new_views(
    tables: Tables, keys: Keys, nodes: Any, notes: list[str], reading: Reading
) -> list[View]:
    """The views of new samples, under the fitted names and by the fit's decisions."""
    fitted_name = fitted_names(tables, reading)
    known = {name: reading.tables[fitted_name[name]] for name in tables}
    keys = {n: key for n, key in keys.items() if str(key) not in known[n].fitted}
    for name, table in tables.items():
        key = known[name].id_column
        if isinstance(table, pd.DataFrame) and key in table and lacks_ids(table.index):
            keys[name] = key
    # New samples may have one view each, so ids that joined the fitted ones need share nothing.
    are_proven = all(known[name].flags.get("id_column") == key for name, key in keys.items())
    ids = row_ids(tables, keys, nodes, notes, are_proven)[0]
    views = []
    for name, table in tables.items():
        place = place_of(name, tables)
        own_name = fitted_name[name]
        if _is_matrix(table):
            view = _matrix_view(own_name, table, place, known[name].missing)
            own = [without_codes(view, known[name])]
        else:
            is_spare = name in keys and known[name].header is None
            table = table.drop(columns=keys[name]) if is_spare else table
            own = apply_table(own_name, table, place, known[name])
        views += [replace(view, table=name, ids=ids[name], place=place) for view in own]
    return views


def fitted_names(tables: Tables, reading: Reading) -> dict[str, str]:
    return match_tables({name: header_of(table) or () for name, table in tables.items()}, reading)


def place_of(name: str, tables: Collection[str]) -> str:
    return "X" if list(tables) == [default_name(0)] else f"View {name!r}"


def header_of(table: Any) -> tuple[str, ...] | None:
    if is_anndata(table):
        return tuple(unique_names(table.var_names))
    is_named = isinstance(table, pd.DataFrame) and not is_numbering(table.columns)
    return tuple(unique_names(table.columns)) if is_named else None


def _is_matrix(table: Any) -> bool:
    if not isinstance(table, pd.DataFrame):
        return True
    return is_numbering(table.columns) and all(d.kind in "biufc" for d in set(table.dtypes))


def _matrix_view(name: str, table: Any, place: str, missing: tuple[str, ...] = ()) -> View:
    values = table
    ids = None
    if isinstance(table, pd.DataFrame):
        values = as_floats(table)
        ids = table.index
    elif is_anndata(table):
        if table.X is None:
            raise InputError(f"{place} has no .X. Pass one of its layers or .obsm instead.")
        values = table.X[:] if table.isbacked else table.X
        ids = table.obs_names
    view = matrix_view(name, values, place, header_of(table), ids)
    if missing and isinstance(view.values, np.ndarray):
        return matrix_view(name, without_missing(view.values, missing), place, view.columns)
    return view
