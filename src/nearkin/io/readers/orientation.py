"""Whether the samples of each table are its rows or its columns."""

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array
from nearkin.data.errors import InputError
from nearkin.data.wording import listing
from nearkin.io.readers.cells import as_names, is_word, text_positions
from nearkin.io.readers.contents import Block, Contents
from nearkin.io.readers.names import suggests
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.sheets import as_row_numbers


def orient(contents: Contents, options: ReadOptions) -> None:
    """Turn the tables that the user says to, or whose samples only match the others' that way."""
    undecided = [block for block in contents.blocks if not block.oriented]
    if options.transpose is not None:
        for block in undecided if options.transpose else ():
            _turn(block, options, contents.notes)
        return
    turned = _turned_by_ids(contents, undecided, options) + _turned_by_size(contents, undecided)
    for block in turned:
        contents.notes.append(
            f"{block.place}: the samples are the columns. If not, pass --no-transpose."
        )
        _turn(block, options, contents.notes)


def overlap(first: pd.Index | None, second: pd.Index | None) -> bool:
    if first is None or second is None:
        return False
    return bool(first[:100].isin(second[:100]).any() or first.isin(second).any())


def _turned_by_ids(contents: Contents, undecided: list[Block], options: ReadOptions) -> list[Block]:
    fixed = [block.ids for block in contents.blocks if block.oriented]
    fixed += [piece.ids for piece in (contents.graph, *contents.sheets) if piece]
    turned: list[Block] = []
    for block in undecided:
        others = [other for other in undecided if other is not block]
        if any(overlap(block.ids, ids) for ids in fixed):
            continue
        columns_match = any(_columns_match(block, other, turned) for other in others)
        if any(overlap(block.columns, ids) for ids in fixed):
            is_turned = True
        elif suggests(block.id_name, "gene") and block.id_name != options.id_column:
            is_turned = columns_match or not (others or contents.graph)
        else:
            rows_match = any(overlap(block.ids, other.ids) for other in others)
            is_turned = columns_match and not (rows_match or suggests(block.id_name, "samples"))
        if is_turned:
            turned.append(block)
    return turned


def _columns_match(block: Block, other: Block, turned: list[Block]) -> bool:
    if other not in turned and overlap(block.columns, other.ids):
        return True
    return block.ids is not None and overlap(block.columns, other.columns)


def _turned_by_size(contents: Contents, undecided: list[Block]) -> list[Block]:
    bare = [block for block in undecided if block.ids is None and block.columns is None]
    sizes = [block.values.shape[0] for block in contents.blocks if block not in bare]
    if graph := contents.graph:
        n_nodes = graph.adjacency.shape[0]
        if graph.ids is not None and as_row_numbers(graph.ids, n_nodes) is None:
            return []  # An edge list that leaves nodes out does not say how many there are.
        sizes.append(n_nodes)
    for n_samples in sizes or (bare[0].values.shape if bare else ()):
        if all(n_samples in block.values.shape for block in bare):
            turned = [block for block in bare if block.values.shape[0] != n_samples]
            # Equally wide matrices of different lengths are more likely a mistake.
            widths = {block.values.shape[1] for block in bare}
            is_mistake = (
                not sizes and len(widths) == 1 and n_samples < min(b.values.shape[0] for b in bare)
            )
            return [] if is_mistake else turned
    return []


def _turn(block: Block, options: ReadOptions, notes: list[str]) -> None:
    values, ids = block.values, block.columns
    if isinstance(values, pd.DataFrame):
        if ids is not None:
            samples = ~(ids.isin(options.ignore_columns) | _annotations(values))
            if not samples.all():
                notes.append(f"{block.place}: left out {listing(ids[~samples], 10)}: not samples.")
            block.dropped |= set(ids[~samples])
            values, ids = values.loc[:, samples], ids[samples]
            if (ids == "").any():
                raise InputError(f"{block.place} has a column with no name. Give the sample an id.")
        names = np.arange(1, len(values) + 1).astype(str) if block.ids is None else block.ids
        values = pd.DataFrame(values.to_numpy().T, columns=names)
    else:
        values = values.T
    block.values, block.ids, block.columns = values, ids, block.ids


def _annotations(frame: pd.DataFrame) -> Array:
    """The columns that describe the features: those so named, and words among numbers."""
    are_words = np.zeros(frame.shape[1], dtype=bool)
    positions = text_positions(frame)
    for position, cells in zip(positions, frame.iloc[:20, positions].to_numpy().T, strict=True):
        are_words[position] = 2 * sum(map(is_word, as_names(cells))) > len(cells)
    are_named = np.array([suggests(name, "annotation") for name in frame.columns], dtype=bool)
    return are_named | (are_words & (2 * are_words[~are_named].sum() < (~are_named).sum()))
