"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from nearkin.data.cells import decimal_mark
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.formats.delimited import tidy_table
from nearkin.io.inference.header import HEAD_ROWS, find_layout, reach
from nearkin.io.source import BYTES_PER_CELL, Source, check_fits, zipped_size
from nearkin.io.table import Table


def load_workbook(source: Source) -> Table:
    check_fits(3 * zipped_size(source.path), source)
    with _opened(source, data_only=False) as book:
        name = _sheet_name(book, source)
        stored = list(book[name].rows)
    cells = [[cell.value for cell in row] for row in stored]
    if formulas := {cell.coordinate for cell in chain(*stored) if cell.data_type == "f"}:
        cells = _saved_values(source, name, formulas)
    texts = (cell for cell in chain(*cells[:HEAD_ROWS]) if isinstance(cell, str))
    mark = source.options.decimal or decimal_mark(texts) or "."
    rows = [[_text(cell, mark) for cell in row] for row in cells]
    while rows and not any(rows[-1]):
        rows.pop()
    width = max(map(reach, rows), default=0)
    check_fits(len(rows) * width * BYTES_PER_CELL, source)
    padded = [(line, (row + [""] * width)[:width]) for line, row in enumerate(rows, 1)]
    if len(book.sheetnames) > 1:
        source.note(f"read the sheet {name!r}.")
    return tidy_table(padded, replace(find_layout(padded, source, []), decimal=mark), source)


@contextmanager
def _opened(source: Source, data_only: bool) -> Iterator[Any]:
    import openpyxl

    with (
        warnings.catch_warnings(action="ignore"),  # About styles.
        closing(openpyxl.load_workbook(source.path, read_only=True, data_only=data_only)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
        yield book


def _saved_values(source: Source, name: str, formulas: set[str]) -> list[list[Any]]:
    """A program that writes a formula need not work it out."""
    with _opened(source, data_only=True) as book:
        stored = list(book[name].rows)
    empty = (cell for cell in chain(*stored) if cell.value is None and cell.data_type == "n")
    if unsaved := [at for cell in empty if (at := getattr(cell, "coordinate", "")) in formulas]:
        source.note(
            f"{len(unsaved):,} formulas have no saved value ({listing(unsaved, 3)}), and are read "
            "as gaps. To have them worked out, open the file in a spreadsheet and save it."
        )
    return [[cell.value for cell in row] for row in stored]


def _sheet_name(book: Any, source: Source) -> str:
    wanted = source.options.sheet
    names = [sheet.title for sheet in book.worksheets]
    if wanted and wanted in names:
        return wanted
    tables = names if wanted else [name for name in names if _is_table(book[name])]
    if len(tables) > 1:
        raise InputError(
            f"{source} has the sheets {listing(tables, 20)}. Choose one with --sheet, or save "
            "each as a file of its own."
        )
    return (tables or names)[0]


def _is_table(sheet: Any) -> bool:
    """Whether a sheet has more than a few lines of notes."""
    filled = [sum(cell is not None for cell in row) for row in islice(sheet.values, HEAD_ROWS)]
    return sum(count > 1 for count in filled) > 1 or sum(filled) > HEAD_ROWS // 2


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return str(cell).replace(".", mark)
    return "" if cell is None else str(cell)
