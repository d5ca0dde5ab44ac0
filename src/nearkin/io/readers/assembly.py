"""The contents of several files, joined into one study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nearkin.data.convert import with_batch
from nearkin.data.dataset import Dataset, Study
from nearkin.data.errors import InputError
from nearkin.data.frames import unique_names
from nearkin.data.joining import Graph, Part, check_every_sample_seen, join, renumbered
from nearkin.data.wording import listing
from nearkin.io.readers.contents import Block, Contents, Sheet
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.orientation import orient, overlap
from nearkin.io.readers.roles import as_part, column_names, set_aside
from nearkin.io.readers.sheets import as_row_numbers, gather_sheets
from nearkin.io.readers.tables import blank_rows


def assemble(contents: Contents, options: ReadOptions, is_new: bool = False) -> Study:
    """`is_new` is for samples to predict, whose views need no sample in common."""
    blocks, notes = contents.blocks, contents.notes
    for block, name in zip(blocks, unique_names(block.name for block in blocks), strict=True):
        block.name = name
    _match_row_numbers(contents)
    orient(contents, options)
    _drop_empty_rows(contents)
    for block in blocks:
        set_aside(block, options, notes)
    if not is_new:
        _check_flags_used(contents, options)
    parts = [part for block in blocks if (part := as_part(block, options, notes))]
    places = ", ".join(dict.fromkeys(block.place for block in blocks))
    if not parts and contents.graph is None:
        raise InputError(
            f"{places}: no column of numbers or categories is left to cluster. Check the "
            "separator, or name a column of categories with --category-column."
        )
    loose = [block.name for block in blocks if block.ids is None and not block.oriented]
    if loose and len(parts) > 1:
        notes.append(f"Joined by position, for want of ids: {listing(loose)}.")
    graph = contents.graph and _matched_graph(contents.graph, parts, notes, is_new)
    if graph is None and not is_new:
        _check_shared_ids(parts)
    dataset = join(parts, graph)
    check_every_sample_seen(dataset, places)
    metadata, labels = gather_sheets(contents, dataset.ids, options)
    if options.batch:
        dataset = _with_batches(dataset, blocks, metadata, options.batch)
    return Study(dataset, metadata, labels, tuple(notes))


def _match_row_numbers(contents: Contents) -> None:
    """Edges may name nodes by the numbers that start a table's rows, though it has names too."""
    nodes = contents.graph.ids if contents.graph else None
    tables: list[Block | Sheet] = [*contents.blocks, *contents.sheets]
    for table in tables:
        if overlap(table.row_numbers, nodes) and not overlap(table.ids, nodes):
            contents.notes.append(f"{table.place}: the edges name its rows by their numbers.")
            table.ids = table.row_numbers


def _drop_empty_rows(contents: Contents) -> None:
    """In a table without ids, an empty row is a sample only where another file has one there."""
    blanks = {
        block: blank_rows(block.values)
        if block.ids is None and isinstance(block.values, pd.DataFrame)
        else np.zeros(block.values.shape[0], dtype=bool)
        for block in contents.blocks
    }
    others = [*blanks.values()]
    others += [np.zeros(contents.graph.adjacency.shape[0], bool)] if contents.graph else []
    for block, blank in blanks.items():
        if blank.any():
            alike = [other for other in others if len(other) == len(blank)]
            block.values = block.values[~np.logical_and.reduce(alike)]


def _check_flags_used(contents: Contents, options: ReadOptions) -> None:
    """A misspelt name would leave its column among the features."""
    sheets = [sheet.frame for sheet in contents.sheets]
    sheets += [block.sheet for block in contents.blocks if block.sheet is not None]
    names = [name for sheet in sheets for name in sheet.columns]
    names += [name for block in contents.blocks for name in (*block.dropped, *column_names(block))]
    for flag, given in {
        "--label-column": [options.label_column],
        "--batch": [options.batch],
        "--ignore-column": options.ignore_columns,
        "--category-column": options.category_columns,
    }.items():
        if unknown := [name for name in given if name and name not in names]:
            raise InputError(
                f"{flag}: no view and no sample sheet has a column {unknown[0]!r}. The columns are "
                f"{listing(dict.fromkeys(names), 12) or 'unnamed'}. Correct the name, or pass the "
                "sheet that has it with --metadata."
            )


def _check_shared_ids(parts: list[Part]) -> None:
    named = [part for part in parts if part.ids is not None]
    for part in named if len(named) > 1 else ():
        others = [other for other in named if other is not part]
        if not any(overlap(part.ids, other.ids) for other in others):
            raise _no_shared_id(part, others[0])


def _no_shared_id(first: Part | Graph, second: Part | Graph) -> InputError:
    first_ids, second_ids = (listing(() if p.ids is None else p.ids, 3) for p in (first, second))
    return InputError(
        f"{first.place} ({first_ids}) and {second.place} ({second_ids}) share no id. Spell the ids "
        "alike, or name their column with --id-column. Use --transpose only if the samples are the "
        "columns of every table."
    )


def _matched_graph(graph: Graph, parts: list[Part], notes: list[str], is_new: bool) -> Graph:
    """The graph with its nodes named as the features name them."""
    named = [part.ids for part in parts if part.ids is not None]
    if not parts or (graph.ids is None and not named):
        return graph
    if not named:
        return _numbered_graph(graph, parts[0], notes)
    featured = named[0].append(named[1:]).unique()
    n_nodes = graph.adjacency.shape[0]
    if graph.ids is None:
        if (numbers := as_row_numbers(featured, n_nodes)) is None:
            notes.append(f"{graph.place} has no ids: its nodes are the rows of {parts[0].place}.")
            return graph
        first = int(featured[0]) - int(numbers[0])
        notes.append(f"{graph.place} has no ids: its nodes are numbered from {first}.")
        return replace(graph, ids=pd.RangeIndex(first, first + n_nodes).astype(str))
    if is_new:
        return graph
    for part in parts:
        if part.ids is not None and not overlap(part.ids, graph.ids):
            raise _no_shared_id(graph, part)
    for ids, others, text in (
        (graph.ids, featured, "are named only by edges, and are kept without features"),
        (featured, graph.ids, "have features and no edge"),
    ):
        if len(alone := ids[~ids.isin(others)]):
            notes.append(f"{graph.place}: {len(alone):,} nodes {text}: {listing(alone, 3)}.")
    return graph


def _numbered_graph(graph: Graph, part: Part, notes: list[str]) -> Graph:
    """Features without ids go with a graph whose nodes are the numbers of their rows."""
    assert graph.ids is not None
    n_rows = len(part.view.present)
    if (rows := as_row_numbers(graph.ids, n_rows)) is None:
        raise InputError(
            f"{part.place} has no ids, and the nodes of {graph.place} ({listing(graph.ids, 3)}) "
            f"are not the numbers of its {n_rows:,} rows. Give it a column of ids, or name the one "
            "it has with --id-column."
        )
    first = int(graph.ids[0]) - int(rows[0])
    notes.append(f"{part.place} has no ids: its first row is node {first}.")
    ids = pd.RangeIndex(first, first + n_rows).astype(str)
    return Graph(renumbered(graph.adjacency, rows, n_rows), ids, graph.place)


def _with_batches(
    dataset: Dataset, blocks: list[Block], metadata: pd.DataFrame | None, column: str
) -> Dataset:
    """A view's own column of batches comes before the sample sheet's."""
    if metadata is None or column not in metadata:
        raise InputError(f"--batch: no file has a column {column!r}. Pass one with --metadata.")
    batches = {view.name: metadata[column].to_numpy() for view in dataset.views}
    for block in blocks:
        if block.name in batches and block.sheet is not None and column in block.sheet:
            own = block.sheet[column]
            own = own if block.ids is None else own.set_axis(block.ids).reindex(dataset.ids)
            batches[block.name] = own.to_numpy()
    return with_batch(dataset, batches)
