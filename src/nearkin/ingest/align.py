"""New data put into the views and columns that a model was fitted on."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Dataset, View
from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.data.matrices import missing_cells
from nearkin.data.reading import Column, Reading, TableReading, level_columns

MOST_LACKING = 0.8  # The share of the fitted columns that new samples may lack.


def default_name(position: int) -> str:
    return f"view_{position}"


def reading_of(dataset: Dataset) -> Reading:
    """How the data set was read, or else what its views imply."""
    if dataset.reading:
        return dataset.reading
    tables = {}
    for view in dataset.views:
        owners = {c: n for n, levels in view.categories.items() for c in level_columns(n, levels)}
        header = view.columns and tuple(dict.fromkeys(owners.get(c, c) for c in view.columns))
        columns = {n: Column("category", levels=tuple(own)) for n, own in view.categories.items()}
        tables[view.name] = TableReading(header, columns)
    return Reading(tables)


def match_tables(given: Mapping[str, Collection[str]], reading: Reading) -> dict[str, str]:
    """The fitted name of each given table, from its name and the names of its columns.

    New data rarely comes in a file of the same name, so an unknown name is matched by its columns,
    then by a fitted name inside it, then by its position in a list.
    """
    names = list(reading.tables)
    matches = {name: name for name in given if name in names}
    in_order = list(given) != [default_name(0)]  # A bare matrix has no position.
    for name, columns in given.items():
        if name in names:
            continue
        free = {n: table.fitted for n, table in reading.tables.items() if n not in matches.values()}
        shared = {n: len(set(columns).intersection(own)) for n, own in free.items()}
        clues = (
            [n for n, count in shared.items() if 2 * count > len(free[n])],
            [n for n in free if len(n) > 1 and n in name],
            [n for n, count in shared.items() if 2 * count > len(columns)],
            [n for n in free if in_order and name == default_name(names.index(n))],
            list(free) if len(given) == len(names) == 1 else [],
        )
        match = next((candidates[0] for candidates in clues if len(candidates) == 1), None)
        if match is None:
            known = f"the views {listing(names, LONG_LIST)}" if names else "no features"
            raise InputError(
                f"Unknown view {name!r}: the model was fitted on {known}. Name each new view or "
                "file after the fitted view that it continues, or leave it out."
            )
        matches[name] = match
    return matches


def align(dataset: Dataset, fitted: Sequence[View]) -> Dataset:
    """The data set with exactly the fitted views and columns. A view not given is absent.

    A column not given holds zeros, and is marked as `lacking`.
    """
    reading = Reading({view.name: TableReading(view.columns) for view in fitted})
    fitted_name = match_tables({view.name: view.columns or () for view in dataset.views}, reading)
    given = {fitted_name[view.name]: view for view in dataset.views}
    views = []
    for like in fitted:
        nothing = sparse.csr_array((len(dataset), like.values.shape[1]), dtype=np.float32)
        view = given.get(like.name) or View(like.name, nothing, np.zeros(len(dataset), bool))
        view = _with_columns(view, like.columns, like.values.shape[1])
        views.append(
            replace(view, name=like.name, columns=like.columns, categories=like.categories)
        )
    return replace(dataset, views=tuple(views))


def _with_columns(view: View, columns: Sequence[str] | None, width: int) -> View:
    if view.columns is None or columns is None or view.columns == columns:
        if view.values.shape[1] != width:
            raise InputError(
                f"View {view.name!r}: X has {view.values.shape[1]} features, but the model is "
                f"expecting {width} features as input."
            )
        return view
    positions = pd.Index(view.columns).get_indexer(columns)
    lacking = positions < 0
    values: Any = view.values[:, positions]
    if sparse.issparse(values):
        values.data[lacking[values.indices]] = 0
        values.eliminate_zeros()
        values.sort_indices()
    else:
        values[:, lacking] = 0
    view = replace(view, values=values)
    if view.kind == "listed":
        return view
    if lacking.any():
        check_columns(view.columns, columns, view.place or f"View {view.name!r}")
        view = replace(view, lacking=lacking)
    return replace(view, present=view.present & (missing_cells(view) < sum(~lacking)))


def check_columns(given: Any, fitted: Sequence[str], place: str) -> None:
    """Warn of the fitted columns that are not given, or refuse if too few are left.

    The levels of a category count as one column.
    """
    owners = pd.Index([name.partition("=")[0] for name in fitted])
    absent = owners[~pd.Index(fitted).isin(given)].unique()
    if len(absent) > MOST_LACKING * owners.nunique():
        raise InputError(
            f"{place} lacks {len(absent):,} of the {owners.nunique():,} columns that the model was "
            f"fitted on, which leaves too few: {listing(absent)}. Check that the names are spelt "
            "as they were, leave this view out, or fit again on the columns that both have."
        )
    warnings.warn(
        f"{place} lacks {len(absent):,} of the fitted columns: {listing(absent)}. Its samples are "
        "placed by the others, with lower confidence.",
        stacklevel=2,
    )
