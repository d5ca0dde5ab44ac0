"""Files as raw tables with their ids, for the command, `nearkin.read` and `nearkin inspect`."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import Array, Dataset, FileData, Study, as_text
from nearkin.data.edge_blocks import refuse_blocks
from nearkin.data.errors import LONG_LIST, InputError, MissingExtraError, listing
from nearkin.data.matrices import is_dask, undirected
from nearkin.data.reading import Reading, TableReading
from nearkin.ingest.align import match_tables
from nearkin.ingest.assembly import all_notes, assemble
from nearkin.ingest.columns.parsing import blank_rows, is_number, natural_order, without_missing
from nearkin.ingest.containers import check_unique
from nearkin.ingest.graphs import Graph, is_fitted_graph, is_plain, with_links
from nearkin.ingest.inference.adjacency import weigh
from nearkin.ingest.inference.edges import seems_edges
from nearkin.ingest.inference.orientation import orient
from nearkin.ingest.inference.raw_tables import check_ids
from nearkin.ingest.loading import NETWORKS, check_flags_apply, load, read_raw
from nearkin.ingest.matching import cut_ids, join_spellings, match_id_columns
from nearkin.ingest.metadata import aligned, check_flags_used, label_of, set_aside
from nearkin.ingest.names import is_numbering, plainly_spaced, unique_names
from nearkin.ingest.pooling import count_items
from nearkin.ingest.read_options import PLAIN_EDGES, Edges, ReadOptions, for_model
from nearkin.ingest.source import ASIDE, BYTES_PER_CELL, BYTES_PER_NAME, Role, Source, check_fits
from nearkin.ingest.table import Table, ids_by_table, with_role
from nearkin.ingest.tissue import (
    OVERLAID,
    SECTION,
    given_coordinates,
    overlaid_by,
    own_coordinates,
    positions_of,
    stack_sections,
)

MOST_COUNTED = 50  # Relations, or kinds of node, in a note.


def read(
    *files: str | Path,
    graph: str | Path | bool | None = None,
    coordinates: str | Path | bool | None = None,
    **options: Any,
) -> FileData:
    """Read files as the command does, ready for an estimator.

    Parameters
    ----------
    *files : str or pathlib.Path
        A file for each view, or one that holds everything, in any format that the command reads.
    graph : str, pathlib.Path or False, optional
        The file of the edges. By default it is the one among ``files`` that looks like a graph,
        as for ``nearkin inspect``. False reads them all as views.
    coordinates : str, pathlib.Path or bool, optional
        The file of a tissue's positions. By default they are read where the format has a place
        for them, as .h5ad and Visium do. True also takes columns such as ``x`` and ``y`` from a
        table, and False reads no positions.
    **options
        The command's reading flags, with underscores: ``metadata="clinical.txt"``,
        ``label_column="subtype"``, ``section="slide"``, ``transpose=True``. A flag that repeats
        is in the plural and takes one value or a list, as ``ignore_columns=["site", "date"]``.
        ``--for`` is ``per_file``.

    Returns
    -------
    data : object
        The ``X`` for ``fit``, ``predict`` and the other methods, with its views, edges, positions
        and batches. ``data.ids`` names the samples. ``data.labels`` is a Series of their classes
        and ``data.metadata`` a DataFrame of what else is known; either may be None, and no fit
        sees them. ``data.notes`` says what was assumed or left out. A model that was fitted on
        other data reads the files again, by its own decisions.

    Raises
    ------
    ValueError
        If the command would refuse the files. The message names the flag that cures it.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_iris
    >>> load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    >>> data = nearkin.read("iris.csv", label_column="target")
    >>> data
    <150 samples in the views {'iris': 4}>
    >>> model = nearkin.MultiViewClustering(3, random_state=0).fit(data)
    >>> len(model.labels_), data.labels.nunique()
    (150, 3)
    """
    # The paths are absolute because the files may be read again, from another folder.
    paths = [Path(file).absolute() for file in files]
    others = {"metadata": options.get("metadata"), "graph": graph, "coordinates": coordinates}
    for name, file in others.items():
        options[name] = Path(file).absolute() if isinstance(file, str | PathLike) else None
    given = ReadOptions.from_keywords(options)
    if graph is None and not coordinates:
        paths, given = with_graph_found(paths, given)
    read_files = partial(read_views, paths, lazy=True, is_tissue=coordinates)
    study = read_files(given)
    return FileData(
        **vars(study.dataset),
        labels=study.labels,
        metadata=study.metadata,
        notes=study.notes,
        read_again=partial(_read_again, read_files, given),
    )


def _read_again(read_files: Callable[..., Study], options: ReadOptions, fitted: Reading) -> Study:
    return read_files(for_model(options, fitted), is_new=True)


def read_views(
    paths: Sequence[Path],
    options: ReadOptions,
    lazy: bool = False,
    is_new: bool = False,
    is_tissue: object = False,
) -> Study:
    """Views, named after their files, joined with any graph, positions and sheet in `options`.

    `is_new` is for `predict`. If `is_tissue` is None, it is one where the format holds positions.
    """
    tables = load_files(paths, options, is_new)
    if is_tissue is None and not (options.graph or options.per):
        is_tissue = with_role(tables, "coordinates")
    if is_tissue or options.section:
        return _tissue_study(tables, options)
    return as_study(stack_sections(tables), options, is_new, lazy and not options.graph)


def read_graph(path: Path, feature_paths: Sequence[Path], options: ReadOptions) -> Study:
    """A graph, with the features in its own file and in the others."""
    return read_views(feature_paths, replace(options, graph=path))


def read_new_nodes(
    paths: Sequence[Path],
    edges: Path,
    fitted_ids: Collection[object],
    options: ReadOptions,
    directed: bool = False,
    by_roles: bool = False,
    by_features: Array | bool = True,
) -> tuple[Study, dict[str, Any]]:
    """Nodes to predict, and their `links` and `backlinks` as `predict` takes them, if any.

    Fitted nodes without a row of features here are left out if the edges only tie others to them.
    The last three arguments say what the model goes by. A row of features makes a fitted node a new
    one where `by_features`, which may have an entry for each fitted node.
    """
    known = pd.Index(as_text(list(fitted_ids)))
    if plainly_spaced(known).is_unique:  # They may come from Python.
        known = plainly_spaced(known)
    tables = load_files(paths, replace(options, graph=edges, fitted_ids=known), is_new=True)
    has_names = ids_by_table(with_role(tables, "graph"))
    study = as_study(tables, options, is_new=True)
    dataset = study.dataset
    fitted_rows = known.get_indexer(dataset.ids)
    is_listed = dataset.presence().any(axis=1)
    for ids in ids_by_table(with_role(tables, "features")).values():
        is_listed |= dataset.ids.isin(ids)
    is_renewed = is_listed & np.resize(by_features, len(known))[fitted_rows]
    is_old = (fitted_rows >= 0) & ~is_renewed
    places_all = is_old.all() or undirected(dataset.contacts)[is_old][:, is_old].nnz > 0
    is_enough = (by_roles and places_all) or is_fitted_graph(dataset, known)
    if is_enough or not (has_names and is_old.any()):
        return study, {}
    refuse_blocks(dataset.adjacency, "links to fitted nodes")
    rows = np.flatnonzero(~is_old | is_listed | places_all)
    old = np.flatnonzero(is_old)
    ties = sparse.csr_array((np.ones(len(old)), (old, fitted_rows[old])), (len(is_old), len(known)))
    dataset, links = with_links(dataset, ties, rows, directed)
    metadata, labels = (None if x is None else x.iloc[rows] for x in (study.metadata, study.labels))
    note = f"{edges}: these edges name {len(old):,} of the fitted nodes."
    return Study(dataset, metadata, labels, (*study.notes, note)), links


def read_labels(path: Path, column: str | None, options: ReadOptions) -> pd.Series:
    """A class per sample, as text with NA if unknown, indexed by id (a RangeIndex without ids).

    Without `column`: the only column, or the one called "cluster" or named like a label.
    """
    sheets = load_files([], replace(options, label_column=column, metadata=path))
    cut_ids(sheets)
    names = [name for sheet in sheets for name in sheet.names]
    name = column or ("cluster" if "cluster" in names else None)
    name = name or (names[0] if len(names) == 1 else label_of(sheets))
    for sheet in sheets:
        if name in sheet.names:
            if sheet.ids is not None:
                sheet.ids = plainly_spaced(sheet.ids)
                check_unique(sheet.ids, str(sheet))
            return pd.Series(as_text(sheet.values[name]), sheet.ids, name=name)
    problem = f"has no column {column!r}" if column else "does not show which column holds classes"
    choices = listing(names, LONG_LIST) or "none"
    raise InputError(f"{path} {problem}. Give --label-column one of its columns: {choices}.")


def labels_for(ids: pd.Index, labels: pd.Series, place: str) -> tuple[pd.Series, list[str]]:
    """The labels joined to the samples of a clusters.csv as a sample sheet is, and notes on how."""
    numbering = pd.RangeIndex(len(ids))
    own = None if is_numbering(labels.index) else labels.index
    if ids.equals(numbering.astype(str)) and (own is None or len(own) == len(ids)):
        ids = numbering  # They were written for samples without ids.
    sheet = Table(Source(Path(place), "sheet", ReadOptions()), labels.to_frame(), own)
    return aligned(sheet, ids).iloc[:, 0], sheet.source.notes


def _sources(features: Sequence[Path], options: ReadOptions) -> list[Source]:
    """The files of features and those that the options name, each with the options for it."""
    by_role: dict[Role, Sequence[Path | None]] = {
        "sheet": [options.metadata],
        "graph": [options.graph],
        "features": features,
        "coordinates": [options.coordinates],
    }
    files = [(Path(path), role) for role, paths in by_role.items() for path in paths if path]
    if not files:
        raise InputError(
            "There is nothing to read. Name at least one file, or a graph with --graph FILE."
        )
    paths = [path for path, _ in files]
    # In a sheet, 0 is a class or a patient who lives.
    words = tuple(text for text in options.missing_values if not is_number(text))
    of_sheets = replace(
        options,
        layer=None,
        obsm=None,
        variables=(),
        transpose=None,
        columns=None,
        missing_values=words,
    )
    found = []
    for path, role in files:
        own = of_sheets if role in ASIDE else options
        found.append(Source(path, role, own.for_file(path, paths), len(files) == 1))
    return found


def with_graph_found(paths: list[Path], options: ReadOptions) -> tuple[list[Path], ReadOptions]:
    """The graph is the first file that looks like one, or else that has a flag for edges."""
    offered = [s for s in _sources(paths, options) if s.role == "features" and not options.graph]
    flagged = (s for s in offered if any(getattr(s.options, own.name) for own in fields(Edges)))
    for found in chain(filter(_seems_a_graph, offered), flagged):
        return [path for path in paths if path != found.path], replace(options, graph=found.path)
    return paths, options


def as_study(
    tables: list[Table], options: ReadOptions, is_new: bool = False, lazy: bool = False
) -> Study:
    """Settle what a file leaves open, and `assemble`. The columns set aside join `tables`."""
    as_written = {name for table in tables for name in table.names}
    _settle_samples(tables, options)
    if not (is_new or options.fitted):
        check_flags_used(tables, as_written, options)
    features = with_role(tables, "features")
    for table in features:
        if table.id_name == options.per and table.is_frame and not options.fitted:
            count_items(table)
        table.reading = TableReading(flags=_flags_to_remember(table))
        tables += set_aside(table)
    names = unique_names(table.name or table.source.name for table in features)
    given = {name: t.names for name, t in zip(names, features, strict=True) if t.n_columns}
    fitted_names = match_tables(given, options.fitted) if options.fitted else {}
    for table, name in zip(features, names, strict=True):
        table.name = fitted_names.get(name, name)
        _settle_cells(table)
    for graph in with_role(tables, "graph"):
        weigh(graph)
    study = assemble(tables, options, is_new, lazy)
    return replace(study, notes=(*study.notes, *_graph_notes(study.dataset)))


def _graph_notes(dataset: Dataset) -> Iterator[str]:
    """What the graph has beyond plain edges."""
    relations = dataset.relations
    if not dataset.directed:
        relations = {name: sparse.triu(undirected(edges)) for name, edges in relations.items()}
    if len(relations) > 1:
        yield f"Edges by relation: {_counted(Counter({n: e.nnz for n, e in relations.items()}))}."
    if n_negative := sum((edges.data < 0).sum() for edges in relations.values()):
        yield f"{n_negative:,} negative edges set their nodes apart."
    if dataset.directed:
        yield "The edges have a direction. To leave it out, pass --no-directed."
    if dataset.node_kind is not None:
        yield f"Nodes by kind: {_counted(Counter(dataset.node_kind))}."


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"'{name}' ({count:,})" for name, count in counts.most_common(MOST_COUNTED))


def load_files(paths: Sequence[Path], options: ReadOptions, is_new: bool = False) -> list[Table]:
    files = _sources(paths, options)
    tables = [table for source in files for table in _load_as_fitted(source)]
    if is_new or not options.fitted:  # An earlier run's own files are read with whatever it took.
        check_flags_apply(files, tables, options)
    return tables


def _load_as_fitted(source: Source) -> list[Table]:
    """Load a file with the flags of the fitted file that it continues, if any."""
    given = source.options
    fitted = given.fitted
    if fitted is None or source.role in ASIDE:
        return load(source)
    named = fitted.tables.get(source.name)
    choices = [table.flags for table in ([named] if named else fitted.tables.values())]
    choices = [PLAIN_EDGES | dict(fitted.edge_flags)] if source.role == "graph" else choices
    items = (item for own in choices for item in own.items())
    common = {k: v for k, v in items if all(own.get(k) == v for own in choices)}
    for flags in (own for own in choices if own != common):
        with suppress(InputError):
            tables = load(replace(source, options=given.with_remembered(flags), notes=[]))
            sides = {
                table.name or source.name: [*table.names, *(() if table.ids is None else table.ids)]
                for table in with_role(tables, "features")
            }
            if all(fitted.tables[n].flags == flags for n in match_tables(sides, fitted).values()):
                return tables
    source.options = given.with_remembered(common)
    return load(source)


def _seems_a_graph(source: Source) -> bool:
    if source.suffix in NETWORKS:
        return True
    if source.path.is_dir() or source.suffix in (".h5", ".h5ad", ".h5mu", ".json", ".content"):
        return False
    # Whatever stops it here is said when it is loaded.
    with suppress(InputError, MissingExtraError), warnings.catch_warnings(action="ignore"):
        options = replace(source.options, backed=False)
        trial = replace(source, role="graph", options=options, notes=[])
        raw, interpret = read_raw(trial)
        if isinstance(raw, Table):
            return seems_edges(raw)
        graphs = with_role(interpret(raw, trial), "graph")
        return any(
            _is_evident(g.values) and (g.part or g.values.shape == raw.shape) for g in graphs
        )
    return False


def _is_evident(graph: Graph) -> bool:
    """Full matrices that are several, or have negative numbers, are more likely to be views."""
    n_cells = np.prod(graph.shape, dtype=float)
    return is_plain(graph.relations) or any(2 * e.nnz < n_cells for e in graph.relations.values())


def _tissue_study(loaded: list[Table], options: ReadOptions) -> Study:
    given = [table for table in loaded if table.source.role == "coordinates"]
    separate = [table for table in loaded if table not in given]
    separate += own_coordinates(separate)
    if given:
        separate = given_coordinates(given) + separate
    tables = stack_sections(separate)
    section = options.section or (None if tables is separate else SECTION)
    study = as_study(tables, options)
    positions = positions_of(tables, study.dataset.ids)
    sections = None
    if study.metadata is not None:
        if section is None:
            section = overlaid_by(study.metadata, positions, options.label_column)
            if section:
                tables[0].source.notes.append(OVERLAID.format(section))
        sections = as_text(study.metadata[section]) if section else None
    dataset = replace(study.dataset, coordinates=positions, section=sections)
    return replace(study, dataset=dataset, notes=all_notes(tables, study.notes))


def _settle_samples(tables: list[Table], options: ReadOptions) -> None:
    """Which side of each table holds the samples, under which ids, and in which order."""
    match_id_columns(tables)
    orient(tables)
    for table, ids in ids_by_table(tables).items():
        table.ids = plainly_spaced(ids)
    for table in with_role(tables, "features"):
        check_ids(table)
    cut_ids(tables)
    join_spellings(tables, options.match_ids)
    # Rows in no order of their own go by id, unless another file is joined by position.
    named = ids_by_table(tables)
    for table, ids in named.items():
        if table.unordered and (len(named) == len(tables) or ids.str.isdecimal().all()):
            table.take(natural_order(ids))
    # In a table without ids, an empty row is a sample only where another file has one there.
    blanks = {table: _blank_rows(table) for table in tables if table.role not in ASIDE}
    for table, blank in blanks.items():
        if blank.any():
            table.take(~np.all([own for own in blanks.values() if len(own) == len(blank)], axis=0))


def _blank_rows(table: Table) -> Array:
    if table.ids is None and table.is_frame:
        return blank_rows(table.values)
    return np.zeros(table.n_rows, bool)


def _settle_cells(table: Table) -> None:
    """Apply the flags that say what a file's cells mean."""
    options = table.options
    missing = options.missing_values
    if not table.n_rows:
        raise InputError(f"{table} has no rows of data. Export it again.")
    if is_dask(table.values) and (missing or options.zero_rows):
        raise InputError(
            f"{table} is read in blocks, and --missing-value and --zero-rows do not apply to that. "
            "Save it with NaN for the missing values."
        )
    if table.ids is not None and table.ids.equals(table.columns):
        table.note("its rows and columns have the same names. For a graph, use `nearkin graph`.")
    if table.is_frame:  # A message names a row by its id, or counts from 1.
        table.values = table.values.copy(deep=False)
        rows = pd.RangeIndex(1, table.n_rows + 1)
        table.values.index = rows if table.ids is None else table.ids
    elif any(map(is_number, missing)):
        check_fits(np.prod(table.values.shape, dtype=float) * BYTES_PER_CELL, table)
    elif sparse.issparse(table.values):
        check_fits(sum(table.values.shape) * BYTES_PER_NAME, table)
    table.values = without_missing(table.values, missing)
    table.kinds = options.kinds


def _flags_to_remember(table: Table) -> dict[str, Any]:
    """Those that were given for its file, and those that would repeat what was inferred."""
    flags = table.options.given("file")
    flags["transpose"] = table.transposed or bool(table.options.transpose)
    if table.id_name:
        flags.setdefault("id_column", table.id_name)
    if table.options.long not in (None, "none"):
        flags["unlisted"] = "zero" if table.listed else "missing"
    return flags
