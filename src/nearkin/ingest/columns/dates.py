"""Dates as days, counted as spreadsheets count them, and durations in their smallest unit."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array

_ORIGIN = np.datetime64("1899-12-30", "ms")
_DAY = np.timedelta64(1, "D")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d\d?[-/.]\d\d?|-[01]\d)"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](?:\d\d){1,2}"
_WORDED = rf"(?:\d\d?[-/ ]{_MONTH}|{_MONTH}(?: \d\d?)?),?[-/ ](?:\d\d){{1,2}}"
_TIME = r"(?:,?[ T]\d\d?:\d\d[\d:.+\-apmzutc ]*)?"
_DATE = re.compile(rf"(?i)(?!\d\.\d\d?\.\d\d$)(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_WORDED}){_TIME}")
CLOCK = ":"  # The unit of a column of durations.
_DURATION = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:\.\d+)?)")


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def day_order(texts: Array) -> tuple[bool, str]:
    """Whether 1/2/2024 is in February, and that in words if the question arises."""
    found = [match for text in texts if (match := _DATE.fullmatch(text)) and match[1]]
    if not found:
        return False, ""
    first, second = ({int(match[group]) for match in found} for group in (1, 2))
    is_shown = max(first | second) > 12
    # Dates that never pass the 12th are monthly, so their day varies less than their month.
    seems = "." in found[0][0][:3] or len(first) < len(second)
    is_first = max(first) > max(second) if is_shown else seems
    doubt = "" if is_shown else ", as far as they show; if not, write them as 2024-12-31"
    return is_first, f" with the {'day' if is_first else 'month'} first{doubt}"


def is_duration(text: str) -> bool:
    return bool(_DURATION.fullmatch(text))


def duration(text: str) -> float | None:
    """1:30 is 90, whether of seconds or of minutes. Beside 1:02:03, it is mostly seconds."""
    parts = _DURATION.fullmatch(text)
    return parts and float(np.array(parts.groups("0"), float) @ [86_400, 3600, 60, 1])


def as_days(cells: pd.Series, day_first: bool = False) -> Array:
    """The days of timestamps or of distinct texts, with NaN for what is no date."""
    if cells.dtype.kind != "M":
        texts = cells.where([is_date(text) for text in cells])
        leads = texts.str.match(_YEAR_FIRST, na=False)
        with warnings.catch_warnings(action="ignore"):
            dates = [
                pd.to_datetime(part, format="mixed", dayfirst=first, errors="coerce", utc=True)
                for part, first in ((texts[leads], False), (texts[~leads], day_first))
            ]
            cells = pd.concat(dates).reindex(cells.index)
    moments = pd.DatetimeIndex(pd.to_datetime(cells, utc=True)).tz_localize(None)
    return (moments.to_numpy("datetime64[ms]") - _ORIGIN) / _DAY


def from_days(days: Any) -> pd.DatetimeIndex:
    """The way back, to the second."""
    seconds = np.round(np.asarray(days, float) * 86_400)
    return pd.DatetimeIndex(_ORIGIN + seconds.astype("timedelta64[s]"))
