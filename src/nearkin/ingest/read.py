"""Files as a study: the one door to every reader."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Study
from nearkin.data.errors import InputError
from nearkin.data.matrices import undirected
from nearkin.data.wording import as_text, listing
from nearkin.ingest.assembly import assemble
from nearkin.ingest.coordinates import given_coordinates, own_coordinates, positions_of
from nearkin.ingest.frames import is_numbering
from nearkin.ingest.joining import check_unique
from nearkin.ingest.loading import load
from nearkin.ingest.metadata import aligned, label_of
from nearkin.ingest.options import ReadOptions
from nearkin.ingest.remembered import load_as_fitted
from nearkin.ingest.sections import SECTION, stack_sections
from nearkin.ingest.source import ASIDE, Source
from nearkin.ingest.spelling import cut_ids
from nearkin.ingest.table import Table, with_role
from nearkin.ingest.tissue import OVERLAID, overlaid_by


def read_views(paths: Sequence[Path], options: ReadOptions, lazy: bool = False) -> Study:
    """Views, named after their files, joined by id or by position."""
    return assemble(_tables(None, paths, options), options, lazy=lazy)


def read_graph(path: Path, feature_paths: Sequence[Path], options: ReadOptions) -> Study:
    """A graph, with the features in its own file and in the others."""
    return assemble(_tables(path, feature_paths, options), options)


def read_tissue(
    paths: Sequence[Path], coordinates: Path | None, section: str | None, options: ReadOptions
) -> Study:
    """Views with the samples' positions, NaN where unknown and None without any, and sections."""
    options = replace(options, section=section)
    tables = _load(sources(options, features=paths, coordinates=[coordinates]))
    given = [table for table in tables if table.source.role == "coordinates"]
    tables = [table for table in tables if table not in given]
    tables += own_coordinates(tables)
    if given:
        tables = given_coordinates(given) + tables
    if stacked := stack_sections(tables):
        tables = stacked
        section = section or SECTION
    study = assemble(tables, options)
    positions = positions_of(tables, study.dataset.ids)
    if section is None and (
        section := overlaid_by(study.metadata, positions, options.label_column)
    ):
        tables[0].source.notes.append(OVERLAID.format(section))
    sections = as_text(study.metadata[section]) if section and study.metadata is not None else None
    notes = (*study.notes, *(note for table in tables for note in table.source.notes))
    dataset = replace(study.dataset, coordinates=positions, section=sections)
    return replace(study, dataset=dataset, notes=tuple(dict.fromkeys(notes)))


def read_new(
    paths: Sequence[Path],
    edges: Path | None,
    fitted_ids: Collection[object],
    options: ReadOptions,
    lazy: bool = False,
) -> tuple[Study, csr_array | None]:
    """Samples to predict, and their links (new by fitted nodes), if there are any.

    A node is new if it has features here or was not fitted. The edges among the new nodes are the
    data set's adjacency.
    """
    known = pd.Index(as_text(list(fitted_ids))) if edges else None
    tables = _tables(edges, paths, replace(options, fitted_ids=known))
    has_names = any(graph.ids is not None for graph in with_role(tables, "graph"))
    study = assemble(tables, options, is_new=True, lazy=lazy)
    dataset = study.dataset
    if known is None or dataset.adjacency is None or not has_names:
        return study, None
    fitted_rows = known.get_indexer(dataset.ids)
    is_new = np.logical_or.reduce([fitted_rows < 0, *(view.present for view in dataset.views)])
    if is_new.all() or not is_new.any():
        return study, None
    new = np.flatnonzero(is_new)
    old = np.flatnonzero(~is_new)
    adjacency = undirected(dataset.adjacency)  # As in the fit, so that the weights compare.
    to_old = adjacency[new][:, old].tocoo()
    where = (to_old.row, fitted_rows[old][to_old.col])
    links = csr_array((to_old.data, where), shape=(len(new), len(fitted_ids)))
    metadata, labels = (None if x is None else x.iloc[new] for x in (study.metadata, study.labels))
    note = f"{edges}: {links.nnz:,} more edges tie the new nodes to {len(old):,} of the fitted."
    dataset = replace(dataset, adjacency=adjacency).take(new)
    return Study(dataset, metadata, labels, (*study.notes, note)), links


def read_labels(path: Path, column: str | None, options: ReadOptions) -> pd.Series:
    """A class per sample, as text with NA if unknown, indexed by id (a RangeIndex without ids).

    Without `column`: the only column, or the one called "cluster" or named like a label.
    """
    (source,) = sources(replace(options, label_column=column, metadata=path))
    sheets = load(source)
    cut_ids(sheets)
    names = [name for sheet in sheets for name in sheet.names]
    usual = "cluster" if "cluster" in names else names[0] if len(names) == 1 else label_of(sheets)
    for sheet in sheets:
        if (name := column or usual) in sheet.names:
            if sheet.ids is not None:
                check_unique(sheet.ids, str(sheet))
            return pd.Series(as_text(sheet.values[name]), sheet.ids, name=name)
    problem = f"has no column {column!r}" if column else "does not show which column holds classes"
    raise InputError(
        f"{path} {problem}. Give --label-column one of its columns: {listing(names, 20) or 'none'}."
    )


def labels_for(ids: pd.Index, labels: pd.Series, place: str) -> tuple[pd.Series, list[str]]:
    """The labels joined to the samples of a clusters.csv as a sample sheet is, and notes on how."""
    numbering = pd.RangeIndex(len(ids))
    own = None if is_numbering(labels.index) else labels.index
    if ids.equals(numbering.astype(str)) and (own is None or len(own) == len(ids)):
        ids = numbering  # They were written for samples without ids.
    sheet = Table(Source(Path(place), "sheet", ReadOptions()), labels.to_frame(), own)
    return aligned(sheet, ids).iloc[:, 0], sheet.source.notes


def sources(options: ReadOptions, **by_role: Sequence[Path | None]) -> list[Source]:
    """The sample sheet and the files, each with the options that hold for it."""
    roles: dict[Any, Sequence[Path | None]] = {"sheet": [options.metadata], **by_role}
    files = [(Path(path), role) for role, paths in roles.items() for path in paths if path]
    if not files:
        raise InputError("There is nothing to read. Name at least one file.")
    paths = [path for path, _ in files]
    found = [
        Source(p, role, options.of(p, role in ASIDE, paths), len(files) == 1) for p, role in files
    ]
    is_annotated = any(source.suffix in (".h5ad", ".h5mu", ".zarr") for source in found)
    if (options.layer or options.obsm) and not is_annotated:
        raise InputError("--layer and --obsm apply to .h5ad and .h5mu files. Leave the flag out.")
    return found


def _load(files: list[Source]) -> list[Table]:
    return [table for source in files for table in load_as_fitted(source)]


def _tables(graph: Path | None, paths: Sequence[Path], options: ReadOptions) -> list[Table]:
    tables = _load(sources(options, graph=[graph], features=paths))
    return tables if graph else stack_sections(tables) or tables
