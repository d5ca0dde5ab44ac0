"""Filled views, put back into the kind of container that they came in."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from nearkin.data.align import match_tables, reading_of
from nearkin.data.convert import named_tables
from nearkin.data.dataset import Dataset, View
from nearkin.data.frames import decoded_frame, unique_names
from nearkin.data.ids import id_columns
from nearkin.data.sources import as_pandas, is_anndata, is_mudata, is_view_list, other_frame
from nearkin.data.wording import as_text


def like_input(X: Any, filled: Dataset) -> Any:
    """The dense views of `filled` as X holds its own: a list, a dict, a bare table or MuData.

    A graph object gives its feature table; None gives a dict of all views.
    """
    if isinstance(X, Dataset):
        return filled
    given = named_tables(X, notes=[])
    views = {view.name: view for view in filled.views}
    if not given:
        return {name: _like_table(None, view, filled.ids, None) for name, view in views.items()}
    tables = {name: as_pandas(table) for name, table in given.items()}
    keys = id_columns({name: t for name, t in tables.items() if isinstance(t, pd.DataFrame)})
    columns = {name: set(_column_names(table)) for name, table in tables.items()}
    fitted_name = match_tables(columns, reading_of(filled.views))
    restored = {
        name: _in_library_of(
            given[name], _like_table(table, views[fitted_name[name]], filled.ids, keys.get(name))
        )
        for name, table in tables.items()
    }
    if is_mudata(X):
        return _like_mudata(X, restored)
    if isinstance(X, Mapping):
        return dict(zip(X, restored.values(), strict=True))
    if is_view_list(X):
        return (tuple if isinstance(X, tuple) else list)(restored.values())
    return next(iter(restored.values()))


def _column_names(table: Any) -> list[str]:
    if is_anndata(table):
        return unique_names(table.var_names)
    return unique_names(table.columns) if isinstance(table, pd.DataFrame) else []


def _in_library_of(given: Any, table: Any) -> Any:
    """A lazy frame's library need not have a frame in memory, so that one stays in pandas."""
    if not isinstance(frame := other_frame(given), nw.DataFrame):
        return table
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    return nw.from_arrow(arrow, backend=frame.implementation).to_native()


def _like_table(table: Any, view: View, ids: pd.Index, key: Any) -> Any:
    if is_anndata(table):
        return _like_anndata(table, view, ids)
    if not isinstance(table, pd.DataFrame):
        return decoded_frame(view, ids) if table is None and view.columns else view.values
    if key is None or not table[key].isin(ids).all():
        return _like_frame(table, view, ids)
    restored = _like_frame(table.set_index(key, drop=False), view, ids)
    restored[key] = ids
    return restored.set_axis(table.index if ids.equals(pd.Index(table[key])) else range(len(ids)))


def _like_anndata(adata: Any, view: View, ids: pd.Index) -> Any:
    """A copy with all that it holds. Samples from other views are empty but for `.X`."""
    from anndata import concat

    kept = pd.Index(_column_names(adata)).get_indexer(view.columns or _column_names(adata))
    copy = (adata.to_memory() if adata.isbacked else adata)[:, kept].copy()
    if len(added := ids.difference(copy.obs_names)):
        names, copy.var_names = copy.var_names, view.columns or _column_names(adata)
        blank = type(adata)(sparse.csr_matrix((len(added), len(kept))), var=copy.var[[]])
        blank.obs_names = added
        copy = concat([copy, blank], join="outer", merge="first", uns_merge="first", pairwise=True)
        copy.var_names = names
    if not copy.obs_names.equals(ids):
        copy = copy[ids].copy()
    copy.obs = adata.obs.reindex(ids)
    copy.X = np.asarray(view.values)
    return copy


def _like_mudata(mdata: Any, modalities: Mapping[str, Any]) -> Any:
    joined = type(mdata)(modalities)
    joined.obs, joined.uns = mdata.obs.reindex(joined.obs_names), deepcopy(mdata.uns)
    rows = mdata.obs_names.get_indexer(joined.obs_names)
    for name, table in mdata.obsm.items():
        if name not in modalities:  # Those say who has the modality, which is now everyone.
            joined.obsm[name] = table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
    for name, pairs in mdata.obsp.items():
        joined.obsp[name] = pairs[rows][:, rows]
    return joined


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
