"""Which column of a table holds the ids."""

import numpy as np
import pandas as pd

from nearkin.data.cells import as_names, has_digit, is_word, text_positions
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.names import ends_in_id, is_unnamed, suggest, suggests
from nearkin.data.wording import listing
from nearkin.io.table import Table

LOOKED_AT = 1000  # Rows.
SURELY_DISTINCT = 20  # Among fewer rows, measurements too may all differ.
MOSTLY = 0.7  # Ids with a few duplicates are to be refused, and not taken for something else.


def id_position(table: Table) -> int | None:
    names, options, is_sheet = list(table.names), table.options, table.role == "sheet"
    if options.id_column in names:
        return names.index(options.id_column)
    if options.id_column == "none" or len(names) < 2:
        return None
    head = table.values.iloc[:LOOKED_AT]
    position = _by_name(head, bool(options.transpose))
    if options.id_column and table.source.needs_id_column and not is_sheet:
        if position is None:
            raise InputError(
                f"{table} has no column {options.id_column!r}, only {listing(names)}. "
                "Correct --id-column, or give it to one file, as in --for FILE:id-column=NAME."
            )
        table.note(f"it has no column {options.id_column!r}.")
    elif position is not None:
        return position
    else:
        position = _by_content(head, is_sheet)
    has_role = (*options.roles.values(), *options.category_columns)
    if position is None or names[position] in (*has_role, *options.ignore_columns):
        return None
    named = "names the rows" if suggests(names[position], "gene") else "holds the ids"
    table.note(f"column {names[position]!r} {named}. If not, pass --id-column.")
    return position


def count_row_numbers(frame: pd.DataFrame) -> int:
    """How many first columns only number the rows. R and pandas add one each time they save."""
    for position, name in enumerate(frame.columns):
        cells = _filled(frame.iloc[:LOOKED_AT], position)
        if not (is_unnamed(name) and all(map(str.isdecimal, cells))):
            return position
        if name.startswith("X") and list(map(int, cells)) != list(range(1, len(cells) + 1)):
            return position
    return 0


def has_ids(frame: pd.DataFrame) -> bool:
    """Whether some column names the rows, to judge by its header or its words."""
    head = frame.iloc[:LOOKED_AT]
    named = 0 if suggests(head.columns[0], "gene") else _by_name(head, is_turned=False)
    if named is None:
        return _only_codes(head) is not None
    return _are_distinct(_filled(head, named))


def _filled(head: pd.DataFrame, position: int) -> Array:
    cells = as_names(head.iloc[:, position])
    return cells[cells != ""]


def _by_name(head: pd.DataFrame, is_turned: bool) -> int | None:
    first = head.columns[0]
    # A patient may have several samples.
    offered = np.flatnonzero(suggest(head.columns, "id")).tolist()
    named = max(offered, key=lambda position: _is_unique(_filled(head, position)), default=None)
    if is_turned and _heads_features(head):
        return 0
    if named and suggests(first, "gene", "molecule") and _are_symbols(head):
        is_counter = suggests(head.columns[named], "counter")
        return 0 if is_counter and all(map(str.isdigit, _filled(head, named))) else named
    if not (suggests(first, "first") or ends_in_id(first)):
        return None if is_turned else named
    # Of two id columns the first counts, unless it only numbers the rows or repeats itself.
    cells = _filled(head, 0)
    is_counter = suggests(first, "counter") and all(map(str.isdigit, cells))
    if not named or is_turned:
        return 0
    is_finer = not _is_unique(cells) and _is_unique(_filled(head, named))
    return named if is_counter or is_finer or not _are_distinct(cells) else 0


def _is_unique(cells: Array) -> bool:
    return len(set(cells)) == len(cells)


def _are_symbols(head: pd.DataFrame) -> bool:
    """Whether the first column is words, of which some may repeat, as with probes of a gene."""
    cells = _filled(head, 0)
    return 2 * sum(map(is_word, cells)) > len(cells) and 3 * len(set(cells)) > len(cells)


def _are_distinct(cells: Array) -> bool:
    return len(set(cells)) > MOSTLY * len(cells)


def _heads_features(head: pd.DataFrame) -> bool:
    """Whether the first column of a turned table is named unlike the samples beside it."""
    first, second = (has_digit(name) for name in head.columns[:2])
    is_unlike = second and not first and all(map(str.isdigit, _filled(head, 0)))
    return is_unlike or suggests(head.columns[0], "feature", "gene")


def _by_content(head: pd.DataFrame, is_sheet: bool) -> int | None:
    first = _filled(head, 0)
    if 2 * sum(map(is_word, first)) > len(first):
        is_wide = head.shape[1] > 3 and suggests(head.columns[0], "gene")
        if _are_distinct(first) or (is_wide and _are_symbols(head)):
            return 0
    elif len(first) and _are_numbers_that_name(
        first, _filled(head, 1), is_sheet or suggests(head.columns[0], "feature", "gene")
    ):
        return 0
    return _only_codes(head)


def _only_codes(head: pd.DataFrame) -> int | None:
    codes = [position for position in text_positions(head) if _are_codes(_filled(head, position))]
    return int(codes[0]) if len(codes) == 1 else None


def _are_codes(cells: Array) -> bool:
    """Distinct words, as opposed to sentences, dates and numbers."""
    if len(cells) < 4 or len(set(cells)) < len(cells):
        return False
    return sum(cell[0].isalpha() and " " not in cell for cell in cells) > MOSTLY * len(cells)


def _are_numbers_that_name(cells: Array, beside: Array, are_expected: bool) -> bool:
    digits = [cell for cell in cells if cell.isascii() and cell.isdigit()]
    if any(len(cell) > 15 or (len(cell) > 1 and cell[0] == "0") for cell in digits):
        return _are_distinct(cells)
    others = [cell for cell in cells if not cell.isdigit()]
    if len(set(cells)) < len(cells) or len(others) > len(digits) or not all(map(is_word, others)):
        return False
    numbers = list(map(int, digits))
    if are_expected or (len(numbers) > 3 and max(numbers) - min(numbers) == len(numbers) - 1):
        return True
    are_counts = all(map(str.isdigit, beside)) and _are_distinct(beside)
    return len(cells) >= SURELY_DISTINCT and not are_counts
