"""Files as a study: the one door to every reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nearkin.data.dataset import Study
from nearkin.data.errors import InputError
from nearkin.data.frames import is_numbering
from nearkin.data.wording import as_text, listing
from nearkin.io.assembly import assemble
from nearkin.io.loading import load
from nearkin.io.options import ReadOptions as ReadOptions
from nearkin.io.sheets import aligned, label_of
from nearkin.io.source import Role, Source
from nearkin.io.table import Table, with_role


def read_views(paths: Sequence[Path], options: ReadOptions, lazy: bool = False) -> Study:
    """Views, named after their files, joined by id or by position."""
    return assemble(_tables(None, paths, options), options, lazy=lazy)


def read_graph(path: Path, feature_paths: Sequence[Path], options: ReadOptions) -> Study:
    """A graph, with the features in its own file and in the others."""
    return assemble(_tables(path, feature_paths, options), options)


def read_new(
    paths: Sequence[Path],
    edges: Path | None,
    fitted_ids: Sequence[object],
    options: ReadOptions,
    lazy: bool = False,
) -> tuple[Study, csr_array | None]:
    """Samples to predict, and their links (new by fitted nodes), if there are any.

    A node is new if it has features here or was not fitted. The edges among the new nodes are the
    data set's adjacency.
    """
    from nearkin.core.graph.matrices import undirected  # No other reading needs FAISS.

    tables = _tables(edges, paths, options)
    has_names = any(graph.ids is not None for graph in with_role(tables, "graph"))
    study = assemble(tables, options, is_new=True, lazy=lazy)
    dataset = study.dataset
    if dataset.adjacency is None or not has_names:
        return study, None
    fitted_rows = pd.Index(as_text(list(fitted_ids))).get_indexer(dataset.ids)
    is_new = np.logical_or.reduce([fitted_rows < 0, *(view.present for view in dataset.views)])
    if is_new.all() or not is_new.any():
        return study, None
    new, old = np.flatnonzero(is_new), np.flatnonzero(~is_new)
    adjacency = undirected(dataset.adjacency)  # As in the fit, so that the weights compare.
    to_old = adjacency[new][:, old].tocoo()
    where = (to_old.row, fitted_rows[old][to_old.col])
    links = csr_array((to_old.data, where), shape=(len(new), len(fitted_ids)))
    metadata, labels = (None if x is None else x.iloc[new] for x in (study.metadata, study.labels))
    note = f"{edges}: {len(old):,} of its nodes were fitted, and only anchor the new ones."
    dataset = replace(dataset, adjacency=adjacency).take(new)
    return Study(dataset, metadata, labels, (*study.notes, note)), links


def read_labels(path: Path, column: str | None, options: ReadOptions) -> pd.Series:
    """A class per sample, as text with NA if unknown, indexed by id (a RangeIndex without ids).

    Without `column`: the only column, or the one called "cluster" or named like a label.
    """
    sheets = load(_source(path, "sheet", replace(options, label_column=column)))
    names = [name for sheet in sheets for name in sheet.names]
    usual = "cluster" if "cluster" in names else names[0] if len(names) == 1 else label_of(sheets)
    for sheet in sheets:
        if (name := column or usual) in sheet.names:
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


def _source(path: Path, role: Role, options: ReadOptions) -> Source:
    if role == "sheet":
        options = replace(options, layer=None, obsm=None, variables=(), transpose=None)
    return Source(Path(path), role, options)


def _tables(graph: Path | None, paths: Sequence[Path], options: ReadOptions) -> list[Table]:
    sources = [_source(graph, "graph", options)] if graph else []
    sources += [_source(path, "features", options) for path in paths]
    if not sources:
        raise InputError("There is nothing to read. Name at least one file.")
    if (options.layer or options.obsm) and not {s.suffix for s in sources} & {
        ".h5ad",
        ".h5mu",
        ".zarr",
    }:
        raise InputError("--layer and --obsm apply to .h5ad and .h5mu files. Leave the flag out.")
    if options.metadata:
        sources.insert(0, _source(options.metadata, "sheet", options))
    return [table for source in sources for table in load(source)]
