"""One table as views: a fit decides the types of its columns, and new samples follow those."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from nearkin.data.dataset import View
from nearkin.data.reading import ASKED, Kind, TableReading
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import without_missing
from nearkin.ingest.columns.codes import with_codes, without_codes
from nearkin.ingest.columns.decide import decide_columns
from nearkin.ingest.columns.encoding import encode
from nearkin.ingest.frames import with_unique_names

MAX_NOTES = 30
_DONE = {
    "number": "in {}, {}",
    "category": "encoded the categories {} ({})",
    "list": "made a feature of each answer in {} ({})",
    "date": "counted the days of {} ({})",
    "text": "counted the words of {}, for a view of its own",
}


def fit_table(
    name: str,
    frame: pd.DataFrame,
    place: str,
    asked: Mapping[str, Kind],
    taken: Collection[str],
    decimal: str | None = ".",
) -> tuple[list[View], TableReading, dict[str, float]]:
    """The views, what was decided, and the numbers that may be codes for a gap, by column.

    `asked` has the types that are settled, and `taken` the names that a text's view must not have.
    """
    frame = with_unique_names(frame)
    columns = decide_columns(frame, asked, decimal, place)
    for own, column in columns.items():
        if column.view and own in (name, *taken):
            columns[own] = replace(column, view=f"{name}.{own}")
    table = TableReading(tuple(frame.columns), columns, decimal=decimal or ".")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*hold no number")  # The column's reason says it.
        views = encode(name, frame, table, decimal, place)
    if not views or views[0].name != name:
        return views, table, {}
    table, doubts = with_codes(table, views[0])
    return [without_codes(views[0], table), *views[1:]], table, doubts


def apply_table(
    name: str, frame: pd.DataFrame, place: str, table: TableReading, decimal: str | None = "."
) -> list[View]:
    """The views of new samples, by the fit's decisions."""
    frame = without_missing(with_unique_names(frame), table.missing)
    if table.header is None:  # The fit saw a matrix, so these are its columns, in order.
        table = replace(table, header=tuple(frame.columns))
    return [without_codes(view, table) for view in encode(name, frame, table, decimal, place)]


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
