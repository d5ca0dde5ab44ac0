"""A view's rows as short vectors of length 1, free of units, batches and idle columns."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from nearkin.core.linalg import FIT_ROWS, principal_axes
from nearkin.core.preprocessing.scaling import Scaling, choose_preparation, column_moments
from nearkin.core.rows import in_blocks, row_lengths, sample_rows, unit_rows
from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.frames import level_columns

FIT_CELLS = 1 << 25
NARROW = 8
LEVELLED = 5


@dataclass(frozen=True)
class Projection:
    scaling: Scaling
    batches: tuple[str, ...]
    means: Array  # A row per batch, then one for all samples together.
    axes: Array | None  # None keeps the scaled columns themselves.
    structure: float  # The share of the variance that independent columns would not show.

    @classmethod
    def fit(
        cls, view: View, width: int | None, preparation: str | None, rng: np.random.Generator
    ) -> Self:
        rows = np.flatnonzero(view.present)
        limit = int(np.clip(FIT_CELLS // _row_cells(view.values), 2000, FIT_ROWS))
        sample = view.take(sample_rows(rows, limit, rng))
        scaling = Scaling.fit(sample.values, preparation or choose_preparation(sample.values))
        scaled = scaling(sample.values)
        batches = () if sample.batch is None else tuple(np.unique(sample.batch).tolist())
        mean = column_moments(scaled)[0] * (scaling.preparation != "raw" or width is not None)
        means = [_batch_mean(scaled[sample.batch == batch], mean) for batch in batches]
        fitted = cls(scaling, batches, np.array([*means, mean]), None, 1.0)
        if width is None:
            return fitted
        centered = _centered(scaled, fitted.means, fitted._batch_rows(sample))
        spread = column_moments(scaled if sparse.issparse(scaled) else centered)[1]
        edge = _noise_edge(spread, sample)
        axes, variances = principal_axes(centered, width, rng)
        structure = float((variances - edge).clip(0).sum() / max(spread.sum(), 1e-12))
        if structure and scaling.preparation != "words":
            signals = variances > edge
            explained = axes[:, signals] ** 2 @ variances[signals] / np.maximum(spread, 1e-12)
            useful = _above_chance(explained, signals.sum(), centered.shape[0])
            if 0 < useful.mean() < 0.5:
                only_useful = aslinearoperator(sparse.diags_array(useful.astype(np.float32)))
                narrowed = aslinearoperator(centered) @ only_useful
                axes, variances = principal_axes(narrowed, width, rng)
                edge = _noise_edge(spread * useful, sample)
        return replace(fitted, axes=axes * _levelling(variances, edge), structure=structure)

    def __call__(self, view: View) -> Array:
        """The coordinates of every sample, and zeros for the absent ones."""
        rows = np.flatnonzero(view.present)
        adapted = self._with_new_batches(view)
        batch_rows = adapted._batch_rows(view)
        width = len(self.means.T) if self.axes is None else self.axes.shape[1]

        def project(block: slice) -> Array:
            chosen = rows[block]
            scaled = self.scaling(view.values[chosen])
            centered = _centered(scaled, adapted.means, batch_rows[chosen])
            if self.axes is None:
                return (
                    centered
                    if isinstance(centered, np.ndarray)
                    else centered @ np.eye(width, dtype=np.float32)
                )
            return _on_sphere(centered @ self.axes)

        points = in_blocks(project, len(rows), max(width, _row_cells(view.values)))
        if len(rows) == len(view.present):
            return points
        everyone = np.zeros((len(view.present), points.shape[1]), np.float32)
        everyone[rows] = points
        return everyone

    def _batch_rows(self, view: View) -> Array:
        """Each sample's row of `means`."""
        if view.batch is None or not self.batches:
            return np.full(len(view.present), -1)
        return pd.Index(self.batches).get_indexer(view.batch)

    def _with_new_batches(self, view: View) -> Self:
        """A batch that the fit never saw is centred on its own samples."""
        if not self.batches or not view.present.any():
            return self
        if view.batch is None:
            message = f"View {view.name!r} was fitted with batches. Pass them here too."
            warnings.warn(message, UserWarning, stacklevel=2)
            return self
        new = np.unique(view.batch[view.present & (self._batch_rows(view) < 0)]).tolist()
        members = (np.flatnonzero(view.present & (view.batch == batch))[:FIT_ROWS] for batch in new)
        means = [_batch_mean(self.scaling(view.values[rows]), self.means[-1]) for rows in members]
        return replace(self, batches=(*new, *self.batches), means=np.array([*means, *self.means]))


def _row_cells(values: Matrix) -> int:
    """A bound on the numbers that a scaled row takes. Only sparse words stay much smaller."""
    if isinstance(values, sparse.csr_array):
        return min(values.shape[1], 10 * (values.nnz // max(values.shape[0], 1)) + 1)
    return values.shape[1]


def _batch_mean(scaled: Matrix, overall: Array) -> Array:
    """Counts the overall mean as one more sample, so that a batch of one is not erased."""
    counts = scaled.shape[0] if sparse.issparse(scaled) else (~np.isnan(scaled)).sum(axis=0)
    return (counts * column_moments(scaled)[0] + overall) / (counts + 1)


def _centered(scaled: Matrix, means: Array, batch_rows: Array) -> Any:
    """The rows less their batch's mean, with missing cells at 0: an operator if they are sparse."""
    if isinstance(scaled, sparse.csr_array):
        members = sparse.eye_array(len(means), dtype=np.float32, format="csr")[batch_rows]
        shifts = aslinearoperator(members) @ aslinearoperator(means.astype(np.float32))
        return aslinearoperator(scaled.astype(np.float32)) - shifts
    means = means.astype(scaled.dtype)
    centered = (scaled - (means if len(means) == 1 else means[batch_rows])).astype(np.float32)
    centered[np.isnan(centered)] = 0
    return centered


def _noise_edge(variances: Array, view: View) -> float:
    """The largest variance that a direction reaches by chance if the columns are independent.

    This is the upper edge of the Marchenko-Pastur law for columns of unequal variance, plus three
    Tracy-Widom scales.
    """
    variances = variances.copy()
    for name, levels in view.categories.items():  # A category's levels depend on each other.
        variances[pd.Index(view.columns).get_indexer(level_columns(name, levels))] *= 2
    spikes = max(variances.max(), 1e-12) * (1 + np.geomspace(1e-3, 1e3, 60))
    pulls = np.array([np.sum(variances / (spike - variances)) for spike in spikes])
    roots = np.sqrt([len(view.present), max(1, int(np.count_nonzero(variances)))])
    fluctuation = np.sum(1 / roots) ** (1 / 3) / roots.sum()
    return float(np.min(spikes * (1 + pulls / len(view.present))) * (1 + 3 * fluctuation))


def _above_chance(explained: Array, n_components: int, n_rows: int) -> Array:
    """Whether a column's explained share is five deviations above a chi-squared's mean."""
    return n_rows * explained > n_components + 5 * np.sqrt(2 * n_components)


def _levelling(variances: Array, edge: float) -> Array:
    """Gains that bring the leading components down to one level, and the total variance to 1.

    A dominant direction is more often a nuisance than the clusters. The level stays above noise.
    """
    level = variances[np.clip(np.count_nonzero(variances > edge), 1, LEVELLED) - 1]
    kept = np.minimum(variances, level)
    return np.sqrt(kept / kept.sum() / variances).astype(np.float32)


def _on_sphere(points: Array) -> Array:
    """Directions. In few dimensions the length matters too, so they are wrapped on a sphere."""
    if points.shape[1] > NARROW:
        return unit_rows(points)
    squares = row_lengths(points)[:, None] ** 2
    return np.hstack([2 * points, squares - 1]) / (squares + 1)
