"""What is valid input, but probably not what the user meant. Each finding is a sentence."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from nearkin.data.cells import folded
from nearkin.data.dataset import Array, View
from nearkin.data.lazy import LazyRows
from nearkin.data.matrices import row_blocks
from nearkin.data.wording import listing

LOOKED_AT = 1000  # Rows, and columns.
CURE = "If they stand for values that were not measured, replace them with NaN."


def zero_notes(
    view: View, ids: pd.Index | None, place: str, row_cure: str = CURE, gap_cure: str = CURE
) -> list[str]:
    """Rows that are all zero more often than by chance, and zeros that look like gaps."""
    if isinstance(view.values, LazyRows) or view.kind == "words" or not view.present.any():
        return []
    notes = []
    in_rows, in_columns = _count_nonzeros(view)
    empty, n_rows = np.flatnonzero(view.present & (in_rows == 0)), view.present.sum()
    by_chance = n_rows * np.prod(1 - np.minimum(in_columns / n_rows, 1))
    if len(empty) > by_chance + 4 * np.sqrt(by_chance):
        rows = "1 row is" if len(empty) == 1 else f"{len(empty):,} rows are"
        names = listing(empty if ids is None else ids[empty])
        notes.append(f"{place}: {rows} all zero ({names}), and taken as measured. {row_cure}")
    if share := _share_of_gaps(view, np.flatnonzero(view.present & (in_rows > 0))):
        notes.append(
            f"{place}: {share:.0%} of the values are zeros that look like gaps, far below all else "
            f"in their columns. {gap_cure}"
        )
    return notes


def twin_note(names: Iterable[object], place: str) -> str | None:
    """Names that differ only by case or spaces, and so were probably meant to be one."""
    first_spelling: dict[str, str] = {}
    twins = {}
    for name in names:
        if isinstance(name, str):
            first = first_spelling.setdefault(folded(name), name)
            if first != name:
                twins[first] = name
    if not twins:
        return None
    shown = "; ".join(f"{a[:60]!r} and {b[:60]!r}" for a, b in list(twins.items())[:3])
    more = f", and {len(twins) - 3:,} more" if len(twins) > 3 else ""
    return (
        f"{place}: some names differ only by case or spaces ({shown}{more}), and are kept apart. "
        "If they mean the same, spell them alike."
    )


def level_notes(view: View, place: str) -> list[str]:
    """`twin_note` for each category column."""
    notes = (twin_note(levels, f"{place}, column {c!r}") for c, levels in view.categories.items())
    return [note for note in notes if note]


def _count_nonzeros(view: View) -> tuple[Array, Array]:
    """By row and by column. A missing cell counts for its column only."""
    if isinstance(values := view.values, sparse.csr_array):
        if not values.data.all():
            values = sparse.csr_array(values != 0)
        in_each = np.diff(values.indptr)
        # The columns' counts only serve to judge empty rows, and take as long as reading the file.
        cells = values.indices[: 0 if in_each[view.present].all() else None]
        return in_each, np.bincount(cells, minlength=values.shape[1])
    in_rows, in_columns = [], np.zeros(values.shape[1], int)
    for rows in row_blocks(values):
        in_rows.append(np.count_nonzero(np.abs(values[rows]) > 0, axis=1))
        in_columns += np.count_nonzero(values[rows][view.present[rows]], axis=0)
    return np.concatenate(in_rows), in_columns


def _share_of_gaps(view: View, rows: Array) -> float:
    """The share of zeros, if most of them lie in varied columns that never come near zero.

    Counts and their logarithms do come near: their least value is about 1.
    """
    rows = rows[:: len(rows) // LOOKED_AT + 1]
    columns = np.arange(view.values.shape[1])[:: view.values.shape[1] // LOOKED_AT + 1]
    cells = view.values[np.ix_(rows, columns)]
    cells = cells.toarray() if isinstance(cells, sparse.csr_array) else cells
    zeros = np.count_nonzero(cells == 0, axis=0)
    if not 0.005 * cells.size < zeros.sum() < 0.6 * cells.size:
        return 0.0
    others = pd.DataFrame(cells[:, zeros > 0]).replace(0, np.nan)
    least = others.min()
    is_far = (least > 3 * others.std()) | ((least > 5) & (least > others.median() / 20))
    gaps = zeros[zeros > 0][is_far & (others.nunique() >= 8)].sum()
    return float(zeros.sum() / cells.size) if 2 * gaps > zeros.sum() else 0.0
