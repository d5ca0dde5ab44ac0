"""How a view's values are put on a common scale. Words and counts stay sparse.

`choose_preparation` tells what kind of values a view has, `Scaling` compresses and weighs them, and
`even_categories` keeps a one-hot category from counting once for each of its levels.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.reading import level_columns
from nearkin.numerics.rows import dense
from nearkin.numerics.statistics import SIGNIFICANCE, column_moments, column_range, inner_range

PREPARATIONS = (
    "words",
    "counts",
    "binary",
    "amounts",
    "intensities",
    "components",
    "embeddings",
    "measurements",
    "standard",
    "raw",
)
# Dividing by the deviation would let rare flags and the last, noisy components lead.
UNSCALED = ("binary", "components", "embeddings", "raw")
BY_DEPTH = ("counts", "words")  # A row's total is divided out.
CLIPPED = ("amounts", "intensities", "measurements")

# How the kinds of values are told apart.
GLIMPSED_ROWS = 3000
VOCABULARY = 100  # Words have at least so many columns,
WORD_FILL = 0.15  # and less than this share of their cells filled.
WIDE = 20  # Counts and embeddings have at least so many columns.
UNIT_SHARE = 0.9  # Of the rows of embeddings, this share has a squared length of 1,
UNIT_ERROR = 0.02  # to within so much.
NOISE_QUANTILE = 0.1  # Of the negative intensities: the depth of the background noise.
USUAL_AND_HIGH = (0.6, 0.95)  # Quantiles of all intensities. The high one is...
ABOVE_NOISE = 30  # so many times the noise,
ABOVE_USUAL = 5  # and so many times the usual one.
FEWEST_COMPONENTS = 5
FALLING = (0.8, 0.99)  # Bounds on the rank correlation that shows components' variances to fall.
DEPTH_SPREAD = 0.15  # The row totals of counts vary by more than this share of their mean.

# How they are scaled.
OFFSET_ROWS = 200  # So many show where a column lies,
FARTHEST = 100  # which is brought to at most so many of its widths from 0.
LINEAR_NOISES = 5  # Up to so many times their noise, intensities stay on a linear scale.
RANGE_DEVIATIONS = 6  # About the range of a normal column.
HEAVIEST_WORD = 0.99  # No column of words varies more than this quantile of them does.
TAIL = 0.05  # The share of a column at each end that is not its bulk.
# Any two levels lie as far apart as a number's ends, so a category gets less than a number has.
CATEGORY_SHARE = 0.5
EVEN_VARIANCE = 0.5  # That of a category with two levels of equal size.


def choose_preparation(values: Matrix) -> str:
    """The preparation that suits these rows. It does not depend on how they are stored."""
    values = _glimpse(values)
    cells = values.data if isinstance(values, csr_array) else values[~np.isnan(values)]
    n_cells = np.prod(values.shape) if issparse(values) else len(cells)
    if values.shape[1] >= VOCABULARY and np.count_nonzero(cells) < WORD_FILL * n_cells:
        return "words"
    is_wide = values.shape[1] >= WIDE
    if (cells < 0).any():
        if is_wide and _have_length_one(values):
            return "embeddings"
        if _are_intensities(cells):
            return "intensities"
        return "components" if _are_components(values) else "measurements"
    if ((cells == 0) | (cells == 1)).all():
        return "binary"
    if is_wide and (cells == np.round(cells)).all() and _varies_in_depth(values):
        return "counts"
    return "amounts"


def _glimpse(values: Matrix) -> Matrix:
    """Enough rows to show what the values are like."""
    return values[:: max(values.shape[0] // GLIMPSED_ROWS, 1)]


def _have_length_one(values: Matrix) -> bool:
    squares = with_cells(values, np.square(np.nan_to_num(_cells(values)), dtype=float))
    return bool(np.quantile(np.abs(squares.sum(axis=1) - 1), UNIT_SHARE) < UNIT_ERROR)


def _are_intensities(cells: Array) -> bool:
    """Whether they span decades above zero, and only background noise takes some below it."""
    noise = -np.quantile(cells[cells < 0], NOISE_QUANTILE)
    usual, high = np.quantile(cells, USUAL_AND_HIGH)
    return high > ABOVE_NOISE * noise and high > ABOVE_USUAL * usual


def _are_components(values: Matrix) -> bool:
    """Whether the columns are centred and fall in variance, as principal components do."""
    means, variances = column_moments(values)
    is_centered = (2 * means) ** 2 < variances
    if len(variances) < FEWEST_COMPONENTS or is_centered.mean() < 1 / 2:
        return False
    ranks = np.argsort(np.argsort(-variances, kind="stable"))
    order = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    is_falling = order > np.clip(SIGNIFICANCE / np.sqrt(len(ranks) - 1), *FALLING)
    return is_falling and variances[0] > 2 * variances[-1]


def _varies_in_depth(values: Matrix) -> bool:
    """Whether row totals vary, and not because a few columns in large units do."""
    depths = _depths(values)
    totals = values.sum(axis=0) if issparse(values) else np.nansum(values, 0, dtype=float)
    return depths.std() > DEPTH_SPREAD * depths.mean() and totals.max() < totals.sum() / 2


@dataclass(frozen=True)
class Scaling:
    """Compresses large values as `preparation` says, then clips and weighs each column."""

    preparation: str
    unit: float  # The typical cell of words or counts, or the noise of intensities.
    low: Array  # This and the next two have an entry for each column.
    high: Array
    weights: Array
    expected: Callable[[Array], Array] | None = None  # For empty cells. Otherwise they stay NaN.
    offsets: Array | None = None  # Taken from the columns first of all.

    @classmethod
    def fit(cls, values: Matrix, preparation: str) -> Self:
        unit = _typical_cell(values, preparation)
        offsets = None if preparation in BY_DEPTH else large_offsets(values)
        values = _compress(values, preparation, unit, offsets)
        high = np.full(values.shape[1], np.inf)
        low = -high
        if preparation in CLIPPED:
            low, high = _fences(_glimpse(values))
            values = np.clip(values, low, high, dtype=values.dtype)
        return cls(preparation, unit, low, high, _weights(values, preparation), offsets=offsets)

    def __call__(self, values: Matrix) -> Matrix:
        values = _compress(values, self.preparation, self.unit, self.offsets)
        if self.preparation in CLIPPED:
            values = np.clip(values, self.low, self.high, dtype=values.dtype)
        weights = self.weights.astype(values.dtype)
        if not isinstance(values, csr_array):
            return self._filled(values * weights)
        values = with_cells(values, values.data * weights.take(values.indices))
        if self.preparation != "words":
            return values
        squares = with_cells(values, _cells(values) ** 2)
        return _divide_rows(values, np.sqrt(squares.sum(axis=1)))

    def _filled(self, values: Array) -> Array:
        """A row that is wholly empty stays so."""
        if self.expected and (gaps := np.isnan(values)).any():
            holed = gaps.any(axis=1) & ~gaps.all(axis=1)
            values[holed] = np.where(gaps[holed], self.expected(values[holed]), values[holed])
        return values


def large_offsets(values: Matrix) -> Array | None:
    """What to take from each column, if any lies so far from 0 that float32 would blur it.

    Such a column, as of timestamps, stays far enough from 0 for a root to leave it straight.
    """
    low, high = _fences(dense(values[:: values.shape[0] // OFFSET_ROWS + 1]).astype(float))
    reach = FARTHEST * (high - low)
    offsets = np.where(low > reach, low, 0) + np.where(high < -reach, high, 0)
    offsets -= np.copysign(np.where(offsets, reach, 0), offsets)
    return offsets if offsets.any() else None


def _compress(values: Matrix, preparation: str, unit: float, offsets: Array | None) -> Matrix:
    """Logarithms of words and counts, arcsinh of intensities, roots of amounts. Signs stay."""
    if values.dtype.kind != "f":
        values = values.astype(np.float32 if offsets is None else float)
    if offsets is not None:
        values = (dense(values) - offsets).astype(values.dtype)
    if preparation == "words":
        values = values if issparse(values) else _sparse(values)
    elif preparation == "counts":
        values = _divide_rows(values, _depths(values))
    elif preparation == "intensities":
        return np.arcsinh(dense(values) / values.dtype.type(unit))
    else:
        values = dense(values)
        return np.copysign(np.sqrt(np.abs(values)), values) if preparation == "amounts" else values
    cells = _cells(values)
    logs = np.abs(cells)
    logs /= unit
    logs += 1  # On many processors `log` is six times as quick as `log1p`.
    return with_cells(values, np.copysign(np.log(logs, out=logs), cells, out=logs))


def _typical_cell(values: Matrix, preparation: str) -> float:
    if preparation == "intensities":
        below = _cells(values)[_cells(values) < 0]
        return float(-LINEAR_NOISES * np.median(below)) if len(below) else 1.0
    if preparation not in BY_DEPTH:
        return 1.0
    cells = _cells(_divide_rows(values, _depths(values)) if preparation == "counts" else values)
    sizes = np.abs(cells[np.abs(cells) > 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def _weights(values: Matrix, preparation: str) -> Array:
    """For each column of compressed values."""
    if preparation == "words":
        return _word_weights(values)
    if preparation in UNSCALED:
        return np.ones(values.shape[1])
    spreads = np.sqrt(column_moments(values)[1])
    spreads[spreads == 0] = np.inf
    if preparation != "standard":
        # A column that is rarely off its usual value has a wide range for its deviation.
        spreads += np.nan_to_num(np.ptp(column_range(values), axis=0)) / RANGE_DEVIATIONS
    return 1 / spreads


def _word_weights(values: Any) -> Array:
    """Inverse document frequency, lowered for the few columns that would outweigh the words.

    It is smoothed, since a gene that every cell has still tells much by its amount.
    """
    frequency = values.count_nonzero(axis=0)
    weights = np.log1p(values.shape[0] / np.maximum(frequency, 1)) * (frequency > 0)
    deviations = weights * np.sqrt(column_moments(values)[1])
    ceiling = np.quantile(deviations[deviations > 0], HEAVIEST_WORD) if deviations.any() else 1.0
    return weights * ceiling / np.maximum(deviations, ceiling)


def _fences(values: Any) -> tuple[Array, Array]:
    """Limits far outside each column's bulk, which only heavy tails and typing errors reach."""
    low, high = inner_range(values, TAIL)
    reach = np.where(high > low, high - low, np.inf)
    return np.nan_to_num(low) - reach, np.nan_to_num(high) + reach


def _depths(values: Matrix) -> Array:
    """Each row's mean over its observed cells."""
    if isinstance(values, csr_array):
        return values.sum(axis=1) / values.shape[1]
    return np.nansum(values, axis=1) / np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1)


def _sparse(values: Array) -> csr_array:
    """With 0 in the gaps. SciPy's own conversion takes several times as long."""
    cells = np.flatnonzero(abs(values) > 0)
    return csr_array((values.flat[cells], divmod(cells, values.shape[1])), values.shape)


def _cells(values: Matrix) -> Array:
    """The stored cells, which `with_cells` puts back in the same places."""
    return values.data if isinstance(values, csr_array) else values


def with_cells(values: Matrix, cells: Array) -> Matrix:
    if isinstance(values, csr_array):
        return csr_array((cells, values.indices, values.indptr), shape=values.shape)
    return cells


def _divide_rows(values: Matrix, divisors: Array) -> Matrix:
    divisors = np.where(divisors > 0, divisors, 1).astype(np.result_type(values.dtype, np.float32))
    if isinstance(values, csr_array):
        return with_cells(values, values.data / np.repeat(divisors, np.diff(values.indptr)))
    return values / divisors[:, None]


def levels_of(view: View) -> dict[str, Array]:
    """By category, the columns of its levels."""
    names = pd.Index(view.columns or ())
    return {
        name: names.get_indexer(level_columns(name, own)) for name, own in view.categories.items()
    }


def fields_of(view: View) -> dict[str, Array]:
    """The columns of each of the user's fields: one for a number, more for levels or answers."""
    names = view.columns or [f"column {at} of {view.name}" for at in range(view.values.shape[1])]
    fields = pd.Series([name.rpartition("=")[0] or name for name in names])
    for name, columns in levels_of(view).items():  # A level may itself hold the sign.
        fields[columns] = name
    return fields.groupby(fields, sort=False).indices


def category_columns(view: View) -> Array:
    """Which columns are levels of a category."""
    return np.isin(np.arange(view.values.shape[1]), np.hstack([[], *levels_of(view).values()]))


def even_categories(scaling: Scaling, view: View) -> Scaling:
    """With the levels of a category on one scale, and no category above a typical number."""
    is_category = category_columns(view)
    if not is_category.any() or scaling.preparation in ("words", "counts", "raw"):
        return scaling
    weights = np.where(is_category, scaling.weights > 0, scaling.weights)
    variances = column_moments(replace(scaling, weights=weights)(view.values[view.present]))[1]
    numbers = variances[~is_category & (variances > 0)]
    typical = CATEGORY_SHARE * numbers.mean() if len(numbers) else 1.0
    for columns in levels_of(view).values():
        # A category that nearly always has one level stays quiet.
        weights[columns] *= np.sqrt(typical / max(variances[columns].sum(), EVEN_VARIANCE))
    return replace(scaling, weights=weights)
