"""The columns as they are, only scaled: where groups that are plain to see stay plain."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from nearkin.core.linalg import principal_axes
from nearkin.core.model.views import Scale
from nearkin.core.preprocessing.scaling import Scaling, column_moments
from nearkin.core.rows import dense
from nearkin.data.dataset import Array, Dataset, View
from nearkin.methods.auto.judge import dip
from nearkin.methods.auto.settings import SETTINGS


@dataclass(frozen=True)
class ScaledColumns(Scale):
    """A `Scale` that is being fitted."""

    @classmethod
    def scale(cls, sample: Dataset, preparations: Sequence[str], weights: Sequence[float]) -> Self:
        """As yet without components."""
        columns = tuple(fullest_columns(view, len(sample.views)) for view in sample.views)
        scalings, means, gains = [], [], []
        for view, used, name, weight in zip(
            sample.views, columns, preparations, weights, strict=True
        ):
            values = dense(view.values[:, used][view.present])
            scalings.append(Scaling.fit(values, name))
            mean, variances = column_moments(dense(scalings[-1](values)))
            means.append(mean)
            gains.append(np.full(len(used), weight / np.sqrt(variances.mean() or 1)))
        none = np.zeros(0)
        return cls(columns, tuple(scalings), np.hstack(means), np.hstack(gains), none, none)

    def reduced(self, table: Array, width: int, rng: np.random.Generator) -> Self:
        """With the components of this table, of samples that have every view."""
        axes, variances = principal_axes(table, width, rng)
        return replace(self, axes=axes, noise_shares=variances[-1] / variances)


def fullest_columns(view: View, n_views: int) -> Array:
    """A view's share of the bounded number of columns: those with the fewest zeros."""
    if (width := view.values.shape[1]) <= (limit := SETTINGS.judged_columns // n_views + 1):
        return np.arange(width)
    filled = np.ravel((abs(view.values[view.present]) > 0).sum(axis=0))
    return np.sort(np.argsort(-filled, kind="stable")[:limit])


def dithered(table: Array, rng: np.random.Generator) -> Array:
    """With each column blurred by half its finest step, since rounding leaves gaps of its own."""
    steps = np.diff(np.sort(np.where(table == 0, np.nan, table), axis=0), axis=0)
    finest = np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf)
    return (
        table + rng.standard_normal(table.shape, np.float32) * np.nan_to_num(finest, posinf=0) / 2
    )


def has_gap(table: Array) -> Array:
    """Which columns have a dip between two modes. Zeros are gaps in the table, and do not count."""
    n_bins = 3 * int(np.log(len(table)) + 1)
    bins = (table - table.min(axis=0)) / np.maximum(np.ptp(table, axis=0), 1e-12) * (n_bins - 0.001)
    cells = bins.astype(int) * table.shape[1] + np.arange(table.shape[1])
    counts = np.bincount(cells[table != 0], minlength=n_bins * table.shape[1]).reshape(n_bins, -1)
    counts = counts[1:] + counts[:-1]
    sides = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return dip(sides, counts).max(axis=0) > SETTINGS.significance


def independent_directions(points: Array, rng: np.random.Generator) -> Array:
    """They show the gaps that a shared trend, such as body size, hides in every column."""
    # Gaussian directions never settle, and are of no interest.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        start = rng.standard_normal((points.shape[1],) * 2)
        whitening, rotation, _ = fastica(points.astype(float), w_init=start, max_iter=50)
    return (rotation @ whitening).T.astype(np.float32)
