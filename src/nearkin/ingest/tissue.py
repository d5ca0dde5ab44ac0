"""Where the samples of a tissue lie, and in which section: from Python, and from files."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, Dataset
from nearkin.data.errors import LONG_LIST, InputError, listing
from nearkin.data.matrices import is_dask, stacked
from nearkin.ingest.columns.parsing import checked_numbers, thinned
from nearkin.ingest.containers import (
    as_pandas,
    by_id,
    is_anndata,
    is_mudata,
    labels_by_id,
    named_views,
)
from nearkin.ingest.inference.edges import are_numeric
from nearkin.ingest.metadata import aligned, as_sheet
from nearkin.ingest.names import letters, unique_names
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table, with_role

KEYS = ("spatial", "X_spatial")
SECTION = "section"  # The column that names each sample's file, where files are sections.
DIMENSIONS = (2, 3)
SECTION_SIZE = 10  # Groups that average fewer samples are no sections.
LOOKED_AT = 5000  # Samples whose nearest neighbour is sought.
MIXED_NEIGHBORS = 0.2  # The share of them in another group. Borders alone give less.
COINCIDING = 0.25  # The share of samples that lie on another, above which the run warns.
MOST_FEATURES = 0.5  # The share of features that two runs of one assay have in common.
SOME_FEATURES = 0.1  # The same, if each slide was cut down to its own variable genes.
# Where Space Ranger wrote no header: its number of columns, and the positions of x and y.
BARE_WIDTH = 5
BARE_AXES = [4, 3]
OVERLAID = "The groups in {!r} lie over each other, so they are taken for sections."
_SECTIONS = re.compile(
    "(library|(tissue)?section|slide|slice|sample|image|fov|roi|batch|donor|patient|subject|mouse"
    "|animal|replicate|origident|bregma)(id|name|key|number)?"
)
# The best first: a position in the whole section comes before one in a field of view or a grid.
_FORMS = (
    "center{}globalpx {}globalpx global{} {}centroid centroid{} center{} {} {}coord coord{} "
    "{}coordinate {}pos pos{} {}position {}um spatial{} {}location cell{}position centroid{}µm"
)
_AXES = (
    *([form.format(axis) for axis in "xyz"] for form in _FORMS.split()),
    ["pxlcolinfullres", "pxlrowinfullres"],
    ["imagecol", "imagerow"],
)


def with_positions(dataset: Dataset, X: Any, coordinates: Any, section: Any) -> Dataset:
    """Check and attach the positions. With AnnData or MuData as `X`, either may be a name in it."""
    holders = [h for h in (X, *named_views(X).values()) if is_anndata(h) or is_mudata(h)]
    coordinates = dataset.coordinates if coordinates is None else coordinates
    if coordinates is None:
        coordinates = next((key for key in KEYS if any(key in h.obsm for h in holders)), None)
    if isinstance(coordinates, str):
        _check_same_spots(filter(is_anndata, holders), coordinates)
        coordinates = _named(holders, "obsm", coordinates)
    coordinates = _checked_coordinates(coordinates, dataset.ids)
    section = dataset.section if section is None else section
    if section is None:
        names = section_columns(name for holder in holders for name in holder.obs)
        sheet = {name: by_id(_named(holders, "obs", name)[0], dataset.ids, name) for name in names}
        if section := overlaid_by(sheet, coordinates):
            warnings.warn(OVERLAID.format(section), UserWarning, stacklevel=4)
    if isinstance(section, str):
        section = _named(holders, "obs", section)[0]
    section = None if section is None else labels_by_id(section, dataset.ids, "section")
    return replace(dataset, coordinates=coordinates, section=section)


def section_columns(names: Iterable[Any]) -> list[Any]:
    """The names under which it is usual to keep each sample's section."""
    return [name for name in names if _SECTIONS.fullmatch(letters(name))]


def overlaid_by(sheet: Any, coordinates: Array | None, label: str | None = None) -> str | None:
    """Of the sheet's columns that are named like sections, the one whose groups share a space."""
    from scipy.spatial import KDTree

    groups = {}
    for name in section_columns(sheet):
        codes = pd.factorize(sheet[name])[0]  # A gap is -1.
        if name != label and codes.min() == 0 and 0 < codes.max() < len(codes) / SECTION_SIZE:
            groups[name] = codes
    if not groups or coordinates is None or not np.isfinite(coordinates).all():
        return None
    selves, nearest = KDTree(coordinates).query(thinned(coordinates, LOOKED_AT), 2)[1].T
    shares = {name: np.mean(own[selves] != own[nearest]) for name, own in groups.items()}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > MIXED_NEIGHBORS else None


def warn_of_overlaid(dataset: Dataset) -> None:
    """Sections often share one frame of coordinates, and then their spots coincide."""
    places = pd.DataFrame(dataset.coordinates).assign(section=dataset.section)
    share = places.duplicated(keep=False).mean()
    if share > COINCIDING:
        warnings.warn(
            f"{share:.0%} of the samples lie exactly where another does. If they come from several "
            "sections, name each one's with section= or --section.",
            UserWarning,
            stacklevel=3,
        )


def _named(holders: list[Any], slot: str, name: str) -> pd.DataFrame:
    """From the first holder that has it, and for the samples that this lacks, from the next."""
    parts = [
        pd.DataFrame(np.asarray(getattr(holder, slot)[name]), holder.obs_names)
        for holder in holders
        if name in getattr(holder, slot)
    ]
    if not parts:
        held = listing([key for holder in holders for key in getattr(holder, slot)], LONG_LIST)
        raise InputError(
            f"X has no {name!r} in .{slot}, which holds {held or 'nothing'}. Name a part of an "
            "AnnData, or pass a value for each sample."
        )
    return reduce(pd.DataFrame.combine_first, parts)


def _check_same_spots(views: Iterable[Any], key: str) -> None:
    """Every Visium slide has the same barcodes, so two slides would be joined as two views."""
    for pair in combinations((view for view in views if key in view.obsm), 2):
        points = [_named([view], "obsm", key) for view in pair]
        share = pair[0].var_names.isin(pair[1].var_names).mean()
        if share > MOST_FEATURES and not _are_same_spots(*points):
            raise InputError(
                "Two views have the same features, at other positions. If they are sections, pass "
                'anndata.concat(slides, label="section", index_unique="-").'
            )


def _are_same_spots(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    here, there = first.align(second, join="inner")
    return len(here) > 0 and np.allclose(here, there, equal_nan=True)


def _checked_coordinates(coordinates: Any, ids: pd.Index) -> Array:
    if coordinates is None:
        raise InputError(
            "The samples have no positions. Give coordinates= in Python or --coordinates FILE to "
            'the command, or an AnnData with .obsm["spatial"].'
        )
    if isinstance(given := as_pandas(coordinates), pd.DataFrame):
        names = given.select_dtypes(exclude="number")
        if names.shape[1] == 1 and ids.isin(names.iloc[:, 0]).any():
            given = given.set_index(names.columns[0])
    given = pd.DataFrame(by_id(given, ids, "coordinates"))
    values = given.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(values) != len(ids) or values.shape[1] not in DIMENSIONS:
        raise InputError(
            f"The coordinates must have a row for each of the {len(ids):,} samples, and 2 or 3 "
            f"columns. They have shape {values.shape}."
        )
    if len(unplaced := ids[~np.isfinite(values).all(axis=1)]):
        raise InputError(
            f"The coordinates are missing, infinite or no numbers for these samples: "
            f"{listing(unplaced)}. Give them positions, or leave them out."
        )
    if len(values) > 1 and not np.ptp(values, axis=0).any():
        raise InputError("The coordinates put all samples in one place. Check their columns.")
    return values


def given_coordinates(tables: list[Table]) -> list[Table]:
    """The positions in a file of coordinates, and the sheet of its columns that have a role."""
    if found := with_role(tables, "coordinates"):
        return found
    table = tables[0]
    table.role = "sheet"
    table.values = pd.DataFrame(table.values)
    table.oriented = True
    names = table.names
    have_roles = names.isin([*table.options.roles.values(), *section_columns(names)])
    axes = _named_axes(table)
    if len(names) == BARE_WIDTH and "tissue_positions" in table.source.name:
        axes = axes or BARE_AXES
    if not axes:
        axes = np.flatnonzero(are_numeric(table) & ~have_roles).tolist()
    if len(axes) not in DIMENSIONS:
        raise InputError(
            f"{table} does not show which of {listing(names, LONG_LIST)} are the coordinates. Call "
            "them x, y and perhaps z, or keep only those 2 or 3, in the file or with "
            f"--for {table.source}:columns=PATTERN."
        )
    positions = _coordinates(table, axes)
    table.drop(~have_roles)
    return [positions, table]


def own_coordinates(tables: list[Table]) -> list[Table]:
    """The positions among the columns of views and sheets, which the views then lose.

    Beside positions, a column that is named like sections is no feature either.
    """
    found = []
    for table in tables:
        if table.role != "coordinates" and table.is_frame and (axes := _named_axes(table)):
            found.append(_coordinates(table, axes))
            table.drop(np.isin(np.arange(table.n_columns), axes))
            if table.role == "features" and (names := section_columns(table.names)):
                table.note(f"left out {listing(names)}: named like sections.")
                found.append(as_sheet(table, table.values[names]))
                table.drop(table.names.isin(names))
    return found


def positions_of(tables: list[Table], ids: pd.Index) -> Array | None:
    """From the first file that has coordinates, with NaN for a sample that it does not place."""
    if not (found := with_role(tables, "coordinates")):
        return None
    frames = [aligned(table, ids) for table in found if table.source is found[0].source]
    return reduce(pd.DataFrame.combine_first, frames).to_numpy(float)


def _named_axes(table: Table) -> list[int]:
    names = [letters(name) for name in table.names]
    for axes in _AXES:
        if axes[0] in names and axes[1] in names:
            return [names.index(axis) for axis in axes if axis in names]
    return []


def _coordinates(table: Table, axes: Any) -> Table:
    """The columns at these positions, as x, y and perhaps z."""
    table.note(f"the columns {listing(table.names[axes])} are coordinates.")
    points = {
        axis: checked_numbers(table.values.iloc[:, position], table.decimal, str(table))
        for axis, position in zip("xyz", axes, strict=False)
    }
    return replace(table, values=pd.DataFrame(points), columns=None, role="coordinates")


def stack_sections(tables: list[Table]) -> list[Table]:
    """Files that measure the same features on other samples, as one. Else `tables` itself.

    Their views and positions are stacked. Their sheets are joined by id, as any others are.
    """
    features = with_role(tables, "features")
    files = list(dict.fromkeys(view.source for view in features))
    by_name = defaultdict(list)
    for view in features:
        by_name[view.name if len(features) > len(files) else ""].append(view)
    modalities = [views for views in by_name.values() if len(views) == len(files) > 1]
    if not modalities or with_role(tables, "graph") or any(is_dask(v.values) for v in features):
        return tables
    firsts = modalities[0]
    points = [_points(view, with_role(tables, "coordinates")) for view in firsts]
    are_placed = all(own is not None for own in points)
    # Ids do not tell: every Visium slide has the same barcodes.
    share = len(_shared(firsts)) / max(1, *(len(view.names) for view in firsts))
    are_elsewhere = are_placed and not _are_same_spots(*points[:2])
    may_be = are_placed or all(source.has_barcodes for source in files)
    if not may_be or share <= (SOME_FEATURES if are_elsewhere else MOST_FEATURES):
        return tables

    names = dict(zip(files, _distinct_names(files), strict=True))
    recur = _all_ids(firsts).has_duplicates
    own = [table for table in tables if table.source in files]
    for table in own:
        prefix = f"{names[table.source]}:" if recur else ""
        table.ids = prefix + _ids(table)
    whole = list(map(_stacked, modalities))
    source = files[0]
    source.notes.append(f"{listing(names.values())} are sections, read with their common features.")
    if source.options.section is None:
        sections = pd.Series({row: names[v.source] for v in features for row in _ids(v)})
        whole.append(Table(source, sections.to_frame(SECTION), sections.index, role="sheet"))
    if are_placed:
        whole.append(Table(source, pd.concat(points), whole[0].ids, role="coordinates"))
    return [*(t for t in tables if t.source.role == "sheet"), *whole, *with_role(own, "sheet")]


def _features(view: Table) -> pd.Index:
    return pd.Index(unique_names(view.names))


def _shared(views: list[Table]) -> pd.Index:
    return reduce(pd.Index.intersection, map(_features, views))


def _ids(table: Table) -> pd.Index:
    return pd.RangeIndex(table.n_rows).astype(str) if table.ids is None else table.ids


def _all_ids(tables: list[Table]) -> pd.Index:
    return reduce(pd.Index.append, map(_ids, tables))


def _points(view: Table, coordinates: list[Table]) -> Any:
    """By id, its own positions, or for a slide those of the grid that all slides share."""
    given = [table for table in coordinates if table.source.role == "coordinates"]
    found = given or [table for table in coordinates if table.source is view.source]
    if not found or (given and not view.source.has_barcodes):
        return None
    return aligned(replace(found[0], ids=_ids(found[0])), _ids(view))


def _distinct_names(sources: list[Source]) -> list[str]:
    """The files' names, or those of the nearest folders that tell them apart."""
    lineages = ([s.name, *(folder.name for folder in s.path.absolute().parents)] for s in sources)
    levels = zip(*lineages, strict=False)
    return unique_names(max(levels, key=lambda names: len(set(names))))


def _stacked(views: list[Table]) -> Table:
    shared = _shared(views)
    first = views[0]
    parts = [view.cells[:, _features(view).get_indexer(shared)] for view in views]
    are_frames = all(view.is_frame for view in views)
    values = pd.concat(parts, ignore_index=True) if are_frames else stacked(parts)
    name = first.name if first.name == views[1].name != "" else "sections"
    part = "with the other sections"
    return Table(
        first.source, values, _all_ids(views), shared, name=name, part=part, decimal=first.decimal
    )
