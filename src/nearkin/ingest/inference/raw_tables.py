"""A raw table as a view, a graph or a sample sheet: its ids, and which rows are samples."""

from dataclasses import replace
from itertools import filterfalse
from typing import Any

import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.ingest.columns.parsing import (
    as_ids,
    as_names,
    as_words,
    blank_rows,
    is_blank,
    is_number,
    is_text,
    text_positions,
    without_missing,
)
from nearkin.ingest.escape import escape, unescape
from nearkin.ingest.ids import count_row_numbers, distinct_column, has_ids, named_column
from nearkin.ingest.inference.adjacency import adjacency_table
from nearkin.ingest.inference.edges import edge_table, neighbour_lists
from nearkin.ingest.inference.long import from_long, long_columns
from nearkin.ingest.inference.orientation import transpose
from nearkin.ingest.inference.variables import from_lists
from nearkin.ingest.metadata import as_sheet
from nearkin.ingest.names import suggests, unique_names
from nearkin.ingest.source import ASIDE, Source
from nearkin.ingest.table import Table


def from_table(table: Table, source: Source) -> list[Table]:
    options = source.options
    table.role = "sheet" if source.role in ASIDE else source.role
    if not table.n_rows:
        raise InputError(f"{table} has a header and no rows. Export it again, or pass --no-header.")
    if not options.raw_ids:
        _unescape(table)
    _drop_spare_columns(table)
    if table.role == "graph":
        if lists := neighbour_lists(table):
            return from_lists(lists, source)
        return [adjacency_table(table) or edge_table(table)]
    _join_field_ids(table)
    return _views(table) if table.is_view else [_sheet(table)]


def _views(table: Table) -> list[Table]:
    options = table.options
    if options.long in (None, "none"):
        _drop_row_numbers(table)
    # Numbers wait until the columns of classes are set aside.
    words = list(filterfalse(is_number, options.missing_values))
    if positions := long_columns(table):
        _drop_total(table, as_names(table.column(0)))
        table.values = without_missing(table.values, words)
        return from_long(table, positions)
    _find_ids(table)
    if table.id_name == options.per:
        table.oriented = not options.transpose
    if table.ids is None:
        if options.id_column != "none" and not options.transpose:
            table.note("no column seems to hold ids. To name one, pass --id-column.")
        if any(map(is_text, table.values.dtypes[:1])):
            _drop_total(table, as_names(table.column(0)))
    table.values = without_missing(table.values, words)
    return [table]


def _sheet(table: Table) -> Table:
    _drop_row_numbers(table)
    _find_ids(table)
    if table.options.transpose:
        transpose(table)
    check_ids(table)
    frame = without_missing(table.values, table.options.missing_values)
    return as_sheet(table, frame.set_axis(unique_names(table.names), axis=1))


def _find_ids(table: Table) -> None:
    options = table.options
    if table.columns is None and options.header is None:
        table.note("the first row is data. If it is a header, pass --header.")
        table.source.assume(header=False)
    if (position := id_position(table)) is not None:
        _take_ids(table, position)
    if (per := options.per) in table.names and not options.transpose:
        _take_ids(table, table.position(str(per), "--per"))  # Any other ids name the single rows.


def id_position(table: Table) -> int | None:
    """The column that --id-column names, or else the one that seems to hold the ids."""
    names = list(table.names)
    options = table.options
    is_sheet = table.role == "sheet"
    if options.id_column in names:
        return names.index(options.id_column)
    if options.id_column == "none" or len(names) < 2:
        return None
    fitted = set() if is_sheet else options.fitted_columns
    position = named_column(table.values, bool(options.transpose))
    if position is not None:
        return None if names[position] in fitted else position
    position = distinct_column(table.values, is_sheet)
    if position is None or names[position] in (*options.named_columns, *fitted):
        return None
    if options.per not in names:
        table.note(f"column {names[position]!r} holds the ids. If not, pass --id-column.")
    return position


def from_linqs(table: Table, source: Source) -> list[Table]:
    """The .content file of a LINQS set has the id first and the class last."""
    classes = pd.DataFrame({"class": as_words(table.values.pop(table.names[-1]))})
    _take_ids(table, 0)
    table.oriented = True
    classes = classes.iloc[table.values.index]
    return [table, Table(source, classes, table.ids, role="sheet", label="class")]


def check_ids(table: Table) -> None:
    """A gene may lack its symbol, but a sample needs its id."""
    if table.id_name == table.options.per:  # A purchase may have no known customer.
        return
    if table.is_frame and table.ids is not None and (table.ids == "").any():
        row = table.values.index[table.ids == ""][0]
        raise InputError(
            f"{table}, row {row + 1} of the data: there are values but no id. Give the row an id "
            "or remove it; if the table has no ids, pass --id-column none. If its rows are "
            f"features, pass {table.flag('transpose')}."
        )


def _unescape(table: Table) -> None:
    """Undo the escape of nearkin's own outputs, in each column that can be one of theirs."""
    frame = table.values
    if names := _unescaped(table.names.to_numpy()):
        frame.columns = table.columns = pd.Index(names)
    for position in text_positions(frame):
        if cells := _unescaped(table.column(position).to_numpy()):
            frame.isetitem(position, cells)


def _unescaped(cells: Array) -> list[str]:
    """Nothing, unless the cells are what the escape makes of some text."""
    if pd.api.types.infer_dtype(cells, skipna=False) != "string" or "'" not in "".join(cells):
        return []
    plain = list(map(unescape, cells))
    return plain if list(map(escape, plain)) == list(cells) else []


def _drop_spare_columns(table: Table) -> None:
    """Spare separators make empty columns without a name."""
    spare = table.names == ""
    if table.columns is None and table.role != "graph":  # A triangle may end in an empty column.
        spare[-1] = True
    spare[spare] = [is_blank(cells).all() for _, cells in table.select(spare).items()]
    table.drop(spare)


def _join_field_ids(table: Table) -> None:
    """CosMx numbers its cells afresh in each field of view, and cell 0 is what lies between."""
    frame = table.values
    options = table.options
    if not {"fov", "cell_ID"} <= set(table.names) or options.id_column not in (None, "cell_ID"):
        return
    fields, cells = (as_ids(frame[name]) for name in ("fov", "cell_ID"))
    table.note("each id joins 'fov' and 'cell_ID', as in 1_25.")
    table.values = frame.assign(cell_ID=fields + "_" + cells)
    table.source.assume(id_column="cell_ID")
    if table.is_view and "fov" not in options.roles.values():
        table.drop(table.names == "fov")
    are_cells = cells != "0"
    if are_cells.any() and not are_cells.all():
        table.note(f"left out {(~are_cells).sum():,} rows of cell 0, which is no cell.")
        table.take(are_cells)


def _drop_row_numbers(table: Table) -> None:
    """Row numbers are no feature, and serve as ids only if the table has no others."""
    n_numberings = count_row_numbers(table.values)
    id_column = table.options.id_column
    if not n_numberings or id_column in table.names[:n_numberings]:
        return
    rest = table.values.iloc[:, n_numberings:]
    if id_column not in ("none", *rest.columns):
        if has_ids(rest) or (table.is_view and long_columns(replace(table, values=rest))):
            table.note("the numbers that start the rows are no feature.")
            table.row_numbers = pd.Index(as_ids(table.column(n_numberings - 1)))
        else:
            table.note("the numbers that start the rows are their ids.")
            n_numberings -= 1
    table.drop(slice(n_numberings))


def _take_ids(table: Table, position: int) -> None:
    """Make a column the ids, and drop the empty rows and the row of totals."""
    table.ids = pd.Index(as_ids(table.column(position)), dtype=object)
    table.id_name = table.names[position]
    table.drop(position)
    is_empty = table.ids == ""
    if is_empty.any():
        is_empty[is_empty] = blank_rows(table.values[is_empty])
        table.take(~is_empty)
    _drop_total(table, table.ids)


def _drop_total(table: Table, names: Any) -> None:
    last = next(filter(None, names[::-1]), "")
    if suggests(last, "total") and (names == last).sum() == 1:
        table.note(f"left out the last row, {last!r}.")
        table.take(names != last)
