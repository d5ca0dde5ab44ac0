"""JSON that gives each id its features."""

import json
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import as_names
from nearkin.ingest.inference.long import pivot
from nearkin.ingest.source import BYTES_PER_BYTE, Source, check_fits
from nearkin.ingest.table import Table


def load_json(source: Source) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            repeated = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]
            raise InputError(f"{source}: duplicate ids: {listing(repeated)}. Merge or rename them.")
        return mapping

    check_fits(BYTES_PER_BYTE * source.size(), source)
    with source.open() as stream:
        samples = json.load(stream, object_pairs_hook=without_repeats)
    if not (isinstance(samples, dict) and samples and all(map(_is_flat, samples.values()))):
        raise InputError(
            f'{source} must give each id its features, as in {{"a": [3, 17], "b": [5]}} or '
            '{"a": {"age": 41}}. Save anything else as a table or an edge list.'
        )
    return samples


def from_lists(samples: dict[str, Any], source: Source) -> list[Table]:
    """Each id with values by feature, a list of values, or a list of the features it has."""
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


def _is_flat(row: Any) -> bool:
    cells = row.values() if isinstance(row, dict) else row
    return isinstance(row, list | dict) and not any(isinstance(c, list | dict) for c in cells)


def _are_vectors(rows: list[Any], cells: list[Any]) -> bool:
    """Equally long lists of numbers that cannot be the numbers of features."""
    if len(set(map(len, rows))) > 1 or any(isinstance(cell, str) for cell in cells):
        return False
    repeats = sum(len(set(row)) < len(row) for row in rows)
    return 2 * repeats > len(rows) or any(not isinstance(c, int) or c < 0 for c in cells)
