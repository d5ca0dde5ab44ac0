"""Follow-up times and events, read from columns as clinical tables write them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import as_text, listing

_HAPPENED = "true t yes y event dead deceased died death relapse relapsed recurred progressed"
_CENSORED = "false f no n noevent censored alive living diseasefree progressionfree"
_EVENTS = dict.fromkeys(_HAPPENED.split(), 1.0) | dict.fromkeys(_CENSORED.split(), 0.0)
# cBioPortal puts the code first, as in "1:DECEASED".
_CODE = re.compile(r"([01])(\.0*|\s*:.*)?")
# TCGA's tables give the reason for a gap in brackets, and the GDC's write '--.
_UNKNOWN = re.compile(r"(?i)|na|n/a|nan|none|null|unknown|not (available|reported)|\[.*\]|'?--?|\.")


@dataclass(frozen=True)
class Outcome:
    """A time and an event (1, or 0 if censored) for each sample, with NaN where unknown."""

    time: Array
    event: Array
    time_name: str
    event_name: str

    @property
    def known(self) -> Array:
        return ~np.isnan(self.time + self.event)


def read_outcome(
    sheet: pd.DataFrame | None, time_column: str | None, event_column: str | None
) -> Outcome:
    """The outcome in two columns of a sample sheet."""
    if sheet is None:
        raise InputError(
            "The time and the event are columns of the sample sheet. "
            "Pass it with --metadata (in Python, metadata=)."
        )
    if time_column is None or event_column is None or time_column == event_column:
        raise InputError("Survival needs two columns: one of times, and one of events.")
    if absent := [name for name in (time_column, event_column) if name not in sheet]:
        raise InputError(
            f"The sample sheet has no column {listing(absent)}. It has {listing(sheet, 20)}."
        )
    return as_outcome(sheet[time_column], sheet[event_column])


def as_outcome(time: pd.Series, event: pd.Series) -> Outcome:
    outcome = Outcome(_times(time), _events(event), str(time.name), str(event.name))
    if not outcome.known.any():
        raise InputError(
            f"No sample has both a time in {time.name!r} and an event in {event.name!r}."
        )
    return outcome


def _words(column: pd.Series) -> pd.Series:
    words = pd.Series(as_text(column), dtype="string").str.strip()
    return words.mask(words.map(_UNKNOWN.fullmatch, na_action="ignore").notna())


def _times(column: pd.Series) -> Array:
    words = _words(column)
    times = pd.to_numeric(words, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (wrong := words.notna().to_numpy() & ~np.isfinite(times)).any():
        raise InputError(
            f"The time column {column.name!r} holds {listing(words[wrong].unique(), 3)}. "
            "Give the length of each follow-up as a plain number, all in one unit."
        )
    if (negative := times < 0).any():
        raise InputError(
            f"The time column {column.name!r} is negative for {listing(column.index[negative], 3)} "
            f"({times[negative][0]:g}). Correct each such time, or leave it empty to leave that "
            "sample out of the survival analysis."
        )
    return times


def _events(column: pd.Series) -> Array:
    words = _words(column)
    meanings = {word: _event(word) for word in words.dropna().unique()}
    if unread := [word for word, meaning in meanings.items() if meaning is None]:
        raise InputError(
            f"The event column {column.name!r} holds {listing(unread, 3)}, which could mean either "
            "outcome. Write 1 where the event happened and 0 where the sample was censored. Words "
            "such as dead and alive, yes and no, or '1:DECEASED' are read too."
        )
    return words.map(meanings).to_numpy(dtype=float, na_value=np.nan)


def _event(word: str) -> float | None:
    if code := _CODE.fullmatch(word):
        return float(code[1])
    meanings = {_EVENTS.get(re.sub(r"[\s_-]", "", part)) for part in word.casefold().split("/")}
    return meanings.pop() if len(meanings) == 1 else None
