"""Excel workbooks."""

import warnings
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.readers.cells import decimal_mark
from nearkin.io.readers.contents import Table
from nearkin.io.readers.delimited import read_rows
from nearkin.io.readers.files import BYTES_PER_CELL, check_fits, zipped_size
from nearkin.io.readers.header import reach
from nearkin.io.readers.layout import HEAD_ROWS
from nearkin.io.readers.options import ReadOptions


def read_workbook(path: Path, options: ReadOptions) -> Table:
    import openpyxl

    check_fits(3 * zipped_size(path), path)
    with (
        warnings.catch_warnings(action="ignore"),  # About styles.
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
        name = _sheet_name(book, path, options)
        cells = list(book[name].values)
    texts = (cell for cell in chain(*cells[:HEAD_ROWS]) if isinstance(cell, str))
    mark = options.decimal or decimal_mark(texts) or "."
    rows = [[_text(cell, mark) for cell in row] for row in cells]
    while rows and not any(rows[-1]):
        rows.pop()
    width = max(map(reach, rows), default=0)
    check_fits(len(rows) * width * BYTES_PER_CELL, path)
    padded = [(line, (row + [""] * width)[:width]) for line, row in enumerate(rows, 1)]
    table = read_rows(padded, str(path), replace(options, decimal=mark))
    if len(book.sheetnames) > 1:
        table.notes.append(f"{path}: read the sheet {name!r}.")
    return table


def _sheet_name(book: Any, path: Path, options: ReadOptions) -> str:
    names = [sheet.title for sheet in book.worksheets]
    if options.sheet and options.sheet in names:
        return options.sheet
    tables = names if options.sheet else [name for name in names if _is_table(book[name])]
    if len(tables) > 1:
        raise InputError(
            f"{path} has the sheets {listing(tables, 20)}. Choose one with --sheet, or save each "
            "as a file of its own."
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
