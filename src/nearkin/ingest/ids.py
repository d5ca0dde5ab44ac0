"""Which column of a table holds the ids: by its name, by its cells, or by the other tables."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.ingest.columns.categorical import find_separator
from nearkin.ingest.columns.dates import is_date, is_duration
from nearkin.ingest.columns.numeric import vector_width
from nearkin.ingest.columns.parsing import (
    as_ids,
    as_names,
    has_digit,
    is_word,
    mostly,
    text_positions,
)
from nearkin.ingest.columns.text import is_prose
from nearkin.ingest.names import ends_in_id, is_unnamed, numbered_names, suggest, suggests

LOOKED_AT = 1000  # Rows.
SURELY_DISTINCT = 20  # Among fewer rows, measurements too may all differ.
MOSTLY = 0.7  # Ids with a few duplicates are to be refused, and not taken for something else.
FEW_SHARED = 3  # Tables with more columns in common measure the same features.
TRIED_COLUMNS = 50  # The most that are compared with the ids of other tables.
NARROW = 3  # A table of so few columns may be a long one, whose genes repeat.
PROBES_PER_GENE = 3  # Symbols that repeat more often on average are categories.
FEW_CELLS = 3  # So few are distinct, or consecutive, by chance.
FEW_TEXTS = 5  # Too few to tell prose from names.
CODE_DIGITS = 6  # Numbers of one length, this or more, are codes.
CROWDED = 10  # n numbers that span under n² / CROWDED would seldom all differ by chance.

_NO_MEASUREMENT = re.compile(r"0\d+|\d{16,}")  # With a leading zero, or too long for a float.
_WORD = re.compile(r"[^\W\d_][^ @;]*")  # As opposed to a sentence, an address or a date.


def own_column(frame: pd.DataFrame) -> Any:
    """The name of a DataFrame's column of ids. Unlike a file's, it must be mostly distinct."""
    n_numberings = count_row_numbers(frame)
    rest = frame.iloc[:LOOKED_AT, n_numberings:]
    if rest.shape[1] > 1 and frame.columns.is_unique:
        position = distinct_column(rest) if (named := named_column(rest)) is None else named
        cells = () if position is None else _filled(rest, position)
        if _are_distinct(cells) and not _has_decimals(cells):
            return rest.columns[position]
    return frame.columns[n_numberings - 1] if n_numberings else None


def named_column(frame: pd.DataFrame, is_turned: bool = False) -> int | None:
    """The position of the column that is named like ids."""
    first = str(frame.columns[0])
    is_named = suggests(first, "first") or ends_in_id(first)
    if is_turned:
        return 0 if is_named or _heads_features(frame) else None
    offered = np.flatnonzero(suggest(frame.columns, "id")).tolist()
    if is_named:  # It comes before the others, unless it only counts the rows.
        offered.insert(len(offered) if _is_counter(frame, 0) else 0, 0)
    # A patient may have several samples.
    best = max(offered, key=lambda position: _is_unique(_filled(frame, position)), default=None)
    lists_genes = suggests(first, "gene", "molecule") and _are_symbols(frame)
    return 0 if best and lists_genes and _is_counter(frame, best) else best


def distinct_column(frame: pd.DataFrame, are_expected: bool = False) -> int | None:
    """The position of the column whose cells look like ids."""
    name = str(frame.columns[0])
    first = _filled(frame, 0)
    if mostly(is_word, first):
        is_wide = frame.shape[1] > NARROW and suggests(name, "gene")
        if (_are_distinct(first) and _are_names(name, first)) or (is_wide and _are_symbols(frame)):
            return 0
    elif len(first) and frame.dtypes.iloc[0].kind != "f":
        are_expected = are_expected or suggests(name, "feature", "gene")
        if _are_numbers_that_name(first, _filled(frame, 1), are_expected):
            return 0
    return _only_codes(frame)


def matching_column(frame: pd.DataFrame, sides: Sequence[pd.Index]) -> Any:
    """The name of a column of distinct cells that are mostly the ids of another table."""
    is_named = suggest(frame.columns, "id") | frame.columns.isin([side.name for side in sides])
    positions = [*np.flatnonzero(is_named), *text_positions(frame)]
    if frame.size and frame.dtypes.iloc[0].kind in "iu" and len(frame) >= SURELY_DISTINCT:
        positions.append(0)
    texts = list(map(as_ids, sides))
    for position in positions[:TRIED_COLUMNS]:
        ids = pd.Index(as_ids(frame.iloc[:, position]))
        is_key = ids.is_unique and "" not in ids
        if is_key and any(2 * ids.isin(side).sum() > min(len(ids), len(side)) for side in texts):
            return frame.columns[position]
    return None


def shared_column(frames: Sequence[pd.DataFrame]) -> Any:
    """Among tables without ids, a column that has mostly the same distinct cells in each."""
    names = reduce(pd.Index.intersection, (frame.columns for frame in frames))
    for name in names if len(names) <= FEW_SHARED else names[:1]:
        side = pd.Index(as_ids(frames[0][[name]].iloc[:, 0]), name=name)
        may_name = len(side) >= SURELY_DISTINCT and not _has_decimals(side)
        if may_name and all(matching_column(frame[[name]], [side]) for frame in frames):
            return name
    return None


def count_row_numbers(frame: pd.DataFrame) -> int:
    """How many first columns only number the rows. R and pandas add one each time they save."""
    for position, name in enumerate(map(str, frame.columns)):
        cells = _filled(frame, position)
        # A column called X may also be a measurement.
        may_number = not name.startswith("X") or list(cells) == numbered_names(len(cells))
        if not (is_unnamed(name) and _are_digits(cells) and may_number):
            return position
    return 0


def has_ids(frame: pd.DataFrame) -> bool:
    """Whether some column names the rows, to judge by its header or its words."""
    named = 0 if suggests(frame.columns[0], "gene") else named_column(frame)
    return _only_codes(frame) is not None if named is None else _are_distinct(_filled(frame, named))


def _filled(frame: pd.DataFrame, position: int) -> Array:
    """The first cells of a column, as text, without the empty ones."""
    cells = as_names(frame.iloc[:LOOKED_AT, position])
    return cells[cells != ""]


def _has_decimals(cells: Any) -> bool:
    return any("." in cell and not is_word(cell) for cell in cells)


def _are_digits(cells: Any) -> bool:
    return all(map(str.isdecimal, cells))


def _is_counter(frame: pd.DataFrame, position: int) -> bool:
    return suggests(frame.columns[position], "counter") and _are_digits(_filled(frame, position))


def _is_unique(cells: Array) -> bool:
    return len(set(cells)) == len(cells)


def _are_distinct(cells: Any) -> bool:
    return len(set(cells)) > MOSTLY * len(cells)


def _are_names(name: str, cells: Array) -> bool:
    """As opposed to prose, lists and dates. Dates in order do name the rows, of a time series."""
    if is_date(cells[0]) or is_duration(cells[0]):
        return _is_unique(cells) and list(cells) == sorted(cells)
    are_texts = len(cells) > FEW_TEXTS and is_prose(name, cells)
    return not (are_texts or vector_width(cells) or find_separator(cells))


def _are_symbols(frame: pd.DataFrame) -> bool:
    """Whether the first column is words, of which some may repeat, as with probes of a gene."""
    cells = _filled(frame, 0)
    return mostly(is_word, cells) and PROBES_PER_GENE * len(set(cells)) > len(cells)


def _heads_features(frame: pd.DataFrame) -> bool:
    """Whether the first column of a transposed table is named unlike the samples beside it."""
    first, second = (has_digit(name) for name in frame.columns[:2])
    is_unlike = second and not first and _are_digits(_filled(frame, 0))
    return is_unlike or suggests(frame.columns[0], "feature", "gene")


def _only_codes(frame: pd.DataFrame) -> int | None:
    codes = [position for position in text_positions(frame) if _are_codes(_filled(frame, position))]
    return int(codes[0]) if len(codes) == 1 else None


def _are_codes(cells: Array) -> bool:
    are_words = len(list(filter(_WORD.fullmatch, cells))) > MOSTLY * len(cells)
    return are_words and len(set(cells)) == len(cells) > FEW_CELLS


def _are_numbers_that_name(cells: Array, beside: Array, are_expected: bool) -> bool:
    if any(map(_NO_MEASUREMENT.fullmatch, cells)):
        return _are_distinct(cells)
    digits = list(filterfalse(is_word, cells))
    if not (_is_unique(cells) and _are_digits(digits)):
        return False
    numbers = list(map(int, digits))
    span = max(numbers) - min(numbers) + 1
    if are_expected or span == len(numbers) > FEW_CELLS:
        return True
    # Incomes too may all differ, but not when crowded, in order, or all of one great length.
    is_no_chance = len(numbers) ** 2 > CROWDED * span or numbers == sorted(numbers)
    is_no_chance |= min(map(len, digits)) == max(map(len, digits)) >= CODE_DIGITS
    are_counts = _are_digits(beside) and _are_distinct(beside)
    return len(cells) >= SURELY_DISTINCT and is_no_chance and not are_counts
