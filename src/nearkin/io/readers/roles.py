"""A block as a view: labels, batches and ignored columns are set aside, and the rest is encoded."""

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import View
from nearkin.data.errors import InputError
from nearkin.data.frames import (
    MAX_LEVELS,
    FrameView,
    frame_view,
    free_text_note,
    text_of,
    unique_names,
)
from nearkin.data.joining import Part
from nearkin.data.matrices import ListedView, matrix_view
from nearkin.data.wording import listing
from nearkin.io.readers.cells import interpreted
from nearkin.io.readers.contents import Block
from nearkin.io.readers.files import BYTES_PER_NAME, check_fits
from nearkin.io.readers.names import is_bookkeeping, suggests
from nearkin.io.readers.options import ReadOptions
from nearkin.io.readers.tables import sheet_columns


def column_names(block: Block) -> pd.Index:
    if isinstance(block.values, pd.DataFrame):
        return block.values.columns
    return pd.Index([]) if block.columns is None else block.columns


def set_aside(block: Block, options: ReadOptions, notes: list[str]) -> None:
    """Move the columns that are not features from a block's values to its sheet."""
    names = column_names(block)
    ignored = names.isin(options.ignore_columns)
    known = names.isin([options.label_column, options.batch])
    if (flagged := known | ignored).any():
        notes.append(f"{block.place}: {listing(names[flagged], 10)} left out of the features.")
    if isinstance(block.values, pd.DataFrame):
        by_name = np.array([suggests(n, "class") or is_bookkeeping(str(n)) for n in names], bool)
        by_name &= ~flagged & ~names.isin(options.category_columns)
        if by_name.any():
            notes.append(
                f"{block.place}: left out {listing(names[by_name], 10)}: named like classes, ids "
                "or dates. To fit such a column, rename it or pass --category-column."
            )
        known |= by_name
    if not (leaving := known | ignored).any():
        return
    block.dropped |= set(names[ignored])
    if isinstance(block.values, pd.DataFrame):
        taken, block.values = block.values.loc[:, known], block.values.loc[:, ~leaving]
    else:
        values = block.values.tocsr() if sparse.issparse(block.values) else block.values
        cells, block.values = values[:, known], values[:, ~leaving]
        taken = pd.DataFrame(cells.toarray() if sparse.issparse(cells) else cells)
    taken = taken.set_axis(unique_names(names[known]), axis=1).reset_index(drop=True)
    taken = sheet_columns(taken, block.decimal, block.place, options)
    if block.sheet is not None:
        taken = block.sheet.reset_index(drop=True).combine_first(taken)
    block.sheet = taken
    block.columns = None if block.columns is None else names[~leaving]


def as_part(block: Block, options: ReadOptions, notes: list[str]) -> Part | None:
    """The view of a block, or None if no feature is left in it."""
    if not block.values.shape[0]:
        raise InputError(f"{block.place} has no rows of data. Export it again.")
    if not block.values.shape[1]:
        return None
    if isinstance(block.values, pd.DataFrame):
        view = _frame_view(block, options, notes)
        return None if view is None else Part(view, block.ids, block.place)
    if sparse.issparse(block.values):
        check_fits(sum(block.values.shape) * BYTES_PER_NAME, block.place)
    columns = None if block.columns is None else unique_names(block.columns)
    view = matrix_view(block.name, block.values, block.place, columns, block.ids)
    present = view.present if block.present is None else view.present & block.present
    kind = ListedView if block.listed else View
    return Part(kind(view.name, view.values, present, view.columns), block.ids, block.place)


def _frame_view(block: Block, options: ReadOptions, notes: list[str]) -> View | None:
    frame = interpreted(block.values, block.decimal, block.place).copy(deep=False)
    frame.index = pd.RangeIndex(1, len(frame) + 1) if block.ids is None else block.ids
    for position in np.flatnonzero(frame.columns.isin(options.category_columns)):
        levels = frame.iloc[:, position].astype("category")
        if len(levels.cat.categories) > MAX_LEVELS:
            raise InputError(
                f"{block.place}, column {levels.name!r}: a category may have {MAX_LEVELS} levels, "
                f"and this has {len(levels.cat.categories):,}. Merge some, or use --ignore-column."
            )
        frame.isetitem(position, levels)
    view = frame_view(block.name, frame, block.place)
    if text := (list(frame.columns) if view is None else list(text_of(view))):
        notes.append(free_text_note(block.place, text))
    if isinstance(view, FrameView) and view.categories:
        notes.append(f"{block.place}: encoded the categories {listing(view.categories)}.")
    return view
