"""Filled views, put back into the kind of container that they came in."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from nearkin.data.align import match_tables, reading_of
from nearkin.data.convert import named_tables
from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.filling import fill_table
from nearkin.data.frames import decoded_frame, spread_vectors, unique_names
from nearkin.data.ids import id_columns
from nearkin.data.lists import answers
from nearkin.data.reading import TableReading
from nearkin.data.sources import (
    as_pandas,
    is_anndata,
    is_mudata,
    is_view_list,
    other_frame,
)
from nearkin.data.unpacked import header_of


def like_input(X: Any, dataset: Dataset, filled: Mapping[str, Array]) -> Any:
    """By view name, `filled` has the values with the guesses. They come back as X holds its own.

    A graph object gives its feature table; None gives a dict of all views.
    """
    views = {view.name: view for view in dataset.views}
    if isinstance(X, Dataset):
        everyone = np.ones(len(dataset), bool)
        views |= {n: replace(views[n], values=v, present=everyone) for n, v in filled.items()}
        return replace(dataset, views=tuple(views.values()))
    if not (given := named_tables(X, notes=[])):
        return {name: _unseen(views[name], values, dataset.ids) for name, values in filled.items()}
    reading = dataset.reading or reading_of(dataset.views)
    tables = {name: as_pandas(table) for name, table in given.items()}
    frames = {
        name: spread_vectors(table)
        for name, table in tables.items()
        if isinstance(table, pd.DataFrame)
    }
    keys, restored = id_columns(frames), {}
    columns = {name: header_of(frames.get(name, table)) or () for name, table in tables.items()}
    for name, own in match_tables(columns, reading).items():
        table, ids = tables[name], dataset.ids
        # A table of prose alone has no view under its own name.
        view = views.get(own) or View(own, np.zeros((len(ids), 0)), np.ones(len(ids), bool), ())
        values = filled.get(own, view.values)
        if name in frames:
            frame = _like_frame(
                _exact(given[name], table), keys.get(name), ids, view, values, reading.tables[own]
            )
            restored[name] = _in_library_of(given[name], frame)
        elif is_anndata(table):
            restored[name] = _like_anndata(table, replace(view, values=values), ids)
        else:
            restored[name] = _unseen(view, values, ids) if table is None else values
    restored = {name: restored[name] for name in tables}
    if is_mudata(X):
        return _like_mudata(X, restored)
    if isinstance(X, Mapping):
        return dict(zip(X, restored.values(), strict=True))
    if is_view_list(X):
        return (tuple if isinstance(X, tuple) else list)(restored.values())
    return next(iter(restored.values()))


def _exact(given: Any, table: pd.DataFrame) -> pd.DataFrame:
    """On the way to pandas, whole numbers with a gap among them became floats."""
    if not isinstance(frame := other_frame(given), nw.DataFrame):
        return table
    return frame.to_arrow().to_pandas(integer_object_nulls=True)


def _in_library_of(given: Any, table: Any) -> Any:
    """A lazy frame's library need not have a frame in memory, so that one stays in pandas."""
    if not isinstance(frame := other_frame(given), nw.DataFrame):
        return table
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    return nw.from_arrow(arrow, backend=frame.implementation).to_native()


def _unseen(view: View, values: Any, ids: pd.Index) -> Any:
    return decoded_frame(replace(view, values=values), ids) if view.columns else values


def _like_anndata(adata: Any, view: View, ids: pd.Index) -> Any:
    """A copy with all that it holds. Samples from other views are empty but for `.X`."""
    from anndata import concat

    header = unique_names(adata.var_names)
    kept = pd.Index(header).get_indexer(view.columns or header)
    copy = (adata.to_memory() if adata.isbacked else adata)[:, kept].copy()
    if len(added := ids.difference(copy.obs_names)):
        names, copy.var_names = copy.var_names, view.columns or header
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


def _like_frame(
    frame: pd.DataFrame, key: Any, ids: pd.Index, view: View, values: Any, table: TableReading
) -> pd.DataFrame:
    is_keyed = key is not None and frame[key].isin(ids).all()
    own = pd.Index(frame[key]) if is_keyed else frame.index
    # A frame joined by position has the row numbers, not the ids, as its index.
    by_position = len(frame) == len(ids) and not (own.isin(ids).all() and own.is_unique)
    rows = np.arange(len(ids)) if by_position else own.get_indexer(ids)
    flat = spread_vectors(frame)
    if view.columns is None or not set(unique_names(flat)) & set(table.header or view.columns):
        view = replace(view, columns=tuple(unique_names(n for n in flat if n != key)))
    restored = fill_table(flat, rows, view, values, table)[0]
    restored = restored if flat is frame else _with_vectors(restored, frame, rows)
    if not is_keyed:
        return restored.set_axis(ids)
    restored[key] = ids
    return restored.set_axis(frame.index if ids.equals(own) else range(len(ids)))


def _with_vectors(restored: pd.DataFrame, frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Undo `spread_vectors`."""
    columns = []
    for name, cells in frame.items():
        flat = spread_vectors(given := cells.to_frame())
        column = restored[flat.columns[0]]
        if flat is not given:
            if flat.dtypes.iloc[0].kind in "iuf":
                column = pd.Series(list(restored[flat.columns].to_numpy()))
            else:
                own = cells.reset_index(drop=True).reindex(rows).reset_index(drop=True)
                column = own.where(
                    own.notna(), column.map(partial(answers, separator=","), "ignore")
                )
        columns.append(column.rename(name))
    return pd.concat(columns, axis=1)
