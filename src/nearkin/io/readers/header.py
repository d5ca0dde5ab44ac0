"""Which of the first rows of a table is its header."""

from itertools import pairwise
from statistics import median_low

from nearkin.io.readers.cells import NO_NUMBER, has_digit, is_number, is_word, number
from nearkin.io.readers.names import are_ends, suggests

Row = list[str]
LOOKED_AT = 40  # Columns at each end of a row.


def reach(row: Row) -> int:
    """The length of a row without its empty end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def ends(row: Row, width: int) -> Row:
    """The cells that stand for a row of a wide table."""
    row = (row + [""] * width)[:width]
    return row if width <= 2 * LOOKED_AT else row[:LOOKED_AT] + row[-LOOKED_AT:]


def first_row(rows: list[Row]) -> int:
    """Where the table starts, below any titles: rows that are narrower than the data."""
    reaches = [reach(row) for row in rows]
    usual = median_low(reaches[len(rows) // 2 :])
    start = next(position for position, width in enumerate(reaches) if width >= usual)
    if _is_wide_title(rows[start], rows[start + 1 :]):
        return start + 1
    if not is_header(rows[start], rows[start + 1 :]):
        # Narrow rows just above data are data with gaps, or a header with an unnamed column.
        while start and (reaches[start - 1] > 1 or is_number(rows[start - 1][0])):
            start -= 1
    return start


def is_header(row: Row, below: list[Row]) -> bool:
    top = ends(row, reach(row))
    if _has_usual_names(top):
        return True
    if not below:
        return not any(map(is_number, top))
    body = zip(*(ends(other, reach(row)) for other in below), strict=True)
    columns = [[cell for cell in column if cell not in NO_NUMBER] for column in body]
    if not top[0] and all(top[1:]) and _could_be_ids([other[0] for other in below]):
        return True  # As pandas and R write it.
    pairs = list(zip(top, columns, strict=True))
    measured = [(cell, column) for cell, column in pairs if _mostly_numbers(column)]
    if len(measured) > 1 and _mostly_numbers(columns[0]) and is_word(top[0]):
        measured = measured[1:]  # Ids may mix numbers and words.
    if words := [cell for cell, _ in measured if is_word(cell)]:
        return 2 * len(words) >= len(measured)
    if _heads_ids(top, columns[0]):
        return True
    if measured:
        return _counts_along([cell for cell, _ in measured], [column for _, column in measured])
    return not any(cell in column for cell, column in pairs)


def _has_usual_names(row: Row) -> bool:
    return are_ends(row[:2]) or (row[0][:1].isalpha() and suggests(row[0], "first", "feature"))


def _is_wide_title(row: Row, below: list[Row]) -> bool:
    """Whether a header follows: below a title with commas, or below names of groups of columns."""
    if len(below) < 2 or not all(map(is_word, below[0][1 : reach(below[0])])):
        return False
    if _has_usual_names(below[0]) and not _has_usual_names(row):
        return True
    has_gaps = not all(row[1 : reach(row)]) and not any(map(is_number, row))
    return has_gaps and is_header(below[0], below[1:])


def _heads_ids(row: Row, ids: Row) -> bool:
    """Whether the row is numeric sample ids, after a word that is unlike the names below it."""
    is_unlike = is_word(row[0]) and not has_digit(row[0]) and all(map(has_digit, ids))
    are_ids = len(set(row)) == len(row) > 3 and all(map(str.isdigit, row[1:]))
    return is_unlike and are_ids and len(ids) > 1


def _could_be_ids(column: Row) -> bool:
    are_distinct = all(column) and len(set(column)) == len(column)
    return are_distinct and all(cell.isdigit() or not is_number(cell) for cell in column)


def _mostly_numbers(column: Row) -> bool:
    return 2 * sum(map(is_number, column)) > len(column)


def _counts_along(cells: Row, columns: list[Row]) -> bool:
    """Whether numbers name their columns, as positions, years and wavelengths do."""
    are_whole = all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)
    if (
        are_whole
        and len(cells) > 1
        and _are_years(cells)
        and not _are_years([c[0] for c in columns])
    ):
        return True
    if are_whole and all(any(not cell.lstrip("-").isdigit() for cell in c) for c in columns):
        return len(cells) > 2 or cells == ["0", "1"]
    return len(cells) >= 6 and _is_sorted(cells) and not _is_sorted([c[0] for c in columns])


def _are_years(cells: Row) -> bool:
    return all(cell.isdecimal() and 1900 < int(cell) < 2100 for cell in cells)


def _is_sorted(cells: Row) -> bool:
    values = [number(cell.replace(",", "."), ".") or 0.0 for cell in cells]
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))
