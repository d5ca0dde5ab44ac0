"""A table's cells as views, by the types that were decided for its columns."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array, View
from nearkin.data.errors import InputError
from nearkin.data.matrices import matrix_view
from nearkin.data.reading import Column, TableReading
from nearkin.data.wording import as_text, listing
from nearkin.ingest.align import check_columns
from nearkin.ingest.columns.cells import (
    NO_WORD,
    as_names,
    as_words,
    clean,
    folded,
    is_below_limit,
    number,
    parse_numbers,
    past_limit,
)
from nearkin.ingest.columns.dates import CLOCK, as_days, duration
from nearkin.ingest.columns.lists import answers
from nearkin.ingest.columns.text import words
from nearkin.ingest.frames import unique_names


def encode(
    name: str, frame: pd.DataFrame, table: TableReading, decimal: str | None, place: str
) -> list[View]:
    """The view of its numbers, dates, categories and lists, and then one for each text."""
    fitted = table.fitted
    if frame.shape[1] == 1 < len(fitted) and set(fitted) <= set(frame.index):
        raise InputError("Pass one sample as a table of one row, such as X.iloc[[0]].")
    check_columns(frame.columns, fitted, place)
    views = [_own_view(frame[n], column) for n, column in table.columns.items() if column.view]
    if not (shared := [n for n in fitted if not table.column(n).view]):
        return views
    values = _values(_selected(frame, shared), table, decimal, place)
    view = matrix_view(name, values, place, unique_names(table.features), frame.index)
    levels = {n: column.levels for n, column in table.columns.items() if column.kind == "category"}
    return [replace(view, categories=levels), *views]


def as_floats(frame: pd.DataFrame) -> Any:
    """A frame of numbers as a matrix, if possible without a copy."""
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
        return frame.sparse.to_coo()
    if len(dtypes) == 1 and isinstance(next(iter(dtypes)), np.dtype):
        return frame.to_numpy()
    return frame.to_numpy(dtype=float, na_value=np.nan)


def as_numbers(cells: pd.Series, column: Column, decimal: str | None, place: str) -> Array:
    if column.unit:
        cells = pd.Series(as_names(cells)).str.removesuffix(column.unit)
    values, strays = parse_numbers(cells, decimal, place)
    if len(strays):
        read = duration if column.unit == CLOCK else past_limit
        stand_ins = {s: column.floor if is_below_limit(s) else read(s) for s in set(strays)}
        values[strays.index] = np.array([stand_ins[word] for word in strays], float)
        others = [word for word in strays if stand_ins[word] is None and word not in column.levels]
        if len(others) > max(1, len(values) / 2) and not column.reason:
            raise InputError(
                f"{place} holds words, such as {listing(dict.fromkeys(others), 3)}, but held "
                "numbers when the model was fitted. Correct them, or empty those cells."
            )
        _warn_of_gaps(others, "no such number" if column.unit else "no number", place)
    return values


def _selected(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame.drop(columns=frame.columns.difference(names), inplace=True)  # Only this copies no cell.
    return frame if list(frame.columns) == names else frame[names]


def _values(frame: pd.DataFrame, table: TableReading, decimal: str | None, place: str) -> Any:
    """Plain numbers are taken as one block, since a table may have very many."""
    names = frame.columns
    spread = [n for n, column in table.columns.items() if column.kind in ("category", "list")]
    is_plain = np.array([d.kind in "biufc" for d in frame.dtypes]) & ~names.isin(spread)
    if is_plain.all():
        return as_floats(frame)
    starts = np.cumsum([0, *(len(table.column(name).features(name)) for name in names)])
    values = np.empty((len(frame), starts[-1]), order="F")
    values[:, starts[:-1][is_plain]] = _selected(frame, list(names[is_plain])).to_numpy(
        float, na_value=np.nan
    )
    for at in np.flatnonzero(~is_plain):
        name = names[at]
        own = slice(starts[at], starts[at + 1])
        values[:, own] = _block(
            frame[name], table.column(name), decimal, f"{place}, column {name!r}"
        )
    return values


def _block(cells: pd.Series, column: Column, decimal: str | None, place: str) -> Array:
    if column.kind == "number":
        return as_numbers(cells, column, decimal, place)[:, None]
    if column.kind == "date" and cells.dtype.kind == "M":
        return as_days(cells)[:, None]
    rows, distinct = pd.factorize(as_text(cells))
    texts = [clean(text) for text in distinct]
    # The last row is for the gaps, which `factorize` numbers -1.
    block = np.full((len(texts) + 1, len(column.levels) or 1), np.nan)
    if column.kind == "date":
        block[:-1, 0] = as_days(pd.Series(texts, dtype=object), column.day_first)
    else:
        known = _spellings(column.levels)
        for row, (written, text) in enumerate(zip(distinct, texts, strict=True)):
            parts = answers(text, column.separator) if column.kind == "list" else [written]
            found = [known.get(part, known.get(_loosely(part))) for part in parts]
            if levels := [level for level in found if level is not None]:
                block[row] = np.isin(np.arange(len(column.levels)), levels)
            elif text and not parts:  # An empty list.
                block[row] = 0
    unread = np.append(np.isnan(block[:-1, 0]) & ~pd.Index(texts).isin(NO_WORD), False)
    what = "no date" if column.kind == "date" else "a level that the fit never saw"
    _warn_of_gaps(distinct[rows[unread[rows]]], what, place)
    return block[rows]


def _spellings(levels: Sequence[str]) -> Mapping[str, int]:
    """Each level's position, under its own spelling and without regard to case and spacing."""
    return {form(level): n for form in (_loosely, str) for n, level in enumerate(levels)}


def _loosely(text: str) -> str:
    text = folded(text)
    value = {"true": 1.0, "false": 0.0}.get(text, number(text, "."))
    return text if value is None else repr(value)


def _warn_of_gaps(cells: Any, what: str, place: str) -> None:
    if len(cells):
        warnings.warn(
            f"{place}: {len(cells):,} of its cells hold {what} "
            f"({listing(dict.fromkeys(cells), 3)}), and are read as gaps.",
            stacklevel=2,
        )


def _own_view(cells: pd.Series, column: Column) -> View:
    from sklearn.feature_extraction.text import CountVectorizer

    texts = as_words(as_text(cells))
    rows, distinct = pd.factorize(texts)
    is_text = column.kind == "text"
    known = {folded(level): level for level in column.levels}

    def split(cell: str) -> list[str]:
        return [known.get(folded(part), "") for part in answers(cell, column.separator)]

    counter = CountVectorizer(analyzer=words if is_text else split, vocabulary=column.levels)
    counts = csr_array(counter.transform([*distinct, ""]), dtype=np.float32)[rows]
    view = View(column.view, counts, np.diff(counts.indptr) > 0, column.levels, kind="listed")
    return replace(view, kind="words", texts=texts) if is_text else view
