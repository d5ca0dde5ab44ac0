"""Numbers that stand for a gap, such as 99 on a scale of 1 to 5."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nearkin.data.dataset import Array, View
from nearkin.data.matrices import missing_cells
from nearkin.data.reading import ASKED, TableReading

_NINES = [9, 99, 999, 9999, 99_999, 999_999, 9_999_999, 99.9, 99.99, 999.9, 999.99, 9999.9]
_SURVEYS = [77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998]  # "Refused" and the like.
CODES = np.array([sign * code for code in _NINES + _SURVEYS for sign in (1, -1)], float)
FAR = 3  # Times the range of the other values.


def with_codes(table: TableReading, view: View) -> tuple[TableReading, dict[str, float]]:
    """The decisions with the codes in this view, and by column a number that may be one."""
    if not isinstance(values := view.values, np.ndarray):
        return table, {}
    names = pd.Index(view.columns)
    columns = dict(table.columns)
    settled = [
        n for n, column in columns.items() if column.kind != "number" or column.reason == ASKED
    ]
    is_free = names.isin(table.fitted) & ~names.isin(settled)
    low, high = (end.reduce(values).astype(float) for end in (np.fmin, np.fmax))
    met = set[float]()
    doubts = {}
    for position in np.flatnonzero(is_free)[_end_in_codes(low[is_free], high[is_free])]:
        name = names[position]
        cells = values[:, position].astype(float)
        codes, doubt = _judge(*np.unique(cells[~np.isnan(cells)], return_counts=True))
        if codes:
            said = f"read {' and '.join(f'{code:g}' for code in codes)} as a code for a gap"
            reason = "; ".join(filter(None, [table.column(name).reason, said]))
            columns[name] = replace(table.column(name), codes=codes, reason=reason)
            met.update(codes)
        elif doubt is not None:
            doubts[name] = doubt
    # Should new rows hold a code, it counts in every column where it could be nothing else.
    for code in sorted(met):
        may_hold = code < 0 or ~(np.nan_to_num(values[:1000]) % 1).any(axis=0)
        for name in names[is_free & may_hold & _is_far(code, low, high) & (high > low)]:
            column = columns.get(name, table.column(name))
            columns[name] = replace(column, codes=tuple(sorted({*column.codes, code})))
    return replace(table, columns=columns), doubts


def without_codes(view: View, table: TableReading) -> View:
    """The view with gaps for the codes. If its columns have no names, they are the fitted ones."""
    coded = {name: column.codes for name, column in table.columns.items() if column.codes}
    names = view.columns or table.features
    if not (coded and isinstance(view.values, np.ndarray) and len(names) == view.values.shape[1]):
        return view
    view = replace(view, values=view.values.astype(float, order="F"))
    for name, cells in zip(names, view.values.T, strict=True):
        cells[np.isin(cells, coded.get(name, ()))] = np.nan
    return replace(view, present=view.present & (missing_cells(view) < len(names)))


def _end_in_codes(low: Array, high: Array) -> Array:
    """Among many counts some end at 99 by chance, but then about as many end just beside it."""
    ends = np.concatenate([low, high]).round(3)
    met = CODES[np.isin(CODES, ends)]
    near = np.abs(ends[:, None] - met) <= np.maximum(2, abs(met) / 20)
    beside = (near & ~np.isin(ends, CODES)[:, None]).sum(axis=0)
    met = met[(ends[:, None] == met).sum(axis=0) > beside * (len(low) > 50)]
    return np.isin(ends[: len(low)], met) | np.isin(ends[len(low) :], met)


def _judge(levels: Array, counts: Array) -> tuple[tuple[float, ...], float | None]:
    is_code = np.isin(levels.round(3), CODES)
    if (~is_code).sum() < 2:
        return (), None
    low, high = levels[~is_code][[0, -1]]
    outside = is_code & ((levels < low) | (levels > high))
    real = levels[~outside]
    is_scale = not (real % 1).any() and len(real) > 0.7 * (high - low + 1)
    # A lone large value is more likely an outlier, but a lone -999 is not.
    recurs = (counts > 1) | (np.abs(levels) >= 999) | (levels <= -99) | (is_scale & (levels > 9))
    sure = outside & recurs & (np.abs(levels) > 9) & _is_far(levels, low, high)
    sure &= is_scale or len(real) >= 10 or levels < 0
    sure |= outside & (levels == -9) & (low >= 0) & (counts > 2)
    if sure.any():
        return tuple(levels[sure].tolist()), None
    for end, inward in ((0, slice(1, 6)), (-1, slice(-6, -1))):
        stands_off = is_scale and high - low < 10 and not low - 2 <= levels[end] <= high + 2
        piles_up = counts[end] > 4 * counts[inward].max() and abs(levels[end]) >= 97
        is_common = counts[end] >= max(5, 0.02 * counts.sum())
        if outside[end] and is_common and (stands_off or piles_up):
            return (), float(levels[end])
    return (), None


def _is_far(code: Array | float, low: Array | float, high: Array | float) -> Array:
    """Whether it lies far outside a range, or is negative where nothing else is."""
    reach = FAR * (high - low)
    return np.asarray((code > high + reach) | (code < low - reach) | ((code < 0) & (low >= 0)))
