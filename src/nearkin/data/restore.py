"""Filled views, put back into the kind of container that they came in."""

import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

from nearkin.data.align import match_views, schema_of
from nearkin.data.convert import is_view_list, named_tables
from nearkin.data.dataset import Dataset, View
from nearkin.data.frames import decoded_frame, unique_names
from nearkin.data.graphs import is_instance
from nearkin.data.wording import as_text


def like_input(X: Any, filled: Dataset) -> Any:
    """The dense views of `filled` as X holds its own: a list, a dict, a bare table or MuData.

    A graph object gives its feature table; None gives a dict of all views.
    """
    if isinstance(X, Dataset):
        return filled
    with warnings.catch_warnings(action="ignore"):  # They were given when X was converted.
        tables = named_tables(X)
    views = {view.name: view for view in filled.views}
    if not tables:
        return {name: _like_table(None, view, filled.ids) for name, view in views.items()}
    given = {name: set(_column_names(table)) for name, table in tables.items()}
    fitted_name = match_views(given, [schema_of(view) for view in filled.views])
    restored = {
        name: _like_table(table, views[fitted_name[name]], filled.ids)
        for name, table in tables.items()
    }
    if is_instance(X, "mudata", "MuData"):
        joined = type(X)(restored)
        joined.obs = X.obs.reindex(joined.obs_names)
        return joined
    if isinstance(X, Mapping):
        return dict(zip(X, restored.values(), strict=True))
    if is_view_list(X):
        return (tuple if isinstance(X, tuple) else list)(restored.values())
    return next(iter(restored.values()))


def _column_names(table: Any) -> list[str]:
    if is_instance(table, "anndata", "AnnData"):
        return unique_names(table.var_names)
    return unique_names(table.columns) if isinstance(table, pd.DataFrame) else []


def _like_table(table: Any, view: View, ids: pd.Index) -> Any:
    if is_instance(table, "anndata", "AnnData"):
        kept = pd.Index(_column_names(table)).get_indexer(view.columns or _column_names(table))
        return type(table)(view.values, obs=table.obs.reindex(ids), var=table.var.iloc[kept])
    if isinstance(table, pd.DataFrame):
        return _like_frame(table, view, ids)
    return decoded_frame(view, ids) if table is None and view.columns else view.values


def _like_frame(frame: pd.DataFrame, view: View, ids: pd.Index) -> pd.DataFrame:
    filled = decoded_frame(view, ids)
    names = unique_names(frame.columns)
    if frame.shape[1] == filled.shape[1] and set(names) != set(filled.columns):
        filled.columns = names  # They were matched by position.
    # A frame joined by position has the row numbers, not the ids, as its index.
    by_position = len(frame) == len(ids) and not frame.index.isin(ids).all()
    given = (frame.set_axis(ids) if by_position else frame.reindex(ids)).set_axis(names, axis=1)
    restored = pd.concat([filled, given[given.columns.difference(filled.columns)]], axis=1)[names]
    for name, dtype in zip(names, frame.dtypes, strict=True):
        if name in view.categories:
            restored[name] = _like_category(given[name], filled[name], dtype)
        elif name in filled and dtype.kind == "b":
            restored[name] = (filled[name] >= 0.5).astype(dtype)
    return restored.set_axis(frame.columns, axis=1)


def _like_category(given: pd.Series, words: pd.Series, dtype: Any) -> pd.Series:
    """Levels as the user's own objects. A level that the model never saw stays as given."""
    known = given.dropna().unique().tolist()
    objects = dict(zip(as_text(known), known, strict=True))
    cells = words.map(lambda word: objects.get(word, word)).where(words.notna(), given)
    if isinstance(dtype, pd.CategoricalDtype):
        return cells.astype(dtype if cells.dropna().isin(dtype.categories).all() else "category")
    return cells
