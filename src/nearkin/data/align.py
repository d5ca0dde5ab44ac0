"""New data put into the views and columns that a model was fitted on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Dataset, View
from nearkin.data.errors import InputError
from nearkin.data.frames import level_columns
from nearkin.data.matrices import observed_rows
from nearkin.data.reading import Column, Reading, TableReading
from nearkin.data.sources import default_name
from nearkin.data.wording import listing


@dataclass(frozen=True)
class Schema:
    """What a model remembers of a view's shape."""

    name: str
    n_columns: int
    columns: tuple[str, ...] | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def schema_of(view: View) -> Schema:
    return Schema(view.name, int(view.values.shape[1]), view.columns, dict(view.categories))


def reading_of(views: Sequence[View | Schema]) -> Reading:
    """The reading that the views imply, for a model or a data set that has none of its own."""
    tables = {}
    for view in views:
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
    for name, columns in given.items():
        if name in matches:
            continue
        free = {n: table.fitted for n, table in reading.tables.items() if n not in matches.values()}
        in_order = list(given) != [default_name(0)] or len(names) == 1
        clues = (
            [n for n, own in free.items() if 2 * len(set(columns).intersection(own)) > len(own)],
            [n for n in free if len(n) > 1 and n in name],
            [n for n in free if in_order and name == default_name(names.index(n))],
            list(free) if len(given) == len(names) == 1 else [],
        )
        match = next((candidates[0] for candidates in clues if len(candidates) == 1), None)
        if match is None:
            known = f"the views {listing(names, 20)}" if names else "no features"
            raise InputError(
                f"Unknown view {name!r}: the model was fitted on {known}. Name each new view or "
                "file after the fitted view that it continues, or leave it out."
            )
        matches[name] = match
    return matches


def align(dataset: Dataset, schemas: Sequence[Schema]) -> Dataset:
    """The data set with exactly the schemas' views and columns. A view not given is absent."""
    fitted = Reading({schema.name: TableReading(schema.columns) for schema in schemas})
    fitted_name = match_tables({view.name: view.columns or () for view in dataset.views}, fitted)
    found = {fitted_name[view.name]: view for view in dataset.views}
    views = tuple(
        _align_view(found[schema.name], schema)
        if schema.name in found
        else _absent_view(schema, len(dataset))
        for schema in schemas
    )
    return replace(dataset, views=views)


def _absent_view(schema: Schema, n_samples: int) -> View:
    values = sparse.csr_array((n_samples, schema.n_columns), dtype=np.float32)
    absent = np.zeros(n_samples, dtype=bool)
    return View(schema.name, values, absent, schema.columns, schema.categories)


def _align_view(view: View, schema: Schema) -> View:
    columns = None if schema.columns is None else tuple(schema.columns)
    aligned = replace(view, name=schema.name, columns=columns, categories=schema.categories)
    if view.columns is None or columns is None:
        if view.values.shape[1] != schema.n_columns:
            raise InputError(
                f"View {view.name!r}: X has {view.values.shape[1]} features, but the model is "
                f"expecting {schema.n_columns} features as input."
            )
        return aligned
    if view.columns == columns:
        return aligned
    positions = pd.Index(view.columns).get_indexer(columns)
    if view.kind == "listed":
        zeros = sparse.csr_array((len(view.present), 1))  # The column at position -1.
        values = sparse.hstack([sparse.csr_array(view.values), zeros], format="csr")[:, positions]
        return replace(aligned, values=values if sparse.issparse(view.values) else values.toarray())
    if (positions < 0).any():
        raise InputError(
            f"View {view.name!r} lacks columns that the model was fitted on: "
            f"{listing(np.array(columns)[positions < 0])}. Add them, empty if their values are "
            "unknown."
        )
    values = view.values[:, positions]
    if isinstance(values, sparse.csr_array):
        return replace(aligned, values=values.sorted_indices())
    return replace(aligned, values=values, present=view.present & observed_rows(values))
