"""Frames that carry their ids in a column, as they do straight from `read_csv` or in Polars."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from nearkin.data.frames import is_numbering

_SAMPLE = "sample|patient|subject|cell|node|vertex|barcode|donor|individual|participant|specimen"
_ID_NAME = re.compile(rf"(?i)id|({_SAMPLE})[\W_]*(id|name)|barcode|Unnamed: 0")
_ID_ENDING = re.compile(rf"(?i:.*[\W_]id|{_SAMPLE})|.*[a-z]I[dD]")
MOSTLY = 0.7  # Ids with a few duplicates are to be refused, and not taken for something else.


def id_columns(frames: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """By view, the column that names the samples, where the index does not."""
    unnamed = {name: frame for name, frame in frames.items() if _lacks_ids(frame.index)}
    if len(unnamed) > 1:
        first, *others = unnamed.values()
        shared = [c for c in first.columns if all(c in other.columns for other in others)]
        shared.sort(key=lambda column: not _ID_NAME.fullmatch(str(column)))
        for column in shared:
            if _is_key([frame[column] for frame in unnamed.values()], str(column)):
                return dict.fromkeys(unnamed, column)
    found = {name: _own_id_column(frame) for name, frame in unnamed.items()}
    return {name: column for name, column in found.items() if column is not None}


def can_join_on(columns: list[pd.Index], others: list[pd.Index], nodes: pd.Index | None) -> bool:
    """Whether the id columns name the same samples as the other frames' indexes and the graph.

    A frame that only numbers its rows can still go by position, unless rows were taken from it.
    """
    first = columns[0]
    if nodes is not None and not (all if is_numbering(nodes) else any)(first.isin(nodes)):
        return False
    if any(
        _lacks_ids(ids) and not (is_numbering(ids) and len(ids) == len(first)) for ids in others
    ):
        return False
    named = [*columns, *(ids for ids in others if not _lacks_ids(ids))]
    return len(named) == 1 or all(
        any(ids.isin(other).any() for other in named if other is not ids) for ids in named
    )


def _lacks_ids(index: pd.Index) -> bool:
    return index.name is None and index.dtype.kind == "i"


def _own_id_column(frame: pd.DataFrame) -> Any:
    named = (column for column in frame.columns if _ID_NAME.fullmatch(str(column)))
    return next((c for c in named if _may_name(frame[c]) and frame[c].is_unique), None)


def _is_key(copies: list[Any], name: str) -> bool:
    """Whether a column that every frame has tells their rows apart."""
    is_named = _ID_NAME.fullmatch(name) or _ID_ENDING.fullmatch(name)
    if not (is_named or getattr(copies[0], "dtype", None) in (object, "string", "str")):
        return False
    if not all(map(_may_name, copies)):
        return False
    if all(cells.is_unique for cells in copies):
        return bool(is_named) or len(copies[0]) >= 20  # Among fewer, a category too may all differ.
    is_reordered = not all(cells.equals(copies[0]) for cells in copies)
    return bool(is_named) and is_reordered and all(c.nunique() > MOSTLY * len(c) for c in copies)


def _may_name(cells: Any) -> bool:
    if not isinstance(cells, pd.Series) or cells.isna().any():
        return False
    return cells.dtype.kind in "iuO" or (cells.dtype.kind == "f" and not (cells % 1).any())
