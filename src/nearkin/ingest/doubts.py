"""What is valid input, but probably not what the user meant. Each finding is a sentence."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.dataset import View
from nearkin.data.lazy import LazyRows
from nearkin.data.matrices import nonzero_cells, row_blocks
from nearkin.data.wording import listing
from nearkin.ingest.columns.cells import folded

LOOKED_AT = 1000  # Rows, and columns.
CURE = "If they stand for values that were not measured, replace them with NaN."


def zero_rows_note(view: View, ids: pd.Index | None, place: str, cure: str = CURE) -> str | None:
    """Rows that are all zero more often than by chance."""
    if not _is_measured(view):
        return None
    values = view.values
    n_rows = view.present.sum()
    rows = np.flatnonzero(view.present)
    if isinstance(values, np.ndarray):
        rows = rows[np.fmax.reduce(values, axis=1)[rows] == 0]
        empty = rows[nonzero_cells(view.take(rows)) == 0]
    else:
        empty = rows[nonzero_cells(view)[rows] == 0]
    if not len(empty):
        return None
    parts = [slice(None)] if sparse.issparse(values) else row_blocks(values)
    blocks = (values[part][view.present[part]] != 0 for part in parts)
    by_chance = n_rows * np.prod(1 - sum(block.sum(axis=0) for block in blocks) / n_rows)
    if len(empty) <= by_chance + 4 * np.sqrt(by_chance):
        return None
    count = "1 row is" if len(empty) == 1 else f"{len(empty):,} rows are"
    names = listing(empty if ids is None else ids[empty])
    return f"{place}: {count} all zero ({names}), and taken as measured. {cure}"


def zero_gaps_note(view: View, place: str, cure: str = CURE) -> str | None:
    """Zeros that mostly lie in varied columns which never come near zero.

    Counts and their logarithms do come near: their least value is about 1.
    """
    if not _is_measured(view):
        return None
    rows = np.flatnonzero(view.present)
    columns = np.arange(view.values.shape[1])
    cells = view.values[np.ix_(*(own[:: len(own) // LOOKED_AT + 1] for own in (rows, columns)))]
    cells = cells.toarray() if isinstance(cells, sparse.csr_array) else cells
    cells = cells[(np.abs(cells) > 0).any(axis=1)]
    zeros = np.count_nonzero(cells == 0, axis=0)
    if not 0.005 * cells.size < zeros.sum() < 0.6 * cells.size:
        return None
    others = np.sort(np.where(cells == 0, np.nan, cells).T)  # Each column's NaN come last.
    is_varied = (np.diff(others) > 0).sum(axis=1) >= 7
    others = others[is_varied]
    own = zeros[is_varied]
    least = others[:, 0]
    spread = np.nanstd(others, axis=1, ddof=1)
    median = np.nanmedian(others, axis=1)
    if 2 * own[(least > 3 * spread) | ((least > 5) & (least > median / 20))].sum() <= zeros.sum():
        return None
    return (
        f"{place}: {zeros.sum() / cells.size:.0%} of the values are zeros that look like gaps, far "
        f"below all else in their columns. {cure}"
    )


def twin_note(names: Iterable[object], place: str) -> str | None:
    """Names that differ only by case or spaces, and so were probably meant to be one."""
    spellings = defaultdict(list)
    for name in dict.fromkeys(name for name in names if isinstance(name, str)):
        spellings[folded(name)].append(name[:60])
    if not (twins := [own for own in spellings.values() if len(own) > 1]):
        return None
    shown = "; ".join(f"{own[0]!r} and {own[-1]!r}" for own in twins[:3])
    more = f", and {len(twins) - 3:,} more" if len(twins) > 3 else ""
    return (
        f"{place}: some names differ only by case or spaces ({shown}{more}), and are kept apart. "
        "If they mean the same, spell them alike."
    )


def level_notes(view: View, place: str) -> list[str]:
    """`twin_note` for each category column."""
    notes = (twin_note(levels, f"{place}, column {c!r}") for c, levels in view.categories.items())
    return [note for note in notes if note]


def _is_measured(view: View) -> bool:
    return not (isinstance(view.values, LazyRows) or view.kind == "words" or not view.present.any())
