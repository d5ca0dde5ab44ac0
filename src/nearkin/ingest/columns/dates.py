"""Dates as days, counted as spreadsheets count them, and durations in their smallest unit."""

import re
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import LOOKED_AT, Cells, ColumnType, put
from nearkin.ingest.columns.parsing import as_names, is_blank, thinned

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
FIRST_YEARS = np.arange(1890, 1990)  # Where the century of years with two digits may start.
USUAL_FIRST_YEAR = 1930  # Spreadsheets read 30 as 1930, and 29 as 2029.
PULL = 0.1  # Towards that, lest a chance gap among the years decide.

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
_ONES = bytes.maketrans(b"023456789", b"111111111")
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
        order, *others = _orders(cells)
        reason = "dates" if order == EVIDENT else f"dates with the {order}"
        if MONTH_FIRST in others or DAY_FIRST in others:
            reason += ", as far as they show; if not, write them as 2024-12-31"
        years = from_days(self.read(examples, Column(form=order))[:, 0]).year.dropna()
        if len(years) <= MIN_DATE_SHARE * len(examples):
            return None
        first = _first_year(years.to_numpy())
        if "%y" in _fullest_format(cells, order):
            reason += f"; their years are taken to lie from {first} to {first + CENTURY - 1}"
        return Column("date", reason, form=order, first_year=first)

    def encode(self, cells: Cells, column: Column) -> Array:
        if cells.series.dtype.kind == "M":
            return _as_days(cells.series)[:, None]
        return super().encode(cells, replace(column, form=_order_of(cells, column)))

    def read(self, texts: Array, column: Column) -> Array:
        """Pandas is quick only when it is told the format, so texts of one shape go together."""
        days = np.full(len(texts), np.nan)
        shapes = [text.encode(errors="replace").translate(_ONES).decode() for text in texts]
        groups = pd.Series(texts).groupby(np.array(shapes, object)).indices
        for shape in filter(is_date, groups):
            rows = groups[shape]
            for order in (column.form, MONTH_FIRST, DAY_FIRST):  # A column may mix these.
                days[rows] = _parsed(texts[rows], _format(shape, order), column.first_year)
                rows = rows[np.isnan(days[rows])]
        return days[:, None]

    def restore(self, cells: pd.Series, lacking: Array, filled: Array, column: Column) -> pd.Series:
        """Written as the other cells are."""
        moments = from_days(filled[lacking, 0])
        given = Cells(cells[~lacking], None, "")
        held = infer_dtype(given.series)
        if held.startswith("datetime"):
            guesses = moments.tz_localize("UTC").tz_convert(getattr(cells.dtype, "tz", None)).array
        elif held == "date":
            guesses = moments.date
        elif form := _fullest_format(given, _order_of(given, column)):
            guesses = list(moments.strftime(form.replace("%z", "Z")))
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
    return re.sub("^0:0?", "", str(timedelta(seconds=round(length))))


def _as_days(moments: Any) -> Array:
    """Those with a time zone count in UTC."""
    instants = pd.DatetimeIndex(moments).to_numpy(_ORIGIN.dtype)
    return (instants - _ORIGIN) / np.timedelta64(1, "D")


def _format(text: str, order: str) -> str:
    if order == YEAR_FIRST:
        text = re.sub(r"^\d\d(\D)\d+(\D)\d+", r"%y\1%m\2%d", text)
    fields = r"%d\1%m" if order == DAY_FIRST else r"%m\1%d"
    text = re.sub(r"^\d\d?([-/.])\d+", fields, text)
    for pattern, directive in _DIRECTIVES.items():
        text = re.sub(pattern, directive, text, flags=re.IGNORECASE)
    return text


def _fullest_format(cells: Cells, order: str) -> str:
    return _format(max(filter(is_date, cells.head), key=len, default=""), order)


def _parsed(texts: Array, form: str, first_year: int) -> Array:
    moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True, cache=False)
    centuries = (moments.year - first_year) // CENTURY if "%y" in form else 0
    return _as_days(moments) - CENTURY_DAYS * centuries


def _orders(cells: Cells) -> list[str]:
    """Those in which the most of the dates like 10/11/12 exist, with the likeliest first."""
    starts = {str(cell).lstrip()[: len("31/12/2024")] for cell in cells.series.tolist()}
    found = list(filter(None, map(_FIELDS.match, starts)))
    if not found:
        return [EVIDENT]
    fields = np.array([match.groups() for match in found], int)
    counts = {order: (fields <= highest).all(axis=1).sum() for order, highest in ORDERS.items()}
    # Those who write 1.2.2024 put the day first. Monthly dates vary less in their day.
    are_dotted = all("." in match[0] for match in found)
    are_monthly = len(set(fields[:, 0])) < len(set(fields[:, 1]))
    ranked = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST) if are_dotted or are_monthly else ORDERS
    return [order for order in ranked if counts[order] == max(counts.values())]


def _order_of(cells: Cells, column: Column) -> str:
    """The fit's order, unless these cells rule it out, or the fit had none."""
    fitted = column.form or (DAY_FIRST if column.day_first else MONTH_FIRST)
    orders = _orders(cells)
    if fitted in orders:
        return fitted
    if MONTH_FIRST in orders and DAY_FIRST in orders:
        raise InputError(
            f"{cells.place}: dates such as {cells.head[0]!r} may have the day or the month "
            "first, and the fitted ones were written otherwise. Write them as 2024-12-31."
        )
    return orders[0]


def _first_year(years: Array) -> int:
    """The start of the century that leaves the most room around the last two digits of these."""
    ahead = (years[:, None] - FIRST_YEARS) % CENTURY
    room = np.minimum(ahead + 1, CENTURY - ahead).min(axis=0)
    return int(FIRST_YEARS[np.argmax(room - PULL * abs(FIRST_YEARS - USUAL_FIRST_YEAR))])
