"""Moved."""

from typing import Any

from nearkin.ingest.columns import column_type, vectorizer
from nearkin.ingest.columns.column_type import MAX_LEVELS as MAX_LEVELS  # SHIM
from nearkin.ingest.columns.vectorizer import bookkeeping as bookkeeping  # SHIM


def decide(name: str, cells: Any, asked: Any, decimal: Any, place: str) -> Any:  # SHIM
    table = place.removesuffix(f", column {cells.name!r}")
    return vectorizer.decide(column_type.Cells(cells, decimal, table, asked))
