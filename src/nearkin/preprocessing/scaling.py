"""How a view's values are put on a common scale. Words and counts stay sparse."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from nearkin.data.dataset import Array, Matrix
from nearkin.numerics.linalg import column_moments
from nearkin.numerics.rows import dense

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
GLIMPSED_ROWS = 3000


def choose_preparation(values: Matrix) -> str:
    """The preparation that suits these rows. It does not depend on how they are stored."""
    values = _glimpse(values)
    cells = values.data if isinstance(values, sparse.csr_array) else values[~np.isnan(values)]
    n_cells = np.prod(values.shape) if sparse.issparse(values) else len(cells)
    if values.shape[1] >= 100 and np.count_nonzero(cells) < 0.15 * n_cells:
        return "words"
    if (cells < 0).any():
        if values.shape[1] >= 20 and _have_length_one(values):
            return "embeddings"
        if _are_intensities(cells):
            return "intensities"
        return "components" if _are_components(values) else "measurements"
    if ((cells == 0) | (cells == 1)).all():
        return "binary"
    if values.shape[1] >= 20 and (cells == np.round(cells)).all() and _varies_in_depth(values):
        return "counts"
    return "amounts"


def _glimpse(values: Matrix) -> Matrix:
    """Enough rows to show what the values are like."""
    return values[:: max(values.shape[0] // GLIMPSED_ROWS, 1)]


def _have_length_one(values: Matrix) -> bool:
    squares = _with_cells(values, np.square(np.nan_to_num(_cells(values)), dtype=float))
    return bool(np.quantile(np.abs(squares.sum(axis=1) - 1), 0.9) < 0.02)


def _are_intensities(cells: Array) -> bool:
    """Whether they span decades above zero, and only background noise takes some below it."""
    noise, (usual, high) = -np.quantile(cells[cells < 0], 0.1), np.quantile(cells, [0.6, 0.95])
    return bool(high > 30 * noise and high > 5 * usual)


def _are_components(values: Matrix) -> bool:
    """Whether the columns are centred and fall in variance, as principal components do."""
    means, variances = column_moments(values)
    if len(variances) < 5 or np.mean(means**2 < variances / 4) < 0.5:
        return False
    ranks = np.argsort(np.argsort(-variances, kind="stable"))
    order = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    is_falling = order > np.clip(3 / np.sqrt(len(ranks) - 1), 0.8, 0.99)
    return bool(is_falling and variances[0] > 2 * variances[-1])


def _varies_in_depth(values: Matrix) -> bool:
    """Whether row totals vary, and not because a few columns in large units do."""
    depths = _depths(values)
    totals = _column_sums(values)
    return bool(depths.std() > 0.15 * depths.mean() and totals.max() < 0.5 * totals.sum())


@dataclass(frozen=True)
class Scaling:
    """Compresses large values as `preparation` says, then clips and weighs each column."""

    preparation: str
    unit: float  # The typical cell of words or counts, or the noise of intensities.
    low: Array
    high: Array
    weights: Array
    expected: Callable[[Array], Array] | None = None  # For empty cells. Otherwise they stay NaN.

    @classmethod
    def fit(cls, values: Matrix, preparation: str) -> Self:
        unit = _typical_cell(values, preparation)
        values = _compress(values, preparation, unit)
        high = np.full(values.shape[1], np.inf)
        low = -high
        if preparation == "words":
            return cls(preparation, unit, low, high, _word_weights(values))
        if preparation in UNSCALED:
            return cls(preparation, unit, low, high, np.ones(values.shape[1]))
        if preparation in CLIPPED:
            low, high = _fences(_glimpse(values))
            values = _clipped(values, low, high)
        deviations = spreads = np.sqrt(column_moments(values)[1])
        if preparation != "standard":
            # A column that is rarely off its usual value has a wide range for its deviation.
            spreads = deviations + _ranges(values) / 6
        weights = np.divide(1, spreads, out=np.zeros_like(spreads), where=deviations > 0)
        return cls(preparation, unit, low, high, weights)

    def __call__(self, values: Matrix) -> Matrix:
        values = _compress(values, self.preparation, self.unit)
        if self.preparation in CLIPPED:
            values = _clipped(values, self.low, self.high)
        weights = self.weights.astype(values.dtype)
        if not isinstance(values, sparse.csr_array):
            return self._filled(values * weights)
        values = _with_cells(values, values.data * weights.take(values.indices))
        if self.preparation == "words":
            values = _divide_rows(
                values, np.sqrt(_with_cells(values, _cells(values) ** 2).sum(axis=1))
            )
        return values

    def _filled(self, values: Array) -> Array:
        if self.expected is not None and (gaps := np.isnan(values)).any():
            holed = np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1))
            values[holed] = np.where(gaps[holed], self.expected(values[holed]), values[holed])
        return values


def _compress(values: Matrix, preparation: str, unit: float) -> Matrix:
    if values.dtype.kind != "f":
        values = values.astype(np.float32)
    if preparation == "words":
        values = values if sparse.issparse(values) else sparse.csr_array(np.nan_to_num(values))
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
    return _with_cells(values, np.copysign(np.log(logs, out=logs), cells, out=logs))


def _clipped(values: Any, low: Array, high: Array) -> Array:
    """Three times as quick as `np.clip` with limits for each column."""
    raised = np.maximum(values, low.astype(values.dtype))
    return np.minimum(raised, high.astype(values.dtype), out=raised)


def _typical_cell(values: Matrix, preparation: str) -> float:
    if preparation == "intensities":  # Up to a few times the noise, the scale stays linear.
        below = _cells(values)[_cells(values) < 0]
        return float(-5 * np.median(below)) if len(below) else 1.0
    if preparation not in BY_DEPTH:
        return 1.0
    cells = _cells(_divide_rows(values, _depths(values)) if preparation == "counts" else values)
    sizes = np.abs(cells[np.abs(cells) > 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def _word_weights(values: Matrix) -> Array:
    """Inverse document frequency, lowered for the few columns that would outweigh the words.

    It is smoothed, since a gene that every cell has still tells much by its amount.
    """
    frequency = _column_sums(abs(values) > 0)
    weights = np.log1p(values.shape[0] / np.maximum(frequency, 1)) * (frequency > 0)
    deviations = weights * np.sqrt(column_moments(values)[1])
    ceiling = np.quantile(deviations[deviations > 0], 0.99) if deviations.any() else 1.0
    return weights * ceiling / np.maximum(deviations, ceiling)


def _fences(values: Any) -> tuple[Array, Array]:
    """Limits far outside each column's bulk, which only heavy tails and typing errors reach."""
    ordered = np.sort(values, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    skipped = np.round(0.05 * last).astype(int)
    low, high = (np.take_along_axis(ordered, at[None], 0)[0] for at in (skipped, last - skipped))
    reach = np.where(high > low, high - low, np.inf)
    return np.nan_to_num(low) - reach, np.nan_to_num(high) + reach


def _ranges(values: Matrix) -> Array:
    if isinstance(values, sparse.csr_array):
        return (values.max(axis=0) - values.min(axis=0)).toarray().ravel()
    return np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))


def _depths(values: Matrix) -> Array:
    """Each row's mean over its observed cells."""
    if isinstance(values, sparse.csr_array):
        return values.sum(axis=1) / values.shape[1]
    return np.nansum(values, axis=1) / np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1)


def _column_sums(values: Any) -> Array:
    return values.sum(axis=0) if sparse.issparse(values) else np.nansum(values, 0, dtype=float)


def _cells(values: Matrix) -> Array:
    return values.data if isinstance(values, sparse.csr_array) else values


def _with_cells(values: Matrix, cells: Array) -> Matrix:
    if isinstance(values, sparse.csr_array):
        return sparse.csr_array((cells, values.indices, values.indptr), shape=values.shape)
    return cells


def _divide_rows(values: Matrix, divisors: Array) -> Matrix:
    divisors = np.where(divisors > 0, divisors, 1).astype(np.result_type(values.dtype, np.float32))
    if isinstance(values, sparse.csr_array):
        return _with_cells(values, values.data / np.repeat(divisors, np.diff(values.indptr)))
    return values / divisors[:, None]
