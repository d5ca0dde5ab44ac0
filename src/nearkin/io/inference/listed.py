"""Features listed sample by sample: JSON, and long tables of id, feature and value."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.io.cells import as_ids, as_names, checked_numbers
from nearkin.io.inference.names import suggests
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits
from nearkin.io.table import Table


def from_lists(samples: dict[str, Any], source: Source) -> list[Table]:
    """Each id with a list of the features it has, a list of values, or values by feature."""
    rows, ids = list(samples.values()), pd.Index(as_names(list(samples)))
    if all(isinstance(row, dict) for row in rows):
        frame = pd.DataFrame(rows).sort_index(axis=1)  # The order of keys means nothing in JSON.
        return [Table(source, frame, ids, frame.columns)]
    cells = [cell for row in rows for cell in row]
    if _are_vectors(rows, cells):
        source.note(f"each list is read as a row of {len(rows[0])} values.")
        return [Table(source, np.array(rows, dtype=float), ids)]
    if any(cell is None or isinstance(cell, float) for cell in cells):
        raise InputError(
            f"{source}: its lists hold null or decimals, so they are rows of values, but differ in "
            "length. Make them equally long, or list only the names or numbers of features."
        )
    source.note("each list names the features that its id has.")
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    return [_listed(source, ids, owners, as_names(cells), np.ones(len(cells)))]


def is_long(frame: pd.DataFrame) -> bool:
    names = frame.columns
    if len(names) not in (2, 3):
        return False
    is_named = suggests(names[1], "feature") or (len(names) == 3 and suggests(names[2], "amount"))
    if not is_named:
        return False
    names_features = suggests(names[1], "feature") or _is_turned(names)
    surely = len(names) == 3 and names_features and suggests(names[2], "amount")
    ids = frame.iloc[:, 0]
    return surely or 3 * ids.nunique() <= 2 * len(ids)


def from_long(table: Table) -> Table:
    frame = table.values
    owners, features = as_ids(frame.iloc[:, 0]), as_ids(frame.iloc[:, 1])
    if _is_turned(frame.columns):
        owners, features = features, owners
    values = np.ones(len(frame))
    if frame.shape[1] == 3:
        values = checked_numbers(frame.iloc[:, 2], table.decimal, str(table))
    if (halves := (owners == "") != (features == "")).any():
        raise InputError(
            f"{table}, row {halves.argmax() + 1} of the data: the id or the feature is empty. "
            "Fill it in, or remove the row."
        )
    filled = owners != ""
    rows, ids = pd.factorize(owners[filled])
    table.note("read as rows of id, feature and value. Pairs not listed are 0.")
    return _listed(table.source, pd.Index(ids), rows, features[filled], values[filled])


def _is_turned(names: pd.Index) -> bool:
    return suggests(names[0], "feature", "gene") and suggests(names[1], "samples")


def _are_vectors(rows: list[Any], cells: list[Any]) -> bool:
    """Equally long lists of numbers that cannot be the numbers of features."""
    if len(set(map(len, rows))) > 1 or any(isinstance(cell, str) for cell in cells):
        return False
    repeats = sum(len(set(row)) < len(row) for row in rows)
    return 2 * repeats > len(rows) or any(not isinstance(c, int) or c < 0 for c in cells)


def _listed(source: Source, ids: pd.Index, rows: Array, features: Array, values: Array) -> Table:
    # Shorter names first, which puts numbers in their order.
    columns = pd.Index(sorted(set(features), key=lambda feature: (len(feature), feature)))
    cells = pd.DataFrame({"row": rows, "column": columns.get_indexer(features), "value": values})
    cells = cells.drop_duplicates()
    if (repeats := cells.duplicated(["row", "column"])).any():
        row, column = cells.loc[repeats.idxmax(), ["row", "column"]].astype(int)
        raise InputError(
            f"{source}: {ids[row]!r} has two different values for {columns[column]!r}. Keep one."
        )
    where = (cells["row"].to_numpy(), cells["column"].to_numpy())
    matrix = csr_array((cells["value"].to_numpy(), where), shape=(len(ids), len(columns)))
    if np.isnan(values).any():  # Only a dense view can have missing cells.
        check_fits(len(ids) * len(columns) * BYTES_PER_CELL, source)
        matrix = matrix.toarray()
    return Table(source, matrix, ids, columns, listed=True)
