"""One table as views: its columns are typed, unless a fit has done that, and then encoded."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nearkin.data.cells import without_missing
from nearkin.data.columns import ASKED, decide_columns, with_codes
from nearkin.data.dataset import View
from nearkin.data.encoding import encode
from nearkin.data.frames import unique_names
from nearkin.data.matrices import observed_rows
from nearkin.data.reading import Column, Kind, TableReading
from nearkin.data.wording import listing

MAX_NOTES = 30
_DONE = {
    "number": "in {}, {}",
    "category": "encoded the categories {} ({})",
    "list": "made a feature of each answer in {} ({})",
    "date": "counted the days of {} ({})",
    "text": "counted the words of {}, for a view of its own",
}


@dataclass(frozen=True)
class Told:
    """What is known of a table before its cells are looked at."""

    place: str
    decimal: str | None = "."
    missing: tuple[str, ...] = ()  # What stands for a gap.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    settled: Mapping[str, Column] = field(default_factory=dict)  # Such as its id column.


def fit_table(
    name: str, frame: pd.DataFrame, told: Told, taken: Collection[str]
) -> tuple[list[View], TableReading, dict[str, float]]:
    """The views, what was decided, and the numbers that may be codes for a gap, by column.

    `taken` has the names that a view of a text must not have.
    """
    frame = _cleared(frame, told)
    undecided = frame.drop(columns=list(told.settled), errors="ignore") if told.settled else frame
    columns = {**told.settled, **decide_columns(undecided, told.kinds, told.decimal, told.place)}
    for own, column in columns.items():
        if column.kind == "text" or column.view:
            columns[own] = replace(column, view=f"{name}.{own}" if own in (name, *taken) else own)
    table = TableReading(tuple(frame.columns), columns, decimal=told.decimal or ".")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*hold no number")  # The column's reason says it.
        views = encode(name, frame, table, told.decimal, told.place)
    if not views or views[0].name != name or not isinstance(values := views[0].values, np.ndarray):
        return views, table, {}
    names = pd.Index(views[0].columns)
    numbers = names.isin([own for own in table.fitted if table.column(own).kind == "number"])
    measured = values if numbers.all() else values[:, numbers]
    columns, doubts = with_codes(columns, names[numbers], measured)
    if coded := {own: column.codes for own, column in columns.items() if column.codes}:
        views[0] = replace(views[0], values=(values := values.astype(float)))
        for position, codes in zip(names.get_indexer(list(coded)), coded.values(), strict=True):
            values[np.isin(values[:, position], codes), position] = np.nan
        views[0] = replace(views[0], present=observed_rows(values))
    return views, replace(table, columns=columns), doubts


def apply_table(name: str, frame: pd.DataFrame, told: Told, table: TableReading) -> list[View]:
    """The views of new samples, by the fit's decisions."""
    if table.header is None:  # The fit saw a matrix, so these are its columns, in order.
        table = replace(
            table, header=tuple(n for n in unique_names(frame) if n not in told.settled)
        )
    told = replace(told, missing=(*told.missing, *table.flags.get("missing_values", ())))
    return encode(name, _cleared(frame, told), table, told.decimal, told.place)


def describe_columns(table: TableReading, place: str, unsaid: Collection[str] = ()) -> list[str]:
    """What was done with the columns, apart from those of the `unsaid` types."""
    groups = defaultdict(list)
    for name, column in table.columns.items():
        if column.kind not in unsaid and column.reason not in ("", ASKED):
            groups[column.kind, column.reason].append(name)
    return [
        f"{place}: {_DONE.get(kind, 'left out {}: {}').format(listing(names, 8), reason)}."
        for (kind, reason), names in list(groups.items())[:MAX_NOTES]
    ]


def _cleared(frame: pd.DataFrame, told: Told) -> pd.DataFrame:
    """With distinct names, and without what the user says are gaps."""
    frame = frame.copy(deep=False)
    frame.columns = unique_names(frame.columns)
    return without_missing(frame, told.missing)
