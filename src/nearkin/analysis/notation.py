"""Values as the user writes them: 25%, $1,500, 60 kg, 1:30, a date, TRUE, or a step of a scale.

Reading turned all these into plain numbers. Each column's `Column` says how, so also the way back.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Dataset, View, as_text
from nearkin.data.reading import Column, Reading, TableReading
from nearkin.ingest.columns.dates import CLOCK, format_duration, from_days

PERCENT = Column(form="#%")
_ALL_DIGITS = 12
_PAST_YEARS = 10_000  # Smaller numbers get no comma, because they may be years.
_FAR_BELOW = 0.25
_TRUTH = {0: "FALSE", 1: "TRUE"}


def table_reading(dataset: Dataset, view: View) -> TableReading:
    return (dataset.reading or Reading()).tables.get(view.name, TableReading())


def sheet_column(cells: pd.Series) -> Column:
    """A sample sheet from a file remembers the notation of its numbers."""
    is_numeric = cells.dtype.kind in "biuf"
    return Column(form=cells.attrs.get("notations", {}).get(cells.name, "") if is_numeric else "")


def unit_of(column: Column) -> tuple[str, str, int]:
    """What stands before and after a number, and the factor from the value to that number."""
    before, _, after = (column.form if "#" in column.form else f"# {column.unit}").partition("#")
    return before, after.rstrip(), 100 if "%" in after else 1


def words_of(column: Column) -> dict[Any, str]:
    """The word for each value, if the column holds words."""
    if column.kind == "ordinal":
        return dict(enumerate(column.levels, 1))
    if column.kind == "tick":
        return dict(enumerate(["(blank)", *column.levels]))
    return _TRUTH if column.form.upper() in _TRUTH.values() else {}


def written(values: Iterable[float], column: Column, n_digits: int = _ALL_DIGITS) -> list[Any]:
    """The values as text that shows so many digits of their range, and None for NaN."""
    before, after, factor = unit_of(column)
    numbers = factor * np.fromiter(values, float)
    highest = np.fmax.reduce(numbers)
    span = highest - np.fmin.reduce(numbers)
    places = n_digits - 1 - leading_place(span or abs(highest))
    words = words_of(column)
    form = "z,.12g" if abs(highest) >= _PAST_YEARS else "z.12g"
    calendar = "%Y-%m-%d %H:%M:%S" if 0 < span < 1 else "%B %Y" if places < 0 else "%Y-%m-%d"

    def text(number: float) -> str:
        if column.kind == "date":
            return from_days([number])[0].strftime(calendar)
        if column.unit == CLOCK:
            return format_duration(number)
        # A number far below the range needs one more place, or 1,500 would read 2,000.
        digits = format(round(number, places + (abs(number) < _FAR_BELOW * span)), form)
        if round(number) in words:  # A mean may lie between two steps.
            return words.get(number, f"{words[round(number)]} ({digits})")
        return before + digits + after

    return [text(number) if np.isfinite(number) else None for number in numbers.tolist()]


def sheet_words(cells: pd.Series) -> pd.Series:
    """A sheet's column as text, with a gap where it has one."""
    column = sheet_column(cells)
    if not column.form:
        return pd.Series(as_text(cells), cells.index)
    values = cells.unique()
    return cells.map(dict(zip(values, written(values, column), strict=True)))


def leading_place(size: float) -> int:
    """The power of ten of a positive number's first digit, and 0 for 0 or NaN."""
    return int(np.floor(np.log10(size))) if 0 < size < np.inf else 0
