"""Excel workbooks."""

import warnings
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import decimal_mark
from nearkin.ingest.formats.delimited import as_line, parse
from nearkin.ingest.inference.header import HEAD_ROWS, find_layout, reach
from nearkin.ingest.source import BYTES_PER_CELL, Source, check_fits, zipped_size
from nearkin.ingest.table import Table


def load_workbook(source: Source) -> Table:
    check_fits(3 * zipped_size(source.path), source)
    stored = _sheet(source, data_only=False)
    if formulas := {cell.coordinate for cell in chain(*stored) if cell.data_type == "f"}:
        stored = _sheet(source, data_only=True)
        empty = (cell for cell in chain(*stored) if cell.value is None and cell.data_type == "n")
        # A program that writes a formula need not work it out.
        if unsaved := [at for cell in empty if (at := getattr(cell, "coordinate", "")) in formulas]:
            source.note(
                f"{len(unsaved):,} formulas have no saved value ({listing(unsaved, 3)}), and are "
                "read as gaps. To have them worked out, open the file in a spreadsheet and save it."
            )
    texts = (cell.value for cell in chain(*stored[:HEAD_ROWS]) if isinstance(cell.value, str))
    mark = source.options.decimal or decimal_mark(texts) or "."
    rows = [[_text(cell.value, mark) for cell in row] for row in stored]
    while rows and not any(rows[-1]):
        rows.pop()
    width = max(map(reach, rows), default=0)
    check_fits(len(rows) * width * BYTES_PER_CELL, source)
    rows = [(row + [""] * width)[:width] for row in rows]
    layout = replace(find_layout(enumerate(rows, 1), source, []), decimal=mark)
    return parse((as_line(row, ",") for row in rows[layout.n_above :]), layout, ",", source)


def _sheet(source: Source, data_only: bool) -> list[Any]:
    """The rows of the sheet that --sheet names, or of the only one with a table."""
    import openpyxl

    with (
        warnings.catch_warnings(action="ignore"),  # About styles.
        closing(openpyxl.load_workbook(source.path, read_only=True, data_only=data_only)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
        names = [sheet.title for sheet in book.worksheets]
        wanted = source.options.sheet
        tables = [n for n in names if (n == wanted if wanted else _is_table(book[n]))]
        if len(names) > 1 and (len(tables) > 1 or (wanted and not tables)):
            raise InputError(
                f"{source} has the sheets {listing(tables or names, 20)}. Choose one with --sheet, "
                "or save each as a file of its own."
            )
        name = (tables or names)[0]
        if len(names) > 1:
            source.note(f"read the sheet {name!r}.")
        return list(book[name].rows)


def _is_table(sheet: Any) -> bool:
    """Whether a sheet has more than a few lines of notes."""
    filled = [sum(cell is not None for cell in row) for row in islice(sheet.values, HEAD_ROWS)]
    return sum(count > 1 for count in filled) > 1 or sum(filled) > HEAD_ROWS // 2


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return str(cell).replace(".", mark)
    return "" if cell is None else str(cell)
