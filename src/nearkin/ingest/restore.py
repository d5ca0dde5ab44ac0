"""Filled views, put back as they came: each column in its type, each table in its container."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, View
from nearkin.data.reading import TableReading
from nearkin.ingest.align import reading_of
from nearkin.ingest.columns.categorical import answers
from nearkin.ingest.columns.parsing import MAX_EXACT, is_blank, without_missing
from nearkin.ingest.columns.vectorizer import TYPES, spread_vectors
from nearkin.ingest.containers import as_pandas, is_anndata, is_mudata, is_view_list, other_frame
from nearkin.ingest.convert import fitted_names, flat_tables, named_tables
from nearkin.ingest.names import lacks_ids, unique_names

Blocks: TypeAlias = Iterable[tuple[slice, Array]]


def gaps(view: View, rows: slice = slice(None)) -> Array:
    """True for each cell of these rows that is to be filled. A sparse view's zeros are not."""
    absent = ~view.present[rows, None]
    if isinstance(view.values, sparse.csr_array):
        return np.broadcast_to(absent, (len(absent), view.values.shape[1]))
    return absent | np.isnan(view.values[rows])


def gathered(blocks: Blocks, n_rows: int) -> Array:
    """The blocks of rows in one array, without holding them all twice."""
    for rows, block in blocks:
        if not rows.start:
            values = np.empty((n_rows, block.shape[1]), block.dtype)
        values[rows] = block
    return values


def fill_table(
    given: pd.DataFrame, rows: Array, view: View, filled: Array, table: TableReading
) -> tuple[pd.DataFrame, Array]:
    """The table over all the samples, and True for each cell that was filled.

    `rows` has each sample's row of `given`, or -1. `filled` is the view's values with the guesses,
    samples by features.
    """
    names = unique_names(given.columns)
    encoded = pd.Index(view.columns or ())
    starts = encoded.get_indexer(names)
    dtypes = given.dtypes.to_numpy()
    is_guessed = gaps(view) & ~np.isnan(filled)
    is_exact = (np.abs(filled) < MAX_EXACT).all(axis=0)
    is_plain = np.isin(starts, np.flatnonzero(is_exact))
    is_plain &= [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes]
    is_plain &= [table.column(name).kind == "number" for name in names]
    mask = np.zeros((len(rows), len(names)), bool)
    parts = []
    for dtype in set(dtypes[is_plain]):  # Plain numbers go in blocks, since they may be very many.
        positions = np.flatnonzero(is_plain & (dtypes == dtype))
        mask[:, positions] = is_guessed[:, starts[positions]]
        block = filled[:, starts[positions]]
        block = block if dtype.kind == "f" else np.rint(block)
        parts.append(pd.DataFrame(block.astype(dtype, copy=False), columns=positions))
    for position in np.flatnonzero(~is_plain):
        name = names[position]
        original = given.iloc[:, position]
        cells = _over_samples(original, rows)
        column = table.column(name)
        own = encoded.get_indexer(column.features(name))
        if len(own) and own.min() >= 0:
            column_type = TYPES[column.kind]
            lacking = is_guessed[:, own[0]]
            if not column_type.fills_unread:
                told = without_missing(cells.to_frame(), table.missing)
                lacking = lacking & (is_blank(told.iloc[:, 0]) | ~view.present)
            cells = column_type.restore(cells, lacking, filled[:, own], column)
            mask[:, position] = lacking
        kind = cells.dtype.kind
        if kind in "iub" and kind == original.dtype.kind and not cells.hasnans:
            cells = cells.astype(original.dtype)
        parts.append(cells.rename(position))
    return pd.concat(parts, axis=1).sort_index(axis=1).set_axis(given.columns, axis=1), mask


def _over_samples(cells: pd.Series, rows: Array) -> pd.Series:
    """In a type that can hold a gap without losing a digit."""
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if isinstance(cells.dtype, np.dtype) and infer_dtype(cells) in ("integer", "boolean"):
        with suppress(OverflowError):  # `convert_dtypes` would go by way of floats.
            cells = pd.Series(pd.array(cells.to_numpy()))
    return cells.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def like_input(X: Any, dataset: Dataset, filled: Mapping[str, Array]) -> Any:
    """By view name, `filled` has the values with the guesses. They come back as X holds its own.

    A graph object gives its feature table; None gives a dict of all views.
    """
    views = {view.name: view for view in dataset.views}
    if isinstance(X, Dataset):
        everyone = np.ones(len(dataset), bool)
        views |= {n: replace(views[n], values=v, present=everyone) for n, v in filled.items()}
        return replace(dataset, views=tuple(views.values()))
    reading = reading_of(dataset)
    tables = named_tables(X, reading)
    given = tables or dict.fromkeys(filled)
    names = fitted_names(dict.fromkeys(given) | flat_tables(given), reading)
    restored = {}
    for name, table in given.items():
        decided = reading.tables[names[name]]
        view = views.get(names[name]) or _without_columns(dataset, name)
        values = filled.get(names[name], view.values)
        restored[name] = _like_table(table, dataset.ids, view, values, decided)
    if not tables:
        return restored
    if is_mudata(X):
        return _like_mudata(X, restored)
    if isinstance(X, Mapping):
        return dict(zip(X, restored.values(), strict=True))
    parts = list(restored.values())
    if is_view_list(X):
        return tuple(parts) if isinstance(X, tuple) else parts
    return parts[0]


def _without_columns(dataset: Dataset, table: str) -> View:
    """A table of prose alone has no view under its own name."""
    ids = next((view.ids for view in dataset.views if view.table == table), None)
    return View(table, np.zeros((len(dataset), 0)), np.ones(len(dataset), bool), (), ids=ids)


def _like_anndata(adata: Any, ids: pd.Index, view: View, values: Any) -> Any:
    """A copy with all that it holds. Samples from other views are empty but for `.X`."""
    from anndata import concat

    header = unique_names(adata.var_names)
    positions = pd.Index(header).get_indexer(view.columns or header)
    kept = positions[positions >= 0]
    copy = (adata.to_memory() if adata.isbacked else adata)[:, kept].copy()
    copy.obs_names = view.ids  # As they were spelt for the join.
    obs = copy.obs
    if len(added := ids.difference(view.ids)):
        names = copy.var_names
        copy.var_names = unique_names(names)  # `concat` refuses repeated ones.
        blank = type(adata)(sparse.csr_matrix((len(added), len(kept))), var=copy.var[[]])
        blank.obs_names = added
        copy = concat([copy, blank], join="outer", merge="first", uns_merge="first", pairwise=True)
        copy.var_names = names
    if not copy.obs_names.equals(ids):
        copy = copy[ids].copy()
    copy.obs = obs.reindex(ids)
    copy.X = np.asarray(values if len(kept) == len(positions) else values[:, positions >= 0])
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


def _like_table(given: Any, ids: pd.Index, view: View, values: Any, table: TableReading) -> Any:
    """A lazy frame's library need not have a frame in memory, so that one comes back in pandas."""
    if is_anndata(given):
        return _like_anndata(given, ids, view, values)
    if isinstance(other := other_frame(given), nw.DataFrame):
        exact = other.to_arrow().to_pandas(integer_object_nulls=True)
        restored = _like_table(exact, ids, view, values, table).reset_index(drop=True)
        return nw.from_arrow(pa.table(restored), backend=other.implementation).to_native()
    frame = as_pandas(given)
    if given is None and view.columns:
        header = [own for own in table.fitted if not table.column(own).view]
        frame = pd.DataFrame(np.nan, ids, header or view.columns)
    if not isinstance(frame, pd.DataFrame):
        return values
    own = ids if view.ids is None else view.ids
    id_column = view.ids.name if view.ids is not None and lacks_ids(frame.index) else None
    flat = spread_vectors(frame)
    rows = own.get_indexer(ids)
    if view.columns is None or not set(unique_names(flat)) & set(table.header or view.columns):
        view = replace(view, columns=tuple(unique_names(n for n in flat if n != id_column)))
    restored = fill_table(flat, rows, view, values, table)[0]
    restored = restored if flat is frame else _with_vectors(restored, frame, rows)
    if id_column not in frame:
        return restored.set_axis(ids)
    restored[id_column] = ids
    return restored.set_axis(frame.index) if ids.equals(own) else restored


def _with_vectors(restored: pd.DataFrame, frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Undo `spread_vectors`."""
    columns = []
    for name, cells in frame.items():
        given = cells.to_frame()
        flat = spread_vectors(given)
        column = restored[flat.columns[0]]
        if flat is not given and flat.dtypes.iloc[0].kind in "iuf":
            column = pd.Series(list(restored[flat.columns].to_numpy()))
        elif flat is not given:
            guesses = column.map(partial(answers, separator=","), "ignore")
            column = _over_samples(cells, rows).combine_first(guesses)
        columns.append(column.rename(name))
    return pd.concat(columns, axis=1)
