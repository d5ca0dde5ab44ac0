"""DataFrames as views: numbers stay, categories are one-hot encoded, free text is left out."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from nearkin.data.dataset import Array, View
from nearkin.data.errors import InputError
from nearkin.data.matrices import matrix_view
from nearkin.data.sources import from_tensor
from nearkin.data.wording import as_text, listing

MAX_LEVELS = 100
FEW_LEVELS = 3  # So few distinct words are a category even if none repeats.
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/.])\w{1,3}\2(\d\d){1,2})([ T].*)?")
_NUMBERS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True)
class FrameView(View):
    """A view that remembers the text columns it left out.

    A few new samples may not repeat any level of a category, which then looks like free text.
    Only the fitted model knows better, so `align` looks here for it.
    """

    text: Mapping[str, Array] = field(default_factory=dict)
    header: tuple[str, ...] = ()  # All the frame's columns, before any was encoded or left out.

    def take(self, rows: Array | slice) -> Self:
        text = {name: words[rows] for name, words in self.text.items()}
        return replace(View.take(self, rows), text=text)


def text_of(view: View) -> Mapping[str, Array]:
    return view.text if isinstance(view, FrameView) else {}


def header_of(view: View) -> tuple[str, ...] | None:
    """The names of the columns that the user gave, or None if they have no names."""
    return (view.header if isinstance(view, FrameView) else None) or view.columns


def with_id_column(view: View, frame: pd.DataFrame, column: Any) -> FrameView:
    """The view of a frame less its id column, as that of the whole frame."""
    text = {**text_of(view), str(column): as_text(frame[column])}
    parts = view.name, view.values, view.present, view.columns, view.categories
    return FrameView(*parts, text=text, header=tuple(unique_names(frame.columns)))


def is_numbering(index: pd.Index) -> bool:
    """Whether the index is the 0, 1, 2, ... that pandas gives to what has no names."""
    return isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))


def unique_names(columns: Iterable[Any]) -> list[str]:
    """Names as text, with repeats numbered: a, a.1, a.2."""
    names = [str(column) for column in columns]
    taken, repeats = set(names), Counter[str]()
    for position, name in enumerate(names):
        if repeats[name]:
            while f"{name}.{repeats[name]}" in taken:
                repeats[name] += 1
            names[position] = f"{name}.{repeats[name]}"
            taken.add(names[position])
        repeats[name] += 1
    return names


def level_columns(column: str, levels: Sequence[str]) -> list[str]:
    return [f"{column}={level}" for level in levels]


def one_hot(words: Array, levels: Sequence[str]) -> Array:
    """A column per level: NaN where the word is missing, all zero where it is no known level."""
    encoded = (pd.Index(levels).get_indexer(words)[:, None] == np.arange(len(levels))).astype(float)
    encoded[pd.isna(words)] = np.nan
    return encoded


def spread_vectors(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with a column for each element of the cells that hold vectors."""
    objects = frame.loc[:, (frame.dtypes == np.dtype(object)).to_numpy()]
    if not any(_holds_vectors(cells) for _, cells in objects.items()):
        return frame
    blocks = []
    for name, cells in frame.items():
        if _holds_vectors(cells):
            known = cells.dropna()
            elements = pd.DataFrame([np.ravel(from_tensor(cell)) for cell in known], known.index)
            names = [name] if elements.shape[1] == 1 else [f"{name}_{i}" for i in elements]
            cells = elements.set_axis(names, axis=1).reindex(frame.index)
        blocks.append(cells)
    return pd.concat(blocks, axis=1)


def frame_view(name: str, frame: pd.DataFrame, place: str) -> View | None:
    """The view of a frame, or None if it holds nothing but free text."""
    names = unique_names(frame.columns)
    dtypes = set(frame.dtypes)
    if all(dtype.kind in "biufc" for dtype in dtypes):
        columns = None if is_numbering(frame.columns) else names
        return matrix_view(name, _numbers(frame, dtypes), place, columns, frame.index)

    blocks: list[Array] = []
    columns, categories, text = [], {}, {}
    for column, (_, cells) in zip(names, frame.items(), strict=True):
        if (numbers := _as_numbers(cells, f"{place}, column {column!r}")) is not None:
            blocks.append(numbers[:, None])
            columns.append(column)
            continue
        words = as_text(cells)
        if levels := _levels(words, cells.dtype):
            blocks.append(one_hot(words, levels))
            columns += level_columns(column, levels)
            categories[column] = levels
        else:
            text[column] = words
    if not blocks:
        return None
    view = matrix_view(name, np.hstack(blocks), place, unique_names(columns), frame.index)
    parts = name, view.values, view.present, view.columns, categories
    return FrameView(*parts, text=text, header=tuple(names))


def decoded_frame(view: View, ids: pd.Index) -> pd.DataFrame:
    """A dense view as a table, with each category as one column of its likeliest level."""
    frame = pd.DataFrame(view.values, index=ids, columns=view.columns)
    for name, levels in view.categories.items():
        encoded = level_columns(name, levels)
        shares = frame[encoded].to_numpy()
        words = pd.Series(np.array(levels, dtype=object)[shares.argmax(axis=1)], index=ids)
        frame.insert(frame.columns.get_loc(encoded[0]), name, words.where(shares.max(axis=1) > 0))
        frame = frame.drop(columns=encoded)
    return frame


def free_text_note(place: str, columns: Iterable[str]) -> str:
    return f"{place}: left out {listing(columns)}: free text or dates, not numbers or categories."


def _holds_vectors(cells: pd.Series) -> bool:
    first = next(iter(cells.dropna()), None) if cells.dtype == object else None
    return isinstance(from_tensor(first), list | tuple | np.ndarray)


def _numbers(frame: pd.DataFrame, dtypes: set[Any]) -> Any:
    if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
        return frame.sparse.to_coo()
    if len(dtypes) == 1 and isinstance(next(iter(dtypes)), np.dtype):
        return frame.to_numpy()
    return frame.to_numpy(dtype=float, na_value=np.nan)


def _as_numbers(cells: pd.Series, place: str) -> Array | None:
    """The column as floats, or None if it is made of words. A stray word is a gap."""
    if cells.dtype.kind in "biuf" or infer_dtype(cells) in _NUMBERS:
        return cells.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind in "mM":
        return None
    words = pd.Series(as_text(cells), index=cells.index)
    is_number = pd.to_numeric(words, errors="coerce").notna()
    strays = words[words.notna() & ~is_number]
    if strays.empty:
        return words.to_numpy(dtype=float, na_value=np.nan)
    if len(strays) <= max(1, 0.05 * words.count()) < is_number.sum():
        warnings.warn(f"{place}: read {listing(strays.unique())} as a gap.", stacklevel=2)
        return words.where(is_number).to_numpy(dtype=float, na_value=np.nan)
    if is_number.sum() >= len(strays) or words[is_number].nunique() > strays.nunique():
        raise InputError(
            f"{place}, row {strays.index[0]}: {strays.iloc[0][:60]!r} is not a number, as the "
            "rest of the column is. Correct it or empty the cell. If the column holds categories, "
            "say so with --category-column (in Python, the category dtype); to leave it out, use "
            "--ignore-column."
        )
    return None


def _levels(words: Array, dtype: Any) -> tuple[str, ...]:
    """The levels of a category column; none for free text and dates."""
    observed = words[pd.notna(words)]
    levels = pd.unique(observed)
    repeats = len(levels) <= max(FEW_LEVELS, len(observed) // 2)
    are_dates = dtype.kind in "mM" or all(map(_DATE.fullmatch, levels))
    is_category = isinstance(dtype, pd.CategoricalDtype) or (repeats and not are_dates)
    return tuple(sorted(levels)) if is_category and len(levels) <= MAX_LEVELS else ()
