"""Where the samples of a tissue lie, and several files as its sections."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.cells import checked_numbers, has_numbers
from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.frames import unique_names
from nearkin.data.labels import letters
from nearkin.data.wording import listing
from nearkin.io.sheets import aligned
from nearkin.io.table import Table, with_role

SECTION = "section"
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
    table.role, table.oriented = "sheet", table.oriented or not table.is_frame
    if not table.is_frame and table.values.shape[1] <= 3:
        table.values = pd.DataFrame(table.values).rename(columns=dict(enumerate("xyz")))
    if not table.is_frame:
        raise InputError(f"{table} has shape {table.values.shape}. Coordinates are 2 or 3 columns.")
    names, roles = table.names, table.names.isin(table.options.roles.values())
    axes = _named_axes(table)
    if len(names) == 5 and "tissue_positions" in table.source.name:
        axes = axes or [4, 3]  # Space Ranger wrote no header.
    if not axes:
        numeric = [has_numbers(cells, table.decimal) for _, cells in table.values.items()]
        axes = list(np.flatnonzero(numeric & ~roles))
    if len(axes) not in (2, 3):
        raise InputError(
            f"{table} does not show which of {listing(names, 20)} are the coordinates. Call them "
            f"x, y and perhaps z, or keep only them with --for {table.source}:columns=PATTERN."
        )
    positions = _coordinates(table, axes)
    table.drop(~roles)
    return [positions, table]


def own_coordinates(tables: list[Table]) -> list[Table]:
    """The positions among the columns of views and sheets, which the views then lose."""
    found = []
    for table in tables:
        if table.role != "coordinates" and table.is_frame and (axes := _named_axes(table)):
            found.append(_coordinates(table, axes))
            table.drop(np.isin(np.arange(len(table.names)), axes))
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


def stack_sections(tables: list[Table]) -> list[Table] | None:
    """Files that each have coordinates and the same features, as one. None for any others."""
    views = with_role(tables, "features")
    placed = {table.source: table for table in with_role(tables, "coordinates")[::-1]}
    if len({view.source for view in views} & placed.keys()) < max(len(views), 2):
        return None
    columns = [pd.Index(unique_names(view.names)) for view in views]
    shared = reduce(lambda first, second: first[first.isin(second)], columns)
    if 2 * len(shared) <= max(map(len, columns)):
        return None
    names = [view.source.name for view in views]
    if len(set(names)) < len(names):
        names = unique_names(view.source.path.absolute().parent.name for view in views)
    sizes, source = [view.values.shape[0] for view in views], views[0].source
    sections = pd.Index(np.repeat(names, sizes), dtype=object)
    own_ids = [
        np.arange(n).astype(str) if v.ids is None else v.ids
        for v, n in zip(views, sizes, strict=True)
    ]
    ids = pd.Index(np.concatenate(own_ids), dtype=object)
    ids = sections + ":" + ids if ids.has_duplicates else ids
    values = _stacked(
        [
            (view.values.iloc if view.is_frame else view.values)[:, own.get_indexer(shared)]
            for view, own in zip(views, columns, strict=True)
        ]
    )
    annotated = {sheet.source: sheet.values for sheet in with_role(tables, "sheet")}
    sheet = _stacked(
        [
            annotated.get(view.source, pd.DataFrame(index=range(size)))
            for view, size in zip(views, sizes, strict=True)
        ]
    )
    if source.options.section is None:
        sheet[SECTION] = sections
    points = _stacked([placed[view.source].values for view in views])
    source.notes += [note for view in views[1:] for note in view.source.notes]
    source.notes.append(f"{listing(names)} are sections, with {len(shared):,} features in common.")
    return [
        *(table for table in tables if table.source.role == "sheet"),
        Table(source, values, ids, shared, name="sections", decimal=views[0].decimal),
        Table(source, sheet, ids, role="sheet"),
        Table(source, points, ids, role="coordinates"),
    ]


def _stacked(parts: list[Any]) -> Any:
    if all(isinstance(part, pd.DataFrame) for part in parts):
        return pd.concat(parts, ignore_index=True)
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts])
    return np.vstack(parts)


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
