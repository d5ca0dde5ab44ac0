"""Which columns say where the samples of a tissue lie."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import checked_numbers, has_numbers
from nearkin.ingest.metadata import aligned
from nearkin.ingest.names import letters
from nearkin.ingest.roles import as_sheet
from nearkin.ingest.table import Table, with_role
from nearkin.ingest.tissue import section_columns

# The best first: a position in the whole section comes before one in a field of view or a grid.
_FORMS = (
    *("center{}globalpx", "{}globalpx", "global{}", "{}centroid", "centroid{}", "center{}", "{}"),
    *("{}coord", "coord{}", "{}coordinate", "{}pos", "pos{}", "{}position", "{}um", "spatial{}"),
    *("{}location", "cell{}position", "centroid{}µm"),
)
_AXES = (
    *([form.format(axis) for axis in "xyz"] for form in _FORMS),
    ["pxlcolinfullres", "pxlrowinfullres"],
    ["imagecol", "imagerow"],
)


def given_coordinates(tables: list[Table]) -> list[Table]:
    """The positions in a file of coordinates, and the sheet of its columns that have a role."""
    if found := with_role(tables, "coordinates"):
        return found
    table = tables[0]
    table.role = "sheet"
    table.oriented = table.oriented or not table.is_frame
    if not table.is_frame and table.values.shape[1] <= 3:
        table.values = pd.DataFrame(table.values).rename(columns=dict(enumerate("xyz")))
    if not table.is_frame:
        raise InputError(f"{table} has shape {table.values.shape}. Coordinates are 2 or 3 columns.")
    names = table.names
    roles = table.names.isin(table.options.roles.values())
    axes = _named_axes(table)
    are_sections = names.isin(section_columns(names))
    if len(names) == 5 and "tissue_positions" in table.source.name:
        axes = axes or [4, 3]  # Space Ranger wrote no header.
    if not axes:
        numeric = [has_numbers(cells, table.decimal) for _, cells in table.values.items()]
        axes = list(np.flatnonzero(numeric & ~roles & ~are_sections))
    if len(axes) not in (2, 3):
        raise InputError(
            f"{table} does not show which of {listing(names, 20)} are the coordinates. Call them "
            f"x, y and perhaps z, or keep only them with --for {table.source}:columns=PATTERN."
        )
    positions = _coordinates(table, axes)
    table.drop(~roles & ~are_sections)
    return [positions, table]


def own_coordinates(tables: list[Table]) -> list[Table]:
    """The positions among the columns of views and sheets, which the views then lose.

    Beside positions, a column that is named like sections is no feature either.
    """
    found = []
    for table in tables:
        if table.role != "coordinates" and table.is_frame and (axes := _named_axes(table)):
            found.append(_coordinates(table, axes))
            table.drop(np.isin(np.arange(len(table.names)), axes))
            if table.role == "features" and (names := section_columns(table.names)):
                table.note(f"left out {listing(names)}: named like sections.")
                found.append(as_sheet(table, table.values[names]))
                table.drop(table.names.isin(names))
    return found


def positions_of(tables: list[Table], ids: pd.Index) -> Array | None:
    """From the first file that has coordinates, with NaN for a sample that it does not place."""
    if not (found := with_role(tables, "coordinates")):
        return None
    own = [table for table in found if table.source is found[0].source]
    for table in own:
        table.note(f"the coordinates are {listing(table.names)}.")
    frames = [aligned(table, ids).set_axis(range(len(table.names)), axis=1) for table in own]
    return reduce(pd.DataFrame.combine_first, frames).to_numpy(float)


def _named_axes(table: Table) -> list[int]:
    names = [letters(name) for name in table.names]
    for axes in _AXES:
        if axes[0] in names and axes[1] in names:
            return [names.index(axis) for axis in axes if axis in names]
    return []


def _coordinates(table: Table, axes: list[int]) -> Table:
    columns = table.values.iloc[:, axes].items()
    points = {name: checked_numbers(cells, table.decimal, str(table)) for name, cells in columns}
    return replace(table, values=pd.DataFrame(points), columns=None, role="coordinates")
