"""Frames that carry their ids in a column, as they do straight from `read_csv` or in Polars."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from nearkin.data.frames import is_numbering

_SAMPLE = "sample|patient|subject|cell|node|vertex|barcode|donor|individual|participant|specimen"
_ID_NAME = re.compile(rf"(?i)id|({_SAMPLE})[\W_]*(id|name)|barcode|Unnamed: 0")
_ID_ENDING = re.compile(rf"(?i:.*[\W_]id|{_SAMPLE})|.*[a-z]I[dD]")
MOSTLY = 0.7  # Ids with a few duplicates are to be refused, and not taken for something else.
SURELY_DISTINCT = 20  # Among fewer rows, categories and measurements too may all differ.
FEW_SHARED = 3  # Frames with more columns in common measure the same features.


def id_columns(frames: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """By view, the column that names the samples, where the index does not.

    It is one whose values the other frames have too, or else one that is named like ids.
    """
    unnamed = {name: frame for name, frame in frames.items() if _lacks_ids(frame.index)}
    if not unnamed:
        return {}
    names = ({c for c in frame.columns if isinstance(c, str)} for frame in unnamed.values())
    shared = set.intersection(*names)
    if len(unnamed) == 1 or len(shared) > FEW_SHARED:
        shared = set()
    offered = {name: _candidates(frame, shared) for name, frame in unnamed.items()}
    indexes = [frame.index for name, frame in frames.items() if name not in unnamed]
    for lead in [*indexes, *next(iter(offered.values()))] if len(frames) > 1 else ():
        keys = {name: _overlapping(columns, lead) for name, columns in offered.items()}
        found = [cells for cells in keys.values() if cells is not None]
        if len(found) == len(keys) and _are_keys(found, lead):
            return dict(zip(keys, (cells.name for cells in found), strict=True))
    named = {
        name: [c.name for c in columns if _ID_NAME.fullmatch(str(c.name)) and _is_whole(c)]
        for name, columns in offered.items()
    }
    return {name: columns[0] for name, columns in named.items() if columns}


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


def _candidates(frame: pd.DataFrame, shared: set[Any]) -> list[pd.Series]:
    """The columns whose values mostly differ, likeliest first. Row numbers come last."""
    found = []
    for position, (name, dtype) in enumerate(frame.dtypes.items()):
        is_named = _is_named(name)
        if is_named or dtype.kind == "O" or (dtype.kind in "iu" and name in shared):
            cells = frame.iloc[:, position]
            if _may_name(cells.dropna()) and cells.nunique() > MOSTLY * len(cells):
                found.append(cells)
    return sorted(
        found, key=lambda c: (c.name == "Unnamed: 0", not _ID_NAME.fullmatch(str(c.name)))
    )


def _is_named(name: Any) -> bool:
    return bool(_ID_NAME.fullmatch(str(name)) or _ID_ENDING.fullmatch(str(name)))


def _may_name(cells: pd.Series) -> bool:
    kind = infer_dtype(cells)
    return kind in ("string", "integer", "categorical") or (
        kind == "floating" and not any(cells % 1)
    )


def _is_whole(cells: pd.Series) -> bool:
    return cells.is_unique and not cells.hasnans


def _overlapping(columns: list[pd.Series], lead: Any) -> pd.Series | None:
    """A column of the same name needs one value in common, and any other half of them."""
    for cells in sorted(columns, key=lambda cells: cells.name != lead.name):
        needed = (
            1
            if cells.name == lead.name and _is_named(lead.name)
            else min(len(cells), len(lead)) / 2
        )
        if cells.isin(lead).sum() >= needed:
            return cells
    return None


def _are_keys(columns: list[pd.Series], lead: Any) -> bool:
    """Rows that already agree need no key, so then nothing doubtful is taken for one."""
    is_reordered = not all(np.array_equal(cells, lead) for cells in columns)
    is_whole = all(map(_is_whole, columns))
    if any(_is_named(cells.name) for cells in columns):
        return is_whole or is_reordered
    is_text = infer_dtype(columns[0]) == "string"
    return is_whole and len(lead) >= SURELY_DISTINCT and (is_text or is_reordered)
