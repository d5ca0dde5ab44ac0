"""One table as views, for a file and for a DataFrame alike.

A fit decides the type of each column once, into a `TableReading`, and new samples follow that.
Plain numbers are handled as one block, since a table may have very many.
"""

import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, View
from nearkin.data.errors import InputError, listing
from nearkin.data.matrices import from_tensor, matrix_view
from nearkin.data.reading import ASKED, Column, Kind, TableReading
from nearkin.ingest.align import check_columns
from nearkin.ingest.columns.angles import Angles
from nearkin.ingest.columns.categorical import REPEATS, Categories, Lists, fit_category
from nearkin.ingest.columns.column_type import MAX_LEVELS, Cells, ColumnType
from nearkin.ingest.columns.dates import EVIDENT, Dates
from nearkin.ingest.columns.numeric import (
    Numbers,
    Vectors,
    find_codes,
    without_codes,
)
from nearkin.ingest.columns.parsing import as_ids, is_word, without_missing
from nearkin.ingest.columns.survey import Ordinals, Ticks
from nearkin.ingest.columns.text import Text, fit_text
from nearkin.ingest.names import (
    MANY_COLUMNS,
    are_angles,
    are_bookkeeping,
    is_date_name,
    suggests,
    unique_names,
)

# A column gets the first type that detects it.
TYPES: dict[Kind, ColumnType] = {
    "date": Dates(),
    "tick": Ticks(),
    "angle": Angles(),
    "number": Numbers(),
    "vector": Vectors(),
    "ordinal": Ordinals(),
    "list": Lists(),
    "text": Text(),
    "category": Categories(),
}

NUMERIC = "biufc"  # Kinds of dtype.
LARGE = 1e7  # Only a column with such a number in its first rows may hold serial numbers.
FIRST_ROWS = 20
MAX_SERIAL_COLUMNS = 3  # More columns of large numbers are measurements, such as intensities.
MAX_NOTES = 30
MAX_NAMED = 8  # The columns that one note names.


def fit_table(
    name: str,
    frame: pd.DataFrame,
    place: str,
    asked: Mapping[str, Kind],
    taken: Collection[str],
    decimal: str | None = ".",
) -> tuple[list[View], TableReading, dict[str, list[float]]]:
    """The views, what was decided, and the numbers that may be codes for a gap, by column.

    `asked` has the types that are settled, and `taken` the names that a text's view must not have.
    """
    frame = _with_unique_names(frame)
    columns = _decide_columns(frame, asked, decimal, place)
    for own, column in columns.items():
        if column.view and own in (name, *taken):
            columns[own] = replace(column, view=f"{name}.{own}")
    table = TableReading(tuple(frame.columns), columns, decimal=decimal or ".")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*hold no number")  # The column's reason says it.
        views = _encode(name, frame, table, decimal, place)
    if not views:
        return views, table, {}
    table, doubts = find_codes(table, views[0])
    views[0] = without_codes(views[0], table)
    return views, table, doubts


def apply_table(
    name: str, frame: pd.DataFrame, place: str, table: TableReading, decimal: str | None = "."
) -> list[View]:
    """The views of new samples, by the fit's decisions, with those columns that they have."""
    frame = without_missing(_with_unique_names(frame), table.missing)
    fitted = table.fitted
    if frame.shape[1] == 1 and len(fitted) > 1 and set(fitted) <= set(frame.index):
        raise InputError("Pass one sample as a table of one row, such as X.iloc[[0]].")
    header = frame.columns
    if table.header:  # A feature may come under its own name, as those of a spread vector do.
        header = pd.Index(fitted + table.features).intersection(header, sort=False)
    views = _encode(name, frame, replace(table, header=tuple(header)), decimal, place)
    # `align` tells of what a view lacks, but takes a view that is not made for one not given.
    made = [view.name for view in views]
    held = [own for own in fitted if (table.column(own).view or name) in made]
    if held != fitted:
        check_columns(held, fitted, place)
    return [without_codes(view, table) for view in views]


def describe_columns(table: TableReading, place: str, unsaid: Collection[str] = ()) -> list[str]:
    """What was done with the columns, apart from those of the `unsaid` types."""
    groups = defaultdict(list)
    for name, column in table.columns.items():
        if column.kind not in unsaid and column.reason not in ("", ASKED):
            note = TYPES[column.kind].note if column.kind in TYPES else "left out {}: {}"
            groups[note, column.reason].append(name)
    return [
        f"{place}: {note.format(listing(names, MAX_NAMED), reason)}."
        for (note, reason), names in list(groups.items())[:MAX_NOTES]
    ]


def decide(cells: Cells) -> Column:
    """The type of one column: the one that the user or the dtype declares, or else one detected."""
    dtype = cells.series.dtype
    if cells.asked == "id":
        return Column("id", "the ids")
    if cells.asked == "category":
        return fit_category(cells, ASKED)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered and cells.head:
        return Column("ordinal", "an ordered category", tuple(as_ids(dtype.categories)))
    if isinstance(dtype, pd.CategoricalDtype) and cells.series.nunique() <= MAX_LEVELS:
        return fit_category(cells, "of the category dtype")
    if dtype.kind == "M":
        return Column("date", "timestamps", form=EVIDENT)
    if cells.asked == "text":
        return fit_text(cells, ASKED)
    for column_type in TYPES.values():
        if column := column_type.detect(cells):
            return replace(column, form=cells.notation) if column.kind == "number" else column
    if np.isfinite(cells.parsed[0]).any():
        return Column("name", "numbers and many words, which --number-column would read as gaps")
    return Column("name", "names or codes, too varied for categories")


def bookkeeping(name: str) -> Column:
    """A column that its name shows to measure nothing."""
    kind: Kind = "label" if suggests(name, "class") else "ignored" if is_date_name(name) else "name"
    return Column(
        kind, "named like classes, ids or dates; --category-column or --number-column would fit it"
    )


def as_floats(frame: pd.DataFrame) -> Any:
    """A frame of numbers as a matrix, if possible without a copy."""
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
        return frame.sparse.to_coo()
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return frame.to_numpy()
    return frame.to_numpy(float, na_value=np.nan)


def spread_vectors(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with a column for each element of its vectors. Lists of words become text."""
    if not any(_holds_vectors(frame.iloc[:, at]) for at in np.flatnonzero(have_dtypes(frame, "O"))):
        return frame
    return pd.concat([_spread(c) if _holds_vectors(c) else c for _, c in frame.items()], axis=1)


def _holds_vectors(cells: pd.Series) -> bool:
    if cells.dtype != object:
        return cells.dtype.type is list  # Arrow's lists.
    first = next(iter(cells.dropna()), None)
    return isinstance(from_tensor(first), list | tuple | set | dict | np.ndarray)


def _spread(cells: pd.Series) -> pd.Series | pd.DataFrame:
    known = cells.dropna()
    if known.empty or isinstance(known.iloc[0], dict):
        return cells.map(str, "ignore")
    if isinstance(next((item for cell in known for item in cell), None), str):
        return cells.map(lambda cell: str(list(map(str, cell))), "ignore")
    elements = pd.DataFrame([np.ravel(from_tensor(cell)) for cell in known], known.index)
    names = [cells.name] if elements.shape[1] == 1 else [f"{cells.name}_{i}" for i in elements]
    return elements.set_axis(names, axis=1).reindex(cells.index)


def _decide_columns(
    frame: pd.DataFrame, asked: Mapping[str, Kind], decimal: str | None, place: str
) -> dict[str, Column]:
    """The type of each column that is not plain numbers."""
    names = frame.columns
    is_asked = names.isin(asked)
    by_name = are_bookkeeping(names) & ~is_asked
    columns = {}
    for position in np.flatnonzero(
        is_asked | by_name | are_angles(names) | _may_not_measure(frame)
    ):
        name = names[position]
        cells = frame[name]
        if by_name[position] and not isinstance(cells.dtype, pd.CategoricalDtype):
            column = bookkeeping(name)
        else:
            column = decide(Cells(cells, decimal, place, asked.get(name)))
        if column.kind == "date" and len(names) > MANY_COLUMNS:
            column = Column("ignored", "a date beside so many measurements only records when")
        if column != Column():
            columns[name] = column
    # A word that marks gaps in other columns does so too where it leaves few numbers.
    gaps = {word for own in columns.values() if own.kind == "number" for word in own.levels}
    for name, column in columns.items():
        words = set(filter(is_word, column.levels)) if column.reason == REPEATS else set()
        if words and words <= gaps:
            columns[name] = decide(Cells(frame[name], decimal, place, "number"))
    return columns


def _may_not_measure(frame: pd.DataFrame) -> Array:
    """Which columns hold more than numbers, or start as ticks or serial numbers do."""
    # In a narrow table, the report calls true and false by those names.
    is_suspect = ~have_dtypes(frame, NUMERIC if frame.shape[1] > MANY_COLUMNS else "iufc")
    head = frame.iloc[:FIRST_ROWS].loc[:, ~is_suspect].to_numpy(float, na_value=np.nan)
    high = np.fmax.reduce(head, initial=1)
    is_large = high > LARGE
    may_be_tick = ~(head < high).any(axis=0) & np.isnan(head).any(axis=0)
    is_suspect[~is_suspect] = may_be_tick | is_large & (is_large.sum() <= MAX_SERIAL_COLUMNS)
    return is_suspect


def _encode(
    name: str, frame: pd.DataFrame, table: TableReading, decimal: str | None, place: str
) -> list[View]:
    """The view that most columns share, and then those of the columns that have their own."""

    def encoded(own: str) -> Any:
        column = table.column(own)
        return TYPES[column.kind].encode(Cells(frame[own], decimal, place), column)

    views = [encoded(own) for own in table.fitted if table.column(own).view]
    shared = pd.Index([own for own in table.fitted if not table.column(own).view])
    if shared.empty:
        return views
    selected = _selected(frame, shared)
    decided = list(map(table.column, shared))
    kinds = pd.Index([column.kind for column in decided])
    is_plain = have_dtypes(selected, NUMERIC) & kinds.isin(["number", "date"])
    if is_plain.all():
        values = as_floats(selected)
    else:
        widths = list(map(len, map(Column.features, decided, shared)))
        are_plain = np.repeat(is_plain, widths)
        values = np.empty((len(frame), len(are_plain)), order="F")
        values[:, are_plain] = _selected(frame, shared[is_plain]).to_numpy(float, na_value=np.nan)
        values[:, ~are_plain] = np.hstack(list(map(encoded, shared[~is_plain])))
        # A row with nothing at all is absent, and has not declined every box.
        are_ticks = np.repeat(kinds == "tick", widths)
        values[(np.isnan(values) | are_ticks & (values == 0)).all(axis=1)] = np.nan
    view = matrix_view(name, values, place, unique_names(table.features), frame.index)
    levels = {n: column.levels for n, column in table.columns.items() if column.kind == "category"}
    return [replace(view, categories=levels), *views]


def have_dtypes(frame: pd.DataFrame, kinds: str) -> Array:
    """Which columns have a dtype of one of NumPy's kinds."""
    return np.array([dtype.kind in kinds for dtype in frame.dtypes], bool)


def _with_unique_names(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame.columns = unique_names(frame.columns)
    return frame


def _selected(frame: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame.drop(columns=frame.columns.difference(names), inplace=True)  # Only this copies no cell.
    return frame if frame.columns.equals(names) else frame[names]
