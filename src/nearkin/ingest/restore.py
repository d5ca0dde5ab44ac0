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

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.reading import TableReading
from nearkin.ingest.align import reading_of
from nearkin.ingest.columns.filling import fill_table, over_samples
from nearkin.ingest.columns.lists import answers
from nearkin.ingest.containers import as_pandas, is_anndata, is_mudata, is_view_list, other_frame
from nearkin.ingest.convert import flat_tables, named_tables
from nearkin.ingest.frames import lacks_ids, spread_vectors, unique_names
from nearkin.ingest.unpacked import fitted_names


def like_input(X: Any, dataset: Dataset, filled: Mapping[str, Array]) -> Any:
    """By view name, `filled` has the values with the guesses. They come back as X holds its own.

    A graph object gives its feature table; None gives a dict of all views.
    """
    views = {view.name: view for view in dataset.views}
    if isinstance(X, Dataset):
        everyone = np.ones(len(dataset), bool)
        views |= {n: replace(views[n], values=v, present=everyone) for n, v in filled.items()}
        return replace(dataset, views=tuple(views.values()))
    reading = dataset.reading or reading_of(dataset.views)
    ids = dataset.ids
    tables = named_tables(X, notes=[])
    given = tables or dict.fromkeys(filled)
    names = fitted_names(dict.fromkeys(given) | flat_tables(given), reading)
    restored = {}
    for name, table in given.items():
        decided = reading.tables[names[name]]
        view = views.get(names[name]) or _without_columns(dataset, name)
        values = filled.get(names[name], view.values)
        if isinstance(frame := _exact(table), pd.DataFrame):
            restored[name] = _in_library_of(table, _like_frame(frame, ids, view, values, decided))
        elif is_anndata(table):
            restored[name] = _like_anndata(table, replace(view, values=values), ids)
        elif table is None and view.columns:
            header = [own for own in decided.header or () if decided.column(own).features(own)]
            empty = pd.DataFrame(np.nan, ids, header or view.columns)
            restored[name] = _like_frame(empty, ids, view, values, decided)
        else:
            restored[name] = values
    if not tables:
        return restored
    if is_mudata(X):
        return _like_mudata(X, restored)
    if isinstance(X, Mapping):
        return dict(zip(X, restored.values(), strict=True))
    if is_view_list(X):
        return (tuple if isinstance(X, tuple) else list)(restored.values())
    return next(iter(restored.values()))


def _without_columns(dataset: Dataset, table: str) -> View:
    """A table of prose alone has no view under its own name."""
    ids = next((view.ids for view in dataset.views if view.table == table), None)
    return View(table, np.zeros((len(dataset), 0)), np.ones(len(dataset), bool), (), ids=ids)


def _exact(table: Any) -> Any:
    """As `as_pandas`, which would make floats of whole numbers with a gap among them."""
    if not isinstance(frame := other_frame(table), nw.DataFrame):
        return as_pandas(table)
    return frame.to_arrow().to_pandas(integer_object_nulls=True)


def _in_library_of(given: Any, table: Any) -> Any:
    """A lazy frame's library need not have a frame in memory, so that one stays in pandas."""
    if not isinstance(frame := other_frame(given), nw.DataFrame):
        return table
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    return nw.from_arrow(arrow, backend=frame.implementation).to_native()


def _like_anndata(adata: Any, view: View, ids: pd.Index) -> Any:
    """A copy with all that it holds. Samples from other views are empty but for `.X`."""
    from anndata import concat

    header = unique_names(adata.var_names)
    kept = pd.Index(header).get_indexer(view.columns or header)
    copy = (adata.to_memory() if adata.isbacked else adata)[:, kept].copy()
    if len(added := ids.difference(copy.obs_names)):
        names = copy.var_names
        copy.var_names = view.columns or header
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
    joined.obs = mdata.obs.reindex(joined.obs_names)
    joined.uns = deepcopy(mdata.uns)
    rows = mdata.obs_names.get_indexer(joined.obs_names)
    for name, table in mdata.obsm.items():
        if name not in modalities:  # Those say who has the modality, which is now everyone.
            joined.obsm[name] = table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
    for name, pairs in mdata.obsp.items():
        joined.obsp[name] = pairs[rows][:, rows]
    return joined


def _like_frame(
    frame: pd.DataFrame, ids: pd.Index, view: View, values: Any, table: TableReading
) -> pd.DataFrame:
    own = ids if view.ids is None else view.ids
    key = view.ids.name if view.ids is not None and lacks_ids(frame.index) else None
    flat = spread_vectors(frame)
    rows = own.get_indexer(ids)
    if view.columns is None or not set(unique_names(flat)) & set(table.header or view.columns):
        view = replace(view, columns=tuple(unique_names(n for n in flat if n != key)))
    restored = fill_table(flat, rows, view, values, table)[0]
    restored = restored if flat is frame else _with_vectors(restored, frame, rows)
    if key not in frame:
        return restored.set_axis(ids)
    restored[key] = ids
    return restored.set_axis(frame.index if ids.equals(own) else range(len(ids)))


def _with_vectors(restored: pd.DataFrame, frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Undo `spread_vectors`."""
    columns = []
    for name, cells in frame.items():
        flat = spread_vectors(given := cells.to_frame())
        column = restored[flat.columns[0]]
        if flat is not given and flat.dtypes.iloc[0].kind in "iuf":
            column = pd.Series(list(restored[flat.columns].to_numpy()))
        elif flat is not given:
            guesses = column.map(partial(answers, separator=","), "ignore")
            column = over_samples(cells, rows).combine_first(guesses)
        columns.append(column.rename(name))
    return pd.concat(columns, axis=1)
