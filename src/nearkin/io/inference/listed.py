"""Features listed sample by sample: JSON, and long tables of sample, feature and value."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.doubts import twin_note
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.cells import as_ids, as_names, checked_numbers, has_numbers, natural_order
from nearkin.io.inference.names import suggest, suggests
from nearkin.io.inference.roles import as_sheet
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table

MAX_LONG_COLUMNS = 20
SPARSE = 0.25  # The share of all pairs below which a list is taken to leave out its zeros.


def from_lists(samples: dict[str, Any], source: Source) -> list[Table]:
    """Each id with a list of the features it has, a list of values, or values by feature."""
    rows = list(samples.values())
    cells = [cell for row in rows for cell in row]
    table = Table(source, None, pd.Index(as_names(list(samples))), unordered=True)
    if all(isinstance(row, dict) for row in rows):
        table.values = pd.DataFrame(rows).sort_index(axis=1)
        table.columns = table.names
    elif _are_vectors(rows, cells):
        table.note(f"each list is read as a row of {len(rows[0])} values.")
        table.values = np.array(rows, dtype=float)
    elif any(cell is None or isinstance(cell, float) for cell in cells):
        raise InputError(
            f"{source}: its lists hold null or decimals, so they are rows of values, but differ in "
            "length. Make them equally long, or list only the names or numbers of features."
        )
    else:
        table.note("each list names the features that its id has.")
        owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        _pivot(table, owners, as_names(cells), np.ones(len(cells)))
    return [table]


def long_columns(table: Table) -> list[int]:
    """In a long table the columns of samples, features, and perhaps values and views. Else none."""
    names, given = table.names, table.options.long
    if given == "none":
        return []
    if given:
        if not 2 <= len(parts := given.split(",")) <= 4:
            raise InputError(f"--long takes the columns SAMPLE,FEATURE,VALUE,VIEW; not {given!r}.")
        return [table.position(part.strip(), "--long") for part in parts]
    if not 2 <= len(names) <= MAX_LONG_COLUMNS:
        return []
    if len(names) == 2:
        return [0, 1] if suggests(names[1], "feature") and _repeats(table, 0) else []
    return _by_names(table) or _by_content(table)


def from_long(table: Table, positions: list[int]) -> list[Table]:
    """A table for each view, and a sheet of the other columns that describe the samples."""
    frame, names = table.values, table.names[positions]
    owners, features = (as_ids(frame.iloc[:, position]) for position in positions[:2])
    values, views = np.ones(len(frame)), np.full(len(frame), "", dtype=object)
    if len(positions) > 2:
        values = checked_numbers(frame.iloc[:, positions[2]], table.decimal, str(table))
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
    tables = []
    for view in pd.unique(views[filled]):
        own = filled & (views == view)
        rows, ids = pd.factorize(owners[own])
        part = Table(table.source, None, pd.Index(ids), name=view, part=view and f"view {view!r}")
        _pivot(part, rows, features[own], values[own], names[2] if len(names) > 2 else "")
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
    is_sure = None not in (feature, value) and len(table.names) == 3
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


def _by_content(table: Table) -> list[int]:
    """Without names to go by, a long table does not show which column holds the samples."""
    if len(table.names) == 3:
        numeric = [has_numbers(cells, table.decimal) for _, cells in table.values.items()]
        keys = [position for position in range(3) if not numeric[position]]
        is_grid = len(keys) == 2 and (table.values.iloc[:, keys].nunique() > 3).all()
        if is_grid and _are_keys(table, keys):
            names = table.names[[*keys, numeric.index(True)]]
            raise InputError(
                f"{table} looks like a long table, with a row for each pair of {names[0]!r} and "
                f"{names[1]!r}. Name its columns of samples, features and values, as in "
                f"{table.flag('long', ','.join(names))}; or pass --long none if "
                "each row is a sample. An edge list goes to `nearkin graph`."
            )
    return []


def _repeats(table: Table, position: int) -> bool:
    return 3 * table.values.iloc[:, position].nunique() <= 2 * len(table.values)


def _are_keys(table: Table, positions: list[int]) -> bool:
    """Whether columns that each repeat themselves together tell nearly all rows apart."""
    is_distinct = table.values.iloc[:, positions].duplicated().mean() < 0.2
    return is_distinct and all(_repeats(table, position) for position in positions[:2])


def _are_vectors(rows: list[Any], cells: list[Any]) -> bool:
    """Equally long lists of numbers that cannot be the numbers of features."""
    if len(set(map(len, rows))) > 1 or any(isinstance(cell, str) for cell in cells):
        return False
    repeats = sum(len(set(row)) < len(row) for row in rows)
    return 2 * repeats > len(rows) or any(not isinstance(c, int) or c < 0 for c in cells)


def _pivot(table: Table, rows: Array, features: Array, values: Array, amount: str = "") -> None:
    """Give a table that has its ids the listed values. `amount` names their column."""
    assert table.ids is not None
    codes, names = pd.factorize(np.where(features == "", "unnamed", features))
    cells = pd.DataFrame({"row": rows, "name": codes, "copy": 0, "value": values})
    distinct = cells.drop_duplicates()
    clashes = distinct[distinct.duplicated(["row", "name"])]
    # A symbol that stands for two genes is listed twice for every sample.
    n_clashes, n_samples = (x.groupby("name")["row"].nunique() for x in (clashes, distinct))
    is_symbol = (n_clashes > 1) & (2 * n_clashes > n_samples[n_clashes.index])
    if not is_symbol.all() or 2 * len(n_clashes) > len(names):
        row, name = clashes[["row", "name"]].iloc[0]
        raise InputError(
            f"{table}: {table.ids[row]!r} has two different values for {names[name]!r}. Keep one, "
            "or if a column tells them apart, name it as the view in --long."
        )
    copies = cells[cells["name"].isin(n_clashes.index)]
    cells.loc[copies.index, "copy"] = copies.groupby(["row", "name"]).cumcount()
    cells = cells.drop_duplicates() if len(clashes) else distinct
    order, n_copies = natural_order(names), cells["copy"].max() + 1 if len(cells) else 1
    keys = np.argsort(order)[cells["name"]] * n_copies + cells["copy"].to_numpy()
    keys, columns = np.unique(keys, return_inverse=True)
    table.columns = pd.Index(names[order][keys // n_copies])
    where, values = (cells["row"].to_numpy(), columns), cells["value"].to_numpy()
    shape = (len(table.ids), len(keys))
    table.listed = not amount or _leaves_out_zeros(table, values, shape[0] * shape[1], amount)
    if table.listed and not np.isnan(values).any():
        table.values = csr_array((values, where), shape=shape)
    else:  # Only a dense view can have missing cells.
        check_fits(shape[0] * shape[1] * BYTES_PER_CELL, table)
        table.values = np.full(shape, 0.0 if table.listed else np.nan)
        table.values[where] = values


def _leaves_out_zeros(table: Table, values: Array, n_pairs: int, amount: str) -> bool:
    """Whether a pair that is not listed is 0, as among counts, or was not measured."""
    if table.options.unlisted:
        return table.options.unlisted == "zero"
    known = values[~np.isnan(values)]
    is_positive, are_whole = (known > 0).all(), not (known % 1).any()
    is_sure = (are_whole and "count" in amount.lower()) or (known == 1).all()
    is_sure |= is_positive and len(values) < SPARSE * n_pairs
    is_zero = bool(is_sure or (is_positive and are_whole and known.min() < 10))
    if len(values) < n_pairs:
        taken, other = ("0", "missing") if is_zero else ("missing values", "zero")
        said = (
            f"the {n_pairs - len(values):,} pairs that are not listed are read as {taken}. If that "
            f"is wrong, pass {table.flag('unlisted', other)}."
        )
        if is_zero and not is_sure:
            warnings.warn(f"{table}: {said}", stacklevel=2)
        else:
            table.note(said)
    return is_zero
