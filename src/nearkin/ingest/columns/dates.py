"""Dates as days, counted as spreadsheets count them, and durations in their smallest unit."""

import re
from dataclasses import replace
from datetime import date, datetime
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import LOOKED_AT, Cells, ColumnType, put
from nearkin.ingest.columns.parsing import as_names, is_blank, is_text, thinned

MIN_DATE_SHARE = 0.8
CLOCK = ":"  # The unit of a column of durations, whose type is "number".
MINUTE = 60  # In seconds, as are the next two.
HOUR = 3600
DAY = 86_400

# The orders that a date such as 10/11/12 may have, each with the highest value of its fields.
ORDERS = {"month first": (12, 31, 9999), "day first": (31, 12, 9999), "year first": (99, 12, 31)}
MONTH_FIRST, DAY_FIRST, YEAR_FIRST = ORDERS
EVIDENT = "evident"  # The form of a column whose dates have no order to choose, such as 2024-12-31.
CENTURY = 100
CENTURY_DAYS = 36_525
USUAL_FIRST_YEAR = 1930  # Spreadsheets read 30 as 1930, and 29 as 2029.
EARLIEST_MIDDLE = 1940  # The middle of a column's years lies in the century from here.

_ORIGIN = np.datetime64("1899-12-30", "us")
_SHORT_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_LONG_MONTH = "january|february|march|april|june|july|august|september|october|november|december"
_MONTH = rf"(?:{_LONG_MONTH}|sept|{_SHORT_MONTH})\.?"
_YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d\d?[-/.]\d\d?|-[01]\d)"
_FIELDS = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
_WORDED = rf"(?:\d\d?[-/ ]{_MONTH}|{_MONTH}(?: \d\d?)?),?[-/ ](?:\d\d){{1,2}}"
_TIME = r"(?:,?[ T]\d\d?:\d\d[\d:.+\-apmzutc ]*)?"
_DATE = re.compile(rf"(?i)(?!\d\.\d\d?\.\d\d$)(?:{_YEAR_FIRST}|{_FIELDS.pattern}|{_WORDED}){_TIME}")
_DURATION = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:\.\d+)?)")
_ONES = str.maketrans("023456789", "111111111")
# Applied in turn, these make a date's text into its format.
_DIRECTIVES = {
    r"(?<=[ T])\d+:\d+(?=.*[ap]m)": "%I:%M",
    r"(?<=[ T])\d+:\d+": "%H:%M",
    r"(?<=%M):\d+": ":%S",
    r"(?<=%S)\.\d+": ".%f",
    r"[ap]m": "%p",
    r"(%[MSfp] ?)(?:z|[+-][\d:]+)$": r"\1%z",
    _LONG_MONTH: "%B",
    _SHORT_MONTH: "%b",
    r"^\d{4}(.)\d+": r"%Y\1%m",
    r"\d{4}": "%Y",
    r"^(?!.*%Y)(.*)\d\d": r"\1%y",
    r"\d+": "%d",
}


class Dates(ColumnType):
    """Dates, with or without a time. The fit settles what 10/11/12 leaves open."""

    note = "counted the days of {} ({})"
    unread = "no date"

    def detect(self, cells: Cells) -> Column | None:
        if cells.asked or not any(map(is_date, cells.head)):
            return None
        examples = as_names(thinned(cells.series[~is_blank(cells.series)].array, LOOKED_AT))
        if np.mean([is_date(text) for text in examples]) <= MIN_DATE_SHARE:
            return None
        column = _with_order(cells)
        years = from_days(self.read(examples, column)[:, 0]).year.dropna()
        if years.empty:
            return None
        first = _first_year(years.to_numpy(int))
        reason = column.reason
        if "%y" in _commonest_format(examples, column.form):
            reason += f"; their years are taken to lie from {first} to {first + CENTURY - 1}"
        return replace(column, reason=reason, first_year=first)

    def encode(self, cells: Cells, column: Column) -> Array:
        if cells.series.dtype.kind == "M":
            return _as_days(cells.series)[:, None]
        return super().encode(cells, replace(column, form=_order_of(cells, column)))

    def read(self, texts: Array, column: Column) -> Array:
        texts = as_names(texts)
        days = _parsed(texts, column.form, column.first_year)
        for order in (MONTH_FIRST, DAY_FIRST):  # A column may mix the two.
            unread = np.isnan(days)
            days[unread] = _parsed(texts[unread], order, column.first_year)
        return days[:, None]

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        """Written as the other cells are."""
        days = filled[lacking, 0]
        if cells.dtype.kind in "iuf" and cells.notna().any():
            return put(cells, lacking, days)
        moments = from_days(days)
        example = next(iter(cells[~lacking & ~is_blank(cells)]), "")
        if isinstance(example, datetime) or cells.dtype.kind == "M":
            zone = getattr(cells.dtype, "tz", None)
            guesses = moments.tz_localize("UTC").tz_convert(zone).array
        elif isinstance(example, date):
            guesses = moments.date
        elif is_text(cells.dtype) and example:
            given = Cells(cells[~lacking], None, "")
            form = _commonest_format(given.examples, _order_of(given, column))
            guesses = list(moments.strftime(form.replace("%z", "Z") or "%Y-%m-%d"))
        else:
            guesses = list(moments.astype(str))
        return put(cells, lacking, guesses)


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def from_days(days: Any) -> pd.DatetimeIndex:
    """The way back from the feature, to the second."""
    seconds = np.round(np.asarray(days, float) * DAY)
    return pd.DatetimeIndex(_ORIGIN + seconds.astype("timedelta64[s]"))


def is_duration(text: str) -> bool:
    return bool(_DURATION.fullmatch(text))


def parse_duration(text: str) -> float | None:
    """1:30 is 90, whether of seconds or of minutes. Beside 1:02:03, it is mostly seconds."""
    parts = _DURATION.fullmatch(text)
    return parts and np.array(parts.groups("0"), float) @ [DAY, HOUR, MINUTE, 1]


def format_duration(length: float) -> str:
    minutes, seconds = divmod(round(length), MINUTE)
    hours, rest = divmod(minutes, MINUTE)
    return f"{hours}:{rest:02}:{seconds:02}" if hours > 0 else f"{minutes}:{seconds:02}"


def _as_days(moments: Any) -> Array:
    utc = pd.DatetimeIndex(pd.to_datetime(moments, utc=True)).tz_localize(None)
    return (utc.to_numpy("datetime64[us]") - _ORIGIN) / np.timedelta64(1, "D")


def _formats(texts: Array, order: str) -> Array:
    """Each text's format, or "" if it is no date. Texts that differ only in digits share one."""
    rows, shapes = pd.factorize(np.array([text.translate(_ONES) for text in texts], object))
    formats = [_format(shape, order) if is_date(shape) else "" for shape in shapes]
    return np.array(formats, object)[rows]


def _format(text: str, order: str) -> str:
    if order == YEAR_FIRST:
        text = re.sub(r"^\d\d(\D)\d+(\D)\d+", r"%y\1%m\2%d", text)
    fields = r"%d\1%m" if order == DAY_FIRST else r"%m\1%d"
    text = re.sub(r"^\d\d?([-/.])\d+", fields, text)
    for pattern, directive in _DIRECTIVES.items():
        text = re.sub(pattern, directive, text, flags=re.IGNORECASE)
    return text


def _commonest_format(texts: Array, order: str) -> str:
    return mode(_formats(texts, order))


def _parsed(texts: Array, order: str, first_year: int) -> Array:
    """Days. Pandas is quick only when it is told the format."""
    days = np.full(len(texts), np.nan)
    formats = _formats(texts, order)
    for form in set(formats) - {""}:
        rows = formats == form
        moments = pd.to_datetime(texts[rows], format=form, errors="coerce", utc=True, cache=False)
        days[rows] = _as_days(moments)
        if "%y" in form:
            days[rows] -= CENTURY_DAYS * ((moments.year - first_year) // CENTURY)
    return days


def _fields(cells: Cells) -> Array:
    """The three numbers of each date that is written like 10/11/12."""
    starts = {str(cell).lstrip()[: len("31/12/2024")] for cell in cells.series.tolist()}
    found = [match.groups() for match in map(_FIELDS.match, starts) if match]
    return np.array(found, int).reshape(-1, 3)


def _possible_orders(fields: Array) -> list[str]:
    """Those in which the most dates exist."""
    counts = {order: (fields <= highest).all(axis=1).sum() for order, highest in ORDERS.items()}
    return [order for order, count in counts.items() if count == max(counts.values())]


def _with_order(cells: Cells) -> Column:
    """Decide whether 1/2/2024 is in February."""
    fields = _fields(cells)
    if not len(fields):
        return Column("date", "dates", form=EVIDENT)
    orders = _possible_orders(fields)
    order = orders[0]
    doubt = ""
    if MONTH_FIRST in orders and DAY_FIRST in orders:
        # Dates that never pass the 12th are monthly, so their day varies less than their month.
        if _are_dotted(cells) or len(set(fields[:, 0])) < len(set(fields[:, 1])):
            order = DAY_FIRST
        doubt = ", as far as they show; if not, write them as 2024-12-31"
    return Column("date", f"dates with the {order}{doubt}", form=order)


def _order_of(cells: Cells, column: Column) -> str:
    """The fit's order, unless these cells rule it out, or the fit had none."""
    fitted = column.form or (DAY_FIRST if column.day_first else MONTH_FIRST)
    fields = _fields(cells)
    orders = _possible_orders(fields)
    if fitted in orders:
        return fitted
    if MONTH_FIRST in orders and DAY_FIRST in orders and (fields[:, 0] != fields[:, 1]).any():
        if _are_dotted(cells):
            return DAY_FIRST
        raise InputError(
            f"{cells.place}: dates such as {cells.distinct[0]!r} may have the day or the month "
            "first, and the fitted ones were written otherwise. Write them as 2024-12-31."
        )
    return orders[0]


def _are_dotted(cells: Cells) -> bool:
    """Those who write 1.2.2024 put the day first."""
    return any(re.match(r"\d\d?\.", text) for text in cells.head)


def _first_year(years: Array) -> int:
    """The start of the century around these years, of which only two digits are trusted.

    They are taken to lie close together, so the century turns in the longest gap between them.
    """
    ends = np.unique((years - USUAL_FIRST_YEAR) % CENTURY)
    gaps = ends - np.r_[ends[-1] - CENTURY, ends[:-1]]
    # The gap where spreadsheets turn the century counts twice, lest a chance one win.
    longest = np.argmax(np.r_[2 * gaps[0], gaps[1:]])
    middle = USUAL_FIRST_YEAR + ends[longest] + (CENTURY - gaps[longest] + 1) // 2
    return int(EARLIEST_MIDDLE + (middle - EARLIEST_MIDDLE) % CENTURY - CENTURY // 2)
