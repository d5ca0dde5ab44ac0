"""The user's table with its gaps filled: every column, in its own type."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pandas.tseries.api import guess_datetime_format
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, View
from nearkin.data.reading import Column, TableReading
from nearkin.data.wording import as_text
from nearkin.ingest.columns.cells import as_ids, as_words, is_blank, is_text, without_missing
from nearkin.ingest.columns.dates import CLOCK, from_days
from nearkin.ingest.frames import unique_names

Blocks: TypeAlias = Iterable[tuple[slice, Array]]

EXACT = 2**53  # A float holds every whole number below this.


def gaps(view: View, rows: slice = slice(None)) -> Array:
    """True for each cell of these rows that is to be filled. A sparse view's zeros are not."""
    absent = ~view.present[rows, None]
    if isinstance(view.values, csr_array):
        return np.broadcast_to(absent, (len(absent), view.values.shape[1]))
    return absent | np.isnan(view.values[rows])


def gathered(blocks: Blocks, n_rows: int) -> Array:
    for rows, block in blocks:
        if not rows.start:
            values = np.empty((n_rows, block.shape[1]), block.dtype)
        values[rows] = block
    return values


def fill_table(
    given: pd.DataFrame, rows: Array, view: View, filled: Array, table: TableReading
) -> tuple[pd.DataFrame, Array]:
    """The table over all the samples, and True for each cell that was filled.

    `rows` has each sample's row of `given`, or -1. `filled` is the view's values with the guesses.
    """
    names = unique_names(given.columns)
    encoded = pd.Index(view.columns or ())
    starts = encoded.get_indexer(names)
    dtypes = given.dtypes.to_numpy()
    is_guessed = gaps(view) & ~np.isnan(filled)
    is_plain = np.append((np.abs(filled) < EXACT).all(axis=0), False)[starts]
    is_plain &= [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes]
    is_plain &= [table.column(name).kind == "number" for name in names]
    mask = np.zeros((len(rows), len(names)), bool)
    parts = []
    for dtype in set(dtypes[is_plain]):  # Plain numbers go in blocks, since they may be very many.
        positions = np.flatnonzero(is_plain & (dtypes == dtype))
        block, mask[:, positions] = (a[:, starts[positions]] for a in (filled, is_guessed))
        block = block if dtype.kind == "f" else np.rint(block)
        parts.append(pd.DataFrame(block.astype(dtype, copy=False), columns=positions))
    for position in np.flatnonzero(~is_plain):
        name = names[position]
        original = given.iloc[:, position]
        cells = over_samples(original, rows)
        column = table.column(name)
        own = encoded.get_indexer(column.features(name))
        if len(own) and own.min() >= 0:
            lacking = is_guessed[:, own[0]]
            if column.kind != "number":  # A level that the fit never saw stays as it is.
                told = without_missing(cells.to_frame(), table.missing)
                lacking = lacking & (is_blank(told.iloc[:, 0]) | ~view.present)
            cells = _FILLS[column.kind](cells, lacking, filled[:, own], column)
            mask[:, position] = lacking
        if cells.dtype.kind == original.dtype.kind in "iub" and not cells.hasnans:
            cells = cells.astype(original.dtype)
        parts.append(cells.rename(position))
    return pd.concat(parts, axis=1).sort_index(axis=1).set_axis(given.columns, axis=1), mask


def over_samples(cells: pd.Series, rows: Array) -> pd.Series:
    """In a type that can hold a gap without losing a digit."""
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if cells.dtype == object and infer_dtype(cells) == "integer":
        with suppress(OverflowError):  # pandas' own conversions go by way of floats.
            whole = cells.where(cells.notna(), 0).to_numpy(np.int64)
            cells = pd.Series(pd.arrays.IntegerArray(whole, cells.isna().to_numpy()))
    elif infer_dtype(cells) in ("integer", "boolean"):
        cells = cells.convert_dtypes()
    return cells.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def _put(cells: pd.Series, lacking: Array, guesses: Any) -> pd.Series:
    guesses = pd.Series(guesses, np.flatnonzero(lacking), None if len(guesses) else cells.dtype)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        new = guesses[~guesses.isin(cells.cat.categories)].unique()
        cells = cells.cat.add_categories(new) if len(new) else cells
    elif cells.dtype.kind == "f" and guesses.dtype.kind not in "iuf":  # It was all empty.
        cells = cells.astype(object)
    return pd.concat([cells[~lacking], guesses.astype(cells.dtype)]).sort_index()


def _numbers(cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
    values = filled[:, 0]
    kind = cells.dtype.kind
    if kind == "m":
        return _put(cells, lacking, pd.to_timedelta(values[lacking], "D").round("ms").to_numpy())
    if column.unit == CLOCK and (kind == "O" or lacking.all()):
        return _put(cells, lacking, [_clock(round(value)) for value in values[lacking]])
    if kind in "iubf":
        return _put(cells, lacking, values[lacking] if kind == "f" else np.rint(values[lacking]))
    if infer_dtype(cells) == "decimal":
        places = -cells.dropna().iloc[0].as_tuple().exponent
        return _put(cells, lacking, [Decimal(f"{v:.{max(places, 0)}f}") for v in values[lacking]])
    texts = pd.Series(as_text(cells)).fillna("").str.strip()
    if texts[~lacking].str.lower().isin(["true", "false"]).all() and not lacking.all():
        return pd.Series(values >= 0.5)
    # Numbers written as text become numbers, unless that would lose a limit or a digit.
    is_kept = texts.str.match(r"[<>≤≥]|[A-Za-z]|-?\d{16,}$").to_numpy(bool) & ~lacking
    is_kept &= ~np.isnan(values)
    return pd.Series(np.where(is_kept, texts, as_text(values)) if is_kept.any() else values)


def _clock(seconds: int) -> str:
    minutes = f"{seconds // 3600}:{seconds // 60 % 60:02}" if seconds >= 3600 else seconds // 60
    return f"{minutes}:{seconds % 60:02}"


def _levels(cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
    known = cells.dropna().drop_duplicates()
    objects = dict(zip(as_words(as_ids(known)), known, strict=True))
    levels = [column.levels[level] for level in filled[lacking].argmax(axis=1)]
    guesses = [objects.get(level, level) for level in levels]
    is_foreign = any(level not in objects for level in levels) and cells.dtype.kind in "iubf"
    return _put(cells.astype(object) if is_foreign else cells, lacking, guesses)


def _lists(cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
    """The likely answers, and at least the likeliest."""
    chosen = (row >= min(0.5, row.max()) for row in filled[lacking])
    lists = [np.array(column.levels)[row].tolist() for row in chosen]
    example = next(iter(cells[~lacking].dropna()), "")
    written = str if example.startswith("[") else column.separator.join
    return _put(cells, lacking, list(map(written, lists)))


def _dates(cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
    if cells.dtype.kind in "iuf" and cells.notna().any():
        return _numbers(cells, lacking, filled, column)
    moments = from_days(filled[lacking, 0])
    example = next(iter(cells[~lacking & ~is_blank(cells)]), "")
    if isinstance(example, datetime) or cells.dtype.kind == "M":
        zone = getattr(cells.dtype, "tz", None)
        return _put(cells, lacking, moments.tz_localize("UTC").tz_convert(zone).array)
    if isinstance(example, date):
        return _put(cells, lacking, moments.date)
    form = guess_datetime_format(example.strip(), column.day_first) if is_text(cells.dtype) else ""
    texts = moments.strftime(form.replace("%z", "Z")) if form else moments.astype(str)
    return _put(cells, lacking, list(texts))


_FILLS = {"number": _numbers, "category": _levels, "list": _lists, "date": _dates}
