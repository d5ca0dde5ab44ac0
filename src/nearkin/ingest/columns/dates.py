"""Dates as days, counted as spreadsheets count them, and durations in their smallest unit."""

import re
import warnings
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from nearkin.data.dataset import Array
from nearkin.data.reading import Column
from nearkin.ingest.columns.column_type import LOOKED_AT, Cells, ColumnType, put
from nearkin.ingest.columns.parsing import as_names, is_blank, is_text, thinned

MIN_DATE_SHARE = 0.8
CLOCK = ":"  # The unit of a column of durations, whose type is "number".
MONTHS = 12
MINUTE = 60  # In seconds, as are the next two.
HOUR = 3600
DAY = 86_400

_ORIGIN = np.datetime64("1899-12-30", "ms")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d\d?[-/.]\d\d?|-[01]\d)"
_YEAR_LAST = r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?:\d\d){1,2}"
_WORDED = rf"(?:\d\d?[-/ ]{_MONTH}|{_MONTH}(?: \d\d?)?),?[-/ ](?:\d\d){{1,2}}"
_TIME = r"(?:,?[ T]\d\d?:\d\d[\d:.+\-apmzutc ]*)?"
_DATE = re.compile(rf"(?i)(?!\d\.\d\d?\.\d\d$)(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_WORDED}){_TIME}")
_DURATION = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:\.\d+)?)")


class Dates(ColumnType):
    """Dates, with or without a time."""

    note = "counted the days of {} ({})"
    unread = "no date"

    def detect(self, cells: Cells) -> Column | None:
        if np.mean([is_date(text) for text in thinned(cells.words, LOOKED_AT)]) <= MIN_DATE_SHARE:
            return None
        year_last = [
            match for match in map(_DATE.fullmatch, cells.distinct) if match and match["mark"]
        ]
        return _with_day_order(year_last) if year_last else Column("date", "dates")

    def encode(self, cells: Cells, column: Column) -> Array:
        if cells.series.dtype.kind == "M":
            return _as_days(cells.series)
        return super().encode(cells, column)

    def read(self, texts: Array, column: Column) -> Array:
        cleaned = pd.Series(as_names(texts), dtype=object)
        dates = cleaned.where([is_date(text) for text in cleaned])
        is_year_first = dates.str.match(_YEAR_FIRST, na=False)
        parts = ((dates[is_year_first], False), (dates[~is_year_first], column.day_first))
        with warnings.catch_warnings(action="ignore"):
            moments = pd.concat(
                pd.to_datetime(part, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
                for part, day_first in parts
            )
        return _as_days(moments.sort_index())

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
        elif is_text(cells.dtype) and (
            form := guess_datetime_format(example.strip(), column.day_first)
        ):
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
    minutes, seconds = divmod(round(length), MINUTE)
    hours, rest = divmod(minutes, MINUTE)
    return f"{hours}:{rest:02}:{seconds:02}" if hours > 0 else f"{minutes}:{seconds:02}"


def _as_days(moments: pd.Series) -> Array:
    """Timestamps as a block of one feature."""
    utc = pd.DatetimeIndex(pd.to_datetime(moments, utc=True)).tz_localize(None)
    return (utc.to_numpy("datetime64[ms]")[:, None] - _ORIGIN) / np.timedelta64(1, "D")


def _with_day_order(dates: list[re.Match]) -> Column:
    """Decide whether 1/2/2024 is in February."""
    first = {int(match["first"]) for match in dates}
    second = {int(match["second"]) for match in dates}
    if max(first | second) > MONTHS:
        day_first = max(first) > max(second)
        doubt = ""
    else:
        # Dates that never pass the 12th are monthly, so their day varies less than their month.
        day_first = dates[0]["mark"] == "." or len(first) < len(second)
        doubt = ", as far as they show; if not, write them as 2024-12-31"
    reason = f"dates with the {'day' if day_first else 'month'} first{doubt}"
    return Column("date", reason, day_first=day_first)
