"""The ids in the tables of a CosMx instrument."""

from dataclasses import replace

from nearkin.data.cells import as_ids
from nearkin.io.table import Table


def join_field_ids(table: Table) -> None:
    """CosMx numbers its cells afresh in each field of view, and cell 0 is what lies between."""
    frame, options = table.values, table.options
    if not {"fov", "cell_ID"} <= set(table.names) or options.id_column not in (None, "cell_ID"):
        return
    fields, cells = (as_ids(frame[name]) for name in ("fov", "cell_ID"))
    table.note("each id joins 'fov' and 'cell_ID', as in 1_25.")
    table.values = frame.assign(cell_ID=fields + "_" + cells)
    table.source.options = replace(options, id_column="cell_ID")
    if table.role == "features" and "fov" not in options.roles.values():
        table.drop(table.names == "fov")
    if (are_cells := cells != "0").any() and not are_cells.all():
        table.note(f"left out {(~are_cells).sum():,} rows of cell 0, which is no cell.")
        table.take(are_cells)
