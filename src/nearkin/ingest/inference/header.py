"""What the first rows of a table show: where it starts, its columns and its decimal mark."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, takewhile
from statistics import median_low

import numpy as np

from nearkin.data.errors import InputError, listing
from nearkin.ingest.columns.parsing import (
    NO_NUMBER,
    clean,
    decimal_mark,
    has_digit,
    is_number,
    is_word,
    mostly,
    number,
)
from nearkin.ingest.names import are_ends, is_unnamed, numbered_names, paired, suggest, suggests
from nearkin.ingest.read_options import ReadOptions
from nearkin.ingest.source import Source

HEAD_ROWS = 40
WIDE = 1000  # Columns, from which on fewer rows show as much.
WIDE_HEAD_ROWS = 12
LOOKED_AT = 40  # Columns at each end of a row.
MAX_COLUMNS = 250_000
MAX_EDGE_COLUMNS = 20  # Where no name says which are the ends.
MAX_NAME_WORDS = 5
MIN_NUMERIC_IDS = 3
FEW_WORDS = 2  # No more may be classes, or stand for gaps, even if none repeats.
MIN_RUN = 6  # Fewer numbers are in order by chance too often.
YEARS = range(1901, 2100)
_CODE = re.compile(r"[\w.:/-]*\d[\w.:/-]*")  # As the id of a sample may be.
_NUMBERED = re.compile(r"\d+[a-z]?[.)] \D")  # As a question may be.

Row = list[str]
Numbered = Iterable[tuple[int, Row]]  # Each row with the line on which it starts.


@dataclass(frozen=True)
class Layout:
    names: Row
    has_header: bool
    n_above: int  # Lines above the data.
    decimal: str | None
    text: list[int]  # The columns that may hold ids or classes, which must stay as written.
    numbers: list[int]  # In a wide table, the columns that start with no word.


def find_layout(rows: Numbered, source: Source, comment: Row) -> Layout:
    """`comment` holds the words just above the table, which may be its header."""
    options = source.options
    lines, head = zip(*_head(rows, source), strict=True)
    start = _first_row(head)
    top, *body = head[start:]
    if start:
        source.note(f"skipped the title {listing(row[0] for row in head[:start])}.")
    has_header = options.header
    if has_header is None:
        fitted = options.fitted_columns if source.role == "features" else ()
        has_header = any(map(is_word, set(top).intersection(fitted))) or _is_header(top, body)
    n_above = lines[start]
    if has_header:
        names = list(map(clean, top))
        if {len(row) for row in body} == {len(top) + 1} and any(row[-1] for row in body):
            names.insert(0, "")  # R leaves the column of row names out of its header.
        while not options.header and source.role != "graph" and _continues_header(names, body):
            start += 1
            n_above = lines[start]
            row = body.pop(0)
            source.note(
                f"line {n_above} is more of the header ({listing(filter(None, row), 2)}). If it is "
                "a sample, pass --header."
            )
            if "" in names[1:] and "" not in options.fitted_columns:
                names = _joined_names(names, row)
    else:
        n_above -= 1
        body.insert(0, top)
        width = max(map(len, body[:2]))
        has_header = len(comment) == width and options.header is None
        names = comment if has_header else numbered_names(width)
    cells = {cell for row in body for cell in _ends(row, len(names))}
    # A few new rows need not show their mark.
    fitted_mark = max((table.decimal for table in options.fitted_tables), default=None)
    decimal = options.decimal or decimal_mark(cells) or fitted_mark
    first = padded(body[0] if body else [], len(names))
    text = _text_columns(names, first[0], options)
    words = set(filter(is_word, cells))
    numbers = [n for n, cell in enumerate(first) if cell not in words and len(names) >= WIDE]
    return Layout(names, has_header, n_above, decimal, text, numbers)


def reach(row: Row) -> int:
    """The length of a row without its empty end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]


def _head(rows: Numbered, source: Source) -> Numbered:
    """The first rows that hold anything."""
    head = []
    for line, row in rows:
        if len(row) > MAX_COLUMNS:
            raise InputError(
                f"{source} has {len(row):,} columns, and the limit is {MAX_COLUMNS:,}. Save it "
                "with the samples as columns and pass --transpose, or use .npy or .h5ad."
            )
        cells = list(map(str.strip, row))
        if any(cells):
            head.append((line, cells))
        if len(head) >= (HEAD_ROWS if len(row) < WIDE else WIDE_HEAD_ROWS):
            break
    if not head:
        raise InputError(f"{source} is empty. Export or copy it again.")
    return head


def _text_columns(names: Row, first_cell: str, options: ReadOptions) -> list[int]:
    """The first few columns, those that flags name, and those named like ids or ends of edges."""
    counters = takewhile(lambda name: is_unnamed(name) or suggests(name, "counter"), names)
    n_leading = len(list(counters)) + (2 if len(names) <= MAX_EDGE_COLUMNS else 1)
    if any(name == options.weight or suggests(name, "weight") for name in names[:n_leading]):
        n_leading += 1
    is_text = suggest(names, "id")
    if len(names) < WIDE:  # SRC and DST are genes too.
        is_text |= suggest(names, "samples", "source", "target")
        is_text[list(chain(*paired(names)))] = True
    elif is_word(first_cell):
        n_leading = 1
    is_text[:n_leading] = True
    given = {options.id_column, options.source, options.target, options.per}
    given.update(options.roles.values(), options.long.split(",")[:2] if options.long else ())
    is_text |= [name in given or str(n) in given for n, name in enumerate(names, 1)]
    return np.flatnonzero(is_text).tolist()


def _ends(row: Row, width: int) -> Row:
    """The cells that stand for a row of a wide table."""
    row = padded(row, width)
    return row[:LOOKED_AT] + row[LOOKED_AT:][-LOOKED_AT:]


def _first_row(rows: Sequence[Row]) -> int:
    """Where the table starts, below any titles: rows that are narrower than the data."""
    # cBioPortal describes each column in rows that start with "#", above the header.
    n_marked = len(list(takewhile(lambda row: row[0].startswith("#"), rows)))
    if 0 < n_marked < len(rows) - 1:
        top, *below = rows[n_marked:]
        are_words = all(map(is_word, filter(None, top)))
        if are_words and (_has_usual_names(top) or (n_marked > 2 and _is_header(top, below))):
            return n_marked
    reaches = list(map(reach, rows))
    usual = median_low(reaches[len(rows) // 2 :])
    start = next(position for position, width in enumerate(reaches) if width >= usual)
    top, *below = rows[start:]
    if start and not top[0] and _has_usual_names(rows[start - 1]):
        return start - 1  # A header that ends in empty cells, above its second row.
    if _is_wide_title(top, below):
        return start + 1
    if not _is_header(top, below):
        # Narrow rows just above data are data with gaps, or a header with an unnamed column.
        while start and (reaches[start - 1] > 1 or is_number(rows[start - 1][0])):
            start -= 1
    return start


def _is_header(row: Row, below: list[Row]) -> bool:
    width = reach(row)
    top = _ends(row, width)
    if _has_usual_names(top):
        return True
    if width == 1 and len(top[0].split()) > MAX_NAME_WORDS:
        return False  # The first of some texts.
    if not below:
        return not any(map(is_number, top))
    body = list(zip(*(_ends(other, width) for other in below), strict=True))
    if not top[0] and all(top[1:]) and _could_be_ids(body[0]):
        return True  # As pandas and R write it.
    columns = [[cell for cell in column if cell not in NO_NUMBER] for column in body]
    measured = [n for n, column in enumerate(columns) if mostly(is_number, column)]
    if len(measured) > 1 and measured[0] == 0 and is_word(top[0]):
        del measured[0]  # Ids may mix numbers and words.
    above_numbers = [top[n] for n in measured]
    if n_words := sum(map(is_word, above_numbers)):
        return 2 * n_words >= len(measured)
    if _heads_ids(top, columns[0]):
        return True
    if measured:
        return _counts_along(above_numbers, [columns[n] for n in measured])
    return not any(cell in column for cell, column in zip(top, columns, strict=True))


def _continues_header(names: Row, rows: list[Row]) -> bool:
    """Whether the first of the rows holds questions, units or the like, and so is no sample.

    It has no number where the others do. Nor need a sample, or a row of classes where the samples
    are the columns, but those have a name and say the same few words again and again.
    """
    if len(rows) < 2 or _CODE.fullmatch(rows[0][0]):
        return False
    top, *below = (_ends(row, len(names)) for row in rows)
    columns = list(zip(*below, strict=True))
    # The later half, since more rows of header may follow.
    later = [[c for c in own[len(own) // 2 :] if c not in NO_NUMBER] for own in columns]
    measured = [n for n, own in enumerate(later) if mostly(_is_amount, own)]
    if not measured or any(is_number(top[n]) for n in measured):
        return False
    is_new = [is_word(cell) and cell not in own for cell, own in zip(top, columns, strict=True)]
    if top[0] in NO_NUMBER and all(columns[0]):
        return any(is_new)
    if top[0] not in columns[0] and suggests(top[0], "subheader", "id"):
        return True
    words = [top[n] for n in measured if is_new[n] and not _is_amount(top[n])]
    is_named = not (0 in measured and is_new[0])
    are_varied = len(set(words)) > max(FEW_WORDS, len(words) / 2)
    return len(words) > max(1, len(measured) / 2) and (are_varied or not is_named)


def _is_amount(cell: str) -> bool:
    """A number, or what starts as one, as dates and numbers with a unit do."""
    return (cell[:1].isdigit() and not _NUMBERED.match(cell)) or is_number(cell)


def _joined_names(names: Row, row: Row) -> Row:
    """A name that empty ones follow heads all their columns, as a question does its options."""
    heads: Iterable[str] = accumulate(names, lambda last, name: name or last)
    cells = zip(heads, names, [*names[1:], "end"], padded(row, len(names)), strict=True)
    return [
        f"{head}: {clean(own)}" if head and own and not (name and following) else name
        for head, name, following, own in cells
    ]


def _has_usual_names(row: Row) -> bool:
    return are_ends(row[:2]) or (row[0][:1].isalpha() and suggests(row[0], "first", "feature"))


def _is_wide_title(row: Row, below: list[Row]) -> bool:
    """Whether a header follows: below a title with commas, or below names of groups of columns."""
    if len(below) < 2:
        return False
    second, *rest = below
    if not all(map(is_word, second[1 : reach(second)])):
        return False
    if _has_usual_names(second) and not _has_usual_names(row):
        return True
    has_gaps = "" in row[1 : reach(row)] and not any(map(is_number, row))
    return has_gaps and _is_header(second, rest)


def _heads_ids(row: Row, ids: Row) -> bool:
    """Whether the row is numeric sample ids, after a word that is unlike the names below it."""
    corner, *rest = row
    is_unlike = is_word(corner) and not has_digit(corner) and all(map(has_digit, ids))
    return is_unlike and len(ids) > 1 and len(rest) >= MIN_NUMERIC_IDS and _are_serials(rest)


def _could_be_ids(column: tuple[str, ...]) -> bool:
    are_distinct = all(column) and len(set(column)) == len(column)
    return are_distinct and all(map(str.isdigit, filter(is_number, column)))


def _are_serials(cells: Row) -> bool:
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _counts_along(cells: Row, columns: list[Row]) -> bool:
    """Whether numbers name their columns, as positions, years and wavelengths do."""
    next_row = [column[0] for column in columns]
    if _are_serials(cells):
        if len(cells) > 1 and _are_years(cells) and not _are_years(next_row):
            return True
        if not any(all(cell.lstrip("-").isdigit() for cell in column) for column in columns):
            return len(cells) > 2 or cells == ["0", "1"]
    return len(cells) >= MIN_RUN and _is_sorted(cells) and not _is_sorted(next_row)


def _are_years(cells: Row) -> bool:
    return all(cell.isdecimal() and int(cell) in YEARS for cell in cells)


def _is_sorted(cells: Row) -> bool:
    """Strictly, in either direction."""
    values = [number(cell.replace(",", "."), ".") or 0 for cell in cells]
    return sorted(set(values)) in (values, values[::-1])
