"""Several files as the sections of one tissue, or as runs of one assay."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.matrices import is_dask
from nearkin.data.wording import listing
from nearkin.ingest.frames import unique_names
from nearkin.ingest.metadata import aligned
from nearkin.ingest.source import Source
from nearkin.ingest.table import Table, with_role

SECTION = "section"


def stack_sections(tables: list[Table]) -> list[Table] | None:
    """Files that measure the same features on other samples, as one. None for any others.

    Their views and positions are stacked. Their sheets are joined by id, as any others are.
    """
    features = with_role(tables, "features")
    files = {view.source: [v for v in features if v.source is view.source] for view in features}
    if len(files) < 2 or any(is_dask(view.values) for view in features):
        return None
    kinds = _kinds(list(files.values()))
    firsts = [views[0] for views in files.values()]
    points = [_points(view, with_role(tables, "coordinates")) for view in firsts]
    if not kinds or not _are_sections(kinds[0], points):
        return None
    names = dict(zip(files, _distinct_names(list(files)), strict=True))
    recur = _ids(firsts[0]).append([_ids(view) for view in firsts[1:]]).has_duplicates
    own = [table for table in tables if table.source in files]
    for table in own:
        table.ids = f"{names[table.source]}:" * recur + _ids(table)
    stacked = [_stacked(views) for views in kinds]
    source = firsts[0].source
    n_shared = sum(len(view.names) for view in stacked)
    source.notes.append(
        f"{listing(names.values())} are sections, with {n_shared:,} features in common."
    )
    if source.options.section is None:
        sections = pd.concat(
            pd.Series(names[view.source], view.ids, name=SECTION) for view in features
        )
        sections = sections[~sections.index.duplicated()]
        stacked.append(Table(source, sections.to_frame(), sections.index, role="sheet"))
    if all(places is not None for places in points):
        ids = _ids(firsts[0]).append([view.ids for view in firsts[1:]])
        stacked.append(Table(source, pd.concat(points), ids, role="coordinates"))
    return [*(t for t in tables if t.source.role == "sheet"), *stacked, *with_role(own, "sheet")]


def _kinds(files: list[list[Table]]) -> list[list[Table]]:
    """For each modality that all the files have, its table in each."""
    if all(len(views) == 1 for views in files):
        return [[views[0] for views in files]]
    named = [{view.name: view for view in views} for views in files]
    return [[own[name] for own in named] for name in named[0] if all(name in own for own in named)]


def _are_sections(views: list[Table], points: list[Any]) -> bool:
    """Ids do not tell: every Visium slide has the same barcodes."""
    share = len(_shared(views)) / max(1, *(len(view.names) for view in views))
    if any(own is None for own in points):
        return share > 0.5 and all(view.source.has_barcodes for view in views)
    here, there = points[0].align(points[1], join="inner")
    are_same_spots = len(here) and np.allclose(here, there, equal_nan=True)
    # Each slide may have been cut down to its own variable genes.
    return share > (0.5 if are_same_spots else 0.1)


def _shared(views: list[Table]) -> pd.Index:
    columns = [pd.Index(unique_names(view.names)) for view in views]
    return reduce(lambda first, second: first[first.isin(second)], columns)


def _ids(table: Table) -> pd.Index:
    return pd.RangeIndex(table.values.shape[0]).astype(str) if table.ids is None else table.ids


def _points(view: Table, coordinates: list[Table]) -> pd.DataFrame | None:
    """By id, its own positions, or for a slide those of the grid that all slides share."""
    given = [table for table in coordinates if table.source.role == "coordinates"]
    own = [table for table in coordinates if table.source is view.source]
    if not (found := given * view.source.has_barcodes if given else own):
        return None
    points = aligned(replace(found[0], ids=_ids(found[0])), _ids(view))
    return points.set_axis(list("xyz")[: points.shape[1]], axis=1)


def _distinct_names(sources: list[Source]) -> list[str]:
    """The files' names, or those of the nearest folders that tell them apart."""
    lineages = ([s.name, *(folder.name for folder in s.path.absolute().parents)] for s in sources)
    levels = [list(names) for names in zip(*lineages, strict=False)]
    return next((n for n in levels if len(set(n)) == len(n)), unique_names(levels[0]))


def _stacked(views: list[Table]) -> Table:
    shared = _shared(views)
    first = views[0]
    parts = []
    for view in views:
        positions = pd.Index(unique_names(view.names)).get_indexer(shared)
        parts.append((view.values.iloc if view.is_frame else view.values)[:, positions])
    if all(view.is_frame for view in views):
        values = pd.concat(parts, ignore_index=True)
    elif any(map(sparse.issparse, parts)):
        values = sparse.vstack([sparse.csr_array(part) for part in parts])
    else:
        values = np.vstack(parts)
    ids = _ids(first).append([view.ids for view in views[1:]])
    name = (first.name if all(view.name == first.name for view in views) else "") or "sections"
    part = "with the other sections"
    return Table(first.source, values, ids, shared, name=name, part=part, decimal=first.decimal)
