"""Long tables, which have a row for each sample and feature."""

import warnings
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from nearkin.data.cells import as_ids, as_names, checked_numbers, has_numbers
from nearkin.data.columns import decide
from nearkin.data.dataset import Array
from nearkin.data.doubts import twin_note
from nearkin.data.encoding import as_numbers
from nearkin.data.errors import InputError
from nearkin.data.names import suggest, suggests
from nearkin.data.wording import listing
from nearkin.io.inference.listed import pivot
from nearkin.io.inference.roles import as_sheet
from nearkin.io.table import Table

MAX_LONG_COLUMNS = 20


def long_columns(table: Table) -> list[int]:
    """In a long table the columns of samples, features, and perhaps values and views. Else none."""
    names, given = table.names, table.options.long
    fitted = table.options.fitted_columns
    if given == "none" or 2 * names.isin(fitted).sum() > len(names):
        return []
    if given and not (
        fitted and not names.isin(given.split(",")).any() and table.columns is not None
    ):
        if not 2 <= len(parts := given.split(",")) <= 4:
            raise InputError(f"--long takes the columns SAMPLE,FEATURE,VALUE,VIEW; not {given!r}.")
        return [table.position(part.strip(), "--long") for part in parts]
    if not 2 <= len(names) <= MAX_LONG_COLUMNS:
        return []
    if len(names) == 2:
        return [0, 1] if suggests(names[1], "feature") and _repeats(table, 0) else []
    if not (positions := _by_names(table)):
        _check_not_long(table)
    return positions


def from_long(table: Table, positions: list[int]) -> list[Table]:
    """A table for each view, and a sheet of the other columns that describe the samples."""
    frame, names = table.values, table.names[positions]
    owners, features = (as_ids(frame.iloc[:, position]) for position in positions[:2])
    values, views = np.ones(len(frame)), np.full(len(frame), "", dtype=object)
    if len(positions) > 2:
        values = _amounts(frame.iloc[:, positions[2]], table)
    if len(positions) > 3:
        views = as_names(frame.iloc[:, positions[3]])
    filled = owners != ""
    lacking = (~filled & (features != "")) | (filled & (views == "") & (len(positions) > 3))
    if lacking.any():
        raise InputError(
            f"{table}, row {lacking.argmax() + 1} of the data: the id or the view is empty. Fill "
            "it in, or remove the row."
        )
    held = zip(("samples", "features", "values", "views"), names, strict=False)
    table.note(f"a long table, with {', '.join(f'{what} in {name!r}' for what, name in held)}.")
    for name, keys in zip(names[[0, 1, -1]], (owners, features, views), strict=True):
        if note := twin_note(pd.unique(keys), f"{table}, column {name!r}"):
            warnings.warn(note, stacklevel=2)
    is_named = suggests(names[0], "samples") or suggests(names[1], "feature", "gene", "molecule")
    if not (is_named or table.options.long):
        other = table.flag("long", ",".join([names[1], names[0], *names[2:]]))
        warnings.warn(
            f"{table}: column {names[0]!r} was taken for the samples. If they are {names[1]!r}, "
            f"pass {other}.",
            stacklevel=2,
        )
    table.source.options = replace(table.options, long=",".join(names))  # For the model.
    tables = []
    for view in pd.unique(views[filled]):
        own = filled & (views == view)
        rows, ids = pd.factorize(owners[own])
        part = Table(table.source, None, pd.Index(ids), name=view, part=view and f"view {view!r}")
        pivot(part, rows, features[own], values[own], names[2] if len(names) > 2 else "")
        if len(ids) == 1 and (owners[filled] != ids[0]).any():
            warnings.warn(f"{part} has only the sample {ids[0]!r}. Is it misspelt?", stacklevel=2)
        tables.append(part)
    table.drop(np.isin(np.arange(len(table.names)), positions))
    if len(table.names):
        table.note(f"the columns {listing(table.names, 10)} are not features.")
        by_sample = table.values[filled].groupby(owners[filled], sort=False)
        known = by_sample.first().loc[:, (by_sample.nunique() <= 1).all()]
        table.ids = known.index
        tables.append(as_sheet(table, known))
    return tables


def _amounts(cells: pd.Series, table: Table) -> Array:
    place = f"{table}, column {cells.name!r}"
    column = decide(str(cells.name), cells, None, table.decimal, place)
    if column.kind != "number" or not column.reason:
        return checked_numbers(cells, table.decimal, str(table))
    table.source.notes.append(f"{place}: {column.reason}.")
    return as_numbers(cells, column, table.decimal, place)


def _by_names(table: Table) -> list[int]:
    def first(*roles: str) -> int | None:
        found = (int(n) for n in np.flatnonzero(suggest(table.names, *roles)) if n in free)
        if (position := next(found, None)) is not None:
            free.remove(position)
        return position

    free = list(range(len(table.names)))
    sample, feature = first("samples"), first("feature", "gene", "molecule")
    value, view = first("amount"), first("view")
    if (sample, feature, value) == (None, None, 2) and len(table.names) == 3:
        return [0, 1, 2] if _repeats(table, 0) else []
    if sample is None and feature is None:
        return []
    is_sure = None not in (feature, value) and len(table.names) == 3 + (view is not None)
    is_sure &= sample is not None or feature == 1
    value = first("quantity") if value is None else value
    if value is None and free and has_numbers(table.values.iloc[:, free[-1]], table.decimal):
        value = free.pop() if len(free) == 1 + (None in (sample, feature)) else None
    if None in (sample, feature) and len(free) == 1:
        sample, feature = (free[0] if key is None else key for key in (sample, feature))
    if sample is None or feature is None or value is None:
        return []
    positions = [sample, feature, value] + ([] if view is None else [view])
    is_usual = feature == 1 and suggests(table.names[1], "feature")
    is_long = _repeats(table, sample) and (
        is_usual or _are_keys(table, positions[:2] + positions[3:])
    )
    return positions if is_sure or is_long else []


def _check_not_long(table: Table) -> None:
    """Without names to go by, a long table does not show which column holds the samples."""
    head = table.values.iloc[:100_000].set_axis(range(len(table.names)), axis=1)
    numbers = [position for position in head if has_numbers(head[position], table.decimal)]
    if head.shape[1] - len(numbers) < 2:
        return
    levels = head.nunique()
    if (levels.drop(numbers) == len(head)).any():  # Each row has an id of its own.
        return
    measured = [n for n in numbers if levels[n] > 10 or len(numbers) == 1]
    keys = [n for n in head if n not in numbers and 2 < levels[n] <= len(head) / 2]
    for pair in combinations(keys, 2) if len(measured) == 1 else ():
        counts = head.groupby(list(pair)).size()
        is_even = counts.value_counts().iloc[0] > 0.9 * len(counts)
        is_grid = 2 * len(counts) > levels[list(pair)].prod() or head.shape[1] == 3
        if is_even and is_grid and len(counts) > 15:
            names = table.names[[*pair, *measured]]
            raise InputError(
                f"{table} looks like a long table, with rows for each pair of {names[0]!r} and "
                f"{names[1]!r}. Name its columns of samples, features and values, as in "
                f"{table.flag('long', ','.join(names))}; or pass --long none if each row is a "
                "sample. An edge list goes to `nearkin graph`."
            )


def _repeats(table: Table, position: int) -> bool:
    return 3 * table.values.iloc[:, position].nunique() <= 2 * len(table.values)


def _are_keys(table: Table, positions: list[int]) -> bool:
    """Whether columns that each repeat themselves together tell nearly all rows apart."""
    is_distinct = table.values.iloc[:, positions].duplicated().mean() < 0.2
    return is_distinct and all(_repeats(table, position) for position in positions[:2])
