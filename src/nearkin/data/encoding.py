"""A table's cells as views, by the types that were decided for its columns."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.cells import (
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
from nearkin.data.dataset import Array, View
from nearkin.data.dates import as_days
from nearkin.data.errors import InputError
from nearkin.data.frames import level_columns, unique_names
from nearkin.data.lists import answers
from nearkin.data.matrices import matrix_view
from nearkin.data.reading import Column, TableReading
from nearkin.data.text import count_words, words
from nearkin.data.wording import as_text, listing


def encode(
    name: str, frame: pd.DataFrame, table: TableReading, decimal: str | None, place: str
) -> list[View]:
    """The view of its numbers, dates, categories and lists, and then one for each text."""
    fitted = pd.Index(table.fitted)
    if len(missing := fitted.difference(frame.columns)):
        cure = "Add them, empty if their values are unknown."
        if frame.shape[1] == 1 and missing.isin(frame.index).all():
            cure = "Pass one sample as a table of one row, such as X.iloc[[0]]."
        raise InputError(
            f"{place} lacks columns that the model was fitted on: {listing(missing)}. {cure}"
        )
    own = {n: column for n, column in table.columns.items() if column.view}
    views = [_own_view(frame[own_name], column) for own_name, column in own.items()]
    if len(shared := fitted[~fitted.isin(own)]):
        cells = frame if frame.columns.equals(shared) else frame[shared]
        values, columns = _values(cells, table, decimal, place)
        levels = {n: c.levels for n, c in table.columns.items() if c.kind == "category"}
        view = matrix_view(name, values, place, columns, frame.index)
        views.insert(0, replace(view, categories=levels))
    return views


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
        stand_ins = {s: column.floor if is_below_limit(s) else past_limit(s) for s in set(strays)}
        values[strays.index] = np.array([stand_ins[word] for word in strays], float)
        others = [word for word in strays if stand_ins[word] is None and word not in column.levels]
        if len(others) > max(1, len(values) / 2) and not column.reason:
            raise InputError(
                f"{place} holds words, such as {listing(dict.fromkeys(others), 3)}, but held "
                "numbers when the model was fitted. Correct them, or empty those cells."
            )
        _warn_of_gaps(others, "no number", place)
    return np.where(np.isin(values, column.codes), np.nan, values) if column.codes else values


def _values(
    frame: pd.DataFrame, table: TableReading, decimal: str | None, place: str
) -> tuple[Any, list[str]]:
    """Plain numbers are taken as one block, since a table may have very many."""
    names = frame.columns
    is_plain = np.array([d.kind in "biufc" for d in frame.dtypes]) & ~names.isin(table.columns)
    if is_plain.all():
        return as_floats(frame), list(names)
    blocks, columns, start = [], [], 0
    for position in np.flatnonzero(~is_plain).tolist():
        name, column = names[position], table.column(names[position])
        if start < position:
            blocks.append(frame.iloc[:, start:position].to_numpy(float, na_value=np.nan))
        blocks.append(_block(frame[name], column, decimal, f"{place}, column {name!r}"))
        is_spread = column.kind in ("category", "list")
        columns += [
            *names[start:position],
            *(level_columns(name, column.levels) if is_spread else [name]),
        ]
        start = position + 1
    blocks.append(frame.iloc[:, start:].to_numpy(float, na_value=np.nan))
    return np.hstack(blocks), unique_names([*columns, *names[start:]])


def _block(cells: pd.Series, column: Column, decimal: str | None, place: str) -> Array:
    if column.kind == "number" or (column.kind == "date" and cells.dtype.kind in "iuf"):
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
    texts = as_words(as_text(cells))
    rows, distinct = pd.factorize(texts)
    is_text = column.kind == "text"
    known = {folded(level): level for level in column.levels}

    def split(cell: str) -> list[str]:
        return [known.get(folded(part), "") for part in answers(cell, column.separator)]

    counts = count_words([*distinct, ""], column.levels, words if is_text else split)[rows]
    view = View(column.view, counts, np.diff(counts.indptr) > 0, column.levels, kind="listed")
    return replace(view, kind="words", texts=texts) if is_text else view
