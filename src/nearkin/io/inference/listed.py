"""Features listed sample by sample, as a matrix: JSON, and the rows of a long table."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.cells import as_names, natural_order
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.reading import TableReading
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table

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
        pivot(table, owners, as_names(cells), np.ones(len(cells)))
    return [table]


def _are_vectors(rows: list[Any], cells: list[Any]) -> bool:
    """Equally long lists of numbers that cannot be the numbers of features."""
    if len(set(map(len, rows))) > 1 or any(isinstance(cell, str) for cell in cells):
        return False
    repeats = sum(len(set(row)) < len(row) for row in rows)
    return 2 * repeats > len(rows) or any(not isinstance(c, int) or c < 0 for c in cells)


def pivot(table: Table, rows: Array, features: Array, values: Array, amount: str = "") -> None:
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
    fitted = table.options.fitted.tables.values() if table.options.fitted else ()
    known = max(fitted, key=lambda own: table.names.isin(own.fitted).sum(), default=TableReading())
    unlisted = table.options.unlisted or known.flags.get("unlisted")
    if unlisted == "missing" and table.names.isin(known.fitted).any():
        table.columns = table.columns.append(pd.Index(known.fitted).difference(table.columns))
    shape = (len(table.ids), len(table.columns))
    table.listed = not amount or (
        unlisted == "zero"
        if unlisted
        else _leaves_out_zeros(table, values, shape[0] * shape[1], amount)
    )
    if table.listed and not np.isnan(values).any():
        table.values = csr_array((values, where), shape=shape)
    else:  # Only a dense view can have missing cells.
        check_fits(shape[0] * shape[1] * BYTES_PER_CELL, table)
        table.values = np.full(shape, 0.0 if table.listed else np.nan)
        table.values[where] = values


def _leaves_out_zeros(table: Table, values: Array, n_pairs: int, amount: str) -> bool:
    """Whether a pair that is not listed is 0, as among counts, or was not measured."""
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
