"""Long tables, which have a row for each sample and feature."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.reading import TableReading
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import (
    as_ids,
    as_names,
    checked_numbers,
    has_numbers,
    natural_order,
)
from nearkin.ingest.columns.decide import decide
from nearkin.ingest.columns.encoding import as_numbers
from nearkin.ingest.doubts import twin_note
from nearkin.ingest.names import suggests
from nearkin.ingest.roles import as_sheet
from nearkin.ingest.source import BYTES_PER_CELL, check_fits
from nearkin.ingest.table import Table

MAX_LONG_COLUMNS = 20
SPARSE = 0.25  # The share of all pairs below which a list is taken to leave out its zeros.
_ROLES = (("samples",), ("feature", "gene", "molecule"), ("amount",), ("view",))


def long_columns(table: Table) -> list[int]:
    """In a long table the columns of samples, features, and perhaps values and views. Else none."""
    names = table.names
    given = table.options.long
    fitted = table.options.fitted_columns
    if given == "none" or 2 * names.isin(fitted).sum() > len(names):
        return []
    # New samples need not have the fit's names for these columns.
    if given and (not fitted or table.columns is None or names.isin(given.split(",")).any()):
        if not 2 <= len(parts := given.split(",")) <= 4:
            raise InputError(f"--long takes the columns SAMPLE,FEATURE,VALUE,VIEW; not {given!r}.")
        return [table.position(part.strip(), "--long") for part in parts]
    if len(names) == 2:
        return [0, 1] if suggests(names[1], "feature") and _repeats(table, 0) else []
    if not 2 < len(names) <= MAX_LONG_COLUMNS:
        return []
    if not (positions := _by_names(table)) and (grid := _grid(table)):
        raise InputError(
            f"{table} looks like a long table, with rows for each pair of {names[grid[0]]!r} and "
            f"{names[grid[1]]!r}. Name its columns of samples, features and values, as in "
            f"{table.flag('long', ','.join(names[grid]))}; or pass --long none if each row is a "
            "sample. An edge list goes to `nearkin graph`."
        )
    return positions


def from_long(table: Table, positions: list[int]) -> list[Table]:
    """A table for each view, and a sheet of the other columns that describe the samples."""
    cells = [table.values.iloc[:, at] for at in positions]
    names = table.names[positions]
    owners = as_ids(cells[0])
    features = as_ids(cells[1])
    values = _amounts(cells[2], table) if len(cells) > 2 else np.ones(len(owners))
    views = as_names(cells[3]) if len(cells) > 3 else np.full(len(owners), "", dtype=object)
    filled = owners != ""
    if (lacking := np.where(filled, (views == "") & (len(cells) > 3), features != "")).any():
        raise InputError(
            f"{table}, row {lacking.argmax() + 1} of the data: the id or the view is empty. Fill "
            "it in, or remove the row."
        )
    held = zip(("samples", "features", "values", "views"), names, strict=False)
    table.note(f"a long table, with {', '.join(f'{what} in {name!r}' for what, name in held)}.")
    for name, keys in zip(names[[0, 1, -1]], (owners, features, views), strict=True):
        if doubt := twin_note(pd.unique(keys), f"column {name!r}"):
            table.warn(doubt)
    is_named = suggests(names[0], "samples") or suggests(names[1], *_ROLES[1])
    if not (is_named or table.options.long):
        other = table.flag("long", ",".join([names[1], names[0], *names[2:]]))
        table.warn(
            f"{names[0]!r} was taken for the samples. If they are {names[1]!r}, pass {other}."
        )
    table.source.options = replace(table.options, long=",".join(names))  # For the model.
    tables = []
    for view in pd.unique(views[filled]):
        own = filled & (views == view)
        rows, ids = pd.factorize(owners[own])
        part = Table(table.source, None, pd.Index(ids), name=view, part=view and f"view {view!r}")
        pivot(part, rows, features[own], values[own], names[2] if len(names) > 2 else "")
        if len(ids) == 1 and (owners[filled] != ids[0]).any():
            part.warn(f"it has only the sample {ids[0]!r}. Is its name misspelt?")
        tables.append(part)
    table.drop(np.isin(np.arange(len(table.names)), positions))
    if len(table.names):
        table.note(f"the columns {listing(table.names, 10)} are not features.")
        by_sample = table.values[filled].groupby(owners[filled], sort=False)
        known = by_sample.first().loc[:, (by_sample.nunique() <= 1).all()]
        tables.append(as_sheet(replace(table, ids=known.index), known))
    return tables


def pivot(table: Table, rows: Array, features: Array, values: Array, amount: str = "") -> None:
    """Give a table that has its ids the listed values. `amount` names their column."""
    assert table.ids is not None
    codes, names = pd.factorize(np.where(features == "", "unnamed", features))
    order = natural_order(names)
    cells = pd.DataFrame({"row": rows, "name": np.argsort(order)[codes], "value": values})
    distinct = cells.drop_duplicates()
    names = names[order]
    clashes = distinct[distinct.duplicated(["row", "name"])]
    # A symbol that stands for two genes is listed twice for every sample, and is two features.
    n_clashes, n_samples = (own.groupby("name")["row"].nunique() for own in (clashes, distinct))
    is_symbol = (n_clashes > 1) & (2 * n_clashes > n_samples[n_clashes.index])
    if not is_symbol.all() or 2 * len(n_clashes) > len(names):
        row, name = clashes[["row", "name"]].iloc[0]
        raise InputError(
            f"{table}: {table.ids[row]!r} has two different values for {names[name]!r}. Keep one, "
            "or if a column tells them apart, name it as the view in --long."
        )
    cells = cells[cells["name"].isin(n_clashes.index) | cells.index.isin(distinct.index)]
    keys = cells["name"] * len(cells) + cells.groupby(["row", "name"]).cumcount()
    columns, keys = pd.factorize(keys, sort=True)
    table.columns = pd.Index(names[keys // max(len(cells), 1)])
    fitted = table.options.fitted.tables.values() if table.options.fitted else ()
    known = max(fitted, key=lambda own: table.names.isin(own.fitted).sum(), default=TableReading())
    unlisted = table.options.unlisted or known.flags.get("unlisted")
    if unlisted == "missing" and table.names.isin(known.fitted).any():
        table.columns = table.columns.append(pd.Index(known.fitted).difference(table.columns))
    shape = (len(table.ids), len(table.columns))
    values = cells["value"].to_numpy()
    if amount and not unlisted:
        unlisted = _meaning_of_unlisted(table, values, shape[0] * shape[1], amount)
    table.listed = not amount or unlisted == "zero"
    if table.listed and not np.isnan(values).any():
        table.values = csr_array((values, (cells["row"], columns)), shape=shape)
    else:  # Only a dense view can have missing cells.
        check_fits(shape[0] * shape[1] * BYTES_PER_CELL, table)
        table.values = np.full(shape, 0.0 if table.listed else np.nan)
        table.values[cells["row"], columns] = values


def _meaning_of_unlisted(table: Table, values: Array, n_pairs: int, amount: str) -> str:
    """Whether a pair that is not listed is "zero", as among counts, or "missing"."""
    known = values[~np.isnan(values)]
    is_positive = (known > 0).all()
    are_whole = not (known % 1).any()
    is_sure = (are_whole and "count" in amount.lower()) or (known == 1).all()
    is_sure |= is_positive and len(values) < SPARSE * n_pairs
    is_zero = is_sure or (is_positive and are_whole and known.min() < 10)
    taken, other = ("0", "missing") if is_zero else ("missing values", "zero")
    if len(values) < n_pairs:
        (table.warn if is_zero and not is_sure else table.note)(
            f"the {n_pairs - len(values):,} pairs that are not listed are read as {taken}. If that "
            f"is wrong, pass {table.flag('unlisted', other)}."
        )
    return "zero" if is_zero else "missing"


def _amounts(cells: pd.Series, table: Table) -> Array:
    place = f"{table}, column {cells.name!r}"
    column = decide(str(cells.name), cells, None, table.decimal, place)
    if column.kind != "number" or not column.reason:
        return checked_numbers(cells, table.decimal, str(table))
    table.source.notes.append(f"{place}: {column.reason}.")
    return as_numbers(cells, column, table.decimal, place)


def _by_names(table: Table) -> list[int]:
    """If some columns have usual names, the others fill the roles that are left, in order."""
    names = table.names
    free = list(range(len(table.names)))

    def take(*roles: str) -> int | None:
        named = [at for at in free if suggests(names[at], *roles)]
        return free.pop(free.index(named[0])) if named else None

    *found, view = (take(*roles) for roles in _ROLES)
    if found[:2] == [None, None]:
        return [0, 1, 2] if found[2] == 2 == len(names) - 1 and _repeats(table, 0) else []
    is_sure = None not in found and not free
    found[2] = take("quantity") if found[2] is None else found[2]
    if found.count(None) not in (0, len(free)):
        return []
    sample, feature, value = (free.pop(0) if at is None else at for at in found)
    views = [] if view is None else [view]
    has_values = value in found or has_numbers(table.values.iloc[:, value], table.decimal)
    if not (is_sure or (has_values and _repeats(table, sample))):
        return []
    is_usual = is_sure or (feature == 1 and suggests(names[1], "feature"))
    are_keys = table.values.iloc[:, [sample, feature, *views]].duplicated().mean() < 0.2
    is_long = is_usual or (are_keys and _repeats(table, feature))
    return [sample, feature, value, *views] if is_long else []


def _grid(table: Table) -> list[int]:
    """Two columns whose pairs occur equally often, and the one measurement beside them."""
    head = table.values.iloc[:100_000].set_axis(range(len(table.names)), axis=1)
    numbers = [position for position in head if has_numbers(head[position], table.decimal)]
    if head.shape[1] - len(numbers) < 2:
        return []
    if ((levels := head.nunique()).drop(numbers) == len(head)).any():  # Each row has its own id.
        return []
    measured = [n for n in numbers if levels[n] > 10 or len(numbers) == 1]
    keys = [n for n in head if n not in numbers and 2 < levels[n] <= len(head) / 2]
    for pair in combinations(keys, 2) if len(measured) == 1 else ():
        counts = head.groupby(list(pair)).size()
        is_even = counts.value_counts().iloc[0] > 0.9 * len(counts)
        is_full = 2 * len(counts) > levels[list(pair)].prod() or head.shape[1] == 3
        if is_even and is_full and len(counts) > 15:
            return [*pair, *measured]
    return []


def _repeats(table: Table, position: int) -> bool:
    return 3 * table.values.iloc[:, position].nunique() <= 2 * len(table.values)
