"""Several files as the sections of one tissue, or as runs of one assay."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.errors import InputError
from nearkin.data.frames import unique_names
from nearkin.data.sources import is_dask
from nearkin.data.wording import listing
from nearkin.io.sheets import aligned
from nearkin.io.source import Source
from nearkin.io.table import Table, with_role

SECTION = "section"


def stack_sections(tables: list[Table]) -> list[Table] | None:
    """Files that measure the same features on other samples, as one. None for any others."""
    features = with_role(tables, "features")
    files = {view.source: [v for v in features if v.source is view.source] for view in features}
    firsts = [views[0] for views in files.values()]
    if len(files) < 2 or any(is_dask(view.values) for view in features):
        return None
    points = [_points(view, with_role(tables, "coordinates")) for view in firsts]
    kinds = _kinds(list(files.values()))
    if not kinds or not _are_sections(kinds[0], points):
        return None
    source, sizes = firsts[0].source, [view.values.shape[0] for view in firsts]
    names = _distinct_names(list(files))
    if any(
        not pd.Index(_ids(v)).equals(pd.Index(_ids(f)))
        for k in kinds
        for v, f in zip(k, firsts, strict=True)
    ):
        raise InputError(
            f"{listing(names)} are sections whose modalities differ in their samples. Join the "
            "files first, or choose one modality with --variable."
        )
    sections = pd.Index(np.repeat(names, sizes), dtype=object)
    ids = pd.Index(np.concatenate([_ids(view) for view in firsts]), dtype=object)
    ids = sections + ":" + ids if ids.has_duplicates else ids
    stacked = [_stacked_view(views, ids) for views in kinds]
    sheet = _stacked([_sheet(view, with_role(tables, "sheet")) for view in firsts])
    if source.options.section is None:
        sheet[SECTION] = sections
    stacked.append(Table(source, sheet, ids, role="sheet"))
    if all(own is not None for own in points):
        stacked.append(Table(source, _stacked(points), ids, role="coordinates"))
    source.notes += [note for view in firsts[1:] for note in view.source.notes]
    n_shared = sum(len(view.names) for view in stacked[: len(kinds)])
    source.notes.append(f"{listing(names)} are sections, with {n_shared:,} features in common.")
    return [*(table for table in tables if table.source.role == "sheet"), *stacked]


def _kinds(files: list[list[Table]]) -> list[list[Table]]:
    """For each modality that all the files have, its table in each."""
    if all(len(views) == 1 for views in files):
        return [[views[0] for views in files]]
    named = [{view.name: view for view in views} for views in files]
    return [[own[name] for own in named] for name in named[0] if all(name in own for own in named)]


def _are_sections(views: list[Table], points: list[pd.DataFrame | None]) -> bool:
    """Ids do not tell: every Visium slide has the same barcodes."""
    share = len(_shared(views)) / max(1, *(len(view.names) for view in views))
    if any(own is None for own in points):
        return share > 0.5 and all(view.source.has_barcodes for view in views)
    # Each slide may have been cut down to its own variable genes.
    return share > (0.5 if _are_same_spots(views, points) else 0.1)


def _are_same_spots(views: list[Table], points: list[Any]) -> bool:
    here, there = (own.set_axis(_ids(view)) for view, own in zip(views[:2], points, strict=False))
    both = here[~here.index.duplicated()].join(there, how="inner", rsuffix="2").to_numpy(float)
    half = here.shape[1]
    return len(both) > 0 and np.allclose(both[:, :2], both[:, half : half + 2], equal_nan=True)


def _shared(views: list[Table]) -> pd.Index:
    columns = [pd.Index(unique_names(view.names)) for view in views]
    return reduce(lambda first, second: first[first.isin(second)], columns)


def _ids(view: Table) -> Any:
    return np.arange(view.values.shape[0]).astype(str) if view.ids is None else view.ids


def _points(view: Table, coordinates: list[Table]) -> pd.DataFrame | None:
    """Its own positions, or for a slide those of the grid that all slides share."""
    given = [table for table in coordinates if table.source.role == "coordinates"]
    own = [table for table in coordinates if table.source is view.source]
    if not (found := given * view.source.has_barcodes if given else own):
        return None
    points = _over_rows(found[0], view)
    return points.set_axis(list("xyz")[: points.shape[1]], axis=1)


def _sheet(view: Table, sheets: list[Table]) -> pd.DataFrame:
    own = [_over_rows(sheet, view) for sheet in sheets if sheet.source is view.source]
    joined = pd.concat([pd.DataFrame(index=range(view.values.shape[0])), *own], axis=1)
    return joined.loc[:, ~joined.columns.duplicated()]


def _over_rows(table: Table, view: Table) -> pd.DataFrame:
    is_alike = view.ids is None or view.ids.equals(table.ids)
    return (table.values if is_alike else aligned(table, view.ids)).reset_index(drop=True)


def _distinct_names(sources: list[Source]) -> list[str]:
    """The files' names, or those of the nearest folders that tell them apart."""
    lineages = ([s.name, *(folder.name for folder in s.path.absolute().parents)] for s in sources)
    levels = [list(names) for names in zip(*lineages, strict=False)]
    return next((n for n in levels if len(set(n)) == len(n)), unique_names(levels[0]))


def _stacked_view(views: list[Table], ids: pd.Index) -> Table:
    shared, first = _shared(views), views[0]
    parts = [
        (view.values.iloc if view.is_frame else view.values)[
            :, pd.Index(unique_names(view.names)).get_indexer(shared)
        ]
        for view in views
    ]
    name = first.name if all(view.name == first.name for view in views) else ""
    return Table(
        first.source, _stacked(parts), ids, shared, name=name or "sections", decimal=first.decimal
    )


def _stacked(parts: list[Any]) -> Any:
    if all(isinstance(part, pd.DataFrame) for part in parts):
        return pd.concat(parts, ignore_index=True)
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts])
    return np.vstack(parts)
