"""Features that are listed sample by sample: in a long table, or in JSON."""

from dataclasses import replace
from itertools import chain, combinations
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import SHORT_LIST, InputError, listing
from nearkin.data.reading import TableReading
from nearkin.ingest.columns.column_type import Cells
from nearkin.ingest.columns.numeric import Numbers
from nearkin.ingest.columns.parsing import (
    as_ids,
    as_names,
    checked_numbers,
    has_numbers,
    natural_order,
)
from nearkin.ingest.columns.vectorizer import decide
from nearkin.ingest.inference.edges import are_numeric
from nearkin.ingest.matching import twin_note
from nearkin.ingest.metadata import as_sheet
from nearkin.ingest.names import plainly_spaced, suggests
from nearkin.ingest.pooling import constant_columns
from nearkin.ingest.source import BYTES_PER_CELL, Named, Source, check_fits
from nearkin.ingest.table import Table

MAX_LONG_COLUMNS = 20
MIN_REPEATS = 1.5  # Rows for each sample, or for each feature.
MAX_REPEATED_PAIRS = 0.2
SPARSE = 0.25  # The share of all pairs below which a list is taken to leave out its zeros.
SMALL_COUNT = 10  # Whole numbers that reach below it are counts.

# The signs of a long table whose columns have no usual names.
LOOKED_AT = 100_000  # Rows.
FEW_LEVELS = 10  # A column of numbers with no more is no measurement.
FEW_PAIRS = 15
EVEN_SHARE = 0.9  # Of the pairs, which have the same number of rows.

_ROLES = ("samples", "features", "values", "views")
_FEATURE_NAMES = ("feature", "gene", "molecule")


def long_columns(table: Table) -> list[int]:
    """In a long table the columns of samples, features, and perhaps values and views. Else none."""
    names = table.names
    given = table.options.long
    fitted = table.options.fitted_columns
    if given == "none" or 2 * names.isin(fitted).sum() > len(names):
        return []
    parts = given.split(",") if given else []
    # New samples need not have the fit's names for these columns.
    if parts and (not fitted or table.columns is None or names.isin(parts).any()):
        if not 2 <= len(parts) <= len(_ROLES):
            raise InputError(f"--long takes the columns SAMPLE,FEATURE,VALUE,VIEW; not {given!r}.")
        return [table.position(part.strip(), "--long") for part in parts]
    if len(names) == 2:
        return [0, 1] if suggests(names[1], "feature") and _repeats(table, 0) else []
    if not 2 < len(names) <= MAX_LONG_COLUMNS:
        return []
    positions = _by_names(table)
    if table.options.per in names:  # The rows may be events, such as purchases.
        are_measured = positions and suggests(names[positions[2]], "amount", "quantity")
        return positions if are_measured and not suggests(names[positions[1]], "item") else []
    if not positions:
        _refuse_grid(table)
    return positions


def _by_names(table: Table) -> list[int]:
    """If some columns have usual names, the others fill the roles that are left, in order."""
    names = table.names
    free = list(range(len(names)))

    def take(*roles: str) -> int | None:
        for position in free:
            if suggests(names[position], *roles):
                free.remove(position)
                return position
        return None

    found = [take("samples"), take(*_FEATURE_NAMES), take("amount")]
    view = take("view")
    if found[:2] == [None, None]:
        ends_in_values = found[2] == len(names) - 1 == 2
        return [0, 1, 2] if ends_in_values and _repeats(table, 0) else []
    is_sure = None not in found and not free
    if found[2] is None:
        found[2] = take("quantity")
    if found.count(None) not in (0, len(free)):
        return []
    sample, feature, value = (free.pop(0) if position is None else position for position in found)
    views = [] if view is None else [view]
    positions = [sample, feature, value, *views]
    if is_sure or (None not in found and table.options.per in names):
        return positions
    has_values = value in found or has_numbers(table.column(value), table.decimal)
    if not (has_values and _repeats(table, sample)):
        return []
    if feature == 1 and suggests(names[1], "feature"):
        return positions
    repeated = table.values.iloc[:, [sample, feature, *views]].duplicated()
    return positions if repeated.mean() < MAX_REPEATED_PAIRS and _repeats(table, feature) else []


def _repeats(table: Table, position: int) -> bool:
    return table.n_rows >= MIN_REPEATS * table.column(position).nunique()


def _refuse_grid(table: Table) -> None:
    """Two columns of words whose pairs occur equally often, with one measurement beside them."""
    is_numeric = are_numeric(table)
    head = table.values.iloc[:LOOKED_AT].set_axis(range(len(is_numeric)), axis=1)
    levels = head.nunique()
    words = levels[~is_numeric]
    measured = levels[is_numeric]
    if len(measured) > 1:
        measured = measured[measured > FEW_LEVELS]
    if len(measured) != 1 or words.max() == len(head):  # With that, each row has its own id.
        return
    keys = words.index[(words > 2) & (words <= len(head) / 2)]
    for pair in map(list, combinations(keys, 2)):
        counts = head.groupby(pair).size()
        is_even = counts.value_counts().max() > EVEN_SHARE * len(counts)
        is_full = 2 * len(counts) > levels[pair].prod() or len(levels) == len(pair) + 1
        if is_even and is_full and len(counts) > FEW_PAIRS:
            names = table.names[[*pair, *measured.index]]
            raise InputError(
                f"{table} looks like a long table, with rows for each pair of {names[0]!r} and "
                f"{names[1]!r}. Name its columns of samples, features and values, as in "
                f"{table.flag('long', ','.join(names))}; or pass --long none if each row is a "
                "sample. An edge list goes to `nearkin graph`."
            )


def from_long(table: Table, positions: list[int]) -> list[Table]:
    """A table for each view, and a sheet of the other columns that describe the samples."""
    cells = list(map(table.column, positions))
    names = table.names[positions]
    owners = plainly_spaced(as_ids(cells[0])).to_numpy()
    features = as_ids(cells[1])
    amount = names[2] if len(names) > 2 else ""
    values = _amounts(cells[2], table) if len(names) > 2 else np.ones(len(owners))
    has_views = len(names) == len(_ROLES)
    views = as_names(cells[-1]) if has_views else np.full(len(owners), "", object)
    is_filled = owners != ""
    is_lacking = np.where(is_filled, has_views & (views == ""), features != "")
    if is_lacking.any():
        raise InputError(
            f"{table}, row {is_lacking.argmax() + 1} of the data: the id or the view is empty. "
            "Fill it in, or remove the row."
        )
    held = ", ".join(map("{} in {!r}".format, _ROLES, names))
    table.note(f"a long table, with {held}.")
    for name, keys in zip(names[[0, 1, -1]], (owners, features, views), strict=True):
        if doubt := twin_note(pd.unique(keys), f"column {name!r}"):
            table.warn(doubt)
    first, second, *rest = names
    if not (suggests(first, "samples") or suggests(second, *_FEATURE_NAMES) or table.options.long):
        swapped = table.flag("long", ",".join([second, first, *rest]))
        table.warn(f"{first!r} was taken for the samples. If they are {second!r}, pass {swapped}.")
    table.source.options = replace(table.options, long=",".join(names))  # For the model.
    tables = []
    for view in pd.unique(views[is_filled]):
        own = is_filled & (views == view)
        rows, ids = pd.factorize(owners[own])
        part = Table(table.source, None, pd.Index(ids), name=view, part=view and f"view {view!r}")
        part.id_name = first
        _pivot(part, rows, features[own], values[own], amount)
        if len(ids) == 1 and (owners[is_filled] != ids[0]).any():
            part.warn(f"it has only the sample {ids[0]!r}. Is its name misspelt?")
        tables.append(part)
    table.drop(positions)
    if table.n_columns:
        table.note(f"the columns {listing(table.names, SHORT_LIST)} are not features.")
        rows, ids = pd.factorize(np.where(is_filled, owners, None))
        tables.append(as_sheet(replace(table, ids=pd.Index(ids)), constant_columns(table, rows)))
    return tables


def _amounts(series: pd.Series, table: Table) -> Array:
    """The values, among which there may be limits of detection or a few words."""
    cells = Cells(series, table.decimal, str(table))
    column = decide(cells)
    if column.kind != "number" or not column.reason:
        return checked_numbers(series, table.decimal, str(table))
    table.source.notes.append(f"{cells.place}: {column.reason}.")
    return Numbers().encode(cells, column)[:, 0]


def from_json(samples: Named, source: Source) -> list[Table]:
    """Each id with values by feature, a list of values, or a list of the features it has."""
    rows = list(samples.values())
    cells = list(chain(*rows))
    lengths = list(map(len, rows))
    types = set(map(type, cells))
    table = Table(source, None, pd.Index(as_names(list(samples))), unordered=True)
    has_values = float in types or None in cells
    if all(isinstance(row, dict) for row in rows):
        table.values = pd.DataFrame(rows).sort_index(axis=1)
        table.columns = table.names
    elif len(set(lengths)) == 1 and str not in types and (has_values or _are_no_sets(rows)):
        table.note(f"each list is read as a row of {lengths[0]} values.")
        table.values = np.array(rows, float)
    elif has_values:
        raise InputError(
            f"{source}: its lists hold null or decimals, so they are rows of values, but differ in "
            "length. Make them equally long, or list only the names or numbers of features."
        )
    else:
        table.note("each list names the features that its id has.")
        _pivot(table, np.repeat(np.arange(len(rows)), lengths), as_names(cells), 1.0)
    return [table]


def _are_no_sets(rows: list[list[int]]) -> bool:
    """Whether whole numbers cannot be the numbers of features: they repeat, or are negative."""
    n_repeating = sum(len(set(row)) < len(row) for row in rows)
    return 2 * n_repeating > len(rows) or min(chain(*rows), default=0) < 0


def _pivot(table: Table, rows: Array, features: Array, values: Any, amount: str = "") -> None:
    """Give a table that has its ids the listed values. `amount` names their column."""
    assert table.ids is not None
    codes, names = pd.factorize(np.where(features == "", "unnamed", features))
    order = natural_order(names)
    names = names[order]
    cells = pd.DataFrame({"row": rows, "name": np.argsort(order)[codes], "value": values})
    if table.options.per is not None:
        cells = cells.groupby(["row", "name"], as_index=False).mean()
    is_copy = cells.duplicated()
    clashes = cells[cells.duplicated(["row", "name"]) & ~is_copy]
    is_ambiguous = cells["name"].isin(clashes["name"])
    # A symbol that stands for two genes is listed twice for every sample, and is two features.
    n_clashes, n_samples = (
        own.groupby("name")["row"].nunique() for own in (clashes, cells[is_ambiguous])
    )
    if (2 * n_clashes <= n_samples.clip(lower=2)).any() or 2 * len(n_clashes) > len(names):
        row, name = clashes[["row", "name"]].iloc[0]
        raise InputError(
            f"{table}: {table.ids[row]!r} has two different values for {names[name]!r}. Keep one, "
            "or if a column tells them apart, name it as the view in --long. To average repeated "
            f"measurements, add --per {table.id_name!r}. For events such as purchases, pass "
            f"--long none --per {table.id_name!r}."
        )
    cells = cells[is_ambiguous | ~is_copy]
    occurrence = cells.groupby(["row", "name"]).cumcount()
    columns, keys = pd.factorize(cells["name"] * len(cells) + occurrence, sort=True)
    table.columns = pd.Index(names[keys // len(cells)])
    unlisted = _unlisted_as_fitted(table)
    shape = (len(table.ids), len(table.columns))
    values = cells["value"].to_numpy()
    if amount and not unlisted:
        unlisted = _meaning_of_unlisted(table, values, prod(shape), amount)
    table.listed = not amount or unlisted == "zero"
    if table.listed and not np.isnan(values).any():
        table.values = csr_array((values, (cells["row"], columns)), shape)
    else:  # Only a dense view can have missing cells.
        check_fits(prod(shape) * BYTES_PER_CELL, table)
        table.values = np.full(shape, 0.0 if table.listed else np.nan)
        table.values[cells["row"], columns] = values


def _unlisted_as_fitted(table: Table) -> str | None:
    """The flag, or else the fit's. Under "missing", the table gains the fit's other features."""
    fitted = table.options.fitted_tables
    known = max(fitted, key=lambda own: table.names.isin(own.fitted).sum(), default=TableReading())
    unlisted = table.options.unlisted or known.flags.get("unlisted")
    if unlisted == "missing" and table.names.isin(known.fitted).any():
        table.columns = table.names.append(pd.Index(known.fitted).difference(table.names))
    return unlisted


def _meaning_of_unlisted(table: Table, values: Array, n_pairs: int, amount: str) -> str:
    """Whether a pair that is not listed is "zero", as among counts, or "missing"."""
    known = values[~np.isnan(values)]
    is_positive = (known > 0).all()
    are_whole = not (known % 1).any()
    is_sure = (are_whole and "count" in amount.lower()) or (known == 1).all()
    is_sure |= is_positive and len(values) < SPARSE * n_pairs
    is_zero = is_sure or (is_positive and are_whole and known.min() < SMALL_COUNT)
    taken, other = ("0", "missing") if is_zero else ("missing values", "zero")
    if len(values) < n_pairs:
        say = table.warn if is_zero and not is_sure else table.note
        say(
            f"the {n_pairs - len(values):,} pairs that are not listed are read as {taken}. If that "
            f"is wrong, pass {table.flag('unlisted', other)}."
        )
    return "zero" if is_zero else "missing"
