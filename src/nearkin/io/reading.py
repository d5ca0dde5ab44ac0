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
from nearkin.io.readers.assembly import assemble
from nearkin.io.readers.contents import Contents, Sheet
from nearkin.io.readers.files import suffix_of
from nearkin.io.readers.formats import read_edges, read_features, read_sheet
from nearkin.io.readers.options import ReadOptions as ReadOptions
from nearkin.io.readers.sheets import aligned, all_sheets, label_of


def read_views(paths: Sequence[Path], options: ReadOptions) -> Study:
    """Views, named after their files, joined by id or by position."""
    return assemble(_contents(None, paths, options), options)


def read_graph(path: Path, feature_paths: Sequence[Path], options: ReadOptions) -> Study:
    """A graph, with the features in its own file and in the others."""
    return assemble(_contents(path, feature_paths, options), options)


def read_new(
    paths: Sequence[Path], edges: Path | None, fitted_ids: Sequence[object], options: ReadOptions
) -> tuple[Study, csr_array | None]:
    """Samples to predict, and their links (new by fitted nodes), if there are any.

    A node is new if it has features here or was not fitted. The edges among the new nodes are the
    data set's adjacency.
    """
    from nearkin.core.graph.matrices import (
        undirected,  # It loads FAISS, which no other reading needs.
    )

    contents = _contents(edges, paths, options)
    study = assemble(contents, options, is_new=True)
    dataset = study.dataset
    if dataset.adjacency is None or contents.graph is None or contents.graph.ids is None:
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
    sheets = _sheets(read_sheet(Path(path), replace(options, label_column=column)))
    names = [name for sheet in sheets for name in sheet.frame.columns]
    usual = "cluster" if "cluster" in names else names[0] if len(names) == 1 else label_of(sheets)
    for sheet in sheets:
        if (name := column or usual) in sheet.frame:
            return pd.Series(as_text(sheet.frame[name]), sheet.ids, name=name)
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
    notes: list[str] = []
    return aligned(Sheet(labels.to_frame(), own, place), ids, notes).iloc[:, 0], notes


def _contents(graph: Path | None, paths: Sequence[Path], options: ReadOptions) -> Contents:
    if graph is None and not paths:
        raise InputError("There is nothing to read. Name at least one file.")
    suffixes = {suffix_of(Path(path)) for path in (graph, *paths) if path}
    if (options.layer or options.obsm) and not suffixes & {".h5ad", ".h5mu"}:
        raise InputError("--layer and --obsm apply to .h5ad and .h5mu files. Leave the flag out.")
    contents = Contents()
    if options.metadata:
        given = read_sheet(Path(options.metadata), options)
        contents.extend(Contents(sheets=_sheets(given), notes=given.notes))
    if graph:
        contents.extend(read_edges(Path(graph), options))
    for path in paths:
        contents.extend(read_features(Path(path), options))
    return contents


def _sheets(contents: Contents) -> list[Sheet]:
    """What a file says about its samples. A bare vector, as in a .npy file, is their labels."""
    return all_sheets(contents) or [
        Sheet(pd.DataFrame({"label": block.values.ravel()}), None, block.place, "label")
        for block in contents.blocks
        if isinstance(block.values, np.ndarray) and 1 in block.values.shape
    ]
