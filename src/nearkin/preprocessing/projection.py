"""A view's rows as short vectors of length 1, free of units, batches and idle columns."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from scipy.sparse import issparse

from nearkin.data.dataset import Array, Matrix, View
from nearkin.data.matrices import TINY
from nearkin.numerics.linalg import FIT_ROWS, principal_axes
from nearkin.numerics.lowrank import LowRank
from nearkin.numerics.rows import dense, in_blocks, row_cells, row_lengths, sample_rows, unit_rows
from nearkin.numerics.statistics import SIGNIFICANCE, column_moments
from nearkin.preprocessing.batches import BatchReference, centered, column_gains, warn_of_doubts
from nearkin.preprocessing.pairing import LocalCorrections
from nearkin.preprocessing.scaling import (
    CLIPPED,
    UNSCALED,
    Scaling,
    choose_preparation,
    even_categories,
    levels_of,
)

FIT_CELLS = 1 << 25  # A wide view is fitted on fewer rows,
FEWEST_FIT_ROWS = 2000  # but on so many at least.
BATCH_ROWS = 300  # Each batch has so many among them, if it can.
LEARNED_ROWS = 1000  # Those from which the filling of empty cells is learned.
WIDEST = 2000  # Among more columns, gaps leave a row's direction as it is.
GAP_FACTORS = 12  # The most factors from which a row's gaps are guessed.
NARROW = 8  # Up to this many axes, a point's length matters beside its direction.
LEVELLED = 5  # At most so many leading components are brought down to one variance.
USEFUL_DEVIATIONS = 5  # A useful column's explained share is so far above chance.
SPIKES = 1 + np.geomspace(1e-3, 1e3, 60)  # Where the noise edge is sought, in largest variances.
BY_KIND = {"words": "words", "vectors": "components"}


def filling_gaps(scaling: Scaling, values: Matrix) -> Scaling:
    """It learns even where these rows have no gap, since new ones may."""
    if scaling.preparation not in (*CLIPPED, "standard") or not 1 < values.shape[1] <= WIDEST:
        return scaling
    examples = dense(scaling(values[:: values.shape[0] // LEARNED_ROWS + 1]))
    expected = LowRank.fit(examples, GAP_FACTORS, power_steps=1, above_noise=True)
    return replace(scaling, expected=expected)


@dataclass(frozen=True)
class Projection:
    """Scaling, then each batch's shift, then principal axes, then local corrections."""

    scaling: Scaling
    batches: tuple[str, ...]
    means: Array  # Each batch's origin, then the mean of all samples together.
    axes: Array | None  # None keeps the scaled columns themselves.
    structure: float  # The share of the variance that independent columns would not show.
    atlas: BatchReference | None = None
    drifts: LocalCorrections | None = None
    # Batches whose effect cannot be told from biology, and whether it was removed.
    doubts: dict[str, bool] = field(default_factory=dict)
    row_limit: int = 20_000  # The rows from which a new batch is learned.
    narrow: int = 8  # Up to this many axes, points are wrapped on a sphere.

    @classmethod
    def fit(
        cls,
        view: View,
        width: int | None,
        preparation: str | None,
        rng: Generator,
        levelled: bool = True,
    ) -> Self:
        """With no `width` the columns are only scaled and centred. No `preparation` chooses one."""
        limit = int(np.clip(FIT_CELLS // row_cells(view.values), FEWEST_FIT_ROWS, FIT_ROWS))
        rows = sample_rows(np.flatnonzero(view.present), limit, rng)
        sample = view.take(topped_up(rows, view, 2 * limit, rng))
        preparation = preparation or BY_KIND.get(view.kind) or choose_preparation(sample.values)
        scaling = even_categories(Scaling.fit(sample.values, preparation), sample)
        if sample.batch is not None and preparation not in (*UNSCALED, "words"):
            gains = column_gains(scaling(sample.values), _members(sample).values())
            scaling = replace(scaling, weights=scaling.weights * gains)
        if sample.batch is None and width:  # A batch may lack whole columns.
            scaling = filling_gaps(scaling, sample.values)
        scaled = scaling(sample.values)
        mean = column_moments(scaled)[0]
        if preparation == "raw" and not width:
            mean *= 0
        fitted = cls(scaling, (), mean[None], None, 1.0, row_limit=limit, narrow=NARROW)
        if sample.batch is not None:
            fitted = fitted._with_origins(scaled, sample.batch, rng)
        if not width:
            return fitted
        fitted = fitted._with_axes(scaled, sample, width, levelled, rng)
        return fitted._with_corrections(sample, rng) if fitted.batches else fitted

    def __call__(self, view: View) -> Array:
        """The coordinates of every sample, and zeros for the absent ones."""
        adapted = self.adapted(view)
        points = adapted._shifted(view)
        if adapted.drifts is not None:
            for batch, rows in _members(view).items():
                if correction := adapted.drifts.by_batch.get(batch):
                    points[rows] = correction(points[rows])
        return points

    def components(self, view: View) -> Array:
        """Samples by axes: the linear coordinates, before any bending. Absent samples get 0."""
        rows = np.flatnonzero(view.present)
        batch_rows = self.batch_rows(view)
        width = len(self.means.T) if self.axes is None else self.axes.shape[1]

        def project(block: slice) -> Array:
            chosen = rows[block]
            values = centered(self.scaling(view.values[chosen]), self.means, batch_rows[chosen])
            return dense(values) if self.axes is None else values @ self.axes

        points = in_blocks(project, len(rows), max(width, row_cells(view.values)))
        if len(rows) == len(view.present):
            return points
        everyone = np.zeros((len(view.present), points.shape[1]), np.float32)
        everyone[rows] = points
        return everyone

    def lengths(self, view: View) -> Array:
        """What each sample loses by being brought to length 1. The mean square is about 1."""
        if self.axes is None or self.axes.shape[1] <= self.narrow:
            return view.present.astype(np.float32)
        return row_lengths(self.adapted(view).components(view))

    def _shifted(self, view: View) -> Array:
        """The points, each taken from its batch's origin."""
        points = self.components(view)
        if self.axes is None:
            return points
        return in_blocks(
            lambda rows: _on_sphere(points[rows], self.narrow) * view.present[rows, None],
            *points.shape,
        )

    def batch_rows(self, view: View) -> Array:
        """Each sample's row of `means`."""
        if view.batch is None or not self.batches:
            return np.full(len(view.present), -1)
        return pd.Index(self.batches).get_indexer(view.batch)

    def _with_origins(self, scaled: Matrix, batch: Array, rng: Generator) -> Self:
        names, batch_rows = np.unique(batch, return_inverse=True)
        reference, laid = BatchReference.fit(scaled, batch_rows, rng)
        doubts = {str(names[row]): own.matched for row, (_, own) in laid.items() if own.doubtful}
        means = np.array([*(origin for origin, _ in laid.values()), *self.means])
        batches = tuple(names[list(laid)].tolist())
        return replace(self, batches=batches, means=means, atlas=reference, doubts=doubts)

    def _with_axes(
        self, scaled: Matrix, sample: View, width: int, levelled: bool, rng: Generator
    ) -> Self:
        """The principal axes. If most columns are only noise, they are those of the others."""
        batch_rows = self.batch_rows(sample)
        rows = centered(scaled, self.means, batch_rows)
        spread = column_moments(scaled if issparse(scaled) else rows)[1]
        edge = _noise_edge(spread, sample)
        axes, variances = principal_axes(rows, width, rng)
        structure = float((variances - edge).clip(0).sum() / max(spread.sum(), TINY))
        if structure and self.scaling.preparation != "words":
            is_signal = variances > edge
            useful = _useful_columns(
                axes[:, is_signal], variances[is_signal], spread, rows.shape[0]
            )
            if 0 < useful.mean() < 1 / 2:
                rows = centered(scaled[:, useful], self.means[:, useful], batch_rows)
                own, variances = principal_axes(rows, width, rng)
                axes = np.zeros((len(useful), len(variances)), np.float32)
                axes[useful] = own
                edge = _noise_edge(spread * useful, sample)
        if sample.kind == "words":
            axes, variances = _word_vectors(scaled, rows, axes, rng)
            levelled = False
        gains = _levelling(variances, edge if levelled else np.inf)
        return replace(self, axes=axes * gains, structure=structure)

    def _with_corrections(self, sample: View, rng: Generator) -> Self:
        points = self._shifted(sample)
        members = _members(sample)
        by_batch = {batch: points[members[batch]] for batch in self.batches}
        unmatched = {batch for batch, matched in self.doubts.items() if not matched}
        return replace(self, drifts=LocalCorrections.fit(by_batch, unmatched, rng))

    def adapted(self, view: View) -> Self:
        """A batch that the fit never saw is placed by its own samples."""
        if not self.batches or not view.present.any():
            return self
        if view.batch is None and len(self.batches) > 1:
            message = f"View {view.name!r} was fitted with batches. Pass them here too."
            warnings.warn(message, stacklevel=2)
        adapted = replace(self, doubts={})
        known = set(self.batches)
        for batch, rows in _members(view).items():
            if batch not in known:
                adapted = adapted._with_batch(batch, view, rows)
        warn_of_doubts(adapted.doubts)
        return adapted

    def _with_batch(self, batch: str, view: View, rows: Array) -> Self:
        rng = default_rng(0)
        sample = view.take(sample_rows(rows, self.row_limit, rng))
        origin, placement = cast(BatchReference, self.atlas).place(self.scaling(sample.values), rng)
        means = np.vstack([origin, self.means])
        adapted = replace(self, batches=(batch, *self.batches), means=means)
        if placement.doubtful:
            adapted = replace(adapted, doubts=self.doubts | {batch: placement.matched})
        if self.drifts is None or not placement.matched:
            return adapted
        return replace(adapted, drifts=self.drifts.with_batch(batch, adapted._shifted(sample), rng))


def _members(view: View) -> dict[str, Array]:
    """The present rows of each batch."""
    if view.batch is None:
        return {}
    rows = np.flatnonzero(view.present)
    places = pd.Series(rows).groupby(view.batch[rows]).indices
    return {str(batch): rows[at] for batch, at in places.items()}


def topped_up(rows: Array, view: View, limit: int, rng: Generator) -> Array:
    """With at most `limit` more, so that the view and each of its batches have enough of them."""
    groups = [*_members(view).values()] or [np.flatnonzero(view.present)]
    fewest = int(np.clip(limit // len(groups), 1, BATCH_ROWS))
    is_chosen = np.zeros(len(view.present), bool)
    is_chosen[rows] = True
    for members in groups:
        lacking = max(0, fewest - is_chosen[members].sum())
        is_chosen[sample_rows(members[~is_chosen[members]], lacking, rng)] = True
    return np.flatnonzero(is_chosen)


def _word_vectors(counts: Matrix, rows: Any, axes: Array, rng: Generator) -> tuple[Array, Array]:
    """Axes in which each word has the mean direction of its texts, and their variances.

    Principal axes are nearly zero for all but the commonest words, which a short text may lack.
    """
    for _ in range(2):
        axes = unit_rows(counts.T @ unit_rows(rows @ axes))
    turn, variances = principal_axes(rows @ axes, axes.shape[1], rng)
    return axes @ turn, variances


def _noise_edge(variances: Array, view: View) -> float:
    """The largest variance that a direction reaches by chance if the columns are independent.

    This is the upper edge of the Marchenko-Pastur law for columns of unequal variance, plus a few
    Tracy-Widom scales.
    """
    variances = variances.copy()
    for columns in levels_of(view).values():  # A category's levels depend on each other.
        variances[columns] *= 2
    spikes = max(variances.max(), TINY) * SPIKES
    pulls = np.array([np.sum(variances / (spike - variances)) for spike in spikes])
    roots = np.sqrt([len(view.present), int(np.count_nonzero(variances)) or 1])
    fluctuation = np.sum(1 / roots) ** (1 / 3) / roots.sum()
    return float(
        np.min(spikes * (1 + pulls / len(view.present))) * (1 + SIGNIFICANCE * fluctuation)
    )


def _useful_columns(axes: Array, variances: Array, spread: Array, n_rows: int) -> Array:
    """Whether these components explain far more of each column than a chi-squared would."""
    explained = axes**2 @ variances / np.maximum(spread, TINY)
    freedom = len(variances)
    return n_rows * explained > freedom + USEFUL_DEVIATIONS * np.sqrt(2 * freedom)


def _levelling(variances: Array, edge: float) -> Array:
    """Gains that bring the leading components down to one level, and the total variance to 1.

    A dominant direction is more often a nuisance than the clusters. The level stays above noise.
    """
    level = variances[np.clip(np.count_nonzero(variances > edge), 1, LEVELLED) - 1]
    kept = np.minimum(variances, level)
    return np.sqrt(kept / kept.sum() / variances).astype(np.float32)


def _on_sphere(points: Array, narrow: int) -> Array:
    """Directions. In few dimensions the length matters too, so they are wrapped on a sphere."""
    if points.shape[1] > narrow:
        return unit_rows(points)
    squares = row_lengths(points)[:, None] ** 2
    return np.hstack([2 * points, squares - 1]) / (squares + 1)
