"""What the first rows of a table show: where it starts, its columns and its decimal mark."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, takewhile

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.readers import files
from nearkin.io.readers.adjacency import MAX_EDGE_COLUMNS
from nearkin.io.readers.cells import clean, decimal_mark
from nearkin.io.readers.header import Row, ends, first_row, is_header
from nearkin.io.readers.names import is_unnamed, suggests
from nearkin.io.readers.options import ReadOptions

HEAD_ROWS = 40
WIDE = 1000  # Columns, at which fewer rows show as much.

Numbered = tuple[int, Row]  # A row and the line on which it ends.


@dataclass(frozen=True)
class Layout:
    names: Row
    has_header: bool
    n_above: int  # Lines above the data.
    decimal: str | None
    notes: list[str]


def find_layout(rows: Iterable[Numbered], place: str, options: ReadOptions, comment: Row) -> Layout:
    filled = ((line, row) for line, row in rows if any(map(str.strip, row)))
    head = list(islice(filled, HEAD_ROWS // 4))
    if head and len(head[-1][1]) < WIDE:
        head += islice(filled, HEAD_ROWS - len(head))
    if not head:
        raise InputError(f"{place} is empty. Export or copy it again.")
    cells = [[cell.strip() for cell in row] for _, row in head]
    if (widest := max(map(len, cells))) > files.MAX_COLUMNS:
        raise InputError(
            f"{place} has {widest:,} columns, and the limit is {files.MAX_COLUMNS:,}. Save it with "
            "the samples as columns and pass --transpose, or use .npy or .h5ad."
        )
    start = first_row(cells)
    top, body = cells[start], cells[start + 1 :]
    titles = listing(row[0] for row in cells[:start])
    notes = [f"{place}: skipped the title {titles}."] if titles else []
    has_header = is_header(top, body) if options.header is None else options.header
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
        names = comment if has_header else numbered(width)
    samples = (cell for row in body for cell in ends(row, len(names)))
    return Layout(names, has_header, n_above, options.decimal or decimal_mark(samples), notes)


def numbered(width: int) -> Row:
    return [str(position + 1) for position in range(width)]


def name_columns(names: Row, options: ReadOptions) -> Row:
    """The numbers of the columns that may hold ids or classes, which must stay text."""
    given = {options.id_column, options.source, options.target, options.label_column, options.batch}
    counters = takewhile(lambda name: is_unnamed(name) or suggests(name, "counter"), names)
    n_leading = len(list(counters)) + (2 if len(names) <= MAX_EDGE_COLUMNS else 1)
    if any(name == options.weight or suggests(name, "weight") for name in names[:n_leading]):
        n_leading += 1
    return [
        key
        for key, name in zip(numbered(len(names)), names, strict=True)
        if int(key) <= n_leading or given & {key, name} or suggests(name, "id", "source", "target")
    ]
