"""Moved."""

from typing import Any

from nearkin.ingest.columns import column_type, numeric
from nearkin.ingest.columns.vectorizer import as_floats as as_floats  # SHIM


def as_numbers(cells: Any, column: Any, decimal: Any, place: str) -> Any:  # SHIM
    table = place.removesuffix(f", column {cells.name!r}")
    return numeric.Numbers().encode(column_type.Cells(cells, decimal, table), column)[:, 0]
