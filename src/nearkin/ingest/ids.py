"""Which column of a table holds the ids: by its name, by its cells, or by the other tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError, listing
from nearkin.data.reading import TableReading
from nearkin.ingest.columns.categorical import find_separator
from nearkin.ingest.columns.dates import is_date, is_duration
from nearkin.ingest.columns.numeric import vector_width
from nearkin.ingest.columns.parsing import as_ids, as_names, has_digit, is_word, text_positions
from nearkin.ingest.columns.text import is_prose
from nearkin.ingest.containers import is_anndata
from nearkin.ingest.names import ends_in_id, is_numbering, is_unnamed, lacks_ids, suggest, suggests

LOOKED_AT = 1000  # Rows.
SURELY_DISTINCT = 20  # Among fewer rows, measurements too may all differ.
MOSTLY = 0.7  # Ids with a few duplicates are to be refused, and not taken for something else.
FEW_SHARED = 3  # Tables with more columns in common measure the same features.
TRIED_COLUMNS = 50  # The most that are compared with the ids of other tables.
NARROW = 3  # A table of so few columns may be a long one, whose genes repeat.
PROBES_PER_GENE = 3  # Symbols that repeat more often on average are categories.
FEW_CELLS = 3  # So few are distinct, or consecutive, by chance.
FEW_TEXTS = 5  # Too few to tell prose from names.
FLOAT_DIGITS = 15  # A longer number does not fit a float, and so is no measurement.
CODE_DIGITS = 6  # Numbers of one length, this or more, are codes.
CROWDED = 10  # n numbers that span under n² / CROWDED would seldom all differ by chance.


def id_columns(tables: Mapping[str, Any], fitted: Mapping[str, TableReading]) -> dict[str, Any]:
    """By frame, the column that names the samples, where the index does not.

    For new samples, `fitted` has by the same names what the fit decided, which comes first.
    """
    frames = {name: table for name, table in tables.items() if isinstance(table, pd.DataFrame)}
    unnamed = {
        n: f for n, f in frames.items() if lacks_ids(f.index) and f.columns.dtype.kind == "O"
    }
    keys = {name: _own_key(frame) for name, frame in unnamed.items()}
    if len(frames) > 1 and unnamed:
        if len(unnamed) == len(frames) and all(key is None for key in keys.values()):
            keys = dict.fromkeys(keys, shared_column(list(unnamed.values())))
        ids = {name: frame.index for name, frame in frames.items() if name not in unnamed}
        ids |= {name: pd.Index(frames[name][key]) for name, key in keys.items() if key is not None}
        for name, frame in unnamed.items():
            sides = [side for other, side in ids.items() if other != name]
            if sides and not (name in ids and any(ids[name].isin(side).any() for side in sides)):
                position = matching_column(frame, [pd.Index(as_ids(s), name=s.name) for s in sides])
                keys[name] = keys[name] if position is None else frame.columns[position]
    for name, decided in fitted.items():
        if name in unnamed and decided.id_column in frames[name]:
            keys[name] = decided.id_column
        elif str(keys.get(name)) in decided.fitted:
            keys[name] = None
    return {name: key for name, key in keys.items() if key is not None}


def row_ids(
    tables: Mapping[str, Any],
    keys: Mapping[str, Any],
    nodes: pd.Index | None,
    notes: list[str],
    are_proven: bool = False,
) -> tuple[dict[str, pd.Index | None], bool]:
    """Each table's ids, or None if it goes by position, and whether the id columns serve.

    They do if they name the same samples as the other tables and the graph's `nodes`.
    """
    ids = {name: _index(table) for name, table in tables.items()}
    if not keys:
        return ids, False
    columns = {name: pd.Index(tables[name][key]) for name, key in keys.items()}
    others = [own for name, own in ids.items() if own is not None and name not in keys]
    first = next(iter(columns.values()))
    names = listing(dict.fromkeys(keys.values()))
    if len(tables) == 1 and nodes is None and (first.has_duplicates or first.hasnans):
        notes.append(f"The ids in {names} repeat or have gaps, so the index names the rows.")
        return ids, False
    if not _can_join(list(columns.values()), others, nodes, are_proven):
        notes.append(
            f"The ids in {names} do not match those of the other views or the graph, so they are "
            "left out and rows are joined by their index. To choose the ids, use set_index."
        )
        return ids, False
    for name, own in columns.items():
        if own.hasnans:
            raise InputError(
                f"View {name!r}: some rows have no id in {keys[name]!r}. Give them one."
            )
    numbered = [name for name, own in ids.items() if own is not None and is_numbering(own)]
    return ids | dict.fromkeys(numbered) | columns, True


def named_column(frame: pd.DataFrame, is_turned: bool = False) -> int | None:
    """The position of the column that is named like ids."""
    first = str(frame.columns[0])
    # A patient may have several samples.
    offered = np.flatnonzero(suggest(frame.columns, "id")).tolist()
    named = max(offered, key=lambda position: _is_unique(_filled(frame, position)), default=None)
    if is_turned and _heads_features(frame):
        return 0
    if named and suggests(first, "gene", "molecule") and _are_symbols(frame):
        is_counter = suggests(frame.columns[named], "counter")
        return 0 if is_counter and _are_digits(_filled(frame, named)) else named
    if not (suggests(first, "first") or ends_in_id(first)):
        return None if is_turned else named
    # Of two id columns the first counts, unless it only numbers the rows or repeats itself.
    cells = _filled(frame, 0)
    is_counter = suggests(first, "counter") and _are_digits(cells)
    if not named or is_turned:
        return 0
    is_finer = not _is_unique(cells) and _is_unique(_filled(frame, named))
    return named if is_counter or is_finer or not _are_distinct(cells) else 0


def distinct_column(frame: pd.DataFrame, are_expected: bool = False) -> int | None:
    """The position of the column whose cells look like ids."""
    name = str(frame.columns[0])
    first = _filled(frame, 0)
    if _are_mostly_words(first):
        is_wide = frame.shape[1] > NARROW and suggests(name, "gene")
        if (_are_distinct(first) and _are_names(name, first)) or (is_wide and _are_symbols(frame)):
            return 0
    elif len(first) and frame.dtypes.iloc[0].kind != "f":
        are_expected = are_expected or suggests(name, "feature", "gene")
        if _are_numbers_that_name(first, _filled(frame, 1), are_expected):
            return 0
    return _only_codes(frame)


def matching_column(frame: pd.DataFrame, sides: Sequence[pd.Index]) -> int | None:
    """The position of a column of distinct cells that are mostly the ids of another table."""
    named = suggest(frame.columns, "id") | frame.columns.isin([side.name for side in sides])
    positions = [*np.flatnonzero(named), *text_positions(frame)]
    if frame.dtypes.iloc[0].kind in "iu" and len(frame) >= SURELY_DISTINCT:
        positions.append(0)
    for position in positions[:TRIED_COLUMNS]:
        ids = pd.Index(as_ids(frame.iloc[:, position]))
        is_key = ids.is_unique and "" not in ids
        if is_key and any(2 * ids.isin(side).sum() > min(len(ids), len(side)) for side in sides):
            return int(position)
    return None


def shared_column(frames: Sequence[pd.DataFrame]) -> Any:
    """Among tables without ids, a column that has mostly the same distinct cells in each."""
    names = [name for name in frames[0] if all(name in frame for frame in frames[1:])]
    for name in names if len(names) <= FEW_SHARED else names[:1]:
        first, *others = (frame[name] for frame in frames)
        if first.ndim == 1 and first.dtype.kind in "iuO" and len(first) >= SURELY_DISTINCT:
            side = pd.Index(as_ids(first), name=name)
            is_key = side.is_unique and not _has_decimals(side)
            if is_key and all(matching_column(o.to_frame(), [side]) == 0 for o in others):
                return name
    return None


def count_row_numbers(frame: pd.DataFrame) -> int:
    """How many first columns only number the rows. R and pandas add one each time they save."""
    for position, name in enumerate(map(str, frame.columns)):
        cells = _filled(frame, position)
        if not (is_unnamed(name) and all(map(str.isdecimal, cells))):
            return position
        if name.startswith("X") and list(map(int, cells)) != list(range(1, len(cells) + 1)):
            return position
    return 0


def has_ids(frame: pd.DataFrame) -> bool:
    """Whether some column names the rows, to judge by its header or its words."""
    named = 0 if suggests(frame.columns[0], "gene") else named_column(frame)
    return _only_codes(frame) is not None if named is None else _are_distinct(_filled(frame, named))


def _index(table: Any) -> pd.Index | None:
    if is_anndata(table):
        return table.obs_names
    return table.index if isinstance(table, pd.DataFrame) else None


def _can_join(
    columns: list[pd.Index], others: list[pd.Index], nodes: Any, are_proven: bool
) -> bool:
    """A frame that only numbers its rows can still go by position, unless it has lost some."""
    first = columns[0]
    if nodes is not None:
        are_nodes = first.isin(nodes)
        if not (are_nodes.all() if is_numbering(nodes) else are_nodes.any()):
            return False
    if any(lacks_ids(ids) and not (is_numbering(ids) and len(ids) == len(first)) for ids in others):
        return False
    named = [*columns, *(ids for ids in others if not lacks_ids(ids))]
    is_met = (any(ids.isin(other).any() for other in named if other is not ids) for ids in named)
    return are_proven or len(named) == 1 or all(is_met)


def _own_key(frame: pd.DataFrame) -> Any:
    """As for a file, except that a column in which most cells repeat is no claim to be ids."""
    n_numberings = count_row_numbers(frame) if frame.size else 0
    rest = frame.iloc[:LOOKED_AT]
    rest = rest.iloc[:, n_numberings:] if n_numberings else rest
    position = None
    if rest.shape[1] > 1 and len(rest):
        position = distinct_column(rest) if (named := named_column(rest)) is None else named
    if position is not None and frame.columns.is_unique:
        cells = _filled(rest, position)
        if _are_distinct(cells) and not _has_decimals(cells):
            return rest.columns[position]
    return frame.columns[n_numberings - 1] if n_numberings else None


def _filled(frame: pd.DataFrame, position: int) -> Array:
    """The first cells of a column, as text, without the empty ones."""
    cells = as_names(frame.iloc[:LOOKED_AT, position])
    return cells[cells != ""]


def _has_decimals(cells: Any) -> bool:
    return any("." in cell and not is_word(cell) for cell in cells)


def _are_mostly_words(cells: Array) -> bool:
    return 2 * sum(map(is_word, cells)) > len(cells)


def _are_digits(cells: Array) -> bool:
    return all(map(str.isdigit, cells))


def _is_unique(cells: Array) -> bool:
    return len(set(cells)) == len(cells)


def _are_distinct(cells: Array) -> bool:
    return len(set(cells)) > MOSTLY * len(cells)


def _are_names(name: str, cells: Array) -> bool:
    """As opposed to prose, lists and dates. Dates in order do name the rows, of a time series."""
    if is_date(cells[0]) or is_duration(cells[0]):
        return _is_unique(cells) and list(cells) == sorted(cells)
    if vector_width(cells) or find_separator(cells):
        return False
    return not (len(cells) > FEW_TEXTS and is_prose(name, list(cells)))


def _are_symbols(frame: pd.DataFrame) -> bool:
    """Whether the first column is words, of which some may repeat, as with probes of a gene."""
    cells = _filled(frame, 0)
    return _are_mostly_words(cells) and PROBES_PER_GENE * len(set(cells)) > len(cells)


def _heads_features(frame: pd.DataFrame) -> bool:
    """Whether the first column of a transposed table is named unlike the samples beside it."""
    first, second = (has_digit(name) for name in frame.columns[:2])
    is_unlike = second and not first and _are_digits(_filled(frame, 0))
    return is_unlike or suggests(frame.columns[0], "feature", "gene")


def _only_codes(frame: pd.DataFrame) -> int | None:
    codes = [position for position in text_positions(frame) if _are_codes(_filled(frame, position))]
    return int(codes[0]) if len(codes) == 1 else None


def _are_codes(cells: Array) -> bool:
    """Distinct words, as opposed to sentences, e-mail addresses, dates and numbers."""
    if len(cells) <= FEW_CELLS or not _is_unique(cells):
        return False
    return sum(c[0].isalpha() and not set(c) & set(" @;") for c in cells) > MOSTLY * len(cells)


def _are_numbers_that_name(cells: Array, beside: Array, are_expected: bool) -> bool:
    digits = [cell for cell in cells if cell.isascii() and cell.isdigit()]
    if any(len(cell) > FLOAT_DIGITS or (len(cell) > 1 and cell[0] == "0") for cell in digits):
        return _are_distinct(cells)
    others = [cell for cell in cells if not cell.isdigit()]
    if not _is_unique(cells) or len(others) > len(digits) or not all(map(is_word, others)):
        return False
    numbers = list(map(int, digits))
    span = max(numbers) - min(numbers) + 1
    if are_expected or span == len(numbers) > FEW_CELLS:
        return True
    # Incomes too may all differ, but not when crowded, in order, or all of one great length.
    is_no_chance = len(numbers) ** 2 > CROWDED * span or numbers == sorted(numbers)
    is_no_chance |= len(digits[0]) >= CODE_DIGITS and len(set(map(len, digits))) == 1
    are_counts = _are_digits(beside) and _are_distinct(beside)
    return len(cells) >= SURELY_DISTINCT and is_no_chance and not are_counts
