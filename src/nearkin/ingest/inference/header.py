"""What the first rows of a table show: where it starts, its columns and its decimal mark."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice, pairwise, takewhile
from statistics import median_low

import numpy as np

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import (
    NO_NUMBER,
    clean,
    decimal_mark,
    has_digit,
    is_number,
    is_word,
    number,
)
from nearkin.ingest.names import are_ends, is_unnamed, paired, suggest, suggests
from nearkin.ingest.options import ReadOptions
from nearkin.ingest.source import Source

HEAD_ROWS = 40
LOOKED_AT = 40  # Columns at each end of a row.
WIDE = 1000  # Columns, at which fewer rows show as much.
MAX_COLUMNS = 250_000
MAX_EDGE_COLUMNS = 20  # Where no name says which are the ends.

Row = list[str]
Numbered = tuple[int, Row]  # A row and the line on which it ends.


@dataclass(frozen=True)
class Layout:
    names: Row
    has_header: bool
    n_above: int  # Lines above the data.
    decimal: str | None
    text: list[int]  # The columns that may hold ids or classes, which must stay as written.
    numbers: list[int]  # In a wide table, the columns that start with no word.
    gaps: set[str]  # What stands for a gap among numbers.


def find_layout(rows: Iterable[Numbered], source: Source, comment: Row) -> Layout:
    options = source.options
    filled = ((line, row) for line, row in rows if any(map(str.strip, row)))
    head: list[Numbered] = []
    for line, row in islice(filled, HEAD_ROWS):
        head.append((line, row))
        if len(head) >= 6 and len(head) * len(row) >= HEAD_ROWS * WIDE:
            break
    if not head:
        raise InputError(f"{source} is empty. Export or copy it again.")
    cells = [list(map(str.strip, row)) for _, row in head]
    if (widest := max(map(len, cells))) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {widest:,} columns, and the limit is {MAX_COLUMNS:,}. Save it with "
            "the samples as columns and pass --transpose, or use .npy or .h5ad."
        )
    start = _first_row(cells)
    top = cells[start]
    body = cells[start + 1 :]
    if start:
        source.note(f"skipped the title {listing(row[0] for row in cells[:start])}.")
    has_header = options.header
    if has_header is None:
        fitted = options.fitted_columns if source.role == "features" else set()
        has_header = any(map(is_word, fitted.intersection(top))) or _is_header(top, body)
    if has_header:
        # R leaves the column of row names out of its header.
        unnamed = bool(body) and all(len(row) == len(top) + 1 for row in body)
        names = [""] * (unnamed and any(row[-1] for row in body)) + [clean(name) for name in top]
        n_above = head[start][0]
    else:
        body = cells[start:]
        n_above = head[start][0] - 1
        width = max(len(top), *(len(row) for row in body[:2]))
        has_header = len(comment) == width and options.header is None
        names = comment if has_header else [str(position + 1) for position in range(width)]
    samples = (cell for row in body for cell in _ends(row, len(names)))
    decimal = options.decimal or decimal_mark(samples)
    if not decimal and options.fitted:  # A few new rows need not show their mark.
        decimal = max((table.decimal for table in options.fitted.tables.values()), default=None)
    text = _name_columns(names, body[0][0] if body else "", options)
    numbers = []
    gaps = NO_NUMBER
    if len(names) >= WIDE and body:
        words = set(filter(is_word, {cell for row in body for cell in _ends(row, len(names))}))
        numbers = [n for n, cell in enumerate(body[0][: len(names)]) if cell not in words]
        gaps = NO_NUMBER.intersection(chain(["", "NA"], *body))
    return Layout(names, has_header, n_above, decimal, text, numbers, gaps)


def _name_columns(names: Row, first_cell: str, options: ReadOptions) -> list[int]:
    given = {options.id_column, options.source, options.target, options.label_column, options.batch}
    given |= {options.known_column, options.section, *(options.long or "").split(",")[:2]}
    counters = takewhile(lambda name: is_unnamed(name) or suggests(name, "counter"), names)
    n_leading = len(list(counters)) + (2 if len(names) <= MAX_EDGE_COLUMNS else 1)
    if any(name == options.weight or suggests(name, "weight") for name in names[:n_leading]):
        n_leading += 1
    is_text = suggest(names, "id")
    is_text[: 1 if len(names) >= WIDE and is_word(first_cell) else n_leading] = True
    if given := given - {None, ""}:
        is_text |= [name in given or str(n + 1) in given for n, name in enumerate(names)]
    if len(names) < WIDE:  # SRC and DST are genes too.
        is_text |= suggest(names, "samples", "source", "target")
        is_text[[position for pair in paired(names) for position in pair]] = True
    return np.flatnonzero(is_text).tolist()


def reach(row: Row) -> int:
    """The length of a row without its empty end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _ends(row: Row, width: int) -> Row:
    """The cells that stand for a row of a wide table."""
    row = (row + [""] * width)[:width]
    return row if width <= 2 * LOOKED_AT else row[:LOOKED_AT] + row[-LOOKED_AT:]


def _first_row(rows: list[Row]) -> int:
    """Where the table starts, below any titles: rows that are narrower than the data."""
    # cBioPortal describes each column in rows that start with "#", above the header.
    marked = len(list(takewhile(lambda row: row[0].startswith("#"), rows)))
    if 0 < marked < len(rows) - 1 and all(is_word(cell) for cell in rows[marked] if cell):
        names = rows[marked]
        below = rows[marked + 1 :]
        if _has_usual_names(names) or (marked > 2 and _is_header(names, below)):
            return marked
    reaches = [reach(row) for row in rows]
    usual = median_low(reaches[len(rows) // 2 :])
    start = next(position for position, width in enumerate(reaches) if width >= usual)
    if _is_wide_title(rows[start], rows[start + 1 :]):
        return start + 1
    if not _is_header(rows[start], rows[start + 1 :]):
        # Narrow rows just above data are data with gaps, or a header with an unnamed column.
        while start and (reaches[start - 1] > 1 or is_number(rows[start - 1][0])):
            start -= 1
    return start


def _is_header(row: Row, below: list[Row]) -> bool:
    top = _ends(row, reach(row))
    if _has_usual_names(top):
        return True
    if len(top) == 1 and len(top[0].split()) > 5:
        return False  # The first of some texts.
    if not below:
        return not any(map(is_number, top))
    body = zip(*(_ends(other, reach(row)) for other in below), strict=True)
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
    return has_gaps and _is_header(below[0], below[1:])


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
