"""New data put into the views and columns that a model was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, Matrix, View
from nearkin.data.errors import InputError
from nearkin.data.frames import level_columns, one_hot, text_of
from nearkin.data.matrices import ListedView, observed_rows
from nearkin.data.sources import default_name
from nearkin.data.wording import as_text, listing


@dataclass(frozen=True)
class Schema:
    """What a model remembers of a view's shape."""

    name: str
    n_columns: int
    columns: tuple[str, ...] | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def schema_of(view: View) -> Schema:
    return Schema(view.name, int(view.values.shape[1]), view.columns, dict(view.categories))


def align(dataset: Dataset, schemas: Sequence[Schema]) -> Dataset:
    """The data set with exactly the schemas' views and columns. A view not given is absent."""
    given = {view.name: _table_columns(view, *text_of(view)) for view in dataset.views}
    fitted_name = match_views(given, schemas)
    found = {fitted_name[view.name]: view for view in dataset.views}
    views = tuple(
        _align_view(found[schema.name], schema)
        if schema.name in found
        else _absent_view(schema, len(dataset))
        for schema in schemas
    )
    return replace(dataset, views=views)


def match_views(given: Mapping[str, set[str]], schemas: Sequence[Schema]) -> dict[str, str]:
    """The fitted name of each given view, from its name and the names of its columns.

    New data rarely comes in a file of the same name, so an unknown name is matched by its columns,
    then by a fitted name inside it, then by its position in a list.
    """
    names = [schema.name for schema in schemas]
    matches = {name: name for name in given if name in names}
    for name, columns in given.items():
        if name in matches:
            continue
        free = [schema for schema in schemas if schema.name not in matches.values()]
        in_order = list(given) != [default_name(0)] or len(schemas) == 1
        clues = (
            [s for s in free if 2 * len(columns & _table_columns(s)) > len(_table_columns(s))],
            [s for s in free if len(s.name) > 1 and s.name in name],
            [s for s in free if in_order and name == default_name(names.index(s.name))],
            free if len(given) == len(schemas) == 1 else [],
        )
        match = next((candidates[0] for candidates in clues if len(candidates) == 1), None)
        if match is None:
            known = f"the views {listing(names, 20)}" if names else "no features"
            raise InputError(
                f"Unknown view {name!r}: the model was fitted on {known}. Name each new view or "
                "file after the fitted view that it continues, or leave it out. If its samples are "
                "the columns, transpose it (--transpose)."
            )
        matches[name] = match.name
    return matches


def _table_columns(view: View | Schema, *others: str) -> set[str]:
    """The names of the columns as the user's table has them, before encoding."""
    encoded = {c for name, levels in view.categories.items() for c in level_columns(name, levels)}
    return {*(view.columns or ()), *view.categories, *others} - encoded


def _absent_view(schema: Schema, n_samples: int) -> View:
    values = sparse.csr_array((n_samples, schema.n_columns), dtype=np.float32)
    absent = np.zeros(n_samples, dtype=bool)
    return View(schema.name, values, absent, schema.columns, schema.categories)


def _align_view(view: View, schema: Schema) -> View:
    columns = None if schema.columns is None else tuple(schema.columns)
    aligned = View(schema.name, view.values, view.present, columns, schema.categories, view.batch)
    if view.columns is None or columns is None:
        if view.values.shape[1] != schema.n_columns:
            raise InputError(
                f"View {view.name!r}: X has {view.values.shape[1]} features, but the model is "
                f"expecting {schema.n_columns} features as input."
            )
        return aligned
    if view.columns == columns:
        return aligned
    if isinstance(view, ListedView):
        return replace(aligned, values=_with_zero_columns(view, columns))
    if missing := _table_columns(schema) - _table_columns(view, *text_of(view)):
        raise InputError(
            f"View {view.name!r} lacks columns that the model was fitted on: "
            f"{listing(sorted(missing))}. Add them, empty if their values are unknown. If the "
            "samples are the columns, transpose the table (--transpose)."
        )
    positions = pd.Index(view.columns).get_indexer(columns)
    left_out = _table_columns(schema) - set(schema.categories) - set(view.columns)
    numbers = {name: pd.to_numeric(_words(view, name), errors="coerce") for name in left_out}
    if worded := [name for name, cells in numbers.items() if pd.isna(cells).any()]:
        raise InputError(
            f"View {view.name!r}: the columns {listing(sorted(worded))} hold words, but held "
            "numbers when the model was fitted. Correct them, or empty those cells."
        )
    values = view.values[:, np.maximum(positions, 0)]
    if schema.categories or numbers:
        values = values.toarray() if isinstance(values, sparse.csr_array) else values.astype(float)
    for name, cells in numbers.items():  # A feature of the fit that here looked like ids.
        values[:, columns.index(name)] = cells
    for name, levels in schema.categories.items():
        start = columns.index(level_columns(name, levels)[0])
        values[:, start : start + len(levels)] = one_hot(_words(view, name), levels)
    if isinstance(values, sparse.csr_array):
        return replace(aligned, values=values.sorted_indices())
    return replace(aligned, values=values, present=view.present & observed_rows(values))


def _with_zero_columns(view: View, columns: Sequence[str]) -> Matrix:
    zeros = sparse.csr_array((len(view.present), 1))
    padded = sparse.hstack([sparse.csr_array(view.values), zeros], format="csr")
    values = padded[:, pd.Index(view.columns).get_indexer(columns)]  # -1 is the column of zeros.
    return values if sparse.issparse(view.values) else values.toarray()


def _words(view: View, column: str) -> Array:
    """A column that was fitted as a category, whatever it looked like in the new data."""
    if column in text_of(view):
        return text_of(view)[column]
    levels = view.categories.get(column)
    names = [column] if levels is None else level_columns(column, levels)
    cells = view.values[:, pd.Index(view.columns).get_indexer(names)]
    cells = cells.toarray() if isinstance(cells, sparse.csr_array) else cells
    if levels is None:
        return as_text(cells[:, 0])
    return np.where(np.isnan(cells[:, 0]), np.nan, np.array(levels, object)[cells.argmax(axis=1)])
