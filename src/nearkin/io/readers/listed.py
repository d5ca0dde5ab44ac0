"""Features listed sample by sample: JSON, and long tables of id, feature and value."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.readers import files
from nearkin.io.readers.cells import as_ids, as_names, checked_numbers
from nearkin.io.readers.contents import Block, Contents, Table
from nearkin.io.readers.names import suggests
from nearkin.io.readers.options import ReadOptions


def read_json(path: Path, options: ReadOptions, as_graph: bool) -> Contents:
    """Each id with a list of the features it has, a list of values, or values by feature."""
    files.check_fits(20 * files.unpacked_size(path), path)
    with files.open_bytes(path) as stream:
        samples = json.load(stream, object_pairs_hook=lambda pairs: _without_repeats(pairs, path))
    rows = list(samples.values()) if isinstance(samples, dict) else []
    if not rows or not all(map(_is_flat, rows)):
        raise InputError(
            f'{path} must give each id its features, as in {{"a": [3, 17], "b": [5]}} or '
            '{"a": {"age": 41}}. Save anything else as a table or an edge list.'
        )
    name, place, ids = files.name_of(path), str(path), pd.Index(as_names(list(samples)))
    if all(isinstance(row, dict) for row in rows):
        frame = pd.DataFrame(rows).sort_index(axis=1)  # The order of keys means nothing in JSON.
        return Contents([Block(name, place, frame, ids, frame.columns, decimal=".", oriented=True)])
    cells = [cell for row in rows for cell in row]
    if _are_vectors(rows, cells):
        values = np.array(rows, dtype=float)
        note = f"{path}: each list is read as a row of {values.shape[1]} values."
        return Contents([Block(name, place, values, ids, oriented=True)], notes=[note])
    if any(cell is None or isinstance(cell, float) for cell in cells):
        raise InputError(
            f"{path}: its lists hold null or decimals, so they are rows of values, but they differ "
            "in length. Make them equally long, or list only the names or numbers of features."
        )
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    block = _listed_block(name, place, ids, owners, as_names(cells), np.ones(len(cells)))
    return Contents([block], notes=[f"{path}: each list names the features that its id has."])


def is_long(table: Table) -> bool:
    names = table.frame.columns
    if not table.has_header or len(names) not in (2, 3):
        return False
    is_named = suggests(names[1], "feature") or (len(names) == 3 and suggests(names[2], "amount"))
    if not is_named:
        return False
    names_features = suggests(names[1], "feature") or _is_turned(names)
    surely = len(names) == 3 and names_features and suggests(names[2], "amount")
    ids = table.frame.iloc[:, 0]
    return surely or 3 * ids.nunique() <= 2 * len(ids)


def long_block(table: Table, name: str) -> Block:
    frame = table.frame
    owners, features = as_ids(frame.iloc[:, 0]), as_ids(frame.iloc[:, 1])
    if _is_turned(frame.columns):
        owners, features = features, owners
    values = np.ones(len(frame))
    if frame.shape[1] == 3:
        values = checked_numbers(frame.iloc[:, 2], table.decimal, table.place)
    for row in np.flatnonzero((owners == "") != (features == ""))[:1]:
        raise InputError(
            f"{table.place}, row {row + 1} of the data: the id or the feature is empty. "
            "Fill it in, or remove the row."
        )
    filled = owners != ""
    rows, ids = pd.factorize(owners[filled])
    return _listed_block(name, table.place, pd.Index(ids), rows, features[filled], values[filled])


def _is_turned(names: pd.Index) -> bool:
    return suggests(names[0], "feature", "gene") and suggests(names[1], "samples")


def _without_repeats(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise InputError(f"{path}: duplicate ids: {listing(repeated)}. Merge or rename them.")
    return mapping


def _is_flat(row: Any) -> bool:
    cells = row.values() if isinstance(row, dict) else row
    return isinstance(row, list | dict) and not any(isinstance(c, list | dict) for c in cells)


def _are_vectors(rows: list[Any], cells: list[Any]) -> bool:
    """Equally long lists of numbers that cannot be the numbers of features."""
    if len(set(map(len, rows))) > 1 or any(isinstance(cell, str) for cell in cells):
        return False
    repeats = sum(len(set(row)) < len(row) for row in rows)
    return 2 * repeats > len(rows) or any(not isinstance(c, int) or c < 0 for c in cells)


def _listed_block(
    name: str, place: str, ids: pd.Index, rows: Array, features: Array, values: Array
) -> Block:
    # Shorter names first, which puts numbers in their order.
    columns = pd.Index(sorted(set(features), key=lambda feature: (len(feature), feature)))
    cells = pd.DataFrame({"row": rows, "column": columns.get_indexer(features), "value": values})
    cells = cells.drop_duplicates()
    for row, column, _ in cells[cells.duplicated(["row", "column"])].itertuples(index=False):
        raise InputError(
            f"{place}: id {ids[row]!r} has two different values for {columns[column]!r}. Keep one."
        )
    where = (cells["row"].to_numpy(), cells["column"].to_numpy())
    matrix = csr_array((cells["value"].to_numpy(), where), shape=(len(ids), len(columns)))
    if np.isnan(values).any():  # Only a dense view can have missing cells.
        files.check_fits(len(ids) * len(columns) * files.BYTES_PER_CELL, place)
        matrix = matrix.toarray()
    return Block(name, place, matrix, ids, columns, oriented=True, listed=True)
