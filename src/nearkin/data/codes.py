"""Numbers that stand for a gap, such as 99 on a scale of 1 to 5."""

import numpy as np

from nearkin.data.dataset import Array

_NINES = [9, 99, 999, 9999, 99_999, 999_999, 9_999_999, 99.9, 99.99, 999.9, 999.99, 9999.9]
_SURVEYS = [77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998]  # "Refused" and the like.
CODES = np.array([sign * code for code in _NINES + _SURVEYS for sign in (1, -1)], float)
FAR = 3  # Times the range of the other values.


def find_codes(values: Array) -> tuple[dict[int, tuple[float, ...]], dict[int, float]]:
    """By column: the numbers that can only be codes, and one that may be a code or real."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    ends = np.concatenate([low, high]).astype(float).round(3)
    # Among many counts some end at 99 by chance, but then about as many end just beside it.
    near = np.abs(ends[:, None] - (met := CODES[np.isin(CODES, ends)])) <= np.maximum(
        2, abs(met) / 20
    )
    beside = (near & ~np.isin(ends, CODES)[:, None]).sum(axis=0)
    met = met[(ends[:, None] == met).sum(axis=0) > beside * (len(low) > 50)]
    sure, doubtful = {}, {}
    for position in np.flatnonzero(np.isin(ends, met).reshape(2, -1).any(axis=0)).tolist():
        cells = values[:, position].astype(float)
        levels, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        codes, doubt = _judge(levels, counts)
        if codes:
            sure[position] = codes
        elif doubt is not None:
            doubtful[position] = doubt
    return sure, doubtful


def out_of_reach(code: float, values: Array) -> Array:
    """The columns in which a code of their table could be nothing else, should new rows hold it."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    are_whole = ~(np.nan_to_num(values[:1000]) % 1).any(axis=0)
    return np.flatnonzero(_is_far(code, low, high) & (are_whole | (code < 0)) & (high > low))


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
