"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.readers.contents import Table
from nearkin.io.readers.delimited import Numbered, read_rows
from nearkin.io.readers.files import BYTES_PER_CELL, check_fits, zipped_size
from nearkin.io.readers.header import reach
from nearkin.io.readers.options import ReadOptions


def read_workbook(path: Path, options: ReadOptions) -> Table:
    import openpyxl

    check_fits(3 * zipped_size(path), path)
    with (
        warnings.catch_warnings(action="ignore"),  # About styles.
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = {sheet.title: sheet for sheet in book.worksheets if next(_rows(sheet), None)}
        if len(sheets) > 1 and options.sheet not in sheets:
            raise InputError(
                f"{path} has the sheets {listing(sheets, 20)}. Choose one with --sheet, or save "
                "each as a file of its own."
            )
        chosen = [sheets[options.sheet]] if len(sheets) > 1 else sheets.values()
        rows = {line: row for sheet in chosen for line, row in _rows(sheet)}
    width = max(map(len, rows.values()), default=0)
    lines = range(1, max(rows, default=0) + 1)
    check_fits(len(lines) * width * BYTES_PER_CELL, path)
    padded = [(line, (rows.get(line, []) + [""] * width)[:width]) for line in lines]
    return read_rows(padded, str(path), replace(options, decimal="."))  # As Python writes them.


def _rows(sheet: Any) -> Iterator[Numbered]:
    """The rows that hold something."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    for line, cells in enumerate(sheet.values, 1):
        row = ["" if cell is None else str(cell) for cell in cells]
        if any(row):
            yield line, row[: reach(row)]
